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
static enum likeness take_word(struct slice *bytes, size_t longest, char follower)
{
    size_t length = 0;
    while (length < bytes->length && length < longest &&
           (isalnum((unsigned char)bytes->data[length]) || bytes->data[length] == '-' ||
            bytes->data[length] == '_'))
        length++;
    if (length == bytes->length)
        return MAYBE;
    bool is_word = isalpha((unsigned char)bytes->data[0]) && bytes->data[length] == follower;
    *bytes = slice_after(*bytes, length + 1);
    return is_word ? ALIKE : UNLIKE;
}

static enum likeness take_target(struct slice *bytes)
{
    size_t length = 0;
    while ((length += scan_for(SCAN_SPACE, slice_after(*bytes, length), false, NULL)) <
               bytes->length &&
           (unsigned char)bytes->data[length] > '~')
        length++;
    *bytes = slice_after(*bytes, length);
    return bytes->length == 0 ? MAYBE : length ? ALIKE : UNLIKE;
}

/* SIP and RTSP make their requests as HTTP does. */
static enum likeness take_version(struct slice *bytes)
{
    const struct slice versions[] = {SLICE(" HTTP/#.#"), SLICE(" SIP/#.#"), SLICE(" RTSP/#.#")};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct slice rest = *bytes;
        enum likeness likeness = protocol_take_pattern(&rest, versions[i]);
        if (likeness != UNLIKE) {
            *bytes = rest;
            return likeness;
        }
    }
    return UNLIKE;
}

static enum likeness take_line_end(struct slice *bytes)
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
static enum likeness check_headers(struct slice bytes, unsigned *count)
{
    while (*count < MOST_HEADERS) {
        struct slice rest = bytes;
        enum likeness likeness = take_line_end(&rest);
        if (likeness != UNLIKE)
            return likeness;
        rest = bytes;
        if ((likeness = take_word(&rest, LONGEST_HEADER_NAME, ':')) != ALIKE)
            return likeness;
        if (is_usual_header(slice_between(bytes.data, rest.data - 1)))
            return ALIKE;
        ++*count;
        const char *end = memchr(rest.data, '\n', rest.length);
        if (!end)
            return MAYBE;
        bytes = slice_between(end + 1, rest.data + rest.length);
    }
    return MAYBE;
}

static enum likeness check_request(struct slice bytes, enum stream_state state)
{
    bool is_all = bytes.length >= LONGEST_HEAD || state >= STREAM_CLOSED;
    bytes = slice_head(bytes, LONGEST_HEAD);
    while (bytes.length && (bytes.data[0] == '\r' || bytes.data[0] == '\n'))
        bytes = slice_after(bytes, 1);
    enum likeness likeness = take_word(&bytes, LONGEST_METHOD, ' ');
    likeness = likeness == ALIKE ? take_target(&bytes) : likeness;
    likeness = likeness == ALIKE ? take_version(&bytes) : likeness;
    bool has_cr = slice_starts_with(bytes, SLICE("\r"));
    likeness = likeness == ALIKE ? take_line_end(&bytes) : likeness;
    if (likeness != ALIKE)
        return is_all ? UNLIKE : likeness;

    unsigned headers = 0;
    likeness = check_headers(bytes, &headers);
    /* HTTP ends its lines in CRLF, so a client that does may take its time. */
    if (likeness == MAYBE &&
        (is_all || headers == MOST_HEADERS || (state == STREAM_SILENT && !has_cr)))
        return has_cr && headers ? ALIKE : UNLIKE;
    return likeness;
}

enum likeness foreign_client_detect_http(struct slice bytes, enum stream_state state,
                                         struct buffer *answer, struct error *error)
{
    enum likeness likeness = check_request(bytes, state);
    if (likeness != ALIKE)
        return likeness;
    buffer_printf(answer,
                  "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\n" HTTP_EXPLANATION,
                  sizeof HTTP_EXPLANATION - 1);
    error_set(error, "it speaks HTTP to a syslog port; listen on http:// or https:// for it, or "
                     "for the web page and the metrics, use the address in [web]");
    return ALIKE;
}

static void explain(const char *protocol, struct error *error)
{
    if (strcmp(protocol, "TLS") == 0)
        error_set(error, "it speaks TLS to a plain port; listen on tls:// with a cert and a key, "
                         "or turn off TLS in the sender");
    else
        error_set(error, "it speaks %s to a syslog port; point it at its own server", protocol);
}

enum likeness foreign_client_detect(struct slice bytes, enum stream_state state,
                                    struct buffer *answer, struct error *error)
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
    enum likeness best = foreign_client_detect_http(bytes, state, answer, error);
    for (size_t i = 0; best != ALIKE && i < COUNT_OF(clients); i++) {
        struct slice rest = bytes;
        enum likeness likeness = protocol_take_pattern(&rest, clients[i].opening);
        if (likeness == ALIKE)
            explain(clients[i].protocol, error);
        if (likeness == ALIKE || (likeness == MAYBE && state < STREAM_SILENT))
            best = likeness;
    }
    return best;
}
