#include "web/web_live.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "pipeline/follower.h"
#include "record/format/format_json.h"
#include "web/web_job.h"
#include "web/web_parameters.h"

/* A burst passes whole, and a flood is sampled at every tick. */
enum { LONGEST_BURST = 1000, RECORDS_A_TICK = 100 };

#define TICK (100 * MILLISECOND)
#define PART_SIZE (256 * KIB)
#define HEARTBEAT (25 * SECOND) /* proxies close a connection that is silent for longer */

struct live {
    struct statement *statement;
    struct stage_runner *runner; /* or NULL */
    struct follower *follower;
    struct buffer out;
    int64_t last_tick;
    int64_t last_sent;
    int64_t allowance;
    uint64_t missed; /* and not yet told */
    struct time_text time;
    struct time_text received;
};

static void write_missed(struct live *live)
{
    if (live->missed)
        buffer_printf(&live->out, "event: missed\ndata: {\"missed\":%" PRIu64 "}\n\n",
                      live->missed);
    live->missed = 0;
}

static void add_record(struct live *live, const struct record *record)
{
    if (live->allowance == 0) {
        live->missed++;
        return;
    }
    live->allowance--;
    write_missed(live);
    buffer_append(&live->out, SLICE("data: "));
    format_json_record(record, &live->time, &live->received, &live->out);
    buffer_append(&live->out, SLICE("\n\n"));
}

static bool flush(struct live *live, struct web_job *job, struct error *error)
{
    int64_t now = clock_steady();
    int64_t ticks = (now - live->last_tick) / TICK;
    if (ticks) {
        live->last_tick += ticks * TICK;
        live->allowance = MIN(live->allowance + ticks * RECORDS_A_TICK, LONGEST_BURST);
        write_missed(live);
    }
    uint64_t undecided = follower_take_undecided(live->follower);
    if (undecided)
        buffer_printf(&live->out, "event: undecided\ndata: {\"undecided\":%" PRIu64 "}\n\n",
                      undecided);
    if (now >= live->last_sent + HEARTBEAT)
        buffer_append(&live->out, SLICE(":\n\n"));
    if (live->out.length)
        live->last_sent = now;
    return web_job_send(job, &live->out, error);
}

static bool run(void *task, struct web_job *job, struct error *error)
{
    struct live *live = task;
    buffer_append(&live->out, SLICE("retry: 1000\n\n")); /* which also sends the headers */
    for (;;) {
        struct follower_news news;
        enum follower_step step = follower_next(live->follower, &news, error);
        if (step == FOLLOWER_FAILED || step == FOLLOWER_STOPPED || step == FOLLOWER_FINISHED)
            return step != FOLLOWER_FAILED;
        if (step == FOLLOWER_RECORD)
            add_record(live, news.record);
        if (step == FOLLOWER_MISSED)
            live->missed += news.missed;
        if ((step != FOLLOWER_RECORD || live->out.length >= PART_SIZE) && !flush(live, job, error))
            return false;
        if (step == FOLLOWER_CAUGHT_UP) {
            follower_wait(live->follower,
                          live->missed ? live->last_tick + TICK : live->last_sent + HEARTBEAT);
            /* What comes after a pause has the allowance that the pause earned. */
            if (!flush(live, job, error))
                return false;
        }
    }
}

static void interrupt(void *task)
{
    struct live *live = task;
    follower_stop(live->follower);
}

static void release(void *task)
{
    struct live *live = task;
    follower_free(live->follower);
    stage_runner_free(live->runner);
    statement_free(live->statement);
    buffer_free(&live->out);
    free(live);
}

void web_live_answer(struct web_request *request)
{
    static const struct web_job_type type = {.class = WEB_STREAM,
                                             .content_type = "text/event-stream",
                                             .run = run,
                                             .interrupt = interrupt,
                                             .release = release};
    struct statement *statement = NULL;
    if (!web_parameters_statement(request, statement_parse_live, &statement))
        return;
    struct live *live = memory_zeroed(sizeof *live);
    live->statement = statement;
    live->follower = follower_new(request->sources->spool, request->sources->generations,
                                  statement_filter(statement), (struct follower_start){0});
    if (statement_has_record_stages(statement)) {
        live->runner = stage_runner_new(statement);
        follower_refine(live->follower, stage_runner_refine, live->runner);
    }
    live->allowance = LONGEST_BURST;
    live->last_tick = live->last_sent = clock_steady();
    web_job_start(request, &type, live);
}
