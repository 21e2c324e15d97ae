#include "web/web_live.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "pipeline/follower.h"
#include "record/format/format_json.h"
#include "record/format/json_writer.h"
#include "web/web_job.h"
#include "web/web_parameters.h"

/* A burst passes whole, and a flood is sampled at every tick. */
enum { LONGEST_BURST = 1000, RECORDS_A_TICK = 100, SPOOL_ID_LENGTH = 32 };

#define TICK (100 * MILLISECOND)
#define PART_SIZE (256 * KIB)
#define HEARTBEAT (25 * SECOND) /* proxies close a connection that is silent for longer */
#define PROGRESS SECOND         /* how soon to report a position moved by non-matches */

/* Records that were left out, and not yet reported to the client. */
struct gap {
    uint64_t records;
    int64_t since; /* the earliest and the latest time of receipt */
    int64_t last;
};

struct live {
    struct statement *statement;
    struct stage_runner *runner;
    struct follower *follower;
    const char *spool_id;
    bool tells_position;
    uint64_t present;  /* end of the earlier records; UINT64_MAX once reported */
    uint64_t position; /* all before it is in `out` or in `gap` */
    uint64_t told;     /* the position in the last id */
    struct buffer out;
    int64_t last_tick;
    int64_t last_sent;
    int64_t allowance;
    struct gap gap;
    struct time_text time;
    struct time_text received;
};

/* Opens the event's data, which end_event closes. */
static void begin_event(struct live *live, const char *name)
{
    buffer_printf(&live->out, "event: %s\ndata: {", name);
}

/* A client that resumes from the id gets exactly what comes after this event. */
static void write_id(struct live *live)
{
    buffer_printf(&live->out, "\nid: %s-%" PRIu64 "\n\n", live->spool_id, live->position);
    live->told = live->position;
}

static void end_event(struct live *live)
{
    json_close(&live->out, '}');
    write_id(live);
}

static void write_gap(struct live *live)
{
    if (!live->gap.records)
        return;
    begin_event(live, "missed");
    json_number(&live->out, "missed", live->gap.records);
    json_time(&live->out, "since", live->gap.since);
    json_time(&live->out, "until", live->gap.last + MILLISECOND);
    end_event(live);
    live->gap.records = 0;
}

/* Reports records that the spool no longer had. Neither their times nor how many of them matched is
 * known. */
static void write_gone(struct live *live, const struct follower_news *news)
{
    write_gap(live);
    live->position = follower_position(live->follower);
    begin_event(live, "missed");
    json_number(&live->out, "missed", news->missed);
    json_time(&live->out, "until", clock_wall());
    json_boolean(&live->out, "unfiltered", true);
    json_boolean(&live->out, "maybe_more", news->maybe_more);
    end_event(live);
}

static void write_undecided(struct live *live)
{
    uint64_t undecided = follower_take_undecided(live->follower);
    if (undecided)
        buffer_printf(&live->out, "event: undecided\ndata: {\"undecided\":%" PRIu64 "}\n\n",
                      undecided);
}

static void write_position(struct live *live)
{
    write_gap(live);
    if (!live->tells_position) {
        buffer_append_byte(&live->out, ':');
        write_id(live);
        return;
    }
    begin_event(live, "position");
    json_time(&live->out, "now", clock_wall());
    end_event(live);
}

static void add_record(struct live *live, const struct record *record)
{
    struct gap *gap = &live->gap;
    if (live->allowance == 0) {
        gap->since = gap->records ? MIN(gap->since, record->received) : record->received;
        gap->last = gap->records ? MAX(gap->last, record->received) : record->received;
        gap->records++;
        return;
    }
    live->allowance--;
    write_gap(live);
    live->position = follower_position(live->follower);
    buffer_append(&live->out, SLICE("data: "));
    format_json_record(record, &live->time, &live->received, &live->out);
    write_id(live);
}

/* When the position is next told, unless an event comes first. */
static int64_t next_heartbeat(const struct live *live)
{
    return live->last_sent + (live->told == live->position ? HEARTBEAT : PROGRESS);
}

