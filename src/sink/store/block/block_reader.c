#include "sink/store/block/block_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "record/filter/filter.h"

struct block_reader *block_reader_new(void)
{
    return memory_zeroed(sizeof(struct block_reader));
}

void block_reader_free(struct block_reader *reader)
{
    if (!reader)
        return;
    page_reader_free(&reader->pages);
    arena_free(&reader->scratch);
    buffer_free(&reader->text);
    words_free(reader->words);
    filter_scratch_free(reader->filter_scratch);
    free(reader);
}

bool block_reader_open(struct block_reader *reader, struct block_location location)
{
    arena_clear(&reader->scratch);
    buffer_clear(&reader->text);
    if (!page_reader_open(&reader->pages, location)) {
        reader->streams = NULL;
        reader->shapes = NULL;
        reader->arrivals = (struct block_arrivals){0};
    }
    return !reader->pages.failure;
}

bool block_reader_finish(const struct block_reader *reader, struct error *error)
{
    int failure = reader->pages.failure;
    if (!failure)
        return true;
    errno = failure;
    if (failure == EBADMSG)
        error_set(error, "a block is damaged");
    else
        error_from_errno(error, "cannot read a block");
    error->code = failure;
    return false;
}

void *block_reader_take(struct block_reader *reader, size_t count, size_t size)
{
    return memset(arena_take(&reader->scratch, count * size), 0, count * size);
}

/* Room that lasts while the block is in hand. */
static void *take(struct block_reader *reader, size_t count, size_t size)
{
    return arena_take(&reader->pages.memory, count * size);
}

/* A count of things that each take at least a byte of what is left. */
static uint32_t take_item_count(struct wire_reader *wire, uint32_t most)
{
    return wire_take_count(wire, (uint32_t)MIN(wire->rest.length, most));
}

static void take_severities(struct wire_reader *wire, struct block_stream *stream)
{
    uint32_t left = stream->records;
    stream->severities = wire_take_u8(wire);
    wire->failed |= !stream->severities;
    for (unsigned rest = stream->severities; rest; rest &= rest - 1)
        left -= stream->by_severity[__builtin_ctz(rest)] =
            rest & (rest - 1) ? wire_take_count(wire, left) : left;
}

/* Narrows the block's times to the stream's minutes. */
static void take_minutes(struct wire_reader *wire, struct block_bounds *times)
{
    uint64_t first = block_period_of(times->least, MINUTE);
    uint64_t last = block_period_of(times->most, MINUTE);
    uint64_t later = wire_take_varint(wire);
    uint64_t earlier = wire_take_varint(wire);
    wire->failed |= later > last - first || earlier > last - first - later;
    if (later && !wire->failed)
        times->least = (int64_t)(first + later) * MINUTE;
    if (earlier && !wire->failed)
        times->most = (int64_t)(last - earlier + 1) * MINUTE - 1;
}

bool block_reader_load_streams(struct block_reader *reader)
{
    if (reader->streams)
        return true;
    uint32_t records = reader->pages.front.header.records;
    struct wire_reader wire = {.rest = page_reader_get(&reader->pages, PAGE_OF_STREAMS)};
    uint32_t count = take_item_count(&wire, records);
    struct block_stream *streams = take(reader, count, sizeof *streams);
    for (struct block_stream *stream = streams; stream < streams + count; stream++) {
        stream->peer = wire_take_short_string(&wire);
        stream->input = wire_take_short_string(&wire);
        stream->host = wire_take_short_string(&wire);
        stream->app = wire_take_short_string(&wire);
    }
    for (struct block_stream *stream = streams; stream < streams + count; stream++) {
        stream->usual_pid = wire_take_short_string(&wire);
        records -= stream->records = wire_take_count(&wire, records);
        stream->mean_size = wire_take_count(&wire, UINT32_MAX);
        stream->severities = 0;
        stream->times = reader->pages.front.header.times;
    }
    bool is_of_version_1 = !wire.rest.length;
    for (uint32_t i = 0; i < count && !is_of_version_1; i++)
        take_severities(&wire, &streams[i]);
    for (uint32_t i = 0; i < count && !is_of_version_1; i++)
        take_minutes(&wire, &streams[i].times);
    if (wire.failed || records)
        return page_reader_fail(&reader->pages);
    reader->streams = streams;
    reader->stream_count = count;
    return true;
}

