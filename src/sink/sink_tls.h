/* The keys `ca`, `cert` and `key`, for every sink that connects with TLS. */
#pragma once

#include "config/setting_types.h"
#include "net/tls.h"

/* Rows of a settings table, for the struct tls_files at this offset. */
/* clang-format off */
#define SINK_TLS_SETTING(name, start, text)                                                        \
    {.key = #name, .type = &setting_path, .offset = (start) + offsetof(struct tls_files, name),    \
     .doc = (text)}
#define SINK_TLS_SETTINGS(start)                                                                   \
    SINK_TLS_SETTING(ca, start, "The authorities that may sign the receiver's certificate. "       \
                                "By default, the system's."),                                      \
    SINK_TLS_SETTING(cert, start, "A certificate, for a receiver that asks for one."),             \
    SINK_TLS_SETTING(key, start, "The private key of cert, unless that file holds it.")
/* clang-format on */

/* Whether the files can be used. */
static inline bool sink_tls_probe(const struct tls_files *files, struct error *error)
{
    struct tls_context *tls = tls_client_context(files, error);
    bool usable = tls != NULL;
    tls_context_free(tls);
    return usable;
}
