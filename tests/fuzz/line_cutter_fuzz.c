/* Input: max-record, and how much a file grows at a time; then the file, plain or a container's. */
#include <stdlib.h>
#include <sys/param.h>

#include "fuzz.h"
#include "input/file/line_cutter.h"
#include "input/file/rotated_file.h"
#include "record/entry.h"

/* Gives the text of all records, less the newlines, and for a container's log only one stream's. */
static struct buffer follow(struct slice file, size_t step, size_t limit, const char *stream)
{
    struct file_position position = {0};
    struct batch_builder batch = {0};
    line_cutter_detect(&position, file);
    for (size_t size = 0; size < file.length;) {
        size += MIN(step, file.length - size);
        struct slice rest = slice_after(slice_head(file, size), position.offset);
        struct frame_output output = {.batch = &batch,
                                      .limit = limit,
                                      .state = size < file.length ? STREAM_FLOWING : STREAM_CLOSED};
        line_cutter_cut(&position, fuzz_take_piece(&rest, SIZE_MAX), &output);
        fuzz_require(position.offset <= size, "the position stays within the file", file);
    }
    fuzz_require(position.offset == file.length, "a finished file is read to its end", file);

    struct buffer out = {0};
    for (struct wire_reader frames = {.rest = buffer_slice(&batch.bytes)}; frames.rest.length;) {
        struct slice frame = wire_take(&frames, wire_take_u32(&frames) & ~BATCH_FRAME_CUT);
        struct entry entry =
            position.is_container_log ? entry_load(frame) : (struct entry){.line = frame};
        fuzz_require(entry.line.length && entry.line.length <= limit, "a record fits", frame);
        struct slice end = slice_after(entry.attributes,
                                       entry.attributes.length - MIN(entry.attributes.length, 5));
        for (size_t i = 0; i < entry.line.length; i++) {
            if (entry.line.data[i] != '\n' && (!end.length || end.data[0] == *stream))
                buffer_append_byte(&out, entry.line.data[i]);
        }
    }
    buffer_free(&batch.bytes);
    return out;
}

void fuzz_one(struct slice input)
{
    static const size_t limits[] = {64, 4096};
    size_t limit = FUZZ_PICK(&input, limits);
    size_t step = 1 + fuzz_choose(&input, 256);
    static const char *const streams[] = {"out", "err"};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        struct buffer whole = follow(input, SIZE_MAX, limit, streams[i]);
        struct buffer split = follow(input, step, limit, streams[i]);
        fuzz_require_same(buffer_slice(&whole), buffer_slice(&split),
                          "how a file grows never loses or repeats text");
        buffer_free(&whole);
        buffer_free(&split);
    }
    struct buffer path = {0};
    struct buffer labels = {0};
    buffer_append(&path, input);
    container_line_add_labels(buffer_text(&path), &labels);
    free(rotated_file_series(path.data));
    buffer_free(&labels);
    buffer_free(&path);
}
