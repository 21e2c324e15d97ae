/* Sorts records by their shapes, and writes each shape as a table with a column for each slot. */
#include "sink/store/block/block_format.h"

#include <stdlib.h>
#include <sys/param.h>

#include "record/packed.h"
#include "sink/store/block/column.h"
#include "sink/store/block/shaper.h"
#include "sink/store/block/stream_page.h"

/* A template with fewer records costs more than it saves, so they are kept as text. */
enum { FEWEST_FOR_A_TEMPLATE = 6 };

/* A block up to this size is searched about as quickly with no filter of words. It also leaves time
 * to try plain text, which can come out smaller, as real logs repeat words across templates. */
#define SMALL_BLOCK (2 * MIB)
#define TINY_BLOCK (256 * KIB)

/* The filter of words should add no more than this part to a block. */
enum { FILTER_SHARE = 8 };

/* A shape's rows lie scattered among the others, where a processor does not look ahead by itself.
 */
enum { PREFETCH_ROWS = 32 };

enum { THOROUGH_LEVEL = 7, LEVEL_FOR_SMALL = 15, LEVEL_FOR_TINY = 19 };

struct shape {
    uint32_t records;
    uint32_t columns;
    uint32_t number;
    uint32_t next_row; /* in the rows sorted by shape */
};

struct row {
    uint32_t offset; /* in the packed records */
    uint32_t shape;
    uint32_t stream;
    uint32_t variables; /* the offset in `shaper.variables` */
    int64_t id;
    int64_t received;
    int64_t time;
};

/* A buffer that holds an array. */
#define ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define ROOM_FOR(type, count, buffer)                                                              \
    ((type *)(void *)buffer_reserve(buffer, (count) * sizeof(type)))

struct block_writer {
    struct slice packed;
    struct block_front front;
    struct field_list fields;
    struct shaper shaper;
    struct arena keys;
    struct value_set stream_keys;
    struct value_set shape_keys;
    struct buffer streams;
    struct buffer shapes;
    struct buffer rows;
    struct buffer ranking; /* the shapes' places in their set, in the order that is stored */
    struct buffer sorted;  /* the rows' numbers, by shape */
    struct buffer values;
    struct buffer page;
    struct buffer draft;
    struct column_writer column;
    struct word_list words;
    struct page_writer pages;
};

struct block_writer *block_writer_new(void)
{
    return memory_zeroed(sizeof(struct block_writer));
}

void block_writer_free(struct block_writer *writer)
{
    if (!writer)
        return;
    struct buffer *buffers[] = {&writer->streams, &writer->shapes, &writer->rows, &writer->ranking,
                                &writer->sorted,  &writer->values, &writer->page, &writer->draft};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    field_list_free(&writer->fields);
    shaper_free(&writer->shaper);
    arena_free(&writer->keys);
    value_set_free(&writer->stream_keys);
    value_set_free(&writer->shape_keys);
    column_writer_free(&writer->column);
    word_list_free(&writer->words);
    page_writer_free(&writer->pages);
    free(writer);
}

/* Gives the key's number, and says whether it is new. */
ALWAYS_INLINE bool add_key(struct block_writer *writer, struct value_set *set, struct slice key,
                           uint32_t *number)
{
    uint32_t known = set->count;
    struct set_value value = value_set_prepare(set, key);
    *number = value_set_add(set, &value);
    if (*number == known)
        set->values[known].data = padded_keep(&writer->keys, key).data;
    return *number == known;
}

static uint32_t find_stream(struct block_writer *writer, const struct record *record)
{
    uint32_t number = 0;
    if (add_key(writer, &writer->stream_keys, packed_sender(record), &number)) {
        struct stream_summary stream = {
            .names = {record->peer, record->input, record->host, record->app},
            .usual_pid = slice_head(record->pid, 0),
            .times = {INT64_MAX, INT64_MIN}};
        buffer_append_bytes(&writer->streams, &stream, sizeof stream);
    }
    return number;
}

