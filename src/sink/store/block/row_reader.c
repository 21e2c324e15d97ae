#include "sink/store/block/row_reader.h"

#include <errno.h>

#include "record/packed.h"

/* Loads the column, and adds the length of its longest value to `room`. */
static bool load_column(struct row_reader *reader, struct column *column, size_t *room)
{
    if (!column_load(column, &reader->block->pages))
        return false;
    reader->has_variables |= column->kind != COLUMN_CONSTANT;
    *room += column->longest;
    return true;
}

static bool is_a_field(const struct block_shape *shape, const struct column *column)
{
    for (uint32_t i = 0; i < shape->parts.field_count; i++) {
        if (&shape->table->columns[shape->table->fields[i].column] == column)
            return true;
    }
    return false;
}

/* Joins the constant columns to the text round them, so that each row takes fewer copies. */
static const struct piece *join_constants(struct row_reader *reader, const struct piece *piece)
{
    enum { FEWEST_ROWS = 32, MOST_FIELDS = 32 };
    const struct block_shape *shape = reader->shape;
    if (shape->records < FEWEST_ROWS || shape->parts.field_count > MOST_FIELDS)
        return piece;
    struct piece *joined =
        block_reader_take(reader->block, shape->table->texts_end, sizeof *joined);
    char *out = arena_take(&reader->block->scratch,
                           shape->parts.message.length + shape->description.length + PADDING);
    for (struct piece *next = joined;; next++, piece++) {
        char *start = out;
        for (out = padded_copy(out, piece->constant);
             piece->column && piece->column->kind == COLUMN_CONSTANT &&
             !is_a_field(shape, piece->column);
             out = padded_copy(out, (++piece)->constant))
            out = padded_copy(out, piece->column->constant);
        *next = (struct piece){slice_between(start, out), piece->column};
        if (!piece->column)
            return joined;
    }
}

static bool load_text(struct row_reader *reader, const struct piece *piece, size_t *room)
{
    for (;; piece++) {
        *room += piece->constant.length;
        if (!piece->column)
            return true;
        if (!load_column(reader, piece->column, room))
            return false;
    }
}

static bool is_wanted(struct wanted_parts parts, struct slice key)
{
    for (size_t i = 0; i < parts.key_count; i++) {
        if (slice_starts_with(key, parts.keys[i]))
            return true;
    }
    return parts.key_count == 0;
}

static bool load_fields(struct row_reader *reader, struct wanted_parts parts, size_t *room)
{
    const struct shape_parts *shape = &reader->shape->parts;
    const struct block_table *table = reader->shape->table;
    struct record *record = &reader->record;
    record->fields = reader->wanted =
        block_reader_take(reader->block, shape->field_count, sizeof *reader->wanted);
    reader->wanted_columns = block_reader_take(reader->block, shape->field_count, sizeof(uint32_t));
    for (uint32_t i = 0; i < shape->field_count; i++) {
        const struct shape_field *field = &table->fields[i];
        if (!is_wanted(parts, field->key))
            continue;
        size_t unused = 0; /* Only a number is copied. */
        if (!load_column(reader, &table->columns[field->column], &unused))
            return false;
        *room += COLUMN_LONGEST_NUMBER;
        reader->wanted[record->field_count] = (struct field){field->key, {0}, field->type};
        reader->wanted_columns[record->field_count++] = field->column;
        record->message_field_count +=
            reader->message && i >= shape->field_count - shape->message_field_count;
    }
    return true;
}

static bool load_times(struct row_reader *reader)
{
    struct block_reader *block = reader->block;
    const struct block_shape *shape = reader->shape;
    if (!block_reader_load_arrivals(block, reader->fields & QUERY_PLACE))
        return false;
    if (shape->parts.flags & SHAPE_TIME_IS_RECEIVED ||
        !(reader->fields & QUERY_FIELD(PROPERTY_TIME)))
        return true;
    bool is_checked = shape->table->times.values;
    reader->times = numbers_load(&shape->table->times, &block->pages);
    if (is_checked || !reader->times)
        return is_checked;
    struct block_bounds bounds = block->pages.front.header.times;
    bool are_sound = true;
    for (uint32_t row = 0; row < shape->records; row++) {
        int64_t received = block->arrivals.received[block->arrivals.by_row[shape->first_row + row]];
        int64_t time = 0;
        are_sound &= !__builtin_add_overflow(block_time_base(received), reader->times[row], &time) &
                     (time >= bounds.least) & (time <= bounds.most);
    }
    return are_sound || page_reader_fail(&block->pages);
}

static bool load(struct row_reader *reader, struct block_shape *shape, struct wanted_parts parts)
{
    struct block_reader *block = reader->block;
    struct block_table *table = block_reader_load_table(block, shape);
    if (!table)
        return false;
    size_t room = PADDING;
    if (reader->fields & QUERY_FIELD(PROPERTY_MESSAGE))
        reader->message = join_constants(reader, table->message);
    if (parts.fields == QUERY_ALL_FIELDS && shape->parts.structured_data.length)
        reader->structured_data = table->structured_data;
    if ((reader->fields & QUERY_FIELD(PROPERTY_PID) &&
         !load_column(reader, &table->columns[PID_COLUMN], &room)) ||
        (reader->message && !load_text(reader, reader->message, &room)) ||
        (reader->structured_data && !load_text(reader, reader->structured_data, &room)) ||
        (reader->fields & QUERY_FIELD(PROPERTY_FIELD) && !load_fields(reader, parts, &room)) ||
        (reader->fields & (TIME_FIELDS | QUERY_PLACE) && !load_times(reader)))
        return false;
    /* A sound record is no larger than its block, but `longest` is only a rough bound. */
    if (room > 4 * (size_t)block->pages.front.header.packed_size + MIB)
        return page_reader_fail(&block->pages);
    buffer_reserve(&block->text, room);
    return !(reader->fields & (STREAM_FIELDS | QUERY_FIELD(PROPERTY_PID))) ||
           (reader->streams = block_reader_load_streams_of(block, shape));
}

