#include "sink/runner/thinner.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "base/thread.h"
#include "record/parse/parser.h"
#include "spool/thinning.h"

struct judge {
    SLIST_ENTRY(judge) link;
    const struct cursor *cursor;
    struct sink_plan *assigned; /* it replaces `plan` when the next segment begins */
    bool has_news;

    /* The thread's own. */
    struct sink_plan *plan;
    SLIST_ENTRY(judge) sitting_link;
};

struct thinner {
    struct spool *spool;
    pthread_t thread;
    pthread_mutex_t mutex;
    SLIST_HEAD(, judge) judges;

    /* The thread's own. */
    SLIST_HEAD(, judge) sitting;
    bool keeps_all;
    struct parser *parser;
    struct filter_scratch *scratch;
};

/* With the lock held. */
static struct judge *find_judge(const struct thinner *thinner, const struct cursor *cursor)
{
    struct judge *judge = SLIST_FIRST(&thinner->judges);
    while (judge && judge->cursor != cursor)
        judge = SLIST_NEXT(judge, link);
    return judge;
}

static void begin(void *context, struct cursor *const *holders, size_t count)
{
    struct thinner *thinner = context;
    SLIST_INIT(&thinner->sitting);
    thinner->keeps_all = false;
    pthread_mutex_lock(&thinner->mutex);
    for (size_t i = 0; i < count; i++) {
        struct judge *judge = find_judge(thinner, holders[i]);
        if (judge && judge->has_news) {
            sink_plan_free(judge->plan);
            judge->plan = judge->assigned;
            judge->assigned = NULL;
            judge->has_news = false;
        }
        if (judge && judge->plan)
            SLIST_INSERT_HEAD(&thinner->sitting, judge, sitting_link);
        else
            thinner->keeps_all = true;
    }
    pthread_mutex_unlock(&thinner->mutex);
}

static void set_origin(void *context, const struct origin *origin)
{
    const struct thinner *thinner = context;
    parser_set_origin(thinner->parser, origin);
}

static bool keeps(void *context, struct frame frame, uint64_t position)
{
    const struct thinner *thinner = context;
    if (thinner->keeps_all)
        return true;
    struct record record = {.position = position};
    parser_parse(thinner->parser, frame, &record);
    for (const struct judge *judge = SLIST_FIRST(&thinner->sitting); judge;
         judge = SLIST_NEXT(judge, sitting_link)) {
        if (sink_plan_takes(judge->plan, &record, thinner->scratch))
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
    filter_scratch_free(thinner->scratch);
    parser_free(thinner->parser);
    return NULL;
}

struct thinner *thinner_start(struct spool *spool, struct error *error)
{
    struct thinner *thinner = memory_zeroed(sizeof *thinner);
    *thinner = (struct thinner){.spool = spool, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (thread_start(&thinner->thread, "spool thinner", run, thinner, error))
        return thinner;
    free(thinner);
    return NULL;
}

void thinner_assign(struct thinner *thinner, const struct cursor *cursor, struct sink_plan *plan)
{
    pthread_mutex_lock(&thinner->mutex);
    struct judge *judge = find_judge(thinner, cursor);
    if (!judge) {
        judge = memory_zeroed(sizeof *judge);
        judge->cursor = cursor;
        SLIST_INSERT_HEAD(&thinner->judges, judge, link);
    }
    sink_plan_free(judge->assigned);
    judge->assigned = plan;
    judge->has_news = true;
    pthread_mutex_unlock(&thinner->mutex);
}

void thinner_stop(struct thinner *thinner)
{
    if (!thinner)
        return;
    pthread_join(thinner->thread, NULL);
    for (struct judge *judge = SLIST_FIRST(&thinner->judges), *next; judge; judge = next) {
        next = SLIST_NEXT(judge, link);
        sink_plan_free(judge->assigned);
        sink_plan_free(judge->plan);
        free(judge);
    }
    free(thinner);
}
