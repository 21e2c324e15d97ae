/* Implements search_each, a pass in order. Workers copy a part's matches into a batch, and the
 * calling thread merges the batches. Parts that overlap share the memory, and a part whose batch is
 * full is resumed later.
 *
 * A key is a place, flipped so that keys always rise in the query's order. */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "query/pass.h"
#include "record/packed.h"

/* The memory for batches. With this much for each worker, a block of the store fits into one
 * batch. */
#define MEMORY_FOR_A_WORKER (48 * MIB)
#define MEMORY_IN_BACKGROUND (6 * MIB)

/* The header of a packed record in a batch. An undecided record has only the header, so that it is
 * counted only when the visit reaches its place. */
struct entry {
    struct place key;
    uint64_t is_match;
};

struct batch {
    struct buffer entries;
    struct damage damage;
    struct place rest; /* no key of the part's later batches lies before this */
    bool is_last;
};

enum run_state { RUN_FRESH, RUN_IDLE, RUN_QUEUED, RUN_READING, RUN_READ };

/* A part on its way through the merge. */
struct run {
    const struct part *part;
    struct place start; /* the keys of its ends */
    struct place end;
    size_t depth; /* how many runs span its start */

    /* Only the calling thread changes these. */
    struct place head; /* the key of the next entry, or if there is none, the batch's `rest` */
    struct batch batch;
    struct slice unmerged;

    /* The lock guards these. */
    enum run_state state;
    struct batch ahead;
    TAILQ_ENTRY(run) link;
};

struct merge {
    struct pass pass;
    const struct search_visitor *visitor;
    size_t memory;
    struct run *runs; /* by their starts */
    struct run **heap;
    size_t heap_count;
    struct field_list fields;
    uint64_t visited;

    /* The lock guards these. */
    struct run *due; /* the run that the merge is waiting for */
    TAILQ_HEAD(, run) queue;
    size_t fresh;       /* the first run that is RUN_FRESH */
    size_t bytes_ahead; /* of the batches that are read and not yet taken up */
    size_t reading;
    size_t reads_done;
    uint64_t wanted;      /* how many more matches, at most */
    struct place horizon; /* the limit is reached by this key */
};

/* One read of a run. */
struct reading {
    struct batch *batch;
    size_t most_bytes;
    uint64_t wanted;
    bool is_due;
    bool is_full;
};

static struct merge *merge_of(const struct pass *pass)
{
    return CONTAINER_OF(pass, struct merge, pass);
}

/* Gives the key of a place, or the place of a key. */
static struct place flip(const struct pass *pass, struct place place)
{
    return pass->query.order == QUERY_OLDEST_FIRST ? place
                                                   : (struct place){~place.stamp, ~place.id};
}

static int compare_places(const void *left, const void *right)
{
    return place_compare(*(const struct place *)left, *(const struct place *)right);
}

static int compare_runs(const void *left, const void *right)
{
    return place_compare(((const struct run *)left)->start, ((const struct run *)right)->start);
}

static void make_runs(struct merge *merge)
{
    const struct pass *pass = &merge->pass;
    size_t count = merge->heap_count = pass->part_count;
    bool rises = pass->query.order == QUERY_OLDEST_FIRST;
    struct place least = place_next(flip(pass, pass->search->reached));
    struct place *ends = memory_resize(NULL, count, sizeof *ends);
    merge->runs = memory_resize(NULL, count, sizeof *merge->runs);
    merge->heap = (struct run **)memory_resize(NULL, count, sizeof(void *));
    for (size_t i = 0; i < count; i++) {
        const struct part *part = &pass->parts[i];
        struct place start = flip(pass, rises ? part->first : part->last);
        if (place_is_before(start, least))
            start = least;
        ends[i] = flip(pass, rises ? part->last : part->first);
        merge->runs[i] = (struct run){
            .part = part, .start = start, .end = ends[i], .head = start, .batch.rest = start};
    }
    qsort(merge->runs, count, sizeof *merge->runs, compare_runs);
    qsort(ends, count, sizeof *ends, compare_places);
    for (size_t i = 0, ended = 0; i < count; i++) {
        while (ended < i && place_is_before(ends[ended], merge->runs[i].start))
            ended++;
        merge->runs[i].depth = i + 1 - ended;
        merge->heap[i] = &merge->runs[i];
    }
    free(ends);
}

/* The most bytes for one of the run's batches. The memory must cover two batches for each run that
 * is open at the same time, and two for each worker. */
