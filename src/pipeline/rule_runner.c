#include "pipeline/rule_runner.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

struct rule_runner {
    struct generations *generations;
    bool counting;
    struct rule_scratch *scratch;    /* made when it is first needed */
    const struct zone **batch_zones; /* likewise */
};

struct rule_runner *rule_runner_new(struct generations *generations, bool counting)
{
    struct rule_runner *runner = memory_zeroed(sizeof *runner);
    runner->generations = generations_hold(generations);
    runner->counting = counting;
    return runner;
}

void rule_runner_free(struct rule_runner *runner)
{
    generations_close(runner->generations);
    rule_scratch_free(runner->scratch);
    free(runner->batch_zones);
    free(runner);
}

static const struct zone *const *zones_of(struct rule_runner *runner,
                                          const struct record_batch *batch)
{
    if (!runner->batch_zones)
        runner->batch_zones = memory_resize(NULL, RECORD_BATCH_MOST, sizeof(struct zone *));
    record_batch_find_zones(batch, runner->batch_zones);
    return runner->batch_zones;
}

static void add(_Atomic uint64_t *count, uint64_t records)
{
    if (records)
        *count += (uint64_t)__builtin_popcountll(records);
}

/* The range lies within one generation. */
static void run_generation(struct rule_runner *runner, const struct routing *routing,
                           struct record_batch *batch, struct spool_range range)
{
    size_t first = record_batch_find(batch, range.first);
    size_t end = record_batch_find(batch, range.end);
    if (!runner->scratch)
        runner->scratch = rule_scratch_new();
    uint64_t counted[RECORD_BATCH_MOST / RECORD_SET_MOST] = {0};
    if (runner->counting)
        rule_counts_claim(generations_rule_counts(runner->generations), range, batch->records, end,
                          counted);
    const struct rule_list *rules = &routing->rules;
    const struct zone *const *zones = rule_list_sets_time(rules) ? zones_of(runner, batch) : NULL;
    for (; first < end; first = record_index_next(first)) {
        struct rule_subjects subjects = {record_index_set(batch->indexes, first, end), NULL,
                                         &batch->memory};
        subjects.zones = zones ? &zones[subjects.set.records - batch->records] : NULL;
        for (size_t i = 0; i < rules->count; i++) {
            struct filter_verdicts verdicts =
                rule_apply(&rules->items[i], subjects, runner->scratch);
            struct rule_count *count = routing->rule_counts[i];
            add(&count->matched, verdicts.passing & counted[first / RECORD_SET_MOST]);
            add(&count->undecided, verdicts.undecided & counted[first / RECORD_SET_MOST]);
        }
    }
}

void rule_runner_run(struct rule_runner *runner, struct record_batch *batch)
{
    struct spool_range range = {.end = batch->range.first};
    while (batch->count && range.end < batch->range.end) {
        range.first = range.end;
        struct routing *routing = generations_find_rules(runner->generations, &range);
        range.end = MIN(range.end, batch->range.end);
        if (routing) {
            record_batch_hold(batch, routing);
            run_generation(runner, routing, batch, range);
        }
    }
}
