/* TLS 1.2 and later, on OpenSSL. A session does no I/O: it turns the bytes that came from the peer
 * into plain text, and appends what must go to the peer to a buffer. So it serves a reactor and a
 * blocking thread alike. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* PEM files. `cert` may hold a chain, and the key too if `key` is NULL. */
struct tls_files {
    char *cert;
    char *key;
    char *ca;
};

/* Immutable, so threads may share one. Sessions keep it alive. */
struct tls_context;

/* With `ca`, a client must present a certificate that it signed. */
struct tls_context *tls_server_context(const struct tls_files *files, struct error *error);

/* The server must be signed by `ca`, or else by one that the system trusts. `cert` is optional. */
struct tls_context *tls_client_context(const struct tls_files *files, struct error *error);

void tls_context_free(struct tls_context *context);

/*
 * Finds the earliest expiry among a PEM file's certificates, on the wall clock. A certificate does
 * not count if another of the same subject expires later. Fails if the file has none, or so many
 * that it must be a bundle of public authorities.
 */
bool tls_find_expiry(const char *path, int64_t *expiry);

struct tls_session;

/* `to_peer` must last as long as the session. The caller sends its bytes, and removes them. */
struct tls_session *tls_accept(struct tls_context *context, struct buffer *to_peer);

/* `host` is the name or address that the certificate must hold. Start with an empty tls_receive. */
struct tls_session *tls_connect(struct tls_context *context, const char *host,
                                struct buffer *to_peer);

void tls_session_free(struct tls_session *session);

enum tls_status { TLS_OPEN, TLS_CLOSED, TLS_FAILED };

/* Takes all of `from_peer`, and appends the text that it completes to `plain`, whatever the status.
 * The error is only the cause, such as "certificate has expired". */
enum tls_status tls_receive(struct tls_session *session, struct slice from_peer,
                            struct buffer *plain, struct error *error);

bool tls_is_established(const struct tls_session *session);

/* For a server's established session: whether `context`, which may be newer than the session, would
 * admit the client's certificate. Its dates are not checked again. */
bool tls_admits(const struct tls_context *context, const struct tls_session *session);

/*
 * For a client. The first says whether the server asked for a certificate. The second says whether
 * the server may still refuse that certificate after the session is established, as under TLS 1.3.
 */
bool tls_was_asked_for_certificate(const struct tls_session *session);
bool tls_finishes_before_verdict(const struct tls_session *session);

/* Encrypts `plain` and appends it to `to_peer`. The session must be established. */
bool tls_send(struct tls_session *session, struct slice plain, struct error *error);

/* Tells the peer that nothing more will be sent. Receiving goes on. */
void tls_end(struct tls_session *session);
