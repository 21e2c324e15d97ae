#include "import/overlap.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/bisect.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "import/import_options.h"
#include "record/format/format.h"
#include "record/reading.h"
#include "sink/importer.h"

/* The store may get a record this much later than a file sink does. */
#define STORE_LAG (1500 * MILLISECOND)

/* The number of records that one search looks for. */
enum { BATCH = 1 << 18 };

/* A line of text is taken to spell out all of a record's fields, or at most this many. */
enum { MOST_SPELLED_FIELDS = 8 };

struct wanted {
    uint64_t key;
    uint32_t number; /* within the batch */
    uint32_t found;  /* in the first entry with a key: how many with it were found */
};

struct overlap {
    struct source_address store;
    enum overlap_scope scope;
    bool has_rules;
    const atomic_bool *interrupted;
    struct buffer held; /* a bit for each record */
    uint64_t count;
    struct format *format;
    struct formatter *formatter;
    struct buffer text;

    struct wanted *batch;
    uint32_t batch_count;
    bool is_sorted;
    struct time_range times;
    struct buffer host; /* the batch's host, or empty if it has several */
    bool has_whole_records;
    bool has_fresh_records;
};

/* A store that does not exist yet has no records. */
static bool search_store(struct source_address store, struct query query, bool wants_lines,
                         const struct search_visitor *visitor, const atomic_bool *interrupted,
                         struct error *error)
{
    struct search *search = search_open(store, error);
    if (!search)
        return error->code == ENOENT;
    struct filter *filter = wants_lines ? NULL : filter_parse("not input = " IMPORT_INPUT, error);
    query.filter = filter;
    search_watch_cancellation(search, interrupted);
    bool done = search_each(search, &query, visitor, error) || error->code == ECANCELED;
    filter_free(filter);
    search_close(search);
    return done;
}

static bool take_received(void *context, const struct record *record, struct place place)
{
    (void)place;
    *(int64_t *)context = record->received;
    return false;
}

int64_t overlap_first_received(struct source_address store)
{
    int64_t received = NEVER;
    struct query query = QUERY_ALL;
    query.order = QUERY_OLDEST_FIRST;
    query.fields = QUERY_FIELD(PROPERTY_RECEIVED);
    struct search_visitor visitor = {.visit = take_received, .context = &received, .limit = 1};
    struct error error;
    /* After a failure every input is compared, and that reports it. */
    return search_store(store, query, false, &visitor, NULL, &error) ? received : INT64_MIN;
}

struct overlap *overlap_new(struct source_address store, enum overlap_scope scope, bool has_rules,
                            const atomic_bool *interrupted)
{
    struct overlap *overlap = memory_zeroed(sizeof *overlap);
    *overlap = (struct overlap){.store = store,
                                .scope = scope,
                                .has_rules = has_rules,
                                .interrupted = interrupted,
                                .batch = memory_resize(NULL, BATCH, sizeof *overlap->batch)};
    struct error never;
    overlap->format = format_parse("text", &never);
    overlap->formatter =
        formatter_new(overlap->format, (struct format_options){.zone = zone_local()});
    return overlap;
}

void overlap_free(struct overlap *overlap)
{
    if (!overlap)
        return;
    formatter_free(overlap->formatter);
    format_free(overlap->format);
    buffer_free(&overlap->held);
    buffer_free(&overlap->text);
    buffer_free(&overlap->host);
    free(overlap->batch);
    free(overlap);
}

/* How many bytes at the start are a blank or a control character, or the way a file spells one:
 * "#012", "\n" or "\x1b". */
static size_t blank_length(struct slice text)
{
    if ((unsigned char)text.data[0] <= ' ')
        return 1;
    if (text.data[0] == '#')
        return slice_starts_with(text, SLICE("#0")) && decimal_span(slice_after(text, 1)) >= 3 ? 4
                                                                                               : 0;
    if (text.data[0] != '\\')
        return 0;
    if (text.length >= 4 && text.data[1] == 'x')
        return 4;
    return text.length >= 2 && strchr("nrt", text.data[1]) ? 2 : 1;
}

static int64_t second_of(int64_t time)
{
    return time - (time % SECOND + SECOND) % SECOND;
}

/* A record has the same key as the line that a file sink writes for it. The app is left out, since
 * that may come from the name of a file. */
static uint64_t key_of(struct overlap *overlap, const struct record *record, size_t field_count)
{
    struct record shown = *record;
    shown.field_count = field_count;
    shown.message_field_count = shown.extracted_field_count = 0;
    shown.time = 0;
    shown.app = (struct slice){0};
    overlap->text.length = 0;
    formatter_append(overlap->formatter, &shown, &overlap->text);
    struct slice rest = buffer_slice(&overlap->text);
    char *text = overlap->text.data;
    size_t length = 0;
    while (rest.length) {
        size_t blank = blank_length(rest);
        if (!blank)
            text[length++] = rest.data[0];
        rest = slice_after(rest, blank ? blank : 1);
    }
    return hash_slice(hash_mix(0, (uint64_t)second_of(record->time)), (struct slice){text, length});
}

