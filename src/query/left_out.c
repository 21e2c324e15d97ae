#include "query/left_out.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/memory.h"
#include "query/search_private.h"
#include "query/stage_runners.h"

/* A record dated this little outside the range was merely in transit, and is not reported. */
#define ORDINARY_DELAY MINUTE

/* Once some records are found, counting stops after this long. */
#define LONGEST_COUNT (500 * MILLISECOND)

enum { MOST_NAMED = 5, LONGEST_NAME = 64 };

/* Keeps the first host names in byte order, so that the result does not depend on the workers'
 * timing. */
struct hosts {
    const struct search_refiner *refiner;
    void *refiner_state;
    uint64_t records;
    size_t count;
    struct name {
        char bytes[LONGEST_NAME + 1];
    } names[MOST_NAMED + 1];
};

struct census {
    const struct search_refiner *refiner;
    struct hosts all;
    bool is_partial;
    size_t count;
    struct hosts *workers[SEARCH_MOST_WORKERS];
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
    struct record refined = *record;
    if (hosts->refiner && hosts->refiner->refine(hosts->refiner_state, &refined) != FILTER_PASSES)
        return;
    struct slice host = record->host.length ? slice_head(record->host, LONGEST_NAME) : SLICE("-");
    struct name name = {0};
    memcpy(name.bytes, host.data, host.length);
    add_name(hosts, &name);
    hosts->records += count;
}

static void *make_hosts(void *context)
{
    struct census *census = context;
    struct hosts *hosts = memory_zeroed(sizeof *hosts);
    hosts->refiner = census->refiner;
    if (hosts->refiner)
        hosts->refiner_state = hosts->refiner->make_state(hosts->refiner->context);
    return census->workers[census->count++] = hosts;
}

/* Running out of time is not a failure. `strays` is then narrowed to what is still to be
 * counted. */
static bool count_strays(struct search *search, struct query *strays, struct census *census,
                         bool *is_partial, struct error *error)
{
    bool done = search_gather(search, strays,
                              &(struct search_gatherer){make_hosts, add_record, census}, error);
    for (; census->count; census->count--) {
        struct hosts *hosts = census->workers[census->count - 1];
        census->all.records += hosts->records;
        for (size_t i = 0; i < hosts->count; i++)
            add_name(&census->all, &hosts->names[i]);
        free(hosts);
    }
    *is_partial = !done && (error->code == ETIMEDOUT || error->code == ETIME);
    if (*is_partial)
        query_resume(strays, search_reached(search));
    return done || *is_partial;
}

static bool count_side(struct search *search, struct query strays, struct census *census,
                       struct error *error)
{
    struct search_deadlines given = search->deadlines;
    if (given.first - LONGEST_COUNT > clock_steady())
        search_set_timeout(search, LONGEST_COUNT);
    bool is_partial = false;
    bool done = count_strays(search, &strays, census, &is_partial, error);
    search->deadlines = given;
    if (is_partial && !census->all.records && clock_steady() < given.first)
        done = count_strays(search, &strays, census, &is_partial, error);
    census->is_partial |= is_partial;
    return done;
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

bool left_out_describe(struct search *search, const struct query *query,
                       const struct statement *statement, struct buffer *note, bool *is_unknown,
                       struct error *error)
{
    struct stage_runners runners = {0};
    struct census census = {.refiner = statement ? stage_runners_init(&runners, statement) : NULL};
    struct time_range range = query->time;
    struct query strays = QUERY_ALL;
    strays.filter = query->filter;
    strays.host = query->host;
    strays.received = (struct time_range){MAX(range.since, query->received.since),
                                          MIN(range.until, query->received.until)};
    strays.fields = census.refiner ? QUERY_ALL_FIELDS : QUERY_FIELD(PROPERTY_HOST);
    struct time_range sides[] = {
        {INT64_MIN, MAX(range.since, INT64_MIN + ORDINARY_DELAY) - ORDINARY_DELAY},
        {MIN(range.until, INT64_MAX - ORDINARY_DELAY) + ORDINARY_DELAY, INT64_MAX}};

    /* What these passes cannot read or decide is missing only from the note. */
    struct search before = *search;
    search->known_damage = (struct buffer){0};
    /* A half-read part still gives a lower bound. */
    search->deadlines.last = search->deadlines.first;
    bool done = true;
    for (size_t i = 0; done && i < COUNT_OF(sides); i++) {
        strays.time = sides[i];
        if (i ? range.until != INT64_MAX : range.since != INT64_MIN)
            done = count_side(search, strays, &census, error);
    }
    stage_runners_free(&runners);
    buffer_free(&search->known_damage);
    search->known_damage = before.known_damage;
    search->deadlines = before.deadlines;
    search->gaps = before.gaps;
    search->reached = before.reached;

    *is_unknown = census.is_partial && !census.all.records;
    if (done && census.all.records)
        describe(&census.all, census.is_partial, note);
    return done;
}
