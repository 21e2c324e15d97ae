/* Joins the pieces of split lines, and then traces, for each stream of a container's log. The
 * records go out in the order in which they began. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "input/file/line_cutter.h"
#include "record/entry.h"
#include "record/parse/json/json_text.h"

/*
 * An open record stops waiting for a trace once the other stream's timestamps are this far past it.
 */
#define LONGEST_GAP (2 * SECOND)

/* A line that has been given to the joiner, or is being put together. */
struct line_note {
    uint64_t offset;
    int64_t time;
    struct slice attributes;
    size_t length;
};

struct stream {
    struct stream_position *position;
    struct trace_joiner joiner;
    struct batch_builder records;
    struct frame_output output;
    struct buffer notes; /* an array of struct line_note */
    size_t notes_used;
    size_t records_used; /* in bytes */
    struct buffer text;  /* of the line that is being put together */
    struct line_note latest;
    bool is_within_line;
    bool is_skipping;
};

static void end_line(struct stream *stream)
{
    struct slice text = buffer_slice(&stream->text);
    text.length -= text.length && text.data[text.length - 1] == '\r';
    stream->latest.length = text.length;
    if (text.length) {
        buffer_append_bytes(&stream->notes, &stream->latest, sizeof stream->latest);
        trace_joiner_add(&stream->joiner, text, TEXT_LF, &stream->output);
    } else {
        trace_joiner_add_blank(&stream->joiner, &stream->output);
    }
    stream->text.length = 0;
    stream->is_within_line = false;
}

static void add_piece(struct stream *stream, const struct container_line *line, uint64_t offset)
{
    if (stream->is_skipping) {
        stream->is_skipping = line->is_partial;
        return;
    }
    if (!stream->is_within_line)
        stream->latest = (struct line_note){offset, line->time, line->attributes, 0};
    stream->is_within_line = true;
    if (line->is_escaped)
        json_unescape(&stream->text, line->text);
    else
        buffer_append(&stream->text, line->text);
    stream->is_skipping = line->is_partial && stream->text.length > stream->output.limit + 1;
    if (!line->is_partial || stream->is_skipping)
        end_line(stream);
}

/* The first line that is in no record that has gone out, or NULL. */
static const struct line_note *next_note(const struct stream *stream)
{
    const struct line_note *notes = (const void *)stream->notes.data;
    return stream->notes_used * sizeof *notes < stream->notes.length ? &notes[stream->notes_used]
                                                                     : NULL;
}

static void emit(struct stream *stream, const struct line_note *first, struct slice own,
                 struct buffer *attributes, struct batch_builder *batch)
{
    const char *at = stream->records.bytes.data + stream->records_used;
    uint32_t word = wire_load_u32(at);
    struct slice text = {at + sizeof word, word & ~BATCH_FRAME_CUT};
    stream->records_used += sizeof word + text.length;
    /* A record is its lines, with newlines between them. */
    for (size_t used = 0; used < text.length && next_note(stream); stream->notes_used++)
        for (used += next_note(stream)->length; used < text.length && text.data[used] == '\n';)
            used++;

    /* The runtime's attributes come first, in the same object. */
    attributes->length = 0;
    if (first->attributes.length)
        json_append_compact(attributes, first->attributes);
    if (attributes->length > SLICE("{}").length) {
        attributes->data[attributes->length - 1] = ',';
        buffer_append(attributes, slice_after(own, 1));
        own = buffer_slice(attributes);
    }
    struct entry entry = {first->time, ENTRY_NO_SEVERITY, own, text};
    entry_store(&entry, batch_frame_room(batch, entry_size(&entry)));
    batch_add_placed_frame(batch, entry_size(&entry), word & BATCH_FRAME_CUT);
}

/* Stops at a record that is still open, so that the other stream does not overtake it. */
static void emit_in_order(struct stream *streams, struct batch_builder *batch)
{
    struct buffer attributes = {0};
    for (;;) {
        const struct line_note *out = next_note(&streams[0]);
        const struct line_note *err = next_note(&streams[1]);
        bool is_stderr = err && (!out || err->offset < out->offset);
        struct stream *stream = &streams[is_stderr];
        if ((!out && !err) || stream->records_used == stream->records.bytes.length)
            break;
        emit(stream, is_stderr ? err : out,
             is_stderr ? SLICE("{\"stream\":\"stderr\"}") : SLICE("{\"stream\":\"stdout\"}"),
             &attributes, batch);
    }
    buffer_free(&attributes);
}

static void pause_stream(struct stream *stream, int64_t last_time, bool is_forced)
{
    enum stream_state state = stream->output.state;
    if (stream->is_within_line && (is_forced || state == STREAM_CLOSED))
        end_line(stream);
    if (is_forced || line_cutter_has_waited(state, &stream->joiner, buffer_slice(&stream->text)) ||
        last_time - stream->latest.time > LONGEST_GAP)
        trace_joiner_close(&stream->joiner, &stream->output);
    else
        trace_joiner_pause(&stream->joiner, buffer_slice(&stream->text), &stream->output);
}

/* Notes how far the stream has got, which is at most `end`. */
static void finish_stream(struct stream *stream, uint64_t end)
{
    const struct line_note *waiting = next_note(stream);
    if (!waiting && stream->is_within_line)
        waiting = &stream->latest;
    if (waiting)
        *stream->position = (struct stream_position){waiting->offset, false};
    else if (end >= stream->position->offset)
        *stream->position = (struct stream_position){end, stream->is_skipping};
    buffer_free(&stream->joiner.held);
    buffer_free(&stream->records.bytes);
    buffer_free(&stream->notes);
    buffer_free(&stream->text);
}

size_t container_cutter_cut(struct file_position *position, struct slice text, bool is_forced,
                            struct frame_output *output)
{
    struct stream streams[CONTAINER_STREAMS];
    for (size_t i = 0; i < CONTAINER_STREAMS; i++) {
        streams[i] = (struct stream){.position = &position->streams[i],
                                     .is_skipping = position->streams[i].is_skipping,
                                     .joiner.has_paused = true,
                                     .output = *output};
        streams[i].output.batch = &streams[i].records;
    }
    struct slice rest = text;
    uint64_t offset = position->offset;
    int64_t last_time = 0;
    for (struct slice raw; line_cutter_take(&rest, output->state == STREAM_CLOSED, &raw);
         offset = position->offset + text.length - rest.length) {
        struct container_line line;
        /* A damaged line is kept as it is. */
        if (!container_line_parse(raw, &line))
            line = (struct container_line){.time = last_time, .text = raw};
        last_time = line.time;
        if (offset >= position->streams[line.stream].offset)
            add_piece(&streams[line.stream], &line, offset);
    }
    for (size_t i = 0; i < CONTAINER_STREAMS; i++)
        pause_stream(&streams[i], last_time, is_forced);
    emit_in_order(streams, output->batch);
    uint64_t reached = offset;
    for (size_t i = 0; i < CONTAINER_STREAMS; i++) {
        finish_stream(&streams[i], offset);
        output->cut_any |= streams[i].output.cut_any;
        reached = MIN(reached, position->streams[i].offset);
    }
    return reached - position->offset;
}
