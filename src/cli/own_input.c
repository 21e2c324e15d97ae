#include "cli/own_input.h"

#include <stdio.h>

#include "net/address.h"

/* From worst to best. */
enum merit { UNUSABLE, UNVERIFIABLE, DATAGRAMS, STREAM, ACKNOWLEDGED };

static bool allows(const struct input *input, const char *host)
{
    struct address source;
    /* To an address of its own, a machine sends from that address. A name may be anything. */
    return !address_parse(slice_from_text(host), &source) || input_allows(input, &source);
}

/* Turns an address to listen on into one to send to. */
static bool find_way_in(const struct input *input, struct endpoint *to)
{
    if (to->scheme == SCHEME_UNIX)
        return true;
    bool hears_both = strcmp(to->host, "::") == 0;
    if (hears_both || strcmp(to->host, "0.0.0.0") == 0)
        snprintf(to->host, sizeof to->host, "%s",
                 hears_both && !allows(input, "127.0.0.1") ? "::1" : "127.0.0.1");
    return to->port != 0 && allows(input, to->host);
}

static enum merit weigh(const struct input *input, const struct tls_files *files,
                        struct endpoint *to)
{
    bool wants_tls = files->ca || files->cert || files->key;
    bool is_tls = endpoint_is_tls(to);
    bool takes_relp = input->protocol == PROTOCOL_AUTO || input->protocol == PROTOCOL_RELP;
    if (endpoint_is_http(to) || !find_way_in(input, to) || (wants_tls && !is_tls) ||
        (is_tls && input->tls_files.ca && !files->cert) ||
        (!takes_relp && input->protocol != PROTOCOL_SYSLOG))
        return UNUSABLE;
    if (endpoint_is_datagram(to))
        return DATAGRAMS;
    if (takes_relp)
        to->scheme = is_tls ? SCHEME_RELP_TLS : SCHEME_RELP;
    if (is_tls && !wants_tls)
        return UNVERIFIABLE; /* without --ca, the certificate will probably not verify */
    return takes_relp ? ACKNOWLEDGED : STREAM;
}

bool own_input_choose(const struct configuration *configuration, const struct tls_files *files,
                      struct endpoint *to, struct error *error)
{
    enum merit best = UNUSABLE;
    for (size_t i = 0; i < configuration->input_count; i++) {
        const struct input *input = &configuration->inputs[i];
        for (size_t k = 0; k < input->listen.count; k++) {
            struct endpoint candidate = input->listen.items[k];
            enum merit merit = weigh(input, files, &candidate);
            if (merit > best) {
                best = merit;
                *to = candidate;
            }
        }
    }
    return best != UNUSABLE ||
           error_set(error, "no input of the configuration can be reached from here, given its "
                            "port, allow, protocol and TLS; name the server with --to");
}
