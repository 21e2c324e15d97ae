/* Implements search_gather, a pass in no order. Parts are begun in descending order of their first
 * places. So when time runs out, the parts begun lie wholly after some place, and reading the few
 * others that reach across that place makes the answer exact from there on. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/pass.h"

struct gathering {
    struct pass pass;
    const struct search_gatherer *gatherer;
    size_t begun; /* how many parts have been begun */
    size_t wanted;
    size_t reading;
    bool is_cut;
    struct place after;
};

static struct gathering *gathering_of(const struct pass *pass)
{
    return CONTAINER_OF(pass, struct gathering, pass);
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;
    return place_compare(b->first, a->first);
}

static bool has_work(const struct pass *pass)
{
    const struct gathering *gathering = gathering_of(pass);
    return gathering->begun < gathering->wanted;
}

/* Keeps only the parts that reach as far as this place. */
static void cut_at(struct gathering *gathering, struct place first)
{
    struct pass *pass = &gathering->pass;
    gathering->is_cut = true;
    gathering->after = place_previous(first);
    gathering->wanted = gathering->begun;
    for (size_t i = gathering->begun; i < pass->part_count; i++) {
        if (!place_is_before(pass->parts[i].last, first))
            pass->parts[gathering->wanted++] = pass->parts[i];
    }
}

static void work(struct scan *scan)
{
    struct pass *pass = scan->pass;
    struct search *search = pass->search;
    struct gathering *gathering = gathering_of(pass);
    const struct part *part = &pass->parts[gathering->begun++];
    scan->query = pass->query;
    scan->query.after = gathering->after;
    if (!gathering->is_cut && has_work(pass) && clock_steady() > search->deadlines.first &&
        place_is_before(gathering->after, part->first))
        cut_at(gathering, part->first);
    gathering->reading++;
    pass_read(scan, part);
    gathering->reading--;
    pass->records_done += part->records;
    search->gaps.undecided += scan->undecided;
    scan->undecided = 0;
    search_take_damage(search, &scan->damage, part->first);
}

static bool take(struct scan *scan, const struct record *record, struct place place,
                 enum filter_verdict verdict, uint64_t count)
{
    (void)place;
    if (verdict == FILTER_PASSES)
        gathering_of(scan->pass)->gatherer->add(scan->state, record, count);
    else
        scan->undecided += count;
    return true;
}

static bool read_parts(struct gathering *gathering, struct error *error)
{
    struct pass *pass = &gathering->pass;
    if (pass->part_count)
        qsort(pass->parts, pass->part_count, sizeof *pass->parts, compare_parts);
    gathering->wanted = pass->part_count;
    monitor_lock(&pass->monitor);
    while (!pass->has_failed && (has_work(pass) || gathering->reading))
        pass_help(pass);
    bool done = !pass->has_failed;
    if (!done)
        *error = pass->error;
    monitor_unlock(&pass->monitor);
    return done;
}

bool search_gather(struct search *search, const struct query *query,
                   const struct search_gatherer *gatherer, struct error *error)
{
    static const struct pass_type type = {.has_work = has_work, .work = work, .take = take};
    struct gathering gathering = {.pass = {.type = &type,
                                           .search = search,
                                           .query = *query,
                                           .deadline = search->deadlines.last,
                                           .make_state = gatherer->make_state,
                                           .state_context = gatherer->context},
                                  .gatherer = gatherer,
                                  .after = query->after};
    gathering.pass.query.order = QUERY_ANY_ORDER;
    bool done = pass_begin(&gathering.pass, error) && read_parts(&gathering, error);
    pass_end(&gathering.pass);
    if (!done) {
        /* A part that is half counted makes the states worthless. */
        if (error->code == ETIMEDOUT)
            error->code = ETIME;
        return false;
    }
    search->reached = place_next(gathering.after);
    return !gathering.is_cut || pass_time_out(error);
}
