#include "input/stream/foreign_client.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/scan_inline.h"

/* How much of an HTTP request is held while it could still be lines of a log. */
#define LONGEST_HEAD (64 * KIB)

enum { LONGEST_METHOD = 32, LONGEST_HEADER_NAME = 128, MOST_HEADERS = 32 };

#define HTTP_EXPLANATION                                                                           \
    "This is a syslog port of logpond. It takes syslog, RELP and lines of text, but not HTTP.\n"   \
    "To take records over HTTP, add an http:// or https:// address to listen in an [input].\n"

/* Takes a method or a header's name, and the byte that must follow it. */
static enum match take_word(struct slice *bytes, size_t longest, char follower)
{
    size_t length = 0;
    while (length < bytes->length && length < longest &&
           (isalnum((unsigned char)bytes->data[length]) || bytes->data[length] == '-' ||
            bytes->data[length] == '_'))
        length++;
    if (length == bytes->length)
        return PARTIAL;
    bool is_word = isalpha((unsigned char)bytes->data[0]) && bytes->data[length] == follower;
    *bytes = slice_after(*bytes, length + 1);
    return is_word ? MATCH : MISMATCH;
}

static enum match take_target(struct slice *bytes)
{
    size_t length = 0;
    while ((length += scan_for(SCAN_SPACE, slice_after(*bytes, length), false, NULL)) <
               bytes->length &&
           (unsigned char)bytes->data[length] > '~')
        length++;
    *bytes = slice_after(*bytes, length);
    return bytes->length == 0 ? PARTIAL : length ? MATCH : MISMATCH;
}

/* SIP and RTSP make their requests as HTTP does. */
static enum match take_version(struct slice *bytes)
{
    const struct slice versions[] = {SLICE(" HTTP/#.#"), SLICE(" SIP/#.#"), SLICE(" RTSP/#.#")};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct slice rest = *bytes;
        enum match match = protocol_take_pattern(&rest, versions[i]);
        if (match != MISMATCH) {
            *bytes = rest;
            return match;
        }
    }
    return MISMATCH;
}

static enum match take_line_end(struct slice *bytes)
{
    *bytes = slice_after(*bytes, slice_starts_with(*bytes, SLICE("\r")));
    return protocol_take_pattern(bytes, SLICE("\n"));
}

static bool is_usual_header(struct slice name)
{
    static const char *const names[] = {"host",   "authorization", "proxy-authorization",
                                        "cookie", "user-agent",    "accept",
                                        "via",    "content-type",  "content-length"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_is_keyword(name, names[i]))
            return true;
    }
    return false;
}

/* A log may hold a request line too. Only a usual header or an empty line after it tells. */
static enum match check_headers(struct slice bytes, unsigned *count)
{
    while (*count < MOST_HEADERS) {
        struct slice rest = bytes;
        enum match match = take_line_end(&rest);
        if (match != MISMATCH)
            return match;
        rest = bytes;
        if ((match = take_word(&rest, LONGEST_HEADER_NAME, ':')) != MATCH)
            return match;
        if (is_usual_header(slice_between(bytes.data, rest.data - 1)))
            return MATCH;
        ++*count;
        const char *end = memchr(rest.data, '\n', rest.length);
        if (!end)
            return PARTIAL;
        bytes = slice_between(end + 1, rest.data + rest.length);
    }
    return PARTIAL;
}

static enum match check_request(struct slice bytes, enum stream_state state)
{
    bool is_all = bytes.length >= LONGEST_HEAD || state >= STREAM_CLOSED;
    bytes = slice_head(bytes, LONGEST_HEAD);
    while (bytes.length && (bytes.data[0] == '\r' || bytes.data[0] == '\n'))
        bytes = slice_after(bytes, 1);
    enum match match = take_word(&bytes, LONGEST_METHOD, ' ');
    match = match == MATCH ? take_target(&bytes) : match;
    match = match == MATCH ? take_version(&bytes) : match;
    bool has_cr = slice_starts_with(bytes, SLICE("\r"));
    match = match == MATCH ? take_line_end(&bytes) : match;
    if (match != MATCH)
        return is_all ? MISMATCH : match;

    unsigned headers = 0;
    match = check_headers(bytes, &headers);
    /* HTTP ends its lines in CRLF, so a client that does may take its time. */
    if (match == PARTIAL &&
        (is_all || headers == MOST_HEADERS || (state == STREAM_SILENT && !has_cr)))
        return has_cr && headers ? MATCH : MISMATCH;
    return match;
}

enum match foreign_client_detect_http(struct slice bytes, enum stream_state state,
                                      struct buffer *answer, struct error *error)
{
    enum match match = check_request(bytes, state);
    if (match != MATCH)
        return match;
    buffer_printf(answer,
                  "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\n" HTTP_EXPLANATION,
                  sizeof HTTP_EXPLANATION - 1);
    error_set(error, "it speaks HTTP to a syslog port; listen on http:// or https:// for it, or "
                     "for the web page and the metrics, use the address in [web]");
    return MATCH;
}

static void explain(const char *protocol, struct error *error)
{
    if (strcmp(protocol, "TLS") == 0)
        error_set(error, "it speaks TLS to a plain port; listen on tls:// with a cert and a key, "
                         "or turn off TLS in the sender");
    else
        error_set(error, "it speaks %s to a syslog port; point it at its own server", protocol);
}

enum match foreign_client_detect(struct slice bytes, enum stream_state state, struct buffer *answer,
                                 struct error *error)
{
    const struct {
        struct slice opening;
        const char *protocol;
    } clients[] = {
        {SLICE("\x16\x03???\x01"), "TLS"},
        {SLICE("*#\r\n$#\r\n"), "Redis"},
        {SLICE("\x10?\0\4MQTT"), "MQTT"},
        {SLICE("\x10??\0\4MQTT"), "MQTT"},
        {SLICE("\x10?\0\6MQIsdp"), "MQTT"},
        {SLICE("0?\2\1?`"), "LDAP"},
        {SLICE("0\x81?\2\1?`"), "LDAP"},
        {SLICE("0\x84\0\0??\2\1?`"), "LDAP"},
        {SLICE("\0\0\0\x08\x04\xd2\x16"), "PostgreSQL"},
        {SLICE("\0\0??\0\3\0\0user\0"), "PostgreSQL"},
    };
    enum match best = foreign_client_detect_http(bytes, state, answer, error);
    for (size_t i = 0; best != MATCH && i < COUNT_OF(clients); i++) {
        struct slice rest = bytes;
        enum match match = protocol_take_pattern(&rest, clients[i].opening);
        if (match == MATCH)
            explain(clients[i].protocol, error);
        if (match == MATCH || (match == PARTIAL && state < STREAM_SILENT))
            best = match;
    }
    return best;
}
