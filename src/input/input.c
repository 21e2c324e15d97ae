#include "input/input.h"

#include <stdlib.h>

#include "base/diag.h"
#include "base/hash.h"
#include "base/loss.h"
#include "base/memory.h"
#include "build_config.h"
#include "input/http/push_protocol.h"

const struct setting input_settings[] = {
    {.key = "listen",
     .type = &setting_endpoints,
     .offset = offsetof(struct input, listen),
     .schemes = SCHEME_BIT(SCHEME_TCP) | SCHEME_BIT(SCHEME_UDP) | SCHEME_BIT(SCHEME_TLS) |
                SCHEME_BIT(SCHEME_UNIX) | SCHEME_BIT(SCHEME_RELP) | SCHEME_BIT(SCHEME_RELP_TLS) |
                SCHEME_BIT(SCHEME_HTTP) | SCHEME_BIT(SCHEME_HTTPS),
     .doc = "Addresses to listen on, parted by spaces. Port 0 picks a free port."},
    {.key = "files",
     .type = &setting_file_patterns,
     .offset = offsetof(struct input, files),
     .repeats = true,
     .doc = "Files to follow, as patterns parted by spaces. ** stands for any folders. An input "
            "needs this or listen."},
    {.key = "start",
     .type = &setting_choice,
     .offset = offsetof(struct input, start),
     .initial = "beginning",
     .choices = (const char *const[]){"beginning", "end", NULL},
     .doc = "Where to start in the files that are there when a pattern is first used."},
    {.key = "allow",
     .type = &setting_networks,
     .offset = offsetof(struct input, allow),
     .doc = "Addresses and networks that may send. With none, all may."},
    {.key = "proxy-from",
     .type = &setting_networks,
     .offset = offsetof(struct input, proxy_from),
     .doc = "Proxies whose PROXY protocol header is believed."},
    {.key = "protocol",
     .type = &setting_choice,
     .offset = offsetof(struct input, protocol),
     .initial = "auto",
     .choices = protocol_names,
     .doc = "What connections speak. With auto, the first bytes of each tell."},
    {.key = "max-record",
     .type = &setting_size,
     .offset = offsetof(struct input, max_record),
     .initial = "1M",
     .min = 64,
     .max = 16 * MIB,
     .doc = "Longest record kept whole. A longer one is cut, marked and counted."},
    {.key = "rate",
     .type = &setting_rate,
     .offset = offsetof(struct input, rate),
     .doc = "Most records from each address, such as 5000/s, 300/m or 1000/h. Past it a connection "
            "is slowed, and datagrams are dropped and counted. An HTTP request is taken whole, and "
            "later ones get status 429. By default unlimited."},
    {.key = "timezone",
     .type = &setting_zone,
     .offset = offsetof(struct input, zone),
     .doc = "Zone of the times that name none. By default the server's."},
    {.key = "encoding",
     .type = &setting_encoding,
     .offset = offsetof(struct input, encoding),
     .doc =
         "Character set of the senders' text, as iconv names it. By default UTF-8. Over HTTP it "
         "applies only to the path /, and a followed file with a byte order mark is always UTF-8."},
    {.key = "cert",
     .type = &setting_path,
     .offset = offsetof(struct input, tls_files.cert),
     .doc = "For tls:// and https://, the server's certificate and its chain, in PEM form."},
    {.key = "key",
     .type = &setting_path,
     .offset = offsetof(struct input, tls_files.key),
     .doc = "The certificate's private key, unless it is in the same file."},
    {.key = "ca",
     .type = &setting_path,
     .offset = offsetof(struct input, tls_files.ca),
     .doc = "With this, a TLS client must present a certificate that it signed."},
    {.key = "token",
     .type = &setting_text,
     .offset = offsetof(struct input, token),
     .secret = true,
     .doc = "With this, an HTTP request must bring it as a Bearer token, as the password of Basic, "
            "or as an ApiKey. It does not guard addresses of other schemes."},
    {.key = "max-request",
     .type = &setting_size,
     .offset = offsetof(struct input, max_request),
     .initial = "32M",
     .min = KIB,
     .max = 512 * MIB,
     .doc = "Largest body of an HTTP request, after decompression. A larger one is refused."},
    {.key = "elasticsearch-version",
     .type = &setting_text,
     .offset = offsetof(struct input, elasticsearch_version),
     .initial = PUSH_ELASTICSEARCH_VERSION,
     .max = 32,
     .doc = "The version that Elasticsearch's clients are told of."},
    {0},
};

static bool listens_with(const struct input *input, bool (*test)(const struct endpoint *))
{
    for (size_t i = 0; i < input->listen.count; i++) {
        if (test(&input->listen.items[i]))
            return true;
    }
    return false;
}

static bool is_https(const struct endpoint *endpoint)
{
    return endpoint->scheme == SCHEME_HTTPS;
}

