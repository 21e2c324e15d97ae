#include "sink/http/http_url.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

static bool parse_receiver(struct slice authority, bool is_tls, struct endpoint *endpoint)
{
    const char *at = memrchr(authority.data, '@', authority.length);
    struct slice host = slice_after(authority, at ? (size_t)(at + 1 - authority.data) : 0);
    bool has_port = memchr(host.data, ':', host.length) && host.data[host.length - 1] != ']';
    const char *usual_port = is_tls ? ":443" : ":80";
    char *text = memory_printf("tcp://%.*s%s", SLICE_PRINTF(host), has_port ? "" : usual_port);
    struct error withheld;
    bool parsed =
        endpoint_parse(slice_from_text(text), SCHEME_BIT(SCHEME_TCP), endpoint, &withheld);
    free(text);
    return parsed && endpoint->port;
}

static bool parse_url(const struct setting_value *value, void *field, struct error *error)
{
    struct http_url *url = field;
    url->text = slice_to_text(slice_trim(slice_from_text(value->text)));
    url->is_tls = strncasecmp(url->text, "https://", strlen("https://")) == 0;
    if (!url->is_tls && strncasecmp(url->text, "http://", strlen("http://")) != 0)
        return error_set(error, "the URL must start with http:// or https://");
    for (const char *at = url->text; *at; at++) {
        if ((unsigned char)*at <= ' ' || strchr("#{}\x7f", *at))
            return error_set(error, "the URL has a space, a line end, a # or a brace in it, and "
                                    "can hold no {field}; write a space as %%20, and # as %%23");
    }
    const char *authority = strstr(url->text, "//") + 2;
    const char *path = authority + strcspn(authority, "/?");
    url->path = (struct slice){path, strcspn(path, "?")};
    url->query = slice_from_text(path + url->path.length);
    while (url->path.length && path[url->path.length - 1] == '/')
        url->path.length--;
    url->receiver.items = memory_zeroed(sizeof *url->receiver.items);
    url->receiver.place = value->place;
    if (!parse_receiver(slice_between(authority, path), url->is_tls, url->receiver.items))
        return error_set(error,
                         "the URL's host or port is not valid; write it like "
                         "https://logs.example.org:8443/path, and a / in a password as %%2F");
    url->receiver.count = 1;
    return true;
}

static void release_url(void *field)
{
    struct http_url *url = field;
    free(url->text);
    free(url->receiver.items);
}

const struct setting_type http_setting_url = {
    .parse = parse_url, .release = release_url, .is_discreet = true};

char *http_url_extend(const struct http_url *url, const char *ending)
{
    struct slice head = slice_between(url->text, url->path.data + url->path.length);
    return memory_printf("%.*s%s%s", SLICE_PRINTF(head), ending, url->query.data);
}
