#include "pipeline/pipeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "pipeline/pipeline_private.h"

enum { SLOTS_FOR_EACH_CORE = 3 };

/* Does one step of work for the reader that has waited longest for help. Returns false if no
 * reader needs any. */
static bool help_someone(struct pipeline *pipeline, struct tools tools, int64_t *cpu_time)
{
    struct pipeline_reader *reader;
    TAILQ_FOREACH (reader, &pipeline->readers, link) {
        reader->helpers++;
        bool has_helped = reader->demand.exceeds_a_core && slots_work_ahead(reader, tools);
        reader->helpers--;
        if (has_helped) {
            int64_t before = *cpu_time;
            *cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
            reader->demand.help += *cpu_time - before;
            pipeline_wake_reader(reader);
            TAILQ_REMOVE(&pipeline->readers, reader, link);
            TAILQ_INSERT_TAIL(&pipeline->readers, reader, link);
            return true;
        }
    }
    return false;
}

void pipeline_call_worker(struct pipeline *pipeline)
{
    if (pipeline->idle_workers)
        pthread_cond_signal(&pipeline->monitor.changed);
}

static void *run_worker(void *argument)
{
    struct pipeline *pipeline = argument;
    struct tools tools = tools_new(pipeline);
    int64_t cpu_time = 0;
    monitor_lock(&pipeline->monitor);
    while (!pipeline->is_closing) {
        if (help_someone(pipeline, tools, &cpu_time)) {
            pipeline_call_worker(pipeline);
            continue;
        }
        pipeline->idle_workers++;
        monitor_wait(&pipeline->monitor, NEVER);
        pipeline->idle_workers--;
    }
    monitor_unlock(&pipeline->monitor);
    tools_free(tools);
    return NULL;
}

struct pipeline *pipeline_new(struct spool *spool, struct generations *generations, size_t cores,
                              struct error *error)
{
    cores = MIN(cores, (size_t)MOST_CORES);
    struct pipeline *pipeline = memory_zeroed(sizeof *pipeline);
    pipeline->spool = spool;
    pipeline->generations = generations;
    pipeline->slot_count = SLOTS_FOR_EACH_CORE * cores;
    monitor_init(&pipeline->monitor);
    TAILQ_INIT(&pipeline->readers);
    TAILQ_INIT(&pipeline->waiting);
    pipeline->pacer.cores = (unsigned)cores;
    batch_cache_init(&pipeline->cache);
    /* A reader's own thread does the same work, so it counts as one. */
    for (; pipeline->worker_count + 1 < cores; pipeline->worker_count++) {
        if (!thread_start(&pipeline->workers[pipeline->worker_count], "worker", run_worker,
                          pipeline, error)) {
            pipeline_free(pipeline);
            return NULL;
        }
    }
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    monitor_lock(&pipeline->monitor);
    pipeline->is_closing = true;
    monitor_wake(&pipeline->monitor);
    monitor_unlock(&pipeline->monitor);
    for (size_t i = 0; i < pipeline->worker_count; i++)
        pthread_join(pipeline->workers[i], NULL);
    batch_cache_destroy(&pipeline->cache);
    monitor_destroy(&pipeline->monitor);
    free(pipeline);
}
