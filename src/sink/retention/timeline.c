#include "sink/retention/timeline.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/duration.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/notice.h"
#include "base/stamp.h"
#include "base/thread.h"
#include "sink/retention/eras.h"

/* The kernel tells of each step of the clock, so an idle server need seldom look. */
#define IDLE_TICK (30 * SECOND)
#define CLOSE_TICK SECOND
#define OBSERVE_INTERVAL (10 * MILLISECOND)

/* The timeline is saved this often while a gap is in doubt, so that its probation adds up over
 * crashes. */
#define SHORT_SAVE_INTERVAL MINUTE

/* A shorter gap holds retention back too little to speak of. */
#define NOTABLE_GAP HOUR
#define NOTABLE_JUMP MINUTE

static const struct stamp timeline_stamp = {{'L', 'O', 'G', 'P', 'O', 'N', 'D', 'T'}, 1};

struct timeline {
    char *path; /* NULL if nothing is stored */
    int wake;   /* an eventfd for the thread */
    int steps;  /* a timerfd that fails when the clock is set */
    pthread_t thread;
    int64_t saved_at; /* on the steady clock */
    bool cannot_save;
    _Atomic int64_t observed_at; /* on the wall clock */

    pthread_mutex_t lock; /* for the rest */
    struct eras eras;
    bool is_unsaved;
    bool is_holding_back; /* the notice stands */
    bool has_old_records; /* from before the first start */
    bool is_closing;
    int64_t close_watch_until; /* on the steady clock */
    struct diag_limit jumps;
};

/* Reads again if the thread was kept waiting halfway, which would look like a step. */
static struct clock_reading read_clocks(void)
{
    struct clock_reading now;
    do {
        now.steady = clock_steady();
        now.wall = clock_wall();
        now.uptime = clock_read(CLOCK_BOOTTIME);
    } while (clock_steady() - now.steady > 20 * MILLISECOND);
    return now;
}

static void save_soon(struct timeline *timeline)
{
    if (!timeline->is_unsaved)
        eventfd_write(timeline->wake, 1);
    timeline->is_unsaved = true;
}

static void advance(struct timeline *timeline)
{
    struct eras_news news = eras_advance(&timeline->eras, read_clocks());
    if (news.changed)
        save_soon(timeline);
    if (llabs(news.jump) >= NOTABLE_JUMP)
        diag_limited(&timeline->jumps, DIAG_WARNING,
                     "the clock jumped %s by %s; records are stamped by it, but keep goes by the "
                     "time that really passes",
                     news.jump > 0 ? "ahead" : "back",
                     duration_format(llabs(news.jump) + SECOND / 2).text);
}

static void update_notice(struct timeline *timeline)
{
    struct eras_doubt doubt = eras_doubt(&timeline->eras);
    struct duration_text wait = duration_format((doubt.wait + MINUTE - 1) / MINUTE * MINUTE);
    timeline->is_holding_back =
        !timeline->is_closing &&
        (doubt.gap >= NOTABLE_GAP || (timeline->has_old_records && doubt.first_age != NEVER));
    if (!timeline->is_holding_back)
        notice_withdraw("clock", "");
    else if (doubt.gap < NOTABLE_GAP)
        notice_raise("clock", "",
                     "logpond has no earlier time to check the clock against, so keep "
                     "spares older records for now, and catches up in %s; if the clock is wrong, "
                     "set it before then",
                     wait.text);
    else
        notice_raise("clock", "",
                     "by the clock, %s passed while logpond was not running; keep does not count "
                     "that time yet, and catches up in %s; if the clock is wrong, set it before "
                     "then",
                     duration_format(doubt.gap).text, wait.text);
}

/* If a save is lost, the next start takes the time since the previous save for part of the stop. */
static void save(struct timeline *timeline)
{
    timeline->saved_at = clock_steady();
    struct buffer file = {0};
    stamp_append(&timeline_stamp, &file);
    pthread_mutex_lock(&timeline->lock);
    eras_encode(&timeline->eras, &file);
    timeline->is_unsaved = false;
    pthread_mutex_unlock(&timeline->lock);
    stamp_seal(&file);
    struct error error;
    bool failed = timeline->path && !files_replace(timeline->path, buffer_slice(&file), &error);
    if (failed && !timeline->cannot_save)
        diag(DIAG_WARNING, "%s", error.text);
    timeline->cannot_save = failed;
    buffer_free(&file);
}

static void await_news(const struct timeline *timeline, int64_t timeout)
{
    struct pollfd sources[] = {{timeline->wake, POLLIN, 0}, {timeline->steps, POLLIN, 0}};
    poll(sources, COUNT_OF(sources), (int)(timeout / MILLISECOND));
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        (void)!read(sources[i].fd, &(uint64_t){0}, sizeof(uint64_t));
}

