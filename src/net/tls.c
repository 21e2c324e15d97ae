#include "net/tls.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "library/openssl.h"
#include "net/address.h"

/* A longer list is a bundle of public authorities, some of which are always about to expire. */
enum { LONGEST_CHAIN = 20 };

struct tls_context {
    SSL_CTX *openssl;
};

struct tls_session {
    SSL *openssl;
    struct slice from_peer;
    struct buffer *to_peer;
    bool established;
    bool failed;
    bool asked_for_certificate;
};

/* The first reason in OpenSSL's queue is the one nearest the cause. */
static const char *take_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ? reason : "unknown error";
}

/*
 * Without this callback OpenSSL would ask for the passphrase on the terminal, and a service would
 * hang.
 */
static int refuse_passphrase(char *passphrase, int size, int writing, void *context)
{
    (void)size, (void)writing, (void)context;
    *passphrase = '\0';
    return -1;
}

static bool is_readable(const char *path, struct error *error)
{
    return !path || access(path, R_OK) == 0 || files_explain(error, "read", path);
}

static bool load_files(SSL_CTX *context, const struct tls_files *files, struct error *error)
{
    if (!is_readable(files->cert, error) || !is_readable(files->key, error) ||
        !is_readable(files->ca, error))
        return false;
    if (files->ca && !SSL_CTX_load_verify_locations(context, files->ca, NULL))
        return error_set(error, "cannot use %s as ca: %s; give certificates in PEM form", files->ca,
                         take_reason());
    if (!files->cert)
        return !files->key || error_set(error, "there is a key but no cert; add its certificate");
    if (!SSL_CTX_use_certificate_chain_file(context, files->cert))
        return error_set(error, "cannot use %s as cert: %s; give a certificate in PEM form",
                         files->cert, take_reason());
    const char *key = files->key ? files->key : files->cert;
    if (!SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(context))
        return error_set(error,
                         "cannot use %s as key: %s; give the private key of %s, in PEM form and "
                         "with no passphrase",
                         key, take_reason(), files->cert);
    return true;
}

