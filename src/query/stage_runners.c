#include "query/stage_runners.h"

static void *add_runner(void *context)
{
    struct stage_runners *runners = context;
    void *runner = stage_runner_new(runners->statement);
    buffer_append_bytes(&runners->made, (void *)&runner, sizeof runner);
    return runner;
}

const struct search_refiner *stage_runners_init(struct stage_runners *runners,
                                                const struct statement *statement)
{
    *runners = (struct stage_runners){statement, {add_runner, stage_runner_refine, runners}, {0}};
    return statement_has_record_stages(statement) ? &runners->refiner : NULL;
}

void stage_runners_free(struct stage_runners *runners)
{
    for (size_t i = 0; i < runners->made.length / sizeof(void *); i++)
        stage_runner_free(((void **)(void *)runners->made.data)[i]);
    buffer_free(&runners->made);
}
