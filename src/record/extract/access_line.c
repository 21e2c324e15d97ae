#include "record/extract/access_line.h"

#include "base/memory.h"
#include "record/parse/json/json_text.h"
#include "record/reading.h"

enum part {
    VHOST,
    CLIENT,
    USER,
    TIMESTAMP,
    METHOD,
    PATH,
    QUERY,
    PROTOCOL,
    REQUEST, /* a request line that is not HTTP */
    STATUS,
    BYTES,
    REFERER,
    AGENT,
    EXTRA,
    FRONTEND,
    BACKEND,
    SERVER,
    TOOK,
    TERMINATION,
};

#define KEY(name)                                                                                  \
    {                                                                                              \
        name, sizeof(name) - 1                                                                     \
    }

static const struct slice keys[] = {
    [VHOST] = KEY("vhost"),
    [CLIENT] = KEY("client"),
    [USER] = KEY("user"),
    [TIMESTAMP] = KEY("timestamp"),
    [METHOD] = KEY("method"),
    [PATH] = KEY("path"),
    [QUERY] = KEY("query"),
    [PROTOCOL] = KEY("protocol"),
    [REQUEST] = KEY("request"),
    [STATUS] = KEY("status"),
    [BYTES] = KEY("bytes"),
    [REFERER] = KEY("referer"),
    [AGENT] = KEY("agent"),
    [EXTRA] = KEY("extra"),
    [FRONTEND] = KEY("frontend"),
    [BACKEND] = KEY("backend"),
    [SERVER] = KEY("server"),
    [TOOK] = KEY("took"),
    [TERMINATION] = KEY("termination"),
};

const struct slice *access_line_keys(size_t *count)
{
    *count = COUNT_OF(keys);
    return keys;
}

ALWAYS_INLINE void add(struct findings *findings, enum part part, struct slice value)
{
    if (value.length == 0 || (value.length == 1 && value.data[0] == '-'))
        return;
    if (part == STATUS || part == BYTES || part == TOOK) {
        /* HAProxy marks a figure that was logged before the request ended. */
        reading_take(&value, '+');
        findings_add(findings, keys[part], value);
    } else {
        findings_add_text(findings, keys[part], value);
    }
}

/* Takes the text up to and including the first `mark`, or all of it. Returns it without the
 * mark. */
ALWAYS_INLINE struct slice take_until(struct slice *text, char mark)
{
    const char *at = scan_near(*text, mark);
    struct slice part = at ? slice_between(text->data, at) : *text;
    *text = slice_after(*text, part.length + (at != NULL));
    return part;
}

/* Like take_until, but takes from the end of the text back to the last `mark`. */
static struct slice take_last(struct slice *text, char mark)
{
    const char *at = text->length ? memrchr(text->data, mark, text->length) : NULL;
    struct slice part = at ? slice_after(*text, (size_t)(at + 1 - text->data)) : *text;
    text->length -= part.length + (at != NULL);
    return part;
}

/* Escapes stay, since servers use them to show bytes that are not text. A cut line lacks the last
 * quote. */
ALWAYS_INLINE bool take_quoted(struct slice *text, struct slice *inside)
{
    if (!slice_starts_with(*text, SLICE("\"")))
        return false;
    struct json_cursor cursor = json_cursor_of(*text);
    struct json_value string;
    *inside = json_take_string(&cursor, &string) ? string.text : slice_after(*text, 1);
    *text = json_rest(cursor);
    reading_take_blanks(text);
    return true;
}

static void add_request(struct findings *findings, struct slice request)
{
    struct slice target = request;
    struct slice method = take_until(&target, ' ');
    bool is_http = method.length && target.length;
    for (size_t i = 0; is_http && i < method.length; i++)
        is_http = (method.data[i] >= 'A' && method.data[i] <= 'Z') || method.data[i] == '-';
    if (!is_http) {
        add(findings, REQUEST, request);
        return;
    }
    struct slice front = target;
    struct slice protocol = take_last(&front, ' ');
    bool has_protocol = front.length && slice_starts_with(protocol, SLICE("HTTP/"));
    if (has_protocol)
        target = front;
    /* HAProxy logs the whole URL of a request in HTTP/2. */
    if (reading_take_text(&target, SLICE("https://")) ||
        reading_take_text(&target, SLICE("http://"))) {
        struct slice rest = target;
        target = slice_after(target, take_until(&rest, '/').length);
    }
    add(findings, METHOD, method);
    add(findings, PATH, take_until(&target, '?'));
    add(findings, QUERY, target);
    if (has_protocol)
        add(findings, PROTOCOL, protocol);
}

