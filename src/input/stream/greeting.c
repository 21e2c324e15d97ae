#include "input/stream/greeting.h"

#include "base/diag.h"
#include "base/utf8.h"
#include "input/stream/proxy_header.h"

/* Believes the header if a trusted proxy sent it. Returns whether its bytes are to be skipped. */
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

static void report_utf16(const struct greeting *greeting)
{
    static struct diag_limit limit;
    char peer[ADDRESS_TEXT_SIZE];
    diag_limited(&limit, DIAG_WARNING,
                 "%s seems to send UTF-16, whose NUL bytes each end a record; have it send UTF-8",
                 address_format(&greeting->peer, peer).data);
}

static enum greeting_result examine(struct greeting *greeting, const struct input *input,
                                    bool ended, struct slice *bytes)
{
    if (!greeting->header_seen) {
        struct proxy_header header;
        enum match match = proxy_header_parse(*bytes, &header);
        if (match == PARTIAL && !ended)
            return GREETING_UNFINISHED;
        greeting->header_seen = true;
        if (match == MATCH && take_header(greeting, input, &header))
            *bytes = slice_after(*bytes, header.size);
        else if (match == PARTIAL && header.is_binary)
            bytes->length = 0;
    }
    if (bytes->length == 0 && !ended)
        return GREETING_UNFINISHED;
    /* With nothing sent, it was a health check. */
    if (bytes->length == 0 || !input_admits(input, &greeting->peer))
        return GREETING_REFUSED;
    if (utf8_looks_like_utf16(*bytes) && !protocol_is_binary(protocol_detect(*bytes)))
        report_utf16(greeting);
    return GREETING_DONE;
}

enum greeting_result greeting_feed(struct greeting *greeting, const struct input *input,
                                   struct slice *bytes)
{
    struct buffer *held = &greeting->held;
    bool ended = bytes->length == 0;
    if (held->length) {
        buffer_append(held, *bytes);
        *bytes = buffer_slice(held);
    }
    enum greeting_result result = examine(greeting, input, ended, bytes);
    if (result == GREETING_UNFINISHED)
        greeting_hold(greeting, *bytes);
    return result;
}

void greeting_hold(struct greeting *greeting, struct slice bytes)
{
    struct buffer *held = &greeting->held;
    if (held->length)
        buffer_drop_front(held, held->length - bytes.length);
    else
        buffer_append(held, bytes);
}

void greeting_release(struct greeting *greeting)
{
    buffer_free(&greeting->held);
}