static struct tls_context *new_context(const SSL_METHOD *method, const struct tls_files *files,
                                       struct error *error)
{
    struct tls_context *context = memory_zeroed(sizeof *context);
    context->openssl = memory_checked(SSL_CTX_new(method));
    SSL_CTX_set_min_proto_version(context->openssl, TLS1_2_VERSION);
    SSL_CTX_set_options(context->openssl, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_mode(context->openssl, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_session_cache_mode(context->openssl, SSL_SESS_CACHE_OFF);
    /* So that `ca` may be an intermediate, without the root that would vouch for others too. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context->openssl), X509_V_FLAG_PARTIAL_CHAIN);
    SSL_CTX_set_default_passwd_cb(context->openssl, refuse_passphrase);
    if (load_files(context->openssl, files, error))
        return context;
    tls_context_free(context);
    return NULL;
}

struct tls_context *tls_server_context(const struct tls_files *files, struct error *error)
{
    struct tls_context *context = new_context(TLS_server_method(), files, error);
    if (!context)
        return NULL;
    /* Most senders never read. Closing with a ticket unread would reset their connection, and throw
     * away the records still in their kernel. */
    SSL_CTX_set_num_tickets(context->openssl, 0);
    if (files->ca) {
        SSL_CTX_set_verify(context->openssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                           NULL);
        SSL_CTX_set_client_CA_list(context->openssl, SSL_load_client_CA_file(files->ca));
    }
    return context;
}

struct tls_context *tls_client_context(const struct tls_files *files, struct error *error)
{
    struct tls_context *context = new_context(TLS_client_method(), files, error);
    if (!context)
        return NULL;
    SSL_CTX_set_verify(context->openssl, SSL_VERIFY_PEER, NULL);
    if (!files->ca)
        SSL_CTX_set_default_verify_paths(context->openssl);
    return context;
}

void tls_context_free(struct tls_context *context)
{
    if (context)
        SSL_CTX_free(context->openssl);
    free(context);
}

static int64_t expiry_of(const X509 *certificate)
{
    struct tm time;
    return ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &time) ? timegm(&time) * SECOND : 0;
}

bool tls_find_expiry(const char *path, int64_t *expiry)
{
    X509 *chain[LONGEST_CHAIN + 1];
    size_t count = 0;
    BIO *file = BIO_new_file(path, "re");
    while (file && count < COUNT_OF(chain) &&
           (chain[count] = PEM_read_bio_X509_AUX(file, NULL, refuse_passphrase, NULL)))
        count++;
    BIO_free(file);
    *expiry = NEVER;
    for (size_t i = 0; i < count; i++) {
        int64_t latest = 0;
        for (size_t j = 0; j < count; j++) {
            if (X509_subject_name_cmp(chain[i], chain[j]) == 0 &&
                X509_check_ca(chain[i]) == X509_check_ca(chain[j]))
                latest = MAX(latest, expiry_of(chain[j]));
        }
        *expiry = MIN(*expiry, latest);
    }
    for (size_t i = 0; i < count; i++)
        X509_free(chain[i]);
    ERR_clear_error();
    return count > 0 && count <= LONGEST_CHAIN;
}

static int read_from_peer(BIO *bio, char *into, size_t size, size_t *count)
{
    struct tls_session *session = BIO_get_data(bio);
    struct slice taken = slice_head(session->from_peer, size);
    BIO_clear_retry_flags(bio);
    if (taken.length)
        memcpy(into, taken.data, taken.length);
    else
        BIO_set_retry_read(bio);
    session->from_peer = slice_after(session->from_peer, taken.length);
    *count = taken.length;
    return taken.length > 0;
}

static int write_to_peer(BIO *bio, const char *bytes, size_t size, size_t *count)
{
    const struct tls_session *session = BIO_get_data(bio);
    buffer_append_bytes(session->to_peer, bytes, size);
    *count = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *session_method;

static void make_session_method(void)
{
    session_method =
        memory_checked(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "session"));
    BIO_meth_set_read_ex(session_method, read_from_peer);
    BIO_meth_set_write_ex(session_method, write_to_peer);
    BIO_meth_set_ctrl(session_method, control);
}

static struct tls_session *new_session(struct tls_context *context, struct buffer *to_peer)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_session_method);
    struct tls_session *session = memory_zeroed(sizeof *session);
    session->openssl = memory_checked(SSL_new(context->openssl));
    session->to_peer = to_peer;
    BIO *bio = memory_checked(BIO_new(session_method));
    BIO_set_data(bio, session);
    BIO_set_init(bio, 1);
    SSL_set_bio(session->openssl, bio, bio);
    return session;
}

struct tls_session *tls_accept(struct tls_context *context, struct buffer *to_peer)
{
    struct tls_session *session = new_session(context, to_peer);
    SSL_set_accept_state(session->openssl);
    return session;
}

static int note_certificate_request(SSL *openssl, void *context)
{
    (void)openssl;
    struct tls_session *session = context;
    session->asked_for_certificate = true;
    return 1;
}

struct tls_session *tls_connect(struct tls_context *context, const char *host,
                                struct buffer *to_peer)
{
    struct tls_session *session = new_session(context, to_peer);
    SSL_set_connect_state(session->openssl);
    SSL_set_cert_cb(session->openssl, note_certificate_request, session);
    struct address address;
    if (address_parse(slice_from_text(host), &address)) {
        session->failed = !X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session->openssl), host);
    } else {
        session->failed = !SSL_set1_host(session->openssl, host) ||
                          !SSL_set_tlsext_host_name(session->openssl, host);
    }
    return session;
}

void tls_session_free(struct tls_session *session)
{
    if (session)
        SSL_free(session->openssl);
    free(session);
}

static bool is_alert_about_certificate(int code)
{
    return code == SSL_R_TLSV1_ALERT_UNKNOWN_CA || code == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
           code == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN ||
           code == SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED;
}

