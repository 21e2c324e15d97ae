#include "sink/retention/eras.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/wire.h"

/* A smaller step is noise in the readings. NTP's slewing is no step, as it moves both clocks
 * alike. */
#define SMALLEST_STEP (100 * MILLISECOND)

/* Two settings of the clock that are closer than this may both have been meant as the true time. */
#define ROUGHLY_RIGHT DAY

/* For this long after a boot, a step is taken for the clock being set right. */
#define TIME_TO_SET_CLOCK (15 * MINUTE)

/* How far the clock of another server that writes to the same place may be ahead. */
#define PEER_LEAD MINUTE

/* No stamp is further than this from 1970, and sums of a few such times do not overflow. */
#define FARTHEST (DAY * 365 * 10000)

static struct era *present(struct eras *eras)
{
    return &eras->list[eras->count - 1];
}

/* Merges the oldest two neighbours that had much the same clock, or else the oldest two. */
static void make_room(struct eras *eras)
{
    size_t at = 0;
    for (size_t i = eras->count - 2; i-- > 0;) {
        if (llabs(eras->list[i].offset - eras->list[i + 1].offset) < MINUTE)
            at = i;
    }
    struct era *kept = &eras->list[at];
    struct era *next = kept + 1;
    kept->first = MIN(kept->first, next->first);
    kept->last = MAX(kept->last, next->last);
    kept->offset = MIN(kept->offset, next->offset);
    kept->ended = MAX(kept->ended, next->ended);
    eras->count--;
    memmove(next, next + 1, (eras->count - at - 1) * sizeof *next);
}

/* The most time that can have passed before an era, if the clock is right now. A clock that only
 * returns to a setting that it had earlier shows no time to have passed. */
static int64_t longest_gap(struct eras *eras, size_t index)
{
    int64_t offset = present(eras)->offset;
    int64_t gap = offset - eras->list[index - 1].offset;
    for (size_t i = 0; i < index; i++) {
        int64_t lead = offset - eras->list[i].offset;
        if (lead > -ROUGHLY_RIGHT)
            gap = MIN(gap, MAX(lead, 0));
    }
    return gap;
}

/* The era whose gap a step forward corrects, or NULL. */
static struct era *find_corrected(struct eras *eras, bool is_booting)
{
    for (size_t i = eras->count; i-- > 0;) {
        struct era *era = &eras->list[i];
        if (era->due != NEVER)
            return is_booting || era->gap < -ROUGHLY_RIGHT ? era : NULL;
    }
    return NULL;
}

/* Begins an era with the clock at `wall`. Of its step, `unseen` may be time that really passed. */
static void begin_era(struct eras *eras, int64_t wall, int64_t unseen, bool is_booting)
{
    if (eras->count == ERAS_MOST)
        make_room(eras);
    int64_t line = present(eras)->ended;
    int64_t step = wall - line - present(eras)->offset;
    struct era era = {wall, wall, wall - line, line, .due = NEVER};
    struct era *doubted = step > 0 ? find_corrected(eras, is_booting) : NULL;
    if (doubted) {
        doubted->gap += step;
        doubted->due = line + ERAS_PROBATION;
    } else if (unseen) {
        era.gap = MIN(step, unseen);
        era.due = line + ERAS_PROBATION;
    }
    eras->list[eras->count++] = era;
    for (size_t i = 1; i < eras->count; i++) {
        if (eras->list[i].due != NEVER)
            eras->list[i].gap = MIN(eras->list[i].gap, longest_gap(eras, i));
    }
}

void eras_start(struct eras *eras, struct clock_reading now, bool is_trusted)
{
    if (eras->count) {
        present(eras)->last += ERAS_SAVE_INTERVAL;
    } else {
        /* The unknown past is an era too, and the gap after it is as long as can be. */
        int64_t offset = is_trusted ? now.wall : now.wall - FARTHEST;
        eras->list[eras->count++] = (struct era){-FARTHEST, now.wall, offset, .due = NEVER};
        eras->strays = (struct era){.first = FARTHEST, .last = -FARTHEST};
    }
    begin_era(eras, now.wall, NEVER, false);
    eras->read = now;
}

/* Counts the gap before this era as time that really passed, which makes all earlier eras that much
 * older. */
static void believe_gap(struct eras *eras, size_t index)
{
    int64_t gap = MAX(eras->list[index].gap, 0);
    eras->list[index].gap = 0;
    eras->list[index].due = NEVER;
    for (size_t i = 0; i < index; i++)
        eras->list[i].offset += gap;
    for (size_t i = 0; i + 1 < index; i++)
        eras->list[i].ended -= gap;
    /* The gap may hold stamps too, if the state-dir came from a backup. So the era before it is
     * made to last through it. */
    struct era *before = &eras->list[index - 1];
    before->last = MAX(before->last, before->ended + before->offset);
}