struct row_reader *row_reader_new(struct block_reader *block, struct block_shape *shape,
                                  struct wanted_parts parts)
{
    const struct block_header *header = &block->pages.front.header;
    unsigned flags = shape->parts.flags;
    struct row_reader *reader = arena_take(&block->scratch, sizeof *reader);
    *reader = (struct row_reader){
        .record = {.position = (uint64_t)header->ids.least,
                   .time = header->times.least,
                   .received = header->received.least,
                   .facility = shape->parts.facility,
                   .severity = shape->parts.severity,
                   .is_local = flags & SHAPE_IS_LOCAL,
                   .has_unread_fields = flags & SHAPE_HAS_UNREAD_FIELDS,
                   .app = shape->parts.app,
                   .msgid = shape->parts.msgid},
        .block = block,
        .shape = shape,
        .fields = parts.fields & ~(flags & SHAPE_HAS_PID ? 0 : QUERY_FIELD(PROPERTY_PID))};
    /* The record already has the parts that the shape gives, so nothing need be loaded for
     * those. */
    unsigned of_shape = QUERY_FIELD(PROPERTY_APP) | QUERY_FIELD(PROPERTY_MSGID) |
                        QUERY_FIELD(PROPERTY_FACILITY) | QUERY_FIELD(PROPERTY_SEVERITY) |
                        (shape->parts.field_count ? 0 : QUERY_FIELD(PROPERTY_FIELD));
    reader->fields &= ~of_shape;
    return !reader->fields || load(reader, shape, parts) ? reader : NULL;
}

ALWAYS_INLINE struct slice join_pieces(const struct piece *piece, uint32_t row, char **out)
{
    char *start = *out;
    char *at = padded_copy(start, piece->constant);
    for (; piece->column; at = padded_copy(at, (++piece)->constant)) {
        char *end = column_copy(piece->column, row, at);
        piece->column->copy = slice_between(at, end);
        at = end;
    }
    *out = at;
    return slice_between(start, at);
}

ALWAYS_INLINE struct slice value_of(const struct column *column, uint32_t row, char **out)
{
    if (column->kind == COLUMN_CONSTANT)
        return column->constant;
    if (column->kind != COLUMN_NUMBERS)
        return column_text(column, column->kind == COLUMN_TEXTS ? row : column->picks[row]);
    char *start = *out;
    *out = column_copy(column, row, start);
    return slice_between(start, *out);
}

void row_reader_read_texts(struct row_reader *reader, uint32_t row)
{
    struct record *record = &reader->record;
    const struct block_table *table = reader->shape->table;
    char *out = reader->block->text.data;
    if (reader->streams) {
        const struct block_stream *stream = &reader->block->streams[reader->streams[row]];
        record->peer = stream->peer;
        record->input = stream->input;
        record->host = stream->host;
        if (reader->fields & QUERY_FIELD(PROPERTY_PID)) {
            struct slice pid = value_of(&table->columns[PID_COLUMN], row, &out);
            record->pid = pid.length ? pid : stream->usual_pid;
        }
    }
    if (reader->message)
        record->message = join_pieces(reader->message, row, &out);
    if (reader->structured_data)
        record->structured_data = join_pieces(reader->structured_data, row, &out);
    /* A field stays a part of its text, so that it is not stored twice when it is written again. */
    for (size_t i = 0; i < record->field_count; i++) {
        uint32_t number = reader->wanted_columns[i];
        const struct column *column = &table->columns[number];
        bool is_copied = number < table->message_end
                             ? reader->message != NULL
                             : number < table->texts_end && reader->structured_data;
        reader->wanted[i].value = is_copied ? column->copy : value_of(column, row, &out);
    }
}

static bool unpack(struct block_reader *block, struct buffer *packed)
{
    if (!block_reader_load_shapes(block) || !block_reader_load_arrivals(block, true))
        return false;
    struct row_reader **readers = block_reader_take(block, block->shape_count, sizeof(void *));
    for (uint32_t i = 0; i < block->shape_count; i++) {
        readers[i] = row_reader_new(block, &block->shapes[i],
                                    (struct wanted_parts){.fields = QUERY_ALL_FIELDS});
        if (!readers[i])
            return false;
    }
    uint32_t *next_rows = block_reader_take(block, block->shape_count, sizeof *next_rows);
    const struct block_header *header = &block->pages.front.header;
    /* A field that could not share its text's variable is packed on its own now. */
    size_t most = packed->length + 64 * (size_t)header->packed_size;
    for (uint32_t i = 0; i < header->records && packed->length <= most; i++) {
        struct row_reader *reader = readers[block->arrivals.shapes[i]];
        uint32_t row = next_rows[block->arrivals.shapes[i]]++;
        row_reader_read_times(reader, row);
        row_reader_read_texts(reader, row);
        packed_append(packed, &reader->record);
    }
    return packed->length <= most || page_reader_fail(&block->pages);
}

bool block_unpack(struct block_reader *reader, struct block_location location,
                  struct buffer *packed, struct error *error)
{
    size_t length = packed->length;
    if (!block_reader_open(reader, location) || !unpack(reader, packed))
        packed->length = length;
    return block_reader_finish(reader, error);
}
