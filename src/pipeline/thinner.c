#include "pipeline/thinner.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"
#include "record/parse/parser.h"
#include "spool/thinning.h"

struct thinner {
    struct spool *spool;
    struct generations *generations;
    pthread_t thread;

    /* The thread's own. */
    struct route_finder *holders;
    size_t holder_count;
    struct parser *parser;
    struct filter_scratch *scratch;
};

static void begin(void *context, struct cursor *const *holders, size_t count)
{
    struct thinner *thinner = context;
    for (size_t i = 0; i < thinner->holder_count; i++)
        route_finder_release(&thinner->holders[i]);
    thinner->holders = memory_resize(thinner->holders, count, sizeof *thinner->holders);
    thinner->holder_count = count;
    for (size_t i = 0; i < count; i++)
        thinner->holders[i] = (struct route_finder){.generations = thinner->generations,
                                                    .sink = cursor_name(holders[i])};
}

static void set_origin(void *context, const struct origin *origin)
{
    const struct thinner *thinner = context;
    parser_set_origin(thinner->parser, origin);
}

static bool keeps(void *context, struct frame frame, uint64_t position)
{
    const struct thinner *thinner = context;
    struct record record = {.position = position};
    parser_parse(thinner->parser, frame, &record);
    for (size_t i = 0; i < thinner->holder_count; i++) {
        enum route_verdict verdict =
            route_finder_judge(&thinner->holders[i], &record, thinner->scratch);
        if (verdict == ROUTE_TAKES || verdict == ROUTE_UNDECIDED)
            return true;
    }
    return false;
}

static void *run(void *argument)
{
    struct thinner *thinner = argument;
    thinner->parser = parser_new();
    thinner->scratch = filter_scratch_new();
    thinning_run(thinner->spool, &(struct sieve){begin, set_origin, keeps, thinner});
    begin(thinner, NULL, 0);
    free(thinner->holders);
    filter_scratch_free(thinner->scratch);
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