static void explain_failure(struct tls_session *session, struct error *error)
{
    session->failed = true;
    long verdict = SSL_get_verify_result(session->openssl);
    int code = ERR_GET_REASON(ERR_peek_error());
    const char *reason = take_reason();
    if (verdict != X509_V_OK)
        error_set(error, "its certificate is not accepted: %s",
                  X509_verify_cert_error_string(verdict));
    else if (is_alert_about_certificate(code))
        error_set(error, "it does not accept logpond's certificate (%s)", reason);
    else if (code == SSL_R_WRONG_VERSION_NUMBER || code == SSL_R_HTTP_REQUEST ||
             code == SSL_R_UNKNOWN_PROTOCOL)
        error_set(error, "it does not speak TLS (%s)", reason);
    else if (code == SSL_R_UNSUPPORTED_PROTOCOL)
        error_set(error, "it offers no version from TLS 1.2 on (%s)", reason);
    else
        error_set(error, "%s%s", reason, session->established ? " (after the TLS handshake)" : "");
    error->code = EPROTO;
}

enum tls_status tls_receive(struct tls_session *session, struct slice from_peer,
                            struct buffer *plain, struct error *error)
{
    session->from_peer = from_peer;
    ERR_clear_error();
    int result = 0;
    for (size_t count = 0; !session->failed; plain->length += count) {
        char *room = buffer_reserve(plain, SSL3_RT_MAX_PLAIN_LENGTH);
        result = SSL_read_ex(session->openssl, room, SSL3_RT_MAX_PLAIN_LENGTH, &count);
        session->established |= result == 1 || SSL_is_init_finished(session->openssl);
        if (result != 1)
            break;
    }
    session->from_peer = (struct slice){0};

    int problem = session->failed ? SSL_ERROR_SSL : SSL_get_error(session->openssl, result);
    if (problem == SSL_ERROR_WANT_READ)
        return TLS_OPEN;
    if (problem == SSL_ERROR_ZERO_RETURN)
        return TLS_CLOSED;
    explain_failure(session, error);
    return TLS_FAILED;
}

bool tls_is_established(const struct tls_session *session)
{
    return session->established;
}

bool tls_admits(const struct tls_context *context, const struct tls_session *session)
{
    if (SSL_CTX_get_verify_mode(context->openssl) == SSL_VERIFY_NONE)
        return true;
    X509 *certificate = SSL_get0_peer_certificate(session->openssl);
    X509_STORE_CTX *check = memory_checked(X509_STORE_CTX_new());
    bool admits =
        certificate && X509_STORE_CTX_init(check, SSL_CTX_get_cert_store(context->openssl),
                                           certificate, SSL_get_peer_cert_chain(session->openssl));
    if (admits) {
        X509_STORE_CTX_set_default(check, "ssl_client");
        X509_STORE_CTX_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN | X509_V_FLAG_NO_CHECK_TIME);
        admits = X509_verify_cert(check) == 1;
    }
    X509_STORE_CTX_free(check);
    ERR_clear_error();
    return admits;
}

bool tls_was_asked_for_certificate(const struct tls_session *session)
{
    return session->asked_for_certificate;
}

bool tls_finishes_before_verdict(const struct tls_session *session)
{
    return SSL_version(session->openssl) >= TLS1_3_VERSION;
}

bool tls_send(struct tls_session *session, struct slice plain, struct error *error)
{
    size_t count = 0;
    ERR_clear_error();
    if (plain.length == 0 ||
        (!session->failed && SSL_write_ex(session->openssl, plain.data, plain.length, &count)))
        return true;
    explain_failure(session, error);
    return false;
}

void tls_end(struct tls_session *session)
{
    if (session->established && !session->failed &&
        !(SSL_get_shutdown(session->openssl) & SSL_SENT_SHUTDOWN))
        SSL_shutdown(session->openssl);
    ERR_clear_error();
}
