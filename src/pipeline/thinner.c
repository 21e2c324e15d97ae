#include "pipeline/thinner.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"
#include "pipeline/routed_batch.h"
#include "pipeline/rule_runner.h"
#include "spool/segment_rewriter.h"

struct thinner {
    struct spool *spool;
    struct generations *generations;
    pthread_t thread;

    /* The thread's own. */
    struct route_finder *holders;
    size_t holder_count;
    struct parser *parser;
    struct rule_runner *rules;
    struct filter_scratch *scratch;
    struct record_batch batch;
    struct routed_batch routed;
    bool is_wanted[RECORD_BATCH_MOST];
    size_t next; /* in the batch: the record that will be asked about next */
};

static void begin(void *context, struct cursor *const *holders, size_t count)
{
    struct thinner *thinner = context;
    for (size_t i = 0; i < thinner->holder_count; i++)
        route_finder_release(&thinner->holders[i]);
    thinner->holders = memory_resize(thinner->holders, count, sizeof *thinner->holders);
    thinner->holder_count = count;
    thinner->next = thinner->batch.count;
    for (size_t i = 0; i < count; i++)
        thinner->holders[i] = (struct route_finder){.generations = thinner->generations,
                                                    .sink = cursor_name(holders[i])};
}

static void judge_next_records(struct thinner *thinner, struct batch frames)
{
    struct record_batch *batch = &thinner->batch;
    record_batch_next(batch, &frames, frames.next_position, thinner->parser);
    rule_runner_run(thinner->rules, batch);
    memset(thinner->is_wanted, 0, sizeof thinner->is_wanted);
    for (size_t i = 0; i < thinner->holder_count; i++) {
        routed_batch_route(&thinner->routed, batch, batch->range, &thinner->holders[i],
                           thinner->scratch);
        for (size_t j = 0; j < thinner->routed.count; j++)
            thinner->is_wanted[thinner->routed.chosen[j]] = true;
    }
    thinner->next = 0;
}

static bool keeps(void *context, const struct batch *frames)
{
    struct thinner *thinner = context;
    if (thinner->next >= thinner->batch.count ||
        thinner->batch.records[thinner->next].position != frames->next_position)
        judge_next_records(thinner, *frames);
    return thinner->is_wanted[thinner->next++];
}

static void *run(void *argument)
{
    struct thinner *thinner = argument;
    thinner->parser = parser_new();
    thinner->rules = rule_runner_new(thinner->generations, true);
    thinner->scratch = filter_scratch_new();
    segment_rewriter_run(thinner->spool, &(struct rewrite_filter){begin, keeps, thinner});
    begin(thinner, NULL, 0);
    record_batch_free(&thinner->batch);
    free(thinner->holders);
    filter_scratch_free(thinner->scratch);
    rule_runner_free(thinner->rules);
    parser_free(thinner->parser);
    return NULL;
}

struct thinner *thinner_start(struct spool *spool, struct generations *generations,
                              struct error *error)
{
    struct thinner *thinner = memory_zeroed(sizeof *thinner);
    *thinner = (struct thinner){.spool = spool, .generations = generations};
    if (thread_start(&thinner->thread, "spool thinner", run, thinner, error))
        return thinner;
    free(thinner);
    return NULL;
}

void thinner_stop(struct thinner *thinner)
{
    if (!thinner)
        return;
    pthread_join(thinner->thread, NULL);
    free(thinner);
}