ALWAYS_INLINE bool take_status_and_bytes(struct slice *text, struct findings *findings)
{
    struct slice status = take_until(text, ' ');
    /* HAProxy writes -1 where there was no answer. */
    if (!slice_equals(status, SLICE("-1")) && (status.length != 3 || decimal_span(status) != 3))
        return false;
    add(findings, STATUS, status);
    add(findings, BYTES, take_until(text, ' '));
    return true;
}

static struct slice without_port(struct slice address)
{
    struct slice front = address;
    struct slice port = take_last(&front, ':');
    return front.length && decimal_span(port) == port.length ? front : address;
}

/* "[vhost] client ident user", where a user may have spaces, and a client may be a list. */
static bool add_visitor(struct findings *findings, struct slice front)
{
    /* The " - " nearly always follows the first word. Look there first, since memmem is slow to
     * start. */
    const char *dash = scan_near(front, ' ');
    if (dash && !slice_starts_with(slice_between(dash, front.data + front.length), SLICE(" - ")))
        dash = memmem(front.data, front.length, " - ", 3);
    struct slice user;
    if (dash) {
        user = slice_between(dash + 3, front.data + front.length);
        front = slice_between(front.data, dash);
    } else {
        user = take_last(&front, ' ');
        take_last(&front, ' ');
    }
    struct slice client = take_last(&front, ' ');
    while (front.length && front.data[front.length - 1] == ',') {
        front.length--;
        client = take_last(&front, ' ');
    }
    struct slice vhost = take_last(&front, ' ');
    if (vhost.length && vhost.data[vhost.length - 1] != ':')
        add(findings, VHOST, without_port(vhost));
    add(findings, CLIENT, client);
    add(findings, USER, user);
    return client.length > 0;
}

static bool extract_common(struct slice front, struct slice request, struct slice rest,
                           struct findings *findings)
{
    if (!add_visitor(findings, front))
        return false;
    add_request(findings, request);
    if (!take_status_and_bytes(&rest, findings))
        return false;
    struct slice quoted;
    if (take_quoted(&rest, &quoted))
        add(findings, REFERER, quoted);
    if (take_quoted(&rest, &quoted))
        add(findings, AGENT, quoted);
    add(findings, EXTRA, rest);
    return true;
}

/* "front back/server 0/0/2/72/72 200 1455 - - ---- 2/1/1/1/0 0/0 {headers} "GET / HTTP/1.1"" */
static bool extract_haproxy(struct slice front, struct slice rest, struct findings *findings)
{
    add(findings, CLIENT, without_port(take_last(&front, ' ')));
    struct slice frontend = take_until(&rest, ' ');
    add(findings, FRONTEND, take_until(&frontend, '~'));
    struct slice server = take_until(&rest, ' ');
    add(findings, BACKEND, take_until(&server, '/'));
    add(findings, SERVER, server);
    struct slice timers = take_until(&rest, ' ');
    add(findings, TOOK, take_last(&timers, '/'));
    if (server.length == 0 || timers.length == 0 || !take_status_and_bytes(&rest, findings))
        return false;
    take_until(&rest, ' '); /* two cookies */
    take_until(&rest, ' ');
    struct slice termination = take_until(&rest, ' ');
    if (termination.length != 4)
        return false;
    add(findings, TERMINATION, termination);
    /* A quote in a captured header is written as #22. */
    struct slice after = rest;
    rest = slice_after(rest, take_until(&after, '"').length);
    struct slice request;
    if (take_quoted(&rest, &request))
        add_request(findings, request);
    add(findings, EXTRA, rest);
    return true;
}

/* "10/Oct/2000" or "2000-10-10" */
static bool starts_with_date(struct slice text)
{
    size_t digits = decimal_span(text);
    text = slice_after(text, digits);
    return digits == 4 ? reading_take(&text, '-') : digits == 2 && reading_take(&text, '/');
}

bool access_line_extract(struct slice message, struct findings *findings)
{
    struct slice rest = message;
    do
        take_until(&rest, '[');
    while (rest.length && !starts_with_date(rest));
    if (rest.length == 0)
        return false;
    struct slice front = slice_trim(slice_between(message.data, rest.data - 1));
    add(findings, TIMESTAMP, take_until(&rest, ']'));
    struct slice request;
    if (front.length == 0 || !reading_take_blanks(&rest))
        return false;
    return take_quoted(&rest, &request) ? extract_common(front, request, rest, findings)
                                        : extract_haproxy(front, rest, findings);
}
