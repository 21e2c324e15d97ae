#include "query/left_out.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/memory.h"
#include "query/search_private.h"

/* A record that was on its way when the range began is no news. */
#define ORDINARY_DELAY MINUTE

enum { MOST_NAMED = 5, LONGEST_NAME = 64 };

/* It names the first hosts in the order of their bytes, which no race between workers changes. */
struct hosts {
    uint64_t records;
    size_t count;
    struct name {
        char bytes[LONGEST_NAME + 1];
    } names[MOST_NAMED + 1];
};

struct census {
    size_t count;
    struct hosts *workers[2 * SEARCH_MOST_WORKERS];
};

static void add_name(struct hosts *hosts, const struct name *name)
{
    size_t at = 0;
    while (at < hosts->count && strcmp(hosts->names[at].bytes, name->bytes) < 0)
        at++;
    if (at > MOST_NAMED || (at < hosts->count && strcmp(hosts->names[at].bytes, name->bytes) == 0))
        return;
    hosts->count += hosts->count <= MOST_NAMED;
    memmove(&hosts->names[at + 1], &hosts->names[at], (hosts->count - 1 - at) * sizeof *name);
    hosts->names[at] = *name;
}

static void add_record(void *state, const struct record *record, uint64_t count)
{
    struct hosts *hosts = state;
    struct slice host = record->host.length ? slice_head(record->host, LONGEST_NAME) : SLICE("-");
    struct name name = {0};
    memcpy(name.bytes, host.data, host.length);
    add_name(hosts, &name);
    hosts->records += count;
}

static void *make_hosts(void *context)
{
    struct census *census = context;
    return census->workers[census->count++] = memory_zeroed(sizeof(struct hosts));
}

static void describe(const struct hosts *hosts, bool is_partial, struct buffer *note)
{
    bool is_one = hosts->records == 1;
    buffer_printf(note, "%s%" PRIu64 " %s received in this range but %s outside it, from ",
                  is_partial ? "at least " : "", hosts->records,
                  is_one ? "record was" : "records were", is_one ? "is dated" : "are dated");
    for (size_t i = 0; i < MIN(hosts->count, MOST_NAMED); i++) {
        buffer_printf(note, "%s", i == 0 ? "" : i + 1 == hosts->count ? " and " : ", ");
        escape_word(note, slice_from_text(hosts->names[i].bytes));
    }
    if (hosts->count > MOST_NAMED)
        buffer_printf(note, " and more hosts");
}

bool left_out_describe(struct search *search, const struct query *query, struct buffer *note,
                       struct error *error)
{
    struct time_range range = query->time;
    struct query strays = QUERY_ALL;
    strays.filter = query->filter;
    strays.host = query->host;
    strays.received = (struct time_range){MAX(range.since, query->received.since),
                                          MIN(range.until, query->received.until)};
    strays.fields = QUERY_FIELD(PROPERTY_HOST);
    struct time_range sides[] = {
        {INT64_MIN, MAX(range.since, INT64_MIN + ORDINARY_DELAY) - ORDINARY_DELAY},
        {MIN(range.until, INT64_MAX - ORDINARY_DELAY) + ORDINARY_DELAY, INT64_MAX}};

    /* What these passes cannot read or decide is missing only from the note. */
    struct search before = *search;
    search->known_damage = (struct buffer){0};
    struct census census = {0};
    struct search_gatherer gatherer = {make_hosts, add_record, &census};
    bool done = true;
    bool is_partial = false;
    for (size_t i = 0; done && i < COUNT_OF(sides); i++) {
        strays.time = sides[i];
        if (!search_gather(search, &strays, &gatherer, error))
            done = is_partial = error->code == ETIMEDOUT || error->code == ETIME;
    }
    buffer_free(&search->known_damage);
    search->known_damage = before.known_damage;
    search->gaps = before.gaps;
    search->reached = before.reached;

    struct hosts all = {0};
    for (size_t i = 0; i < census.count; i++) {
        all.records += census.workers[i]->records;
        for (size_t j = 0; j < census.workers[i]->count; j++)
            add_name(&all, &census.workers[i]->names[j]);
        free(census.workers[i]);
    }
    if (done && all.records)
        describe(&all, is_partial, note);
    return done;
}