static void *watch_clocks(void *untyped)
{
    struct timeline *timeline = untyped;
    int64_t tick = 0;
    for (bool is_closing = false; !is_closing;) {
        await_news(timeline, tick);
        pthread_mutex_lock(&timeline->lock);
        advance(timeline);
        if (timeline->is_holding_back)
            update_notice(timeline);
        is_closing = timeline->is_closing;
        int64_t probation = eras_doubt(&timeline->eras).wait;
        tick = clock_steady() < timeline->close_watch_until ? CLOSE_TICK : IDLE_TICK;
        tick = probation > 0 ? MIN(tick, probation + MILLISECOND) : tick;
        bool is_urgent = timeline->cannot_save || probation > 0;
        int64_t interval = is_urgent ? SHORT_SAVE_INTERVAL : ERAS_SAVE_INTERVAL - MINUTE;
        bool is_due = timeline->is_unsaved || clock_steady() - timeline->saved_at >= interval;
        pthread_mutex_unlock(&timeline->lock);
        if (is_due || is_closing)
            save(timeline);
    }
    return NULL;
}

static bool decode(void *eras, struct slice body)
{
    return eras_decode(eras, body);
}

bool timeline_probe(const char *state_dir, struct error *error)
{
    char *path = memory_printf("%s/timeline", state_dir);
    bool sound = stamp_probe(&timeline_stamp, path, error);
    free(path);
    return sound;
}

static bool start(struct timeline *timeline, struct error *error)
{
    timeline->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    timeline->steps = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timeline->wake < 0 || timeline->steps < 0)
        return error_from_errno(error, "cannot make an event descriptor");
    /* If this fails, steps are still noticed at each tick, and as records arrive. */
    timerfd_settime(timeline->steps, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
                    &(struct itimerspec){.it_value.tv_sec = INT32_MAX}, NULL);
    if (timeline->path && !stamp_load(&timeline_stamp, timeline->path, decode, &timeline->eras,
                                      "keep waits a while before it trusts the clock", error))
        return false;
    eras_start(&timeline->eras, read_clocks(), !timeline->path);
    /* This save comes before any record is stamped by a clock that may be wrong. */
    save(timeline);
    return thread_start(&timeline->thread, "timeline", watch_clocks, timeline, error);
}

static void release(struct timeline *timeline)
{
    files_close_quietly(timeline->wake);
    files_close_quietly(timeline->steps);
    pthread_mutex_destroy(&timeline->lock);
    free(timeline->path);
    free(timeline);
}

struct timeline *timeline_open(const char *state_dir, struct error *error)
{
    struct timeline *timeline = memory_zeroed(sizeof *timeline);
    timeline->path = state_dir ? memory_printf("%s/timeline", state_dir) : NULL;
    pthread_mutex_init(&timeline->lock, NULL);
    if (start(timeline, error))
        return timeline;
    release(timeline);
    return NULL;
}

void timeline_close(struct timeline *timeline)
{
    if (!timeline)
        return;
    pthread_mutex_lock(&timeline->lock);
    timeline->is_closing = true;
    pthread_mutex_unlock(&timeline->lock);
    eventfd_write(timeline->wake, 1);
    pthread_join(timeline->thread, NULL);
    release(timeline);
}

int64_t timeline_age(struct timeline *timeline, int64_t first, int64_t last)
{
    pthread_mutex_lock(&timeline->lock);
    advance(timeline);
    bool changed = false;
    int64_t age = eras_age(&timeline->eras, first, last, &changed);
    if (changed)
        save_soon(timeline);
    pthread_mutex_unlock(&timeline->lock);
    return age;
}

int64_t timeline_age_for_keep(struct timeline *timeline, int64_t first, int64_t last)
{
    int64_t age = timeline_age(timeline, first, last);
    pthread_mutex_lock(&timeline->lock);
    /* The admin is told of a gap in doubt only once that has made some age too low by
     * NOTABLE_GAP. */
    if (!timeline->is_holding_back && last <= timeline->eras.read.wall - age - NOTABLE_GAP) {
        timeline->has_old_records |= age >= eras_doubt(&timeline->eras).first_age;
        update_notice(timeline);
    }
    pthread_mutex_unlock(&timeline->lock);
    return age;
}

int64_t timeline_next_edge(struct timeline *timeline, int64_t stamp)
{
    pthread_mutex_lock(&timeline->lock);
    int64_t edge = eras_next_edge(&timeline->eras, stamp);
    pthread_mutex_unlock(&timeline->lock);
    return edge;
}

void timeline_observe(struct timeline *timeline)
{
    /* Every sink calls for every batch. A step either way moves the clock out of this interval. */
    int64_t now = clock_wall();
    if (llabs(now - timeline->observed_at) < OBSERVE_INTERVAL)
        return;
    timeline->observed_at = now;
    pthread_mutex_lock(&timeline->lock);
    advance(timeline);
    pthread_mutex_unlock(&timeline->lock);
}

void timeline_watch_closely(struct timeline *timeline, int64_t duration)
{
    pthread_mutex_lock(&timeline->lock);
    timeline->close_watch_until = clock_steady() + duration;
    pthread_mutex_unlock(&timeline->lock);
    eventfd_write(timeline->wake, 1);
}
