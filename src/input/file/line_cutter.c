#include "input/file/line_cutter.h"

#include <sys/param.h>

#include "base/memory.h"
#include "record/continuation.h"

#define BYTE_ORDER_MARK SLICE("\xef\xbb\xbf")

void line_cutter_detect(struct file_position *position, struct slice text)
{
    struct slice line = {0};
    if (position->is_container_log)
        return;
    if (position->is_skipping)
        line_cutter_take(&text, false, &line);
    position->is_container_log = line_cutter_take(&text, false, &line) &&
                                 container_line_parse(line, &(struct container_line){0});
}

static size_t cut_lines(struct slice text, bool is_forced, struct frame_output *output)
{
    struct trace_joiner joiner = {.has_paused = true};
    struct slice rest = text;
    const char *open = text.data;
    bool is_syslog = false;
    for (struct slice line; line_cutter_take(&rest, output->state == STREAM_CLOSED, &line);) {
        if (line.length == 0) {
            trace_joiner_add_blank(&joiner, output);
            continue;
        }
        if (joiner.held.length || line.length > output->limit ||
            (continuation_may_start(line.data[0]) &&
             (is_syslog || continuation_may_be_second(line)))) {
            trace_joiner_add(&joiner, line, TEXT_LF, output);
        } else {
            batch_add_frame(output->batch, (struct frame){.bytes = line});
            trace_joiner_note_placed(&joiner, line.length);
        }
        if (joiner.held.length == 0) {
            open = line.data;
            is_syslog = line.data[0] == '<';
        }
    }
    if (line_cutter_has_waited(output->state, &joiner, rest) || (is_forced && open == text.data))
        trace_joiner_close(&joiner, output);
    else
        trace_joiner_pause(&joiner, rest, output);
    const char *end = joiner.held.length ? open : rest.data;
    buffer_free(&joiner.held);
    return (size_t)(end - text.data);
}

/*
 * Returns how many leading bytes belong to no record: a byte order mark, the rest of a line that
 * was cut, or NULs.
 */
static size_t pass_over(struct file_position *position, struct slice text)
{
    if (position->offset == 0 && slice_starts_with(text, BYTE_ORDER_MARK))
        return BYTE_ORDER_MARK.length;
    size_t length = 0;
    if (position->is_skipping) {
        const char *end = memchr(text.data, '\n', text.length);
        position->is_skipping = !end;
        length = end ? (size_t)(end + 1 - text.data) : text.length;
    }
    while (length < text.length && text.data[length] == '\0')
        length++;
    return length;
}

void line_cutter_cut(struct file_position *position, struct slice text, struct frame_output *output)
{
    if (text.length == 0)
        return;
    bool is_full = text.length >= line_cutter_window(output->limit);
    size_t passed = pass_over(position, text);
    position->offset += passed;
    text = slice_after(text, passed);
    bool is_forced = is_full && passed == 0;
    enum stream_state state = output->state;
    /* The start of a line with no end in sight is taken as if it were the file's last. */
    if (is_forced && !memchr(text.data, '\n', text.length)) {
        position->is_skipping = true;
        output->state = STREAM_CLOSED;
    }
    size_t used = position->is_container_log ? container_cutter_cut(position, text, false, output)
                                             : cut_lines(text, is_forced, output);
    if (used == 0 && is_forced)
        used = container_cutter_cut(position, text, true, output);
    position->offset += used;
    output->state = state;
}

void line_cutter_cut_across(struct file_position *older, struct slice rest,
                            struct file_position *position, struct slice text,
                            struct frame_output *output)
{
    /* The two files are cut as one, and `seam` is the offset at which the newer begins. */
    uint64_t seam = older->offset + rest.length;
    for (size_t i = 0; i < CONTAINER_STREAMS; i++) {
        if (position->streams[i].offset) {
            older->streams[i] = position->streams[i];
            older->streams[i].offset += seam;
        }
    }
    struct buffer both = {0};
    buffer_append(&both, rest);
    buffer_append(&both, text);
    line_cutter_cut(older, buffer_slice(&both), output);
    buffer_free(&both);
    *position = *older;
    older->offset = MIN(older->offset, seam);
    position->offset -= older->offset;
    for (size_t i = 0; i < CONTAINER_STREAMS; i++) {
        older->streams[i].offset = MIN(older->streams[i].offset, seam);
        position->streams[i].offset -= older->streams[i].offset;
    }
}
