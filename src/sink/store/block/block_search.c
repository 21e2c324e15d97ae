#include "query/aggregate/interval.h"
#include "query/source.h"
#include "sink/store/block/candidates.h"

/* A pattern can take a while over each record. */
enum { TESTS_BETWEEN_CHECKS = 256 };

struct block_search {
    struct block_reader *reader;
    const struct query *query;
    struct scan *scan;
    struct error *error;
    struct selector *selector;
    unsigned fields; /* the query's fields that must be read */
    unsigned edges;  /* the fields on which the query's range covers only part of the block */
    unsigned tests;
    bool has_ended;
    bool was_stopped; /* with an error */
};

static bool covers(struct time_range range, struct block_bounds bounds)
{
    return time_range_holds(range, bounds.least) && time_range_holds(range, bounds.most);
}

static unsigned find_edges(const struct block_header *header, const struct query *query)
{
    bool has_all_places =
        place_is_before(query->after, (struct place){header->stamps.least, header->ids.least}) &&
        place_is_before((struct place){header->stamps.most, header->ids.most}, query->before);
    return (covers(query->time, header->times) ? 0 : QUERY_FIELD(PROPERTY_TIME)) |
           (covers(query->received, header->received) ? 0 : QUERY_FIELD(PROPERTY_RECEIVED)) |
           (has_all_places ? 0 : QUERY_PLACE);
}

/* Gives the range of times that the query treats as equal to `time`. */
static struct time_range grain_of(const struct query *query, enum property_kind kind, int64_t time)
{
    if (!(query->fields & QUERY_FIELD(kind)))
        return TIME_RANGE_ALL;
    if (query->grain <= 0 || query->grain > INT64_MAX / 4)
        return (struct time_range){time, time + 1};
    int64_t start = time - time % query->grain - (time % query->grain < 0 ? query->grain : 0);
    return (struct time_range){start, start + query->grain};
}

static bool are_times_alike(const struct query *query, enum property_kind kind,
                            struct block_bounds times)
{
    return covers(grain_of(query, kind, times.least), times) ||
           (query->every &&
            interval_holds_all(*query->every, query->zone, times.least, times.most));
}

static unsigned find_fields(const struct block_header *header, const struct query *query)
{
    unsigned fields = query->fields | (query->order == QUERY_ANY_ORDER ? 0 : QUERY_PLACE);
    if (fields == QUERY_ALL_FIELDS)
        return fields;
    if (are_times_alike(query, PROPERTY_TIME, header->times))
        fields &= ~QUERY_FIELD(PROPERTY_TIME);
    if (are_times_alike(query, PROPERTY_RECEIVED, header->received))
        fields &= ~QUERY_FIELD(PROPERTY_RECEIVED);
    return fields;
}

static bool misses(struct time_range range, struct block_bounds bounds)
{
    return bounds.most < range.since || bounds.least >= range.until;
}

/* Whether the stream's counts tell all that the caller reads. Each stream has times of its own, so
 * one sender's wrong clock does not spoil the block. */
static bool is_summed_up(const struct block_search *search, const struct block_stream *stream)
{
    const struct query *query = search->query;
    return (stream->severities || !(search->fields & QUERY_FIELD(PROPERTY_SEVERITY))) &&
           covers(query->time, stream->times) &&
           (!(search->fields & QUERY_FIELD(PROPERTY_TIME)) ||
            are_times_alike(query, PROPERTY_TIME, stream->times));
}

static void offer_stream(struct block_search *search, const struct block_stream *stream,
                         unsigned passing, struct record *record)
{
    int64_t stamp = search->reader->pages.front.header.stamps.least;
    block_stream_describe(stream, record);
    record->time = stream->times.least;
    if (passing == UINT8_MAX && !(search->fields & QUERY_FIELD(PROPERTY_SEVERITY))) {
        search->has_ended = !scan_offer_matches(search->scan, record, stamp, stream->records);
        return;
    }
    for (unsigned rest = passing & stream->severities; rest && !search->has_ended;
         rest &= rest - 1) {
        record->severity = (uint8_t)__builtin_ctz(rest);
        search->has_ended =
            !scan_offer_matches(search->scan, record, stamp, stream->by_severity[record->severity]);
    }
}

/* Answers from the page of streams alone, or offers nothing and returns false. */
static bool offer_streams(struct block_search *search)
{
    const struct block_reader *reader = search->reader;
    if ((search->edges | search->fields) & ~(SUMMARY_FIELDS | QUERY_FIELD(PROPERTY_TIME)))
        return false;
    const uint8_t *passing = selector_select_streams(search->selector);
    if (!passing)
        return false;
    const struct block_stream *streams = reader->streams;
    struct time_range range = search->query->time;
    for (uint32_t i = 0; i < reader->stream_count; i++) {
        if (passing[i] && !misses(range, streams[i].times) && !is_summed_up(search, &streams[i]))
            return false;
    }
    struct record record = {.received = reader->pages.front.header.received.least};
    for (uint32_t i = 0; i < reader->stream_count && !search->has_ended; i++) {
        if (passing[i] && streams[i].records && !misses(range, streams[i].times))
            offer_stream(search, &streams[i], passing[i], &record);
    }
    return true;
}