static bool flush(struct live *live, struct web_job *job, struct error *error)
{
    int64_t now = clock_steady();
    int64_t ticks = (now - live->last_tick) / TICK;
    if (ticks) {
        live->last_tick += ticks * TICK;
        live->allowance = MIN(live->allowance + ticks * RECORDS_A_TICK, LONGEST_BURST);
        write_gap(live);
    }
    if (!live->out.length && live->present == UINT64_MAX && now >= next_heartbeat(live))
        write_position(live);
    if (live->out.length)
        live->last_sent = now;
    return web_job_send(job, &live->out, error);
}

static void take_step(struct live *live, enum follower_step step, const struct follower_news *news)
{
    write_undecided(live);
    bool is_record = step == FOLLOWER_RECORD;
    uint64_t reached = is_record ? news->record->position : follower_position(live->follower);
    if (live->present != UINT64_MAX && (reached >= live->present || step == FOLLOWER_CAUGHT_UP)) {
        live->present = UINT64_MAX;
        write_position(live);
    }
    if (is_record)
        add_record(live, news->record);
    if (step == FOLLOWER_MISSED)
        write_gone(live, news);
    live->position = follower_position(live->follower);
    if (step == FOLLOWER_FINISHED)
        write_position(live);
}

static bool run(void *task, struct web_job *job, struct error *error)
{
    struct live *live = task;
    buffer_append(&live->out, SLICE("retry: 1000\n\n")); /* which also sends the headers */
    for (;;) {
        struct follower_news news;
        enum follower_step step = follower_next(live->follower, &news, error);
        if (step == FOLLOWER_FAILED || step == FOLLOWER_STOPPED)
            return step != FOLLOWER_FAILED;
        take_step(live, step, &news);
        if ((step != FOLLOWER_RECORD || live->out.length >= PART_SIZE) && !flush(live, job, error))
            return false;
        if (step == FOLLOWER_FINISHED)
            return true;
        if (step == FOLLOWER_CAUGHT_UP) {
            follower_wait(live->follower,
                          live->gap.records ? live->last_tick + TICK : next_heartbeat(live));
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

/* A browser that reconnects by itself repeats the address, so its header has the newer id. */
static bool read_id(struct web_request *request, char spool[SPOOL_ID_LENGTH + 1],
                    struct follower_start *start)
{
    const char *id =
        MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, "Last-Event-ID");
    if (!id && !(id = web_request_parameter(request, "id")))
        return true;
    if (strspn(id, "0123456789abcdef") != SPOOL_ID_LENGTH || id[SPOOL_ID_LENGTH] != '-' ||
        !decimal_parse(slice_from_text(id + SPOOL_ID_LENGTH + 1), INT64_MAX, &start->position))
        return web_request_blame(request, "id", 0, "id is no position; give that of an event");
    start->spool_id = memcpy(spool, id, SPOOL_ID_LENGTH);
    return true;
}

void web_live_answer(struct web_request *request)
{
    static const struct web_job_type type = {.class = WEB_STREAM,
                                             .content_type = "text/event-stream",
                                             .run = run,
                                             .interrupt = interrupt,
                                             .release = release};
    struct statement *statement = NULL;
    char earlier_spool[SPOOL_ID_LENGTH + 1] = "";
    struct follower_start start = {0};
    int64_t recent = 0;
    if (!read_id(request, earlier_spool, &start) ||
        !web_parameters_number(request, "limit", 1, LONGEST_BURST, &recent) ||
        !web_parameters_statement(request, statement_parse_live, &statement))
        return;
    start.recent = (size_t)recent;
    struct spool *spool = request->sources->spool;
    struct live *live = memory_zeroed(sizeof *live);
    live->statement = statement;
    live->follower =
        follower_new(spool, request->sources->generations, statement_filter(statement), start);
    live->spool_id = spool_id(spool);
    live->tells_position = recent || start.spool_id;
    live->position = follower_position(live->follower);
    live->present = recent && !start.spool_id ? spool_end(spool) : live->position;
    live->runner = stage_runner_new(statement);
    follower_refine(live->follower, stage_runner_refine, live->runner);
    live->allowance = LONGEST_BURST;
    live->last_tick = live->last_sent = clock_steady();
    web_job_start(request, &type, live);
}
