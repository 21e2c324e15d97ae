#include "input/greeting.h"

#include "base/diag.h"
#include "base/utf8.h"
#include "input/proxy_header.h"

/* Returns whether to pass over it. */
static bool take_header(struct greeting *greeting, const struct input *input,
                        const struct proxy_header *header)
{
    static struct diag_limit limit;
    if (network_list_contains(&input->proxy_from, &greeting->peer)) {
        if (header->names_client)
            greeting->peer = header->client;
        return true;
    }
    char peer[ADDRESS_TEXT_SIZE];
    diag_limited(&limit, DIAG_WARNING,
                 "%s sent a PROXY header, which is not believed; if it is your proxy, add it to "
                 "proxy-from in [input %s]",
                 address_format(&greeting->peer, peer).data, input->name);
    /* The text form may be just a line that looks like one. */
    return header->is_binary;
}

static void report_misplaced_tls(const struct greeting *greeting, const struct input *input)
{
    static struct diag_limit limit;
    char peer[ADDRESS_TEXT_SIZE];
    diag_limited(&limit, DIAG_WARNING,
                 "closed the connection from %s: it speaks TLS to a plain port of input \"%s\"; "
                 "listen on tls:// with a cert and a key, or turn off TLS in the sender",
                 address_format(&greeting->peer, peer).data, input->name);
}

static void report_utf16(const struct greeting *greeting)
{
    static struct diag_limit limit;
    char peer[ADDRESS_TEXT_SIZE];
    diag_limited(&limit, DIAG_WARNING,
                 "%s seems to send UTF-16, whose NUL bytes each end a record; have it send UTF-8",
                 address_format(&greeting->peer, peer).data);
}

static bool is_binary(enum protocol protocol)
{
    return protocol == PROTOCOL_ACE || protocol == PROTOCOL_PYTHON;
}

static enum greeting_result examine(struct greeting *greeting, const struct input *input,
                                    bool is_tls, bool ended, struct slice *bytes)
{
    if (!greeting->header_seen) {
        struct proxy_header header;
        enum likeness likeness = proxy_header_parse(*bytes, &header);
        if (likeness == MAYBE && !ended)
            return GREETING_UNFINISHED;
        greeting->header_seen = true;
        if (likeness == ALIKE && take_header(greeting, input, &header))
            *bytes = slice_after(*bytes, header.size);
        else if (likeness == MAYBE && header.is_binary)
            bytes->length = 0;
    }
    enum likeness tls = protocol_is_tls(*bytes);
    if (tls == MAYBE && !ended)
        return GREETING_UNFINISHED;
    /* With nothing sent, it was a health check. */
    if (bytes->length == 0 || !input_admits(input, &greeting->peer))
        return GREETING_REFUSED;
    if (utf8_looks_like_utf16(*bytes) && !is_binary(protocol_detect(*bytes)))
        report_utf16(greeting);
    if (tls != ALIKE || is_tls)
        return GREETING_DONE;
    report_misplaced_tls(greeting, input);
    return GREETING_REFUSED;
}

enum greeting_result greeting_feed(struct greeting *greeting, const struct input *input,
                                   bool is_tls, struct slice *bytes)
{
    struct buffer *held = &greeting->held;
    bool ended = bytes->length == 0;
    bool was_holding = held->length > 0;
    if (was_holding) {
        buffer_append(held, *bytes);
        *bytes = buffer_slice(held);
    }
    enum greeting_result result = examine(greeting, input, is_tls, ended, bytes);
    if (result == GREETING_UNFINISHED && was_holding)
        buffer_drop_front(held, held->length - bytes->length);
    else if (result == GREETING_UNFINISHED)
        buffer_append(held, *bytes);
    return result;
}

void greeting_release(struct greeting *greeting)
{
    buffer_free(&greeting->held);
}