/* Gives the shape's flags. */
static uint8_t find_shape(struct block_writer *writer, const struct record *record,
                          enum shape_detail detail, struct row *row)
{
    enum { FLAGS_OFFSET = 2 };
    struct stream_summary *stream = &ITEMS(struct stream_summary, writer->streams)[row->stream];
    if (!stream->usual_pid.length && record->pid.length)
        stream->usual_pid = padded_keep(&writer->keys, record->pid);
    row->variables = (uint32_t)writer->shaper.variables.length;
    struct slice key = shaper_split(&writer->shaper, record, stream->usual_pid, detail);
    if (add_key(writer, &writer->shape_keys, key, &row->shape))
        buffer_append_bytes(&writer->shapes,
                            &(struct shape){.columns = writer->shaper.variable_count},
                            sizeof(struct shape));
    ITEMS(struct shape, writer->shapes)[row->shape].records++;
    return (uint8_t)key.data[FLAGS_OFFSET];
}

static void widen(struct block_bounds *bounds, int64_t value)
{
    bounds->least = MIN(bounds->least, value);
    bounds->most = MAX(bounds->most, value);
}

static void add_escaped_words(struct word_list *words, const struct record *record)
{
    word_list_add_whole(words, record->message);
    for (size_t i = 0; i < record->field_count; i++)
        word_list_add_whole(words, record->fields[i].value);
}

static void read_rows(struct block_writer *writer, enum shape_detail detail)
{
    struct block_header *header = &writer->front.header;
    header->ids = header->times = header->received = (struct block_bounds){INT64_MAX, INT64_MIN};
    header->empty_hours = header->empty_days = UINT64_MAX;
    for (struct slice rest = writer->packed; rest.length; header->records++) {
        struct row *row = ROOM_FOR(struct row, 1, &writer->rows);
        writer->rows.length += sizeof *row;
        row->offset = (uint32_t)(writer->packed.length - rest.length);
        struct record record;
        packed_take(&rest, &writer->fields, &record);
        widen(&header->ids, row->id = (int64_t)record.position);
        widen(&header->times, row->time = record.time);
        widen(&header->received, row->received = record.received);
        header->empty_hours &= ~(UINT64_C(1) << block_period_of(record.time, HOUR) % 64);
        header->empty_days &= ~(UINT64_C(1) << block_period_of(record.time, DAY) % 64);
        writer->front.has_unread_fields |= record.has_unread_fields;
        row->stream = find_stream(writer, &record);
        struct stream_summary *stream = &ITEMS(struct stream_summary, writer->streams)[row->stream];
        stream->records++;
        stream->by_severity[record.severity]++;
        widen(&stream->times, record.time);
        stream->packed_size += (uint32_t)(writer->packed.length - rest.length) - row->offset;
        if (find_shape(writer, &record, detail, row) & SHAPE_HAS_ESCAPES)
            add_escaped_words(&writer->words, &record);
    }
}

static void keep_rare_shapes_as_text(struct block_writer *writer)
{
    struct row *rows = ITEMS(struct row, writer->rows);
    for (struct row *row = rows; row < rows + writer->front.header.records; row++) {
        struct shape *shape = &ITEMS(struct shape, writer->shapes)[row->shape];
        if (shape->records >= FEWEST_FOR_A_TEMPLATE)
            continue;
        shape->records--;
        struct slice rest = slice_after(writer->packed, row->offset);
        struct record record;
        packed_take(&rest, &writer->fields, &record);
        find_shape(writer, &record, SHAPE_TEXT, row);
    }
}