static bool are_all_sure(struct candidates rows, const struct block_shape *shape)
{
    return memcmp(rows.maybe, rows.sure, row_set_words(shape) * sizeof *rows.sure) == 0;
}

static struct row_reader *start_reading(struct block_search *search, struct block_shape *shape,
                                        struct candidates rows)
{
    const struct query *query = search->query;
    struct wanted_parts parts = {search->fields, query->keys, query->key_count};
    if (!are_all_sure(rows, shape))
        parts = shape->parts.flags & SHAPE_HAS_UNREAD_FIELDS
                    ? (struct wanted_parts){.fields = QUERY_ALL_FIELDS}
                    : selector_parts(search->selector);
    parts.fields |= search->fields | search->edges;
    struct row_reader *reader = row_reader_new(search->reader, shape, parts);
    search->has_ended |= !reader;
    return reader;
}

ALWAYS_INLINE int64_t stamp_of(const struct row_reader *reader, uint32_t row)
{
    const struct block_reader *block = reader->block;
    return reader->fields & QUERY_PLACE
               ? block->arrivals.stamps[block->arrivals.by_row[reader->shape->first_row + row]]
               : block->pages.front.header.stamps.least;
}

ALWAYS_INLINE bool is_between_places(const struct query *query, struct place place)
{
    return place_is_before(query->after, place) && place_is_before(place, query->before);
}

/* Reads the row's times. */
ALWAYS_INLINE bool is_in_range(const struct block_search *search, struct row_reader *reader,
                               uint32_t row)
{
    const struct query *query = search->query;
    const struct record *record = &reader->record;
    row_reader_read_times(reader, row);
    return !search->edges || (time_range_holds(query->time, record->time) &&
                              time_range_holds(query->received, record->received) &&
                              is_between_places(query, (struct place){stamp_of(reader, row),
                                                                      (int64_t)record->position}));
}

/* For a row whose times are read. */
static void offer_matches(struct block_search *search, struct row_reader *reader, uint32_t row,
                          uint64_t count)
{
    row_reader_read_texts(reader, row);
    search->has_ended |=
        !scan_offer_matches(search->scan, &reader->record, stamp_of(reader, row), count);
}

ALWAYS_INLINE void offer_row(struct block_search *search, struct row_reader *reader, uint32_t row,
                             bool is_sure)
{
    if (!is_in_range(search, reader, row))
        return;
    if (is_sure) {
        offer_matches(search, reader, row, 1);
        return;
    }
    row_reader_read_texts(reader, row);
    search->was_stopped = ++search->tests % TESTS_BETWEEN_CHECKS == 0 &&
                          !scan_may_continue(search->scan, search->error);
    search->has_ended =
        search->was_stopped || !scan_offer(search->scan, &reader->record, stamp_of(reader, row));
}

/* Matches that differ in no more than their streams. */
struct stream_counts {
    struct time_range time;
    struct time_range received;
    uint32_t *counts;  /* by stream */
    uint32_t *samples; /* a row of each stream that has a count */
    uint32_t sample_count;
};

static void offer_counts(struct block_search *search, struct row_reader *reader,
                         struct stream_counts *counted)
{
    for (uint32_t i = 0; i < counted->sample_count; i++) {
        uint32_t row = counted->samples[i];
        uint32_t *count = &counted->counts[reader->streams ? reader->streams[row] : 0];
        row_reader_read_times(reader, row);
        if (!search->has_ended)
            offer_matches(search, reader, row, *count);
        *count = 0;
    }
    counted->sample_count = 0;
}

ALWAYS_INLINE void count_row(struct block_search *search, struct row_reader *reader, uint32_t row,
                             struct stream_counts *counted)
{
    if (!is_in_range(search, reader, row))
        return;
    int64_t time = reader->record.time;
    int64_t received = reader->record.received;
    if (!time_range_holds(counted->time, time) || !time_range_holds(counted->received, received)) {
        offer_counts(search, reader, counted);
        counted->time = grain_of(search->query, PROPERTY_TIME, time);
        counted->received = grain_of(search->query, PROPERTY_RECEIVED, received);
    }
    if (counted->counts[reader->streams ? reader->streams[row] : 0]++ == 0)
        counted->samples[counted->sample_count++] = row;
}

