#include "sink/runner/culprit_search.h"

#include <stdlib.h>

#include "base/clock.h"

/* A failure with no stated cause is an outage more often than not. So it must last, and repeat
 * after the witness, before a record is blamed. */
#define PATIENCE (5 * SECOND)
enum { FAILURES_BEFORE_WITNESS = 3, FAILURES_AFTER_WITNESS = 2 };

/* For this long after a record is set aside, the next suspect is judged without further retries. */
#define MEMORY_OF_CULPRIT (10 * MINUTE)

/* An accepted witness convicts a row of refused records before it for only this long, in case an
 * outage begins among them. */
#define MEMORY_OF_WITNESS (10 * SECOND)

enum { LONGEST_STRIDE = 1 << 16, FURTHEST_REACH = 30 };

static void forget_suspect(struct culprit_search *search)
{
    search->refusals = search->refusals_owed = 0;
    search->wants_witness = search->has_culprit = false;
}

static bool is_ready_for_witness(const struct culprit_search *search, int64_t now)
{
    return search->is_definite ||
           (search->refusals >= FAILURES_BEFORE_WITNESS &&
            (now < search->impatient_until || now - search->suspected >= PATIENCE));
}

bool culprit_search_refused(struct culprit_search *search, uint64_t count, uint64_t first,
                            bool is_definite, int64_t now)
{
    search->is_definite = is_definite;
    search->unproven = count;
    search->stride = (count + 1) / 2;
    if (count > 1 || first != search->suspect)
        forget_suspect(search);
    if (count > 1)
        return true;

    search->suspect = first;
    if (search->refusals++ == 0)
        search->suspected = now;
    if (search->refusals_owed)
        search->has_culprit = --search->refusals_owed == 0;
    else if ((first < search->witness && now < search->witness_until) ||
             (is_definite && search->accepts_others))
        search->has_culprit = true;
    else
        search->wants_witness = is_ready_for_witness(search, now);
    return search->refusals_owed || search->has_culprit || search->wants_witness ||
           (now < search->impatient_until && search->refusals < FAILURES_BEFORE_WITNESS);
}

void culprit_search_accepted(struct culprit_search *search, uint64_t count)
{
    bool was_outage = search->refusals;
    forget_suspect(search);
    search->accepts_others = true;
    search->witness_until = 0;
    search->reach = 0;
    search->unproven -= count < search->unproven ? count : search->unproven;
    search->stride = search->unproven ? (search->unproven + 1) / 2 : 2 * search->stride;
    if (was_outage || search->stride > LONGEST_STRIDE)
        culprit_search_end(search);
}

void culprit_search_set_aside(struct culprit_search *search, int64_t now)
{
    forget_suspect(search);
    search->accepts_others = false;
    search->unproven = 0;
    search->impatient_until = now + MEMORY_OF_CULPRIT;
}

void culprit_search_reprieve(struct culprit_search *search)
{
    search->has_culprit = false;
    search->refusals_owed = 1;
}

void culprit_search_end(struct culprit_search *search)
{
    *search =
        (struct culprit_search){.impatient_until = search->impatient_until, .seed = search->seed};
}

/* The distances double, to get past a long row of bad records, and vary, so that a good one among
 * them is met in time. */
uint64_t culprit_search_witness_distance(struct culprit_search *search)
{
    uint64_t least = UINT64_C(1) << search->reach;
    return least + (uint64_t)rand_r(&search->seed) % least;
}

void culprit_search_witness_accepted(struct culprit_search *search, uint64_t position, int64_t now)
{
    search->wants_witness = false;
    search->witness = position;
    search->witness_until = now + MEMORY_OF_WITNESS;
    search->refusals_owed = search->is_definite ? 1 : FAILURES_AFTER_WITNESS;
}

bool culprit_search_witness_failed(struct culprit_search *search, bool was_last)
{
    bool has_further = !was_last && search->reach < FURTHEST_REACH;
    search->reach = has_further ? search->reach + 1 : 0;
    search->wants_witness = has_further && search->is_definite;
    return search->wants_witness;
}