static int compare_numbers(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_receipts(const void *a, const void *b)
{
    const struct row *x = a;
    const struct row *y = b;
    int order = (x->received > y->received) - (x->received < y->received);
    return order ? order : compare_numbers(x->offset, y->offset);
}

static void sort_rows(struct block_writer *writer)
{
    struct row *rows = ITEMS(struct row, writer->rows);
    const struct block_header *header = &writer->front.header;
    qsort(rows, header->records, sizeof *rows, compare_receipts);
    for (uint32_t i = 0; i < header->records; i++)
        rows[i].id = header->ids.least + i;
}

/* Puts the commonest shapes first, so that their numbers fit in one byte. */
static int compare_shapes(const void *a, const void *b, void *all)
{
    uint32_t x = *(const uint32_t *)a;
    uint32_t y = *(const uint32_t *)b;
    int order = compare_numbers(((struct shape *)all)[y].records, ((struct shape *)all)[x].records);
    return order ? order : compare_numbers(x, y);
}

static const uint32_t *rank_shapes(struct block_writer *writer)
{
    uint32_t count = writer->shape_keys.count;
    uint32_t *ranking = ROOM_FOR(uint32_t, count, &writer->ranking);
    for (uint32_t i = 0; i < count; i++)
        ranking[i] = i;
    qsort_r(ranking, count, sizeof *ranking, compare_shapes, writer->shapes.data);
    return ranking;
}

static void write_streams(struct block_writer *writer)
{
    writer->page.length = 0;
    stream_page_write(ITEMS(struct stream_summary, writer->streams), writer->stream_keys.count,
                      writer->front.header.times, &writer->page);
    page_writer_set(&writer->pages, PAGE_OF_STREAMS, buffer_slice(&writer->page));
}

static void write_numbers(struct block_writer *writer, int64_t *numbers, uint32_t count,
                          struct buffer *out)
{
    numbers_write(numbers, count, &writer->pages, out, &writer->column.scratch);
}

/* The columns that are in order of arrival. */
static void write_arrivals(struct block_writer *writer)
{
    const struct row *rows = ITEMS(struct row, writer->rows);
    uint32_t count = writer->front.header.records;
    int64_t *numbers = ROOM_FOR(int64_t, count, &writer->values);
    page_writer_start_run(&writer->pages, &writer->page);
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = ITEMS(struct shape, writer->shapes)[rows[i].shape].number;
    write_numbers(writer, numbers, count, &writer->page);
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = rows[i].id;
    write_numbers(writer, numbers, count, &writer->page);
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = rows[i].received;
    write_numbers(writer, numbers, count, &writer->page);
}

static void add_template_words(struct word_list *words, struct slice template)
{
    while (words->is_wanted && template.length) {
        const char *slot = memchr(template.data, SLOT, template.length);
        size_t length = slot ? (size_t)(slot - template.data) : template.length;
        word_list_add_piece(words, slice_head(template, length), WORD_IN_TEMPLATE, false);
        template = slice_after(template, length + (slot != NULL));
    }
}

/* `sorted` has the numbers of the shape's rows, and is changed. */
static void write_table(struct block_writer *writer, const struct shape *shape, uint8_t flags,
                        uint32_t *sorted, struct buffer *out)
{
    const struct row *rows = ITEMS(struct row, writer->rows);
    uint32_t count = shape->records;
    /* `values` reuses the memory of `streams` and `times`, which are written out first. */
    int64_t *streams = ROOM_FOR(int64_t, 2 * (size_t)count, &writer->values);
    int64_t *times = streams + count;
    struct slice *values = (struct slice *)streams;
    page_writer_start_run(&writer->pages, out);
    for (uint32_t i = 0; i < count; i++) {
        const struct row *row = &rows[sorted[i]];
        streams[i] = ITEMS(struct stream_summary, writer->streams)[row->stream].number;
        times[i] = (int64_t)((uint64_t)row->time - (uint64_t)block_time_base(row->received));
        sorted[i] = row->variables;
        __builtin_prefetch(&rows[sorted[MIN(i + PREFETCH_ROWS, count - 1)]].stream);
    }
    write_numbers(writer, streams, count, out);
    if (!(flags & SHAPE_TIME_IS_RECEIVED))
        write_numbers(writer, times, count, out);
    wire_put_varint(out, shape->columns);
    for (uint32_t column = 0; column < shape->columns; column++) {
        const char *variables = writer->shaper.variables.data;
        for (uint32_t i = 0; i < count; i++) {
            __builtin_prefetch(variables + sorted[MIN(i + PREFETCH_ROWS, count - 1)]);
            values[i] = shaper_take_variable(variables, &sorted[i]);
        }
        column_write(&writer->column, values, count, column == PID_COLUMN ? NULL : &writer->words,
                     &writer->pages, out);
    }
}

static void write_shapes(struct block_writer *writer)
{
    struct shape *shapes = ITEMS(struct shape, writer->shapes);
    const uint32_t *ranking = rank_shapes(writer);
    uint32_t records = writer->front.header.records;
    uint32_t count = 0;
    for (uint32_t row = 0; row < records; row += shapes[ranking[count++]].records) {
        shapes[ranking[count]].number = count;
        shapes[ranking[count]].next_row = row;
    }
    uint32_t *sorted = ROOM_FOR(uint32_t, records, &writer->sorted);
    for (uint32_t i = 0; i < records; i++)
        sorted[shapes[ITEMS(struct row, writer->rows)[i].shape].next_row++] = i;

    struct buffer *page = &writer->page;
    page->length = 0;
    write_arrivals(writer);
    wire_put_varint(page, count);
    for (uint32_t i = 0; i < count; i++)
        wire_put_short_string(page, value_set_get(&writer->shape_keys, ranking[i]));
    for (uint32_t i = 0; i < count; i++) {
        const struct shape *shape = &shapes[ranking[i]];
        struct shape_parts parts;
        shape_parts_decode(value_set_get(&writer->shape_keys, ranking[i]), &parts);
        add_template_words(&writer->words, parts.message);
        write_table(writer, shape, parts.flags, sorted + shape->next_row - shape->records,
                    &writer->draft);
        wire_put_varint(page, shape->records);
        wire_put_short_string(page, buffer_slice(&writer->draft));
        writer->draft.length = 0;
    }
    page_writer_set(&writer->pages, PAGE_OF_SHAPES, buffer_slice(page));
}

static void reset(struct block_writer *writer, struct slice packed, int level)
{
    enum { USUAL_KEYS = 2000 };
    writer->packed = packed;
    writer->front = (struct block_front){.header.packed_size = (uint32_t)packed.length};
    writer->streams.length = writer->shapes.length = writer->rows.length = 0;
    writer->shaper.variables.length = 0;
    if (packed.length >= BLOCK_FULL_SIZE / 2)
        buffer_reserve_large(&writer->shaper.variables, packed.length);
    arena_clear(&writer->keys);
    value_set_reset(&writer->stream_keys, USUAL_KEYS);
    value_set_reset(&writer->shape_keys, USUAL_KEYS);
    word_list_reset(&writer->words, packed.length > SMALL_BLOCK);
    page_writer_reset(&writer->pages, level);
}

static struct block_header write_as(struct block_writer *writer, struct slice packed,
                                    struct block_options options, enum shape_detail detail,
                                    int level, struct buffer *out)
{
    reset(writer, packed, level);
    read_rows(writer, detail);
    if (detail == SHAPE_TEMPLATE)
        keep_rare_shapes_as_text(writer);
    if (options.sorts)
        sort_rows(writer);
    write_streams(writer);
    write_shapes(writer);

    struct block_front *front = &writer->front;
    size_t start = out->length;
    buffer_reserve(out, BLOCK_HEADER_SIZE);
    out->length += BLOCK_HEADER_SIZE;
    page_writer_finish(&writer->pages, front, out);
    front->filter_sectors =
        word_list_write_filter(&writer->words, (out->length - start) / FILTER_SHARE, out);
    front->header.size = (uint32_t)(out->length - start);
    front->header.stamps.least =
        MAX(options.least_stamp, ITEMS(struct row, writer->rows)->received);
    front->header.stamps.most = MAX(options.least_stamp, front->header.received.most);
    block_front_encode(front, out->data + start);
    return front->header;
}

struct block_header block_write(struct block_writer *writer, struct slice packed,
                                struct block_options options, struct buffer *out)
{
    bool tries_text = options.is_thorough && packed.length <= SMALL_BLOCK;
    int level = !options.is_thorough          ? PAGE_QUICK_LEVEL
                : packed.length > SMALL_BLOCK ? THOROUGH_LEVEL
                : packed.length > TINY_BLOCK  ? LEVEL_FOR_SMALL
                                              : LEVEL_FOR_TINY;
    size_t start = out->length;
    struct block_header header = write_as(writer, packed, options, SHAPE_TEMPLATE, level, out);
    if (!tries_text)
        return header;
    struct block_header as_text = write_as(writer, packed, options, SHAPE_TEXT, level, out);
    if (as_text.size < header.size) {
        memmove(out->data + start, out->data + start + header.size, as_text.size);
        header = as_text;
    }
    out->length = start + header.size;
    return header;
}