static size_t share_of(const struct merge *merge, const struct run *run)
{
    size_t depth = 0;
    const struct run *last = merge->runs + merge->pass.part_count;
    for (const struct run *other = run; other < last && !place_is_before(run->end, other->start);
         other++)
        depth = MAX(depth, other->depth);
    return merge->memory / (2 * (depth + merge->pass.search->most_workers));
}

static bool may_read_ahead(const struct merge *merge, const struct run *run)
{
    size_t too_few = merge->reads_done + (merge->pass.query.filter != NULL);
    return run && !place_is_before(merge->horizon, run->batch.rest) &&
           (!merge->visitor->limit || merge->reading < 2 * too_few);
}

/* With a limit, the first read is likely to be the last. So the number of reads at once starts at
 * one, or two with a filter, and grows as they turn out not to be enough. */
static struct run *next_to_read(const struct merge *merge)
{
    if (merge->due)
        return merge->due;
    if (may_read_ahead(merge, TAILQ_FIRST(&merge->queue)))
        return TAILQ_FIRST(&merge->queue);
    struct run *fresh = merge->fresh < merge->pass.part_count ? &merge->runs[merge->fresh] : NULL;
    return may_read_ahead(merge, fresh) && merge->bytes_ahead < merge->memory / 8 ? fresh : NULL;
}

static bool has_work(const struct pass *pass)
{
    return next_to_read(merge_of(pass)) != NULL;
}

static void set_state(struct merge *merge, struct run *run, enum run_state state)
{
    if (run->state == RUN_QUEUED)
        TAILQ_REMOVE(&merge->queue, run, link);
    run->state = state;
    if (run->state == RUN_QUEUED)
        TAILQ_INSERT_TAIL(&merge->queue, run, link);
    while (merge->fresh < merge->pass.part_count && merge->runs[merge->fresh].state != RUN_FRESH)
        merge->fresh++;
}

static void work(struct scan *scan)
{
    struct pass *pass = scan->pass;
    struct merge *merge = merge_of(pass);
    struct run *run = next_to_read(merge);
    struct batch *batch = &run->ahead;
    struct reading reading = {batch, share_of(merge, run), merge->wanted, run == merge->due, false};
    merge->due = NULL;
    batch->rest = run->batch.rest;
    scan->output = &reading;
    scan->query = pass->query;
    if (place_is_before(run->start, batch->rest))
        query_resume(&scan->query, flip(pass, place_previous(batch->rest)));
    set_state(merge, run, RUN_READING);
    merge->reading++;
    bool done = pass_read(scan, run->part);
    merge->reading--;
    merge->reads_done++;
    set_state(merge, run, RUN_READ);
    scan->output = NULL;

    struct place advanced = flip(pass, scan->advanced);
    if (!reading.is_full && scan->has_advanced && !place_is_before(advanced, batch->rest))
        batch->rest = place_next(advanced);
    if (reading.wanted == 0 && place_is_before(advanced, merge->horizon))
        merge->horizon = advanced;
    batch->is_last = done && !reading.is_full && reading.wanted > 0;
    batch->damage = scan->damage;
    scan->damage = (struct damage){0};
    merge->bytes_ahead += batch->entries.length;
    pass->records_done += batch->is_last ? run->part->records : 0;
}

static bool take(struct scan *scan, const struct record *record, struct place place,
                 enum filter_verdict verdict, uint64_t count)
{
    (void)count;
    struct reading *reading = scan->output;
    struct batch *batch = reading->batch;
    const struct search_refiner *refiner = merge_of(scan->pass)->visitor->refiner;
    struct record refined;
    if (refiner && verdict == FILTER_PASSES) {
        refined = *record;
        record = &refined;
        verdict = refiner->refine(scan->state, &refined);
        if (verdict == FILTER_FAILS)
            return true;
    }
    struct entry entry = {flip(scan->pass, place), verdict == FILTER_PASSES};
    size_t length = batch->entries.length;
    buffer_append_bytes(&batch->entries, &entry, sizeof entry);
    if (entry.is_match)
        packed_append(&batch->entries, record);
    /* A batch may exceed its share only for the very record that the merge is waiting for. */
    if (batch->entries.length > reading->most_bytes &&
        !(reading->is_due && !place_is_before(batch->rest, entry.key))) {
        batch->entries.length = length;
        if (length == 0)
            buffer_free(&batch->entries);
        batch->rest = entry.key;
        reading->is_full = true;
        return false;
    }
    reading->wanted -= entry.is_match;
    return reading->wanted > 0;
}

static void free_batch(struct batch *batch)
{
    buffer_free(&batch->entries);
    free(batch->damage.cause);
    batch->damage.cause = NULL;
}

