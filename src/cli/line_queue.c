#include "cli/line_queue.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/wire.h"

/* The most that any server can be set to take. */
#define LONGEST_LINE (16 * MIB)

#define ENOUGH_UNSENT (64 * KIB)
#define ENOUGH_IN_ALL (8 * MIB)

void line_queue_free(struct line_queue *queue)
{
    buffer_free(&queue->unfinished);
    buffer_free(&queue->entries);
}

void line_queue_add(struct line_queue *queue, struct slice message)
{
    wire_put_u64(&queue->entries, (uint64_t)clock_wall());
    wire_put_string(&queue->entries, message);
    queue->end++;
}

static void finish_line(struct line_queue *queue)
{
    struct slice line = buffer_slice(&queue->unfinished);
    if (slice_starts_with(line, SLICE("\xef\xbb\xbf")))
        line = slice_after(line, 3);
    line.length -= line.length && line.data[line.length - 1] == '\r';
    if (line.length)
        line_queue_add(queue, line);
    queue->unfinished.length = 0;
}

bool line_queue_add_lines(struct line_queue *queue, struct slice bytes, struct error *error)
{
    while (bytes.length) {
        const char *end = memchr(bytes.data, '\n', bytes.length);
        struct slice piece = end ? slice_between(bytes.data, end) : bytes;
        buffer_append(&queue->unfinished, piece);
        if (queue->unfinished.length > LONGEST_LINE)
            return error_set(error, "a line is longer than 16M; send text that has line ends");
        if (!end)
            break;
        finish_line(queue);
        bytes = slice_after(bytes, piece.length + 1);
    }
    return true;
}

void line_queue_end_input(struct line_queue *queue)
{
    finish_line(queue);
}

bool line_queue_is_mid_line(const struct line_queue *queue)
{
    return queue->unfinished.length > 0;
}

bool line_queue_has_room(const struct line_queue *queue)
{
    return queue->entries.length - queue->next_offset < ENOUGH_UNSENT &&
           queue->entries.length - queue->first_offset < ENOUGH_IN_ALL;
}

/* Gives the offset of the entry after the one that it read. */
static size_t read_entry(const struct line_queue *queue, size_t offset, struct queued_line *line)
{
    struct wire_reader reader = {.rest = slice_after(buffer_slice(&queue->entries), offset)};
    line->time = (int64_t)wire_take_u64(&reader);
    line->text = wire_take_string(&reader);
    return queue->entries.length - reader.rest.length;
}

bool line_queue_peek(const struct line_queue *queue, struct queued_line *line)
{
    line->position = queue->next;
    read_entry(queue, queue->next_offset, line);
    return queue->next < queue->end;
}

void line_queue_advance(struct line_queue *queue)
{
    struct queued_line passed;
    queue->next_offset = read_entry(queue, queue->next_offset, &passed);
    queue->next++;
}

void line_queue_rewind(struct line_queue *queue)
{
    queue->next = queue->first;
    queue->next_offset = queue->first_offset;
}

void line_queue_clear(struct line_queue *queue)
{
    queue->first = queue->next = queue->end;
    queue->entries.length = queue->first_offset = queue->next_offset = 0;
}

void line_queue_release(struct line_queue *queue, uint64_t position)
{
    for (struct queued_line passed; queue->first < position; queue->first++)
        queue->first_offset = read_entry(queue, queue->first_offset, &passed);
    /*
     * Compacts the buffer only when that moves less than it frees, so that the work stays linear.
     */
    if (queue->first_offset > queue->entries.length / 2) {
        buffer_drop_front(&queue->entries, queue->first_offset);
        queue->next_offset -= queue->first_offset;
        queue->first_offset = 0;
    }
}