struct eras_news eras_advance(struct eras *eras, struct clock_reading now)
{
    int64_t elapsed = now.steady - eras->read.steady;
    int64_t slept = now.uptime - eras->read.uptime - elapsed;
    eras->read = now;
    struct era *era = present(eras);
    era->ended += elapsed;
    int64_t step = now.wall - era->ended - era->offset;
    struct eras_news news = {.changed = llabs(step) >= SMALLEST_STEP};
    era->last = MAX(era->last, news.changed ? now.wall - step : now.wall);
    if (news.changed) {
        bool has_slept = slept >= SMALLEST_STEP;
        begin_era(eras, now.wall, has_slept ? slept : 0,
                  !has_slept && now.uptime < TIME_TO_SET_CLOCK);
        /* The step came at some moment since the last reading, so both eras span that time. */
        present(eras)->first -= elapsed;
        news.jump = has_slept ? step - slept : step;
    }
    for (size_t i = 1; i < eras->count; i++) {
        if (eras->list[i].due <= present(eras)->ended) {
            believe_gap(eras, i);
            news.changed = true;
        }
    }
    return news;
}

/* Gives the place on the line for a stamp that no era explains. All that is known of such a
 * stamp is that it was made before it was first asked about. */
static int64_t place_stray(struct eras *eras, int64_t stamp, bool *changed)
{
    struct era *strays = &eras->strays;
    if (stamp < strays->first || stamp > strays->last) {
        strays->first = MIN(strays->first, stamp - PEER_LEAD);
        strays->last = MAX(strays->last, stamp + PEER_LEAD);
        strays->ended = present(eras)->ended;
        *changed = true;
    }
    return strays->ended;
}

int64_t eras_age(struct eras *eras, int64_t first, int64_t last, bool *changed)
{
    first = MAX(MIN(first, FARTHEST), -FARTHEST);
    last = MAX(MIN(last, FARTHEST), -FARTHEST);
    int64_t wall = eras->read.wall;
    if (first <= wall + PEER_LEAD && last > wall)
        return 0;

    /* No age exceeds what the wall clock says, in case a gap was wrongly believed. */
    int64_t line = present(eras)->ended;
    int64_t age = last <= wall ? wall - last : NEVER;
    bool is_explained = false;
    for (size_t i = 0; i < eras->count; i++) {
        const struct era *era = &eras->list[i];
        if (era->first <= last && first <= era->last) {
            age = MIN(age, line - MIN(MIN(last, era->last) - era->offset, era->ended));
            is_explained |= last <= era->last;
        }
    }
    if (is_explained)
        return age;
    int64_t stray_age = line - place_stray(eras, last, changed);
    return MIN(age, stray_age);
}

static int64_t nearer_edge(int64_t edge, int64_t stamp, int64_t first, int64_t last)
{
    if (stamp < first)
        return MIN(edge, first);
    return stamp <= last ? MIN(edge, last + 1) : edge;
}

int64_t eras_next_edge(const struct eras *eras, int64_t stamp)
{
    int64_t edge = nearer_edge(NEVER, stamp, eras->read.wall + 1, eras->read.wall + PEER_LEAD);
    edge = nearer_edge(edge, stamp, eras->strays.first, eras->strays.last);
    for (size_t i = 0; i < eras->count; i++)
        edge = nearer_edge(edge, stamp, eras->list[i].first, eras->list[i].last);
    return edge;
}

struct eras_doubt eras_doubt(const struct eras *eras)
{
    struct eras_doubt doubt = {.first_age = NEVER};
    int64_t line = eras->list[eras->count - 1].ended;
    for (size_t i = 1; i < eras->count; i++) {
        const struct era *era = &eras->list[i];
        if (era->gap <= 0)
            continue;
        doubt.wait = MAX(doubt.wait, era->due - line);
        if (era->gap > FARTHEST / 2)
            doubt.first_age = line - eras->list[0].ended;
        else
            doubt.gap += era->gap;
    }
    return doubt;
}

static void put_era(struct buffer *out, const struct era *era)
{
    const int64_t numbers[] = {era->first, era->last, era->offset, era->ended, era->gap, era->due};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        wire_put_u64(out, (uint64_t)numbers[i]);
}

static void take_era(struct wire_reader *reader, struct era *era)
{
    int64_t *numbers[] = {&era->first, &era->last, &era->offset, &era->ended, &era->gap, &era->due};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        *numbers[i] = (int64_t)wire_take_u64(reader);
}

void eras_encode(const struct eras *eras, struct buffer *out)
{
    put_era(out, &eras->strays);
    for (size_t i = 0; i < eras->count; i++)
        put_era(out, &eras->list[i]);
}

bool eras_decode(struct eras *eras, struct slice bytes)
{
    struct wire_reader reader = {.rest = bytes};
    take_era(&reader, &eras->strays);
    for (eras->count = 0; reader.rest.length && eras->count < ERAS_MOST; eras->count++)
        take_era(&reader, &eras->list[eras->count]);
    if (reader.failed || reader.rest.length)
        eras->count = 0;
    return eras->count > 0;
}