static void offer_shape(struct block_search *search, struct block_shape *shape,
                        struct stream_counts *counted)
{
    struct candidates rows = selector_select(search->selector, shape);
    size_t words = row_set_words(shape);
    search->has_ended |= search->reader->pages.failure != 0;
    if (search->has_ended || row_set_is_empty(rows.maybe, words))
        return;
    struct row_reader *reader = start_reading(search, shape, rows);
    if (!reader)
        return;
    bool are_alike =
        !reader->has_variables && !(search->fields & QUERY_PLACE) && are_all_sure(rows, shape);
    if (are_alike && !reader->streams && !(reader->fields & (TIME_FIELDS | QUERY_PLACE))) {
        uint64_t count = 0;
        for (size_t i = 0; i < words; i++)
            count += (uint64_t)__builtin_popcountll(rows.sure[i]);
        offer_matches(search, reader, 0, count);
        return;
    }
    for (size_t word = 0; word < words; word++) {
        for (uint64_t rest = rows.maybe[word]; rest && !search->has_ended; rest &= rest - 1) {
            uint32_t row = (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(rest);
            if (are_alike)
                count_row(search, reader, row, counted);
            else
                offer_row(search, reader, row, rows.sure[word] & rest & -rest);
        }
    }
    offer_counts(search, reader, counted);
}

static void offer_by_shape(struct block_search *search)
{
    struct block_reader *reader = search->reader;
    bool has_streams = search->fields & (STREAM_FIELDS | QUERY_FIELD(PROPERTY_PID));
    if (has_streams && !block_reader_load_streams(reader))
        return;
    size_t streams = has_streams ? reader->stream_count : 1;
    struct stream_counts counted = {.counts = block_reader_take(reader, streams, sizeof(uint32_t)),
                                    .samples =
                                        block_reader_take(reader, streams, sizeof(uint32_t))};
    for (uint32_t i = 0; i < reader->shape_count && !search->has_ended; i++)
        offer_shape(search, &reader->shapes[i], &counted);
}

/* What a search in order knows of one shape. */
struct shape_walk {
    struct candidates rows;
    struct row_reader *reader; /* once a row is needed */
};

/* Gives an array, by order of arrival, of each candidate's row plus 1, with 0 for other records.
 * Gives NULL if there is no candidate. */
static uint32_t *list_candidates(struct block_search *search, struct shape_walk *walks)
{
    struct block_reader *reader = search->reader;
    uint32_t *rows = NULL;
    for (uint32_t i = 0; i < reader->shape_count && !reader->pages.failure; i++) {
        struct block_shape *shape = &reader->shapes[i];
        walks[i].rows = selector_select(search->selector, shape);
        const uint64_t *maybe = walks[i].rows.maybe;
        if (row_set_is_empty(maybe, row_set_words(shape)) ||
            !block_reader_load_arrivals(reader, true))
            continue;
        if (!rows)
            rows = block_reader_take(reader, reader->pages.front.header.records, sizeof *rows);
        for (uint32_t word = 0; word < row_set_words(shape); word++) {
            for (uint64_t rest = maybe[word]; rest; rest &= rest - 1) {
                uint32_t row = word * 64 + (uint32_t)__builtin_ctzll(rest);
                rows[reader->arrivals.by_row[shape->first_row + row]] = row + 1;
            }
        }
    }
    return reader->pages.failure ? NULL : rows;
}

static void offer_in_order(struct block_search *search)
{
    struct block_reader *reader = search->reader;
    struct shape_walk *walks = block_reader_take(reader, reader->shape_count, sizeof *walks);
    const uint32_t *rows = list_candidates(search, walks);
    uint32_t count = rows ? reader->pages.front.header.records : 0;
    bool is_forward = search->query->order == QUERY_OLDEST_FIRST;
    for (uint32_t step = 0; step < count; step++) {
        uint32_t i = is_forward ? step : count - 1 - step;
        if (!rows[i] || !is_between_places(search->query, block_reader_place(reader, i)))
            continue;
        uint32_t number = reader->arrivals.shapes[i];
        struct shape_walk *walk = &walks[number];
        if (!walk->reader)
            walk->reader = start_reading(search, &reader->shapes[number], walk->rows);
        if (walk->reader)
            offer_row(search, walk->reader, rows[i] - 1, row_set_has(walk->rows.sure, rows[i] - 1));
        if (search->has_ended)
            return;
    }
}

static void offer(struct block_search *search)
{
    const struct block_header *header = &search->reader->pages.front.header;
    search->fields = find_fields(header, search->query);
    search->edges = find_edges(header, search->query);
    if (offer_streams(search) || !block_reader_load_shapes(search->reader))
        return;
    if (search->query->order == QUERY_ANY_ORDER)
        offer_by_shape(search);
    else
        offer_in_order(search);
}

bool block_search(struct block_reader *reader, struct block_location location,
                  const struct query *query, struct scan *scan, struct error *error)
{
    struct block_search search = {reader, query, scan, error, .selector = NULL};
    if (block_reader_open(reader, location) && block_may_match(&reader->pages.front.header, query))
        search.selector = selector_new(reader, query);
    if (search.selector)
        offer(&search);
    return !search.was_stopped && block_reader_finish(reader, error);
}