bool block_reader_load_shapes(struct block_reader *reader)
{
    if (reader->shapes)
        return true;
    uint32_t records = reader->pages.front.header.records;
    struct wire_reader wire = {.rest = page_reader_get(&reader->pages, PAGE_OF_SHAPES)};
    struct strip_cursor cursor = strip_cursor_take(&wire);
    numbers_take(&reader->shape_numbers, &wire, &cursor, records);
    numbers_take(&reader->ids, &wire, &cursor, records);
    numbers_take(&reader->received, &wire, &cursor, records);
    uint32_t count = take_item_count(&wire, records);
    struct block_shape *shapes = take(reader, count, sizeof *shapes);
    for (struct block_shape *shape = shapes; shape < shapes + count; shape++) {
        if (!shape_parts_decode(wire_take_short_string(&wire), &shape->parts))
            return page_reader_fail(&reader->pages);
    }
    uint32_t rows = 0;
    for (struct block_shape *shape = shapes; shape < shapes + count; shape++) {
        shape->first_row = rows;
        rows += shape->records = wire_take_count(&wire, records - rows);
        shape->description = wire_take_short_string(&wire);
        shape->table = NULL;
        wire.failed |= shape->records == 0;
    }
    if (wire.failed || rows < records)
        return page_reader_fail(&reader->pages);
    reader->shapes = shapes;
    reader->shape_count = count;
    return true;
}

/* Fills in the template's pieces, whose columns start at `*next`. Gives their end, or NULL. */
static struct piece *cut_template(struct slice template, struct block_table *table, uint32_t *next,
                                  struct piece *piece)
{
    for (const char *slot; (slot = memchr(template.data, SLOT, template.length));) {
        if (*next == table->column_count)
            return NULL;
        *piece++ = (struct piece){slice_between(template.data, slot), &table->columns[(*next)++]};
        template = slice_after(template, (size_t)(slot + 1 - template.data));
    }
    *piece = (struct piece){template, NULL};
    return piece + 1;
}

static bool read_texts(struct block_reader *reader, const struct shape_parts *parts,
                       struct block_table *table)
{
    table->message = take(reader, table->column_count + 1, sizeof(struct piece));
    table->message_end = PID_COLUMN + 1;
    table->structured_data =
        cut_template(parts->message, table, &table->message_end, table->message);
    table->texts_end = table->message_end;
    if (!table->structured_data ||
        !cut_template(parts->structured_data, table, &table->texts_end, table->structured_data))
        return false;
    struct wire_reader wire = {.rest = parts->fields};
    table->fields = take(reader, parts->field_count, sizeof *table->fields);
    for (struct shape_field *field = table->fields; field < table->fields + parts->field_count;
         field++) {
        field->type = wire_take_count(&wire, FIELD_STRUCTURED);
        field->key = wire_take_short_string(&wire);
        field->column = wire_take_count(&wire, table->column_count - 1);
        wire.failed |= field->column == PID_COLUMN;
    }
    return !wire.failed;
}

struct block_table *block_reader_load_table(struct block_reader *reader, struct block_shape *shape)
{
    if (shape->table)
        return shape->table;
    struct block_table *table = take(reader, 1, sizeof *table);
    struct wire_reader wire = {.rest = shape->description};
    struct strip_cursor cursor = strip_cursor_take(&wire);
    numbers_take(&table->streams, &wire, &cursor, shape->records);
    if (!(shape->parts.flags & SHAPE_TIME_IS_RECEIVED))
        numbers_take(&table->times, &wire, &cursor, shape->records);
    /* Each value took a byte or more of the packed records. */
    table->column_count =
        take_item_count(&wire, reader->pages.front.header.packed_size / shape->records);
    table->columns = take(reader, table->column_count, sizeof *table->columns);
    for (uint32_t i = 0; i < table->column_count; i++)
        column_take(&table->columns[i], &wire, &cursor, shape->records);
    if (!wire.failed && table->column_count > PID_COLUMN &&
        read_texts(reader, &shape->parts, table))
        shape->table = table;
    else
        page_reader_fail(&reader->pages);
    return shape->table;
}