/* Replaces the run's used batch by its next. */
static bool refill(struct merge *merge, struct run *run, struct error *error)
{
    struct pass *pass = &merge->pass;
    monitor_lock(&pass->monitor);
    merge->wanted = merge->visitor->limit ? merge->visitor->limit - merge->visited : UINT64_MAX;
    if (run->state != RUN_READING && run->state != RUN_READ)
        merge->due = run;
    while (run->state != RUN_READ && (!pass->has_failed || run->state == RUN_READING))
        pass_help(pass);
    bool is_read = run->state == RUN_READ;
    if (is_read) {
        run->batch = run->ahead;
        run->ahead = (struct batch){0};
        run->unmerged = buffer_slice(&run->batch.entries);
        merge->bytes_ahead -= run->unmerged.length;
        set_state(merge, run, run->batch.is_last || !run->unmerged.length ? RUN_IDLE : RUN_QUEUED);
        pass_recruit(pass);
        search_take_damage(pass->search, &run->batch.damage, run->part->first);
    } else {
        *error = pass->error;
    }
    monitor_unlock(&pass->monitor);
    return is_read;
}

/* Puts the top of the heap where its next key belongs, or takes it out if it has no more. */
static void sift_top(struct merge *merge)
{
    struct run **heap = merge->heap;
    struct run *run = heap[0];
    if (run->unmerged.length) {
        memcpy(&run->head, run->unmerged.data, sizeof run->head);
    } else {
        buffer_free(&run->batch.entries);
        run->head = run->batch.rest;
        if (run->batch.is_last)
            run = heap[--merge->heap_count];
    }
    size_t at = 0;
    for (size_t child = 1; child < merge->heap_count; at = child, child = 2 * at + 1) {
        child += child + 1 < merge->heap_count &&
                 place_is_before(heap[child + 1]->head, heap[child]->head);
        if (!place_is_before(heap[child]->head, run->head))
            break;
        heap[at] = heap[child];
    }
    heap[at] = run;
}

/* Returns whether to go on. */
static bool visit_entry(struct merge *merge, struct run *run)
{
    struct search *search = merge->pass.search;
    const struct search_visitor *visitor = merge->visitor;
    struct entry entry;
    memcpy(&entry, run->unmerged.data, sizeof entry);
    run->unmerged = slice_after(run->unmerged, sizeof entry);
    search->reached = flip(&merge->pass, entry.key);
    if (!entry.is_match) {
        search->gaps.undecided++;
        return true;
    }
    struct record record;
    packed_take(&run->unmerged, &merge->fields, &record);
    return visitor->visit(visitor->context, &record, search->reached) &&
           ++merge->visited != visitor->limit;
}

static bool merge_runs(struct merge *merge, struct error *error)
{
    struct pass *pass = &merge->pass;
    for (make_runs(merge); merge->heap_count; sift_top(merge)) {
        struct run *run = merge->heap[0];
        if (!pass_is_wanted(pass, error))
            return false;
        if (run->unmerged.length) {
            if (!visit_entry(merge, run))
                return true;
        } else {
            /* The record of another run may have been at that very key. */
            if (place_is_before(flip(pass, pass->search->reached), run->head))
                pass->search->reached = flip(pass, place_previous(run->head));
            if (!refill(merge, run, error))
                return false;
        }
    }
    return true;
}

bool search_each(struct search *search, const struct query *query,
                 const struct search_visitor *visitor, struct error *error)
{
    static const struct pass_type type = {.has_work = has_work, .work = work, .take = take};
    const struct search_refiner *refiner = visitor->refiner;
    struct merge merge = {.pass = {.type = &type,
                                   .search = search,
                                   .query = *query,
                                   .deadline = search->deadlines.first,
                                   .make_state = refiner ? refiner->make_state : NULL,
                                   .state_context = refiner ? refiner->context : NULL},
                          .visitor = visitor,
                          .memory = search->is_in_background
                                        ? MEMORY_IN_BACKGROUND
                                        : MEMORY_FOR_A_WORKER * MIN(search->most_workers, 8),
                          .horizon = PLACE_END};
    TAILQ_INIT(&merge.queue);
    merge.pass.query.fields |= QUERY_PLACE;
    if (query->order == QUERY_ANY_ORDER)
        merge.pass.query.order = QUERY_NEWEST_FIRST;
    bool done = pass_begin(&merge.pass, error) && merge_runs(&merge, error);
    pass_end(&merge.pass);
    for (size_t i = 0; merge.runs && i < merge.pass.part_count; i++) {
        free_batch(&merge.runs[i].batch);
        free_batch(&merge.runs[i].ahead);
    }
    field_list_free(&merge.fields);
    free((void *)merge.heap);
    free(merge.runs);
    return done;
}
