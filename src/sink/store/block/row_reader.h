/* Makes records of the rows of one shape, with only the parts that are wanted. */
#pragma once

#include "query/query.h"
#include "sink/store/block/block_reader.h"

#define STREAM_FIELDS                                                                              \
    (QUERY_FIELD(PROPERTY_PEER) | QUERY_FIELD(PROPERTY_INPUT) | QUERY_FIELD(PROPERTY_HOST))
/* The fields by which the page of streams counts records. */
#define SUMMARY_FIELDS (STREAM_FIELDS | QUERY_FIELD(PROPERTY_APP) | QUERY_FIELD(PROPERTY_SEVERITY))
#define TIME_FIELDS (QUERY_FIELD(PROPERTY_TIME) | QUERY_FIELD(PROPERTY_RECEIVED))

struct wanted_parts {
    unsigned fields; /* as in a query */
    /* If any keys are given, only the fields whose keys start with one of them are read. */
    const struct slice *keys;
    size_t key_count;
};

struct row_reader {
    /* A time or an id that is not wanted is the least of the block. */
    struct record record;
    bool has_variables;      /* rows differ in more than their streams, times and places */
    const uint32_t *streams; /* of each row, if they matter */

    /* The rest is private. */
    struct block_reader *block;
    const struct block_shape *shape;
    unsigned fields;
    const int64_t *times;
    const struct piece *message;
    const struct piece *structured_data;
    struct field *wanted;
    uint32_t *wanted_columns;
};

/* Loads what is needed. The result lies in the block's scratch, and is NULL after a failure. */
struct row_reader *row_reader_new(struct block_reader *block, struct block_shape *shape,
                                  struct wanted_parts parts);

/* Fills in the times and the id of `record`. */
ALWAYS_INLINE void row_reader_read_times(struct row_reader *reader, uint32_t row)
{
    if (!(reader->fields & (TIME_FIELDS | QUERY_PLACE)))
        return;
    const struct block_arrivals *arrivals = &reader->block->arrivals;
    uint32_t arrival = arrivals->by_row[reader->shape->first_row + row];
    struct record *record = &reader->record;
    record->received = arrivals->received[arrival];
    if (reader->times)
        record->time = block_time_base(record->received) + reader->times[row];
    else if (reader->shape->parts.flags & SHAPE_TIME_IS_RECEIVED)
        record->time = record->received;
    if (reader->fields & QUERY_PLACE)
        record->position = (uint64_t)block_reader_place(reader->block, arrival).id;
}

/* Fills in the rest. The texts last until any row of the block is read. */
void row_reader_read_texts(struct row_reader *reader, uint32_t row);