const uint32_t *block_reader_load_streams_of(struct block_reader *reader, struct block_shape *shape)
{
    if (!block_reader_load_streams(reader) || !block_reader_load_table(reader, shape))
        return NULL;
    return numbers_load_indexes(&shape->table->streams, &reader->pages, reader->stream_count);
}

static bool load_order(struct block_reader *reader)
{
    const struct block_header *header = &reader->pages.front.header;
    const uint32_t *shapes =
        numbers_load_indexes(&reader->shape_numbers, &reader->pages, reader->shape_count);
    const int64_t *received = numbers_load(&reader->received, &reader->pages);
    if (!shapes || !received)
        return false;
    uint32_t *next_rows = block_reader_take(reader, reader->shape_count, sizeof *next_rows);
    for (uint32_t i = 0; i < reader->shape_count; i++)
        next_rows[i] = reader->shapes[i].first_row;
    /* If the shapes do not have the rows that they claim, one runs past its end. */
    uint32_t count = header->records;
    uint32_t *by_row = take(reader, count + 1, sizeof *by_row);
    uint64_t least = (uint64_t)header->received.least;
    uint64_t farthest = 0;
    bool rise = true;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row = next_rows[shapes[i]]++;
        by_row[MIN(row, count)] = i;
        farthest = MAX(farthest, (uint64_t)received[i] - least);
        rise &= received[i] >= received[i - (i > 0)];
    }
    bool is_sound = farthest == (uint64_t)header->received.most - least;
    for (uint32_t i = 0; i < reader->shape_count; i++)
        is_sound &= next_rows[i] == reader->shapes[i].first_row + reader->shapes[i].records;
    if (!is_sound)
        return page_reader_fail(&reader->pages);
    reader->arrivals = (struct block_arrivals){shapes, received, by_row, NULL, NULL};
    reader->are_stamps_received = rise && received[0] == header->stamps.least;
    return true;
}

static bool load_places(struct block_reader *reader)
{
    const struct block_header *header = &reader->pages.front.header;
    struct block_arrivals *arrivals = &reader->arrivals;
    uint32_t count = header->records;
    if (header->ids.most - header->ids.least != count - 1) {
        const int64_t *ids = arrivals->ids = numbers_load(&reader->ids, &reader->pages);
        bool rise = ids && ids[0] == header->ids.least && ids[count - 1] == header->ids.most;
        for (uint32_t i = 1; rise && i < count; i++)
            rise = ids[i] > ids[i - 1];
        if (!rise)
            return page_reader_fail(&reader->pages);
    }
    arrivals->stamps = arrivals->received;
    if (!reader->are_stamps_received) {
        int64_t *stamps = take(reader, count, sizeof *stamps);
        int64_t stamp = header->stamps.least;
        for (uint32_t i = 0; i < count; i++)
            stamps[i] = stamp = MAX(stamp, arrivals->received[i]);
        arrivals->stamps = stamps;
    }
    return arrivals->stamps[count - 1] == header->stamps.most || page_reader_fail(&reader->pages);
}

bool block_reader_load_arrivals(struct block_reader *reader, bool with_places)
{
    return !reader->pages.failure && (reader->arrivals.shapes || load_order(reader)) &&
           (!with_places || reader->arrivals.stamps || load_places(reader));
}

bool block_list_hosts(struct block_reader *reader, struct block_location location,
                      block_host_visitor *visit, void *context, struct error *error)
{
    if (!block_reader_open(reader, location) || !block_reader_load_streams(reader))
        return block_reader_finish(reader, error);
    double total = 1;
    for (uint32_t i = 0; i < reader->stream_count; i++)
        total += (double)reader->streams[i].records * reader->streams[i].mean_size;
    for (uint32_t i = 0; i < reader->stream_count; i++) {
        const struct block_stream *stream = &reader->streams[i];
        double share = (double)stream->records * stream->mean_size / total;
        visit(context, stream->host, stream->records,
              (uint32_t)(share * reader->pages.front.header.size + 0.5));
    }
    return true;
}
