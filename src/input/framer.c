#include "input/framer.h"

#include "base/memory.h"

/* More than any framing puts before a frame's own bytes. */
enum { LONGEST_HEADER = 64 };

static bool is_binary(enum protocol protocol)
{
    return protocol == PROTOCOL_ACE || protocol == PROTOCOL_PYTHON;
}

static bool is_text(enum protocol protocol)
{
    return !is_binary(protocol) && protocol != PROTOCOL_RELP;
}

static void name_payload(const struct framer *framer, const struct frame_output *output)
{
    if (is_binary(framer->protocol))
        batch_set_payload(output->batch,
                          framer->protocol == PROTOCOL_ACE ? PAYLOAD_ACE : PAYLOAD_PICKLE);
}

/* Takes whole frames off the front of `bytes`. */
static bool cut(struct framer *framer, struct slice *bytes, struct frame_output *output,
                struct error *error)
{
    if (framer->protocol == PROTOCOL_AUTO)
        framer->protocol = protocol_detect(*bytes);
    if (framer->protocol == PROTOCOL_AUTO)
        return true;
    name_payload(framer, output);
    if (is_binary(framer->protocol))
        return binary_framing_cut(&framer->binary, framer->protocol, bytes, output, error);
    if (framer->protocol == PROTOCOL_RELP)
        return relp_framing_cut(&framer->relp, bytes, output, error);
    *bytes = slice_after(*bytes, text_framing_cut(&framer->text, *bytes, output));
    return true;
}

/* Copies only as much of `fresh` as it takes to finish the held frame, in pieces that double. */
static bool finish_held_frame(struct framer *framer, struct slice *fresh,
                              struct frame_output *output, struct error *error)
{
    struct buffer *held = &framer->unfinished;
    while (held->length && fresh->length) {
        struct slice piece = slice_head(*fresh, held->length + KIB);
        buffer_append(held, piece);
        struct slice rest = buffer_slice(held);
        if (!cut(framer, &rest, output, error))
            return false;
        size_t given_back = rest.length <= piece.length ? rest.length : 0;
        *fresh = slice_after(*fresh, piece.length - given_back);
        buffer_drop_front(held, held->length - rest.length + given_back);
    }
    return true;
}

bool framer_feed(struct framer *framer, struct slice fresh, struct frame_output *output,
                 struct error *error)
{
    bool sound = finish_held_frame(framer, &fresh, output, error);
    if (!sound || framer->unfinished.length == 0)
        buffer_free(&framer->unfinished);
    if (!sound || (fresh.length && !cut(framer, &fresh, output, error)))
        return false;
    buffer_append(&framer->unfinished, fresh);
    return true;
}

bool framer_shed(struct framer *framer, struct frame_output *output, struct error *error)
{
    /* A RELP client sends the record again, whole, when it reconnects. */
    if (framer->protocol == PROTOCOL_RELP || framer->unfinished.length <= 2 * LONGEST_HEADER)
        return error_set(error, "it holds the most memory, and the server has none to spare");
    struct buffer held = framer->unfinished;
    framer->unfinished = (struct buffer){0};
    output->limit = held.length - LONGEST_HEADER;
    bool sound = framer_feed(framer, buffer_slice(&held), output, error);
    buffer_free(&held);
    return sound;
}

void framer_finish(struct framer *framer, struct frame_output *output)
{
    struct slice rest = buffer_slice(&framer->unfinished);
    if (framer->protocol == PROTOCOL_AUTO) {
        framer->protocol = PROTOCOL_SYSLOG;
        rest = slice_after(rest, text_framing_cut(&framer->text, rest, output));
    }
    name_payload(framer, output);
    if (rest.length && is_binary(framer->protocol))
        binary_framing_finish(framer->protocol, rest, output);
    else if (rest.length && framer->protocol != PROTOCOL_RELP)
        text_framing_finish(&framer->text, rest, output);
    buffer_free(&framer->unfinished);
}

bool framer_awaits_first_end(const struct framer *framer)
{
    return is_text(framer->protocol) &&
           text_framing_awaits_first_end(&framer->text, buffer_slice(&framer->unfinished));
}

bool framer_runs_together(const struct framer *framer)
{
    return is_text(framer->protocol) &&
           text_framing_runs_together(&framer->text, buffer_slice(&framer->unfinished));
}

void framer_save(const struct framer *framer, struct buffer *out)
{
    buffer_append_byte(out, (char)framer->protocol);
    wire_put_string(out, buffer_slice(&framer->unfinished));
    if (is_binary(framer->protocol)) {
        wire_put_u64(out, framer->binary.skip_count);
        return;
    }
    const struct text_framing *text = &framer->text;
    wire_put_u64(out, text->skip_count);
    const uint8_t state[] = {(uint8_t)text->style, text->has_ended_one, text->is_syslog,
                             text->skipping_line, (uint8_t)text->skip_style};
    buffer_append_bytes(out, state, sizeof state);
}

void framer_restore(struct framer *framer, struct wire_reader *saved)
{
    framer->protocol = (enum protocol)wire_take_u8(saved);
    buffer_append(&framer->unfinished, wire_take_string(saved));
    if (is_binary(framer->protocol)) {
        framer->binary.skip_count = wire_take_u64(saved);
        return;
    }
    struct text_framing *text = &framer->text;
    text->skip_count = wire_take_u64(saved);
    text->style = (enum text_style)wire_take_u8(saved);
    text->has_ended_one = wire_take_u8(saved);
    text->is_syslog = wire_take_u8(saved);
    text->skipping_line = wire_take_u8(saved);
    text->skip_style = (enum text_style)wire_take_u8(saved);
}