static void check_http(struct input *input, const struct section *section,
                       struct problems *problems)
{
    bool has_http = listens_with(input, endpoint_is_http);
    input->needs_token = input->token || section_find(section, "token-credential");
    if (input->needs_token && !has_http)
        problems_add(problems, input->listen.place,
                     "a token guards only HTTP, and no address here has it; listen on http:// or "
                     "https://, or remove the token");
    if (input->token &&
        (strpbrk(input->token, "\r\n") || !slice_trim(slice_from_text(input->token)).length))
        problems_add(problems, section->place,
                     "the token is blank or has several lines; put it on one line");
#ifndef HAVE_WEB
    if (has_http)
        problems_add(problems, input->listen.place,
                     "this logpond was built without http:// and https://; install the package "
                     "libmicrohttpd-dev, and build it again without --without-web");
#endif
}

static void load_tls(struct input *input, const struct section *section, struct problems *problems)
{
    const struct tls_files *files = &input->tls_files;
    struct error error;
    if (!listens_with(input, endpoint_is_tls)) {
        /* Without this check, the operator would believe that a plain port is guarded. */
        if (files->cert || files->key || files->ca)
            problems_add(problems, input->listen.place,
                         "cert, key and ca are for TLS, and no address here has it; listen on "
                         "tls:// or https://, or remove them");
    } else if (!files->cert) {
        problems_add(problems, input->listen.place,
                     "%s needs a certificate; add lines like \"cert = server.pem\" and "
                     "\"key = server.key\"",
                     listens_with(input, is_https) ? "https://" : "tls://");
    } else if (!(input->tls = tls_server_context(files, &error))) {
        problems_add(problems, section_find(section, "cert")->place, "%s", error.text);
    }
}

void input_read(struct input *input, const struct section *section, const char *base,
                const struct sender_list *senders, bool reads_keys, struct problems *problems)
{
    input->name = memory_strdup(section->name);
    input->senders = senders;
    if (!section_find(section, "listen") && !section_find(section, "files"))
        problems_add(problems, section->place,
                     "[input %s] has no \"listen\"; add a line like: listen = "
                     "tcp://127.0.0.1:10000, or files = /var/log/shop/*.log",
                     section->name);
    input->listen.place = section->place;
    if (!settings_read(section, base, &(struct setting_group){input_settings, input}, 1, problems))
        return;
    check_http(input, section, problems);
    if (reads_keys)
        load_tls(input, section, problems);
}

void input_release(struct input *input)
{
    tls_context_free(input->tls);
    settings_release(input_settings, input);
    free(input->name);
}

const struct input *input_find(const struct input *inputs, size_t count, struct slice name)
{
    for (size_t i = 0; i < count; i++) {
        if (slice_is_keyword(name, inputs[i].name))
            return &inputs[i];
    }
    return NULL;
}

bool input_allows(const struct input *input, const struct address *peer)
{
    return input->allow.count == 0 || network_list_contains(&input->allow, peer);
}

bool input_admits(const struct input *input, const struct address *peer)
{
    static struct diag_limit limit;
    if (input_allows(input, peer))
        return true;
    char text[ADDRESS_TEXT_SIZE];
    loss_add(LOSS_NOT_ALLOWED, 1);
    diag_limited(&limit, DIAG_WARNING,
                 "refused %s, which is not allowed; to take its records, add it to allow in "
                 "[input %s]",
                 address_format(peer, text).data, input->name);
    return false;
}

struct origin input_origin(const struct input *input, const struct address *peer,
                           char text[ADDRESS_TEXT_SIZE])
{
    struct sender_profile sender = sender_list_describe(input->senders, peer);
    const struct zone *zone = sender.zone ? sender.zone : input->zone;
    /* The zone goes by name, so that a backlog reads the same if the server's own changes. */
    return (struct origin){
        .peer = address_format(peer, text),
        .input = slice_from_text(input->name),
        .zone = slice_from_text(zone_name(zone ? zone : zone_local())),
        .encoding = slice_from_text(sender.encoding ? sender.encoding : input->encoding),
        .host = slice_from_text(sender.host),
    };
}

struct quota input_quota(const struct input *input, const struct address *peer)
{
    struct rate own = sender_list_describe(input->senders, peer).rate;
    if (own.is_set)
        return (struct quota){{.peer = *peer}, own};
    /* The bucket is keyed by the input's name, since a reload replaces the struct. */
    return (struct quota){{*peer, hash_slice(0, slice_from_text(input->name))}, input->rate};
}

void input_report_cut(const struct input *input, struct slice peer, size_t limit)
{
    static struct diag_limit too_long;
    static struct diag_limit too_many;
    if (limit == input->max_record)
        diag_limited(&too_long, DIAG_WARNING,
                     "a record from %.*s was cut at %zu bytes; raise max-record in [input %s] to "
                     "keep such records whole",
                     SLICE_PRINTF(peer), limit, input->name);
    else
        diag_limited(
            &too_many, DIAG_WARNING,
            "an unfinished record from %.*s was cut at %zu bytes, since too many long ones "
            "are arriving at once",
            SLICE_PRINTF(peer), limit);
}