static bool is_whole(const struct record *record)
{
    return !slice_equals(record->input, SLICE(IMPORT_INPUT));
}

static int compare_keys(const void *one, const void *other)
{
    uint64_t a = ((const struct wanted *)one)->key;
    uint64_t b = ((const struct wanted *)other)->key;
    return (a > b) - (a < b);
}

static bool is_before(const void *item, const void *key)
{
    return ((const struct wanted *)item)->key < *(const uint64_t *)key;
}

/* The first with that key, or else the one after where it would be. */
static uint32_t find_key(struct overlap *overlap, uint64_t key)
{
    if (!overlap->is_sorted)
        qsort(overlap->batch, overlap->batch_count, sizeof *overlap->batch, compare_keys);
    overlap->is_sorted = true;
    return (uint32_t)bisect(overlap->batch, overlap->batch_count, sizeof *overlap->batch, &key,
                            is_before);
}

/* Returns whether a record with that key was still looked for. */
static bool mark_key(struct overlap *overlap, uint64_t key)
{
    uint32_t first = find_key(overlap, key);
    uint32_t next = first < overlap->batch_count ? first + overlap->batch[first].found : first;
    if (next >= overlap->batch_count || overlap->batch[next].key != key)
        return false;
    overlap->batch[first].found++;
    uint64_t number = overlap->count - overlap->batch_count + overlap->batch[next].number;
    ((unsigned char *)overlap->held.data)[number / CHAR_BIT] |=
        (unsigned char)(1U << number % CHAR_BIT);
    return true;
}

static bool mark_held(void *context, const struct record *stored, struct place place)
{
    (void)place;
    struct overlap *overlap = context;
    if (overlap->scope == OVERLAP_OTHER_WAYS && overlap->has_whole_records && is_whole(stored) &&
        stored->position >= IMPORTER_FIRST_ID)
        return true;
    size_t count = record_fields_beside_message(stored);
    bool is_found = mark_key(overlap, key_of(overlap, stored, count));
    /* A line lacks the fields that rules extracted, which come last, and perhaps those they set. */
    for (size_t i = 0; overlap->has_rules && !is_found && i < count && i <= MOST_SPELLED_FIELDS;
         i++)
        is_found = mark_key(overlap, key_of(overlap, stored, i));
    return true;
}

bool overlap_finish(struct overlap *overlap, struct error *error)
{
    if (overlap->batch_count == 0)
        return true;
    if (overlap->has_fresh_records && overlap->scope == OVERLAP_OTHER_WAYS)
        poll(NULL, 0, STORE_LAG / MILLISECOND);
    struct query query = QUERY_ALL;
    query.order = QUERY_OLDEST_FIRST;
    query.time = overlap->times;
    query.host = buffer_slice(&overlap->host);
    bool done = search_store(overlap->store, query,
                             overlap->scope == OVERLAP_ALL || overlap->has_whole_records,
                             &(struct search_visitor){.visit = mark_held, .context = overlap},
                             overlap->interrupted, error);
    overlap->batch_count = 0;
    return done;
}

bool overlap_add(struct overlap *overlap, const struct record *record, struct error *error)
{
    if (overlap->batch_count == 0) {
        overlap->times = (struct time_range){INT64_MAX, INT64_MIN};
        overlap->is_sorted = overlap->has_whole_records = overlap->has_fresh_records = false;
        overlap->host.length = 0;
        buffer_append(&overlap->host, record->host);
    } else if (!slice_equals(record->host, buffer_slice(&overlap->host))) {
        overlap->host.length = 0;
    }
    overlap->times.since = MIN(overlap->times.since, second_of(record->time));
    overlap->times.until = MAX(overlap->times.until, second_of(record->time) + SECOND);
    overlap->has_whole_records |= is_whole(record);
    overlap->has_fresh_records |=
        record->host.length && llabs(clock_wall() - record->received) < STORE_LAG + SECOND;
    if (overlap->count++ % CHAR_BIT == 0)
        buffer_append_byte(&overlap->held, 0);
    overlap->batch[overlap->batch_count] = (struct wanted){
        .key = key_of(
            overlap, record,
            overlap->has_rules && !is_whole(record) ? 0 : record_fields_beside_message(record)),
        .number = overlap->batch_count};
    return ++overlap->batch_count < BATCH || overlap_finish(overlap, error);
}

uint64_t overlap_count(const struct overlap *overlap)
{
    return overlap->count;
}

bool overlap_holds(const struct overlap *overlap, uint64_t number)
{
    return (unsigned char)overlap->held.data[number / CHAR_BIT] >> number % CHAR_BIT & 1;
}
