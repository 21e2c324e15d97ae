#include "input/stream/framer.h"

#include <sys/param.h>

#include "base/memory.h"
#include "input/stream/foreign_client.h"

/* This is more than any framing puts before a frame's own bytes. */
enum { LONGEST_HEADER = 64 };

static bool is_text(enum protocol protocol)
{
    return !protocol_is_binary(protocol) && protocol != PROTOCOL_RELP;
}

static void name_payload(const struct framer *framer, const struct frame_output *output)
{
    if (protocol_is_binary(framer->protocol))
        batch_set_payload(output->batch,
                          framer->protocol == PROTOCOL_ACE ? PAYLOAD_ACE : PAYLOAD_PICKLE);
}

/* Gives PROTOCOL_AUTO if it takes more bytes to tell. */
static enum protocol guess(struct slice bytes, const struct frame_output *output)
{
    enum protocol protocol = protocol_detect(bytes);
    enum match match = protocol == PROTOCOL_AUTO ? PARTIAL : MATCH;
    if (protocol_is_binary(protocol))
        match = binary_framing_confirm(protocol, bytes, output->limit);
    if (match != PARTIAL)
        return match == MATCH ? protocol : PROTOCOL_SYSLOG;
    if (output->state >= STREAM_SILENT && bytes.data[bytes.length - 1] == '\n')
        return PROTOCOL_SYSLOG;
    if (output->state < STREAM_CLOSED)
        return PROTOCOL_AUTO;
    return protocol == PROTOCOL_AUTO ? PROTOCOL_SYSLOG : protocol;
}

/* A guessed protocol that breaks right after its first frame was just an odd first line. */
static bool was_misguessed(const struct framer *framer, struct slice rest)
{
    if (framer->protocol == PROTOCOL_RELP)
        return framer->is_guessed && framer->records == 0 && !relp_framing_starts_record(rest);
    return framer->is_guessed && framer->records <= 1;
}

static bool cut_other_than_text(struct framer *framer, struct slice *bytes,
                                struct frame_output *output, struct error *error)
{
    name_payload(framer, output);
    uint32_t records_before = output->batch->run_count;
    bool sound = framer->protocol == PROTOCOL_RELP
                     ? relp_framing_cut(&framer->relp, bytes, output, error)
                     : binary_framing_cut(&framer->binary, framer->protocol, bytes, output, error);
    framer->records += output->batch->run_count - records_before;
    if (sound || !was_misguessed(framer, *bytes))
        return sound;
    framer->protocol = PROTOCOL_SYSLOG;
    framer->text = (struct text_framing){0};
    batch_switch_payload(output->batch, PAYLOAD_TEXT);
    return true;
}

/* Takes whole frames off the front of `bytes`, which is not empty. */
static bool cut(struct framer *framer, struct slice *bytes, struct frame_output *output,
                struct error *error)
{
    if (!framer->passed_foreign_check) {
        enum match foreign = foreign_client_detect(*bytes, output->state, output->replies, error);
        if (foreign != MISMATCH)
            return foreign == PARTIAL;
        framer->passed_foreign_check = true;
    }
    if (framer->protocol == PROTOCOL_AUTO) {
        framer->protocol = guess(*bytes, output);
        framer->is_guessed = true;
    }
    if (!is_text(framer->protocol) && !cut_other_than_text(framer, bytes, output, error))
        return false;
    if (framer->protocol != PROTOCOL_AUTO && is_text(framer->protocol))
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
        enum stream_state state = output->state;
        output->state = piece.length < fresh->length ? STREAM_FLOWING : state;
        bool sound = cut(framer, &rest, output, error);
        output->state = state;
        if (!sound)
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

bool framer_reconsider(struct framer *framer, struct frame_output *output, struct error *error)
{
    struct buffer held = framer->unfinished;
    framer->unfinished = (struct buffer){0};
    output->state = MAX(output->state, STREAM_SILENT);
    bool sound = framer_feed(framer, buffer_slice(&held), output, error);
    buffer_free(&held);
    return sound;
}

const struct buffer *framer_held_record(const struct framer *framer)
{
    static const struct buffer none;
    return is_text(framer->protocol) ? &framer->text.trace.held : &none;
}

static bool holds_whole_object(const struct framer *framer)
{
    return is_text(framer->protocol) && framer->unfinished.length && framer->text.is_searching &&
           line_search_has_object(&framer->text.search);
}

bool framer_waits(const struct framer *framer)
{
    return framer_held_record(framer)->length || holds_whole_object(framer);
}

void framer_end_wait(struct framer *framer, struct frame_output *output)
{
    if (framer_held_record(framer)->length)
        trace_joiner_close(&framer->text.trace, output);
    else if (holds_whole_object(framer))
        framer_reconsider(framer, output, &(struct error){0});
}

bool framer_shed(struct framer *framer, struct frame_output *output, struct error *error)
{
    if (framer_held_record(framer)->length) {
        framer_end_wait(framer, output);
        return true;
    }
    size_t held = framer->unfinished.length;
    /* A RELP client sends the record again, whole, when it reconnects. */
    if (framer->protocol != PROTOCOL_RELP && held > 2 * LONGEST_HEADER) {
        output->limit = MIN(output->limit, held - LONGEST_HEADER);
        if (!framer_reconsider(framer, output, error))
            return false;
        if (framer_held_record(framer)->length)
            framer_end_wait(framer, output);
    }
    return framer->unfinished.length < held ||
           error_set(error, "it holds the most memory, and the server has none to spare");
}

bool framer_finish(struct framer *framer, struct frame_output *output, struct error *error)
{
    output->state = MAX(output->state, STREAM_CLOSED);
    bool sound = framer_reconsider(framer, output, error);
    struct slice rest = buffer_slice(&framer->unfinished);
    if (rest.length && protocol_is_binary(framer->protocol))
        binary_framing_finish(framer->protocol, rest, output);
    else if (is_text(framer->protocol))
        text_framing_finish(&framer->text, rest, output);
    buffer_free(&framer->unfinished);
    return sound;
}

bool framer_awaits_first_end(const struct framer *framer)
{
    return is_text(framer->protocol) &&
           text_framing_awaits_first_end(&framer->text, buffer_slice(&framer->unfinished));
}

bool framer_runs_together(const struct framer *framer)
{
    return is_text(framer->protocol) && framer->text.style == TEXT_RUN_ON &&
           framer->text.search.opening != '{';
}

void framer_save(const struct framer *framer, struct buffer *out)
{
    buffer_append_byte(out, (char)framer->protocol);
    wire_put_string(out, buffer_slice(&framer->unfinished));
    if (protocol_is_binary(framer->protocol))
        wire_put_u64(out, framer->binary.skip_count);
    else
        text_framing_save(&framer->text, out);
}

void framer_restore(struct framer *framer, struct wire_reader *saved)
{
    framer->protocol = (enum protocol)wire_take_u8(saved);
    buffer_append(&framer->unfinished, wire_take_string(saved));
    if (protocol_is_binary(framer->protocol)) {
        framer->binary.skip_count = wire_take_u64(saved);
        framer->passed_foreign_check = framer->binary.skip_count > 0;
    } else {
        text_framing_restore(&framer->text, saved);
        framer->passed_foreign_check = framer->text.has_ended_one || framer->text.is_searching;
    }
}
