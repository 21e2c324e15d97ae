#include "pipeline/rule_counts.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* Past this many, the oldest gap between ranges is closed. */
enum { MOST_RANGES = 1024 };

struct named_count {
    struct named_count *next;
    char *rule;
    struct rule_count count;
};

struct rule_counts {
    struct named_count *names;
    pthread_mutex_t mutex;                       /* guards the rest */
    struct spool_range counted[MOST_RANGES + 1]; /* in order, with gaps between them */
    size_t range_count;
};

struct rule_counts *rule_counts_new(uint64_t start)
{
    struct rule_counts *counts = memory_zeroed(sizeof *counts);
    pthread_mutex_init(&counts->mutex, NULL);
    counts->counted[counts->range_count++].end = start;
    return counts;
}

void rule_counts_free(struct rule_counts *counts)
{
    for (struct named_count *named; (named = counts->names); free(named)) {
        counts->names = named->next;
        free(named->rule);
    }
    pthread_mutex_destroy(&counts->mutex);
    free(counts);
}

struct rule_count *rule_counts_find(struct rule_counts *counts, const char *rule)
{
    struct named_count *named = counts->names;
    while (named && strcmp(named->rule, rule) != 0)
        named = named->next;
    if (!named) {
        named = memory_zeroed(sizeof *named);
        named->next = counts->names;
        named->rule = memory_strdup(rule);
        counts->names = named;
    }
    return &named->count;
}

/* Puts `range` in place of those from `first` to before `end`. */
static void replace(struct rule_counts *counts, size_t first, size_t end, struct spool_range range)
{
    struct spool_range *counted = counts->counted;
    memmove(&counted[first + 1], &counted[end], (counts->range_count - end) * sizeof *counted);
    counted[first] = range;
    counts->range_count = counts->range_count + 1 - (end - first);
}

void rule_counts_claim(struct rule_counts *counts, struct spool_range range,
                       const struct record *records, size_t count, uint64_t *claimed)
{
    for (size_t word = 0; word * 64 < count; word++)
        claimed[word] = UINT64_MAX;
    pthread_mutex_lock(&counts->mutex);
    const struct spool_range *counted = counts->counted;
    size_t first = counts->range_count;
    while (first && counted[first - 1].end >= range.first)
        first--;
    size_t end = first;
    for (size_t i = 0; end < counts->range_count && counted[end].first <= range.end; end++) {
        for (; i < count && records[i].position < counted[end].end; i++) {
            if (records[i].position >= counted[end].first)
                claimed[i / 64] &= ~(UINT64_C(1) << i % 64);
        }
        range.first = MIN(range.first, counted[end].first);
        range.end = MAX(range.end, counted[end].end);
    }
    replace(counts, first, end, range);
    if (counts->range_count > MOST_RANGES)
        replace(counts, 0, 2, (struct spool_range){0, counted[1].end});
    pthread_mutex_unlock(&counts->mutex);
}
