/* The parts of the block in hand. Each is read when it is first asked for, and kept until the
 * reader opens another block. A function that fails has noted why in `pages`. */
#pragma once

#include "query/query.h"
#include "record/priority.h"
#include "sink/store/block/column.h"
#include "sink/store/block/shaper.h"

/* The records of one peer, input, host and app. */
struct block_stream {
    struct slice peer;
    struct slice input;
    struct slice host;
    struct slice app;
    struct slice usual_pid;
    uint32_t records;
    uint32_t mean_size; /* of its packed records */
    uint8_t severities; /* a bit for each that it has, or none if the block is of version 1 */
    uint32_t by_severity[SEVERITY_COUNT]; /* valid only where that bit is set */
    struct block_bounds times;            /* no record lies outside them */
};

static inline void block_stream_describe(const struct block_stream *stream, struct record *record)
{
    record->peer = stream->peer;
    record->input = stream->input;
    record->host = stream->host;
    record->app = stream->app;
}

/* A text is its pieces, one after another. Only the last has no column. */
struct piece {
    struct slice constant;
    struct column *column;
};

struct shape_field {
    struct slice key;
    enum field_type type;
    uint32_t column;
};

/* A shape's records, with a row for each. */
struct block_table {
    struct numbers streams;
    struct numbers times;
    struct column *columns;
    uint32_t column_count;
    uint32_t message_end; /* the end of the message's columns, which follow the pids */
    uint32_t texts_end;   /* the end of the structured data's columns */
    struct piece *message;
    struct piece *structured_data;
    struct shape_field *fields;
};

struct block_shape {
    struct shape_parts parts;
    uint32_t records;
    uint32_t first_row; /* if the rows of all shapes are counted in turn */
    struct slice description;
    struct block_table *table; /* once it is loaded */
};

/* The records in order of arrival. */
struct block_arrivals {
    const uint32_t *shapes;
    const int64_t *received;
    uint32_t *by_row; /* maps `first_row` plus a row to its index of arrival */
    /* These are loaded only if `with_places` is set. Use block_reader_place to read them. */
    const int64_t *ids;    /* NULL if they have no gaps */
    const int64_t *stamps; /* the same array as `received` if they are equal */
};

struct block_reader {
    struct page_reader pages;
    struct block_stream *streams;
    uint32_t stream_count;
    struct block_shape *shapes;
    uint32_t shape_count;
    struct block_arrivals arrivals;

    /* For one search. */
    struct arena scratch;
    struct buffer text; /* of the record in hand */
    struct words *words;
    struct filter_scratch *filter_scratch;

    /* The rest is private. */
    struct numbers shape_numbers;
    struct numbers ids;
    struct numbers received;
    bool are_stamps_received;
};

/* Empties `scratch`. If the block is the one in hand, what has been read of it is kept. */
bool block_reader_open(struct block_reader *reader, struct block_location location);

/* Returns whether all is well, and else sets the error. */
bool block_reader_finish(const struct block_reader *reader, struct error *error);

bool block_reader_load_streams(struct block_reader *reader);
bool block_reader_load_shapes(struct block_reader *reader);

/* Call block_reader_load_shapes before these. */
struct block_table *block_reader_load_table(struct block_reader *reader, struct block_shape *shape);
bool block_reader_load_arrivals(struct block_reader *reader, bool with_places);

ALWAYS_INLINE struct place block_reader_place(const struct block_reader *reader, uint32_t arrival)
{
    const struct block_arrivals *arrivals = &reader->arrivals;
    int64_t first_id = reader->pages.front.header.ids.least;
    return (struct place){arrivals->stamps[arrival],
                          arrivals->ids ? arrivals->ids[arrival] : first_id + arrival};
}

/* The number of each row's stream. Loads the streams too. */
const uint32_t *block_reader_load_streams_of(struct block_reader *reader,
                                             struct block_shape *shape);

/* Zeroed room in `scratch`. */
void *block_reader_take(struct block_reader *reader, size_t count, size_t size);
