#include "input/file/file_follower.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "input/file/file_reader.h"
#include "input/file/file_tracker.h"

#define BATCH_TARGET (128 * KIB)

/* Writes that come in quick succession share a turn. */
#define LINGER (5 * MILLISECOND)

/*
 * The pause before a scan, as a multiple of the CPU time of the last scan. A scan that a change
 * asks for comes sooner than a routine one. This bounds the cost of scanning, however many files
 * there are.
 */
enum { ASKED_SCAN_PAUSE = 8, ROUTINE_SCAN_PAUSE = 200 };
#define SHORTEST_ROUTINE_PAUSE SECOND
#define LONGEST_ROUTINE_PAUSE (30 * SECOND)

#define LONGEST_RETRY_DELAY (200 * MILLISECOND)
#define HOLDUP_DELAY (500 * MILLISECOND)
#define STOP_WAIT (3 * SECOND)

struct file_follower {
    struct file_intake intake; /* its lock also guards the next four */
    struct file_plan *proposed;
    struct file_plan *plan;         /* only the thread changes it */
    struct file_progress *progress; /* one for each input of the plan */
    bool has_ended;

    pthread_t thread;
    bool is_running;
    int wake_fd;

    /* The rest is the thread's. */
    struct file_tracker tracker;
    size_t next_turn;
    int64_t scanned_at;
    int64_t scan_cost;
    bool needs_scan;
    bool has_new_plan;
};

struct file_follower *file_follower_new(struct spool *spool)
{
    struct file_follower *follower = memory_zeroed(sizeof *follower);
    monitor_init(&follower->intake.monitor);
    follower->intake.spool = spool;
    follower->wake_fd = follower->tracker.watch.fd = -1;
    return follower;
}

void file_follower_pause(struct file_follower *follower)
{
    monitor_lock(&follower->intake.monitor);
}

void file_follower_resume(struct file_follower *follower)
{
    monitor_unlock(&follower->intake.monitor);
}

/* Takes up a new plan. Gives false once the server is stopping. */
static bool take_orders(struct file_follower *follower)
{
    file_follower_pause(follower);
    bool goes_on = follower->intake.spool;
    if (goes_on && !follower->plan)
        file_tracker_load(&follower->tracker, follower->intake.spool);
    if (follower->proposed) {
        file_plan_free(follower->plan);
        follower->plan = follower->proposed;
        follower->proposed = NULL;
        free(follower->progress);
        follower->progress =
            memory_zeroed((follower->plan->count + 1) * sizeof *follower->progress);
        for (size_t i = 0; i < follower->tracker.count; i++)
            follower->tracker.files[i]->input = NULL;
        follower->scanned_at = 0;
    }
    file_follower_resume(follower);
    return goes_on;
}

static int64_t next_scan(const struct file_follower *follower)
{
    int64_t pause = follower->needs_scan
                        ? follower->scan_cost * ASKED_SCAN_PAUSE
                        : MAX(follower->scan_cost * ROUTINE_SCAN_PAUSE, SHORTEST_ROUTINE_PAUSE);
    return follower->scanned_at ? follower->scanned_at + MIN(pause, LONGEST_ROUTINE_PAUSE) : 0;
}

static void scan(struct file_follower *follower)
{
    bool is_first = !follower->scanned_at;
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    follower->needs_scan = !file_tracker_scan(&follower->tracker, follower->plan);
    /*
     * The cost may only grow gradually, since a scan that had to decompress a file says nothing
     * about the next scan.
     */
    follower->scan_cost =
        MIN(clock_read(CLOCK_THREAD_CPUTIME_ID) - before,
            5 * MILLISECOND + 10 * (int64_t)follower->tracker.count + 2 * follower->scan_cost);
    follower->scanned_at = clock_steady();
    follower->has_new_plan |= is_first;
}

/* Saves what a scan has found, ahead of any record that depends on it. */
static bool save(struct file_follower *follower)
{
    if (follower->intake.held_since && !file_intake_offer(&follower->intake))
        return false;
    file_follower_pause(follower);
    file_tracker_save(&follower->tracker, &follower->intake.batch);
    file_follower_resume(follower);
    return file_intake_offer(&follower->intake);
}

static bool waits_for_older(const struct followed_file *file)
{
    for (const struct followed_file *older = file->older; older; older = older->older) {
        if (older->has_backlog || older->is_misplaced)
            return true;
    }
    return false;
}

/* Gives each file that is due one turn, and the time when the next is due. */
static int64_t take_turns(struct file_follower *follower)
{
    struct file_tracker *tracker = &follower->tracker;
    int64_t now = clock_steady();
    int64_t next = NEVER;
    size_t first = follower->next_turn;
    for (size_t i = first; i < first + tracker->count; i++) {
        struct followed_file *file = tracker->files[i % tracker->count];
        if (file->due == NEVER || (file->due <= now && waits_for_older(file)))
            continue;
        if (file->due <= now) {
            uint64_t offset = file->position.offset;
            follower->needs_scan |= !file_reader_take_turn(file, &follower->intake);
            if (file->position.offset != offset)
                follower->next_turn = (i + 1) % tracker->count;
            /* The next file of the series may have been waiting for this one. */
            if (file->is_superseded && !file->has_backlog)
                next = 0;
            if (follower->intake.batch.bytes.length >= BATCH_TARGET &&
                !file_intake_offer(&follower->intake))
                break;
        }
        next = MIN(next, file->due);
    }
    return next;
}

static void publish_progress(struct file_follower *follower)
{
    const struct file_plan *plan = follower->plan;
    file_follower_pause(follower);
    memset(follower->progress, 0, plan->count * sizeof *follower->progress);
    for (size_t i = 0; i < follower->tracker.count; i++) {
        const struct followed_file *file = follower->tracker.files[i];
        if (!file->input || file->is_passed_over || file->is_binary ||
            (file->lost_at && !file->content))
            continue;
        struct file_progress *progress = &follower->progress[file->input - plan->inputs];
        progress->files++;
        /* How much a compressed file holds is not known. */
        progress->behind +=
            file->size - (file->is_packed ? 0 : MIN(file->position.offset, file->size));
    }
    file_follower_resume(follower);
}

static void announce(const struct file_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        FOR_EACH_TEXT (pattern, &plan->inputs[i].patterns)
            diag(DIAG_INFO, "input \"%s\" is following %s", plan->inputs[i].name, pattern);
    }
}

static void sleep_until(struct file_follower *follower, int64_t deadline)
{
    struct pollfd fds[] = {{.fd = follower->wake_fd, .events = POLLIN},
                           {.fd = follower->tracker.watch.fd, .events = POLLIN}};
    for (nfds_t count = 1; count <= COUNT_OF(fds) && !fds[0].revents; count++) {
        int64_t wait = MIN(deadline - clock_steady(), count == 1 ? LINGER : MINUTE);
        if (wait > 0)
            poll(fds, count, (int)((wait + MILLISECOND - 1) / MILLISECOND));
    }
    if (fds[0].revents)
        eventfd_read(follower->wake_fd, &(eventfd_t){0});
}

static void *run(void *argument)
{
    struct file_follower *follower = argument;
    const struct file_intake *intake = &follower->intake;
    while (take_orders(follower)) {
        follower->needs_scan |= file_watch_read(&follower->tracker.watch);
        /* Scans go on while the spool is full, so that no rotation is missed. */
        if (clock_steady() >= next_scan(follower))
            scan(follower);
        int64_t due = save(follower) ? take_turns(follower) : 0;
        if (intake->held_since || !save(follower)) {
            int64_t now = clock_steady();
            due = now + MIN(MILLISECOND + (now - intake->held_since) / 4, LONGEST_RETRY_DELAY);
        }
        publish_progress(follower);
        if (follower->has_new_plan)
            announce(follower->plan);
        follower->has_new_plan = false;
        sleep_until(follower, MIN(due, next_scan(follower)));
    }
    file_follower_pause(follower);
    follower->has_ended = true;
    monitor_wake(&follower->intake.monitor);
    file_follower_resume(follower);
    return NULL;
}

void file_follower_configure(struct file_follower *follower, struct file_plan *plan,
                             struct mask_list masks)
{
    if (!follower->is_running && plan->count == 0) {
        file_plan_free(plan);
        return;
    }
    file_follower_pause(follower);
    file_plan_free(follower->proposed);
    follower->proposed = plan;
    masker_free(follower->intake.masker);
    follower->intake.masker = masker_new(masks);
    file_follower_resume(follower);
    if (follower->is_running) {
        eventfd_write(follower->wake_fd, 1);
        return;
    }
    if (!follower->intake.limiter) {
        follower->intake.limiter = rate_limiter_new();
        follower->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    }
    struct error error;
    follower->is_running = thread_start(&follower->thread, "files", run, follower, &error);
    if (!follower->is_running)
        diag(DIAG_ERROR, "no files are followed: %s", error.text);
}

void file_follower_stop(struct file_follower *follower)
{
    file_follower_pause(follower);
    follower->intake.spool = NULL;
    masker_free(follower->intake.masker);
    follower->intake.masker = NULL;
    file_follower_resume(follower);
    if (follower->is_running)
        eventfd_write(follower->wake_fd, 1);
}

bool file_follower_free(struct file_follower *follower)
{
    if (!follower)
        return true;
    struct file_intake *intake = &follower->intake;
    int64_t deadline = clock_steady() + STOP_WAIT;
    file_follower_stop(follower);
    file_follower_pause(follower);
    while (follower->is_running && !follower->has_ended && monitor_wait(&intake->monitor, deadline))
        continue;
    bool is_stuck = follower->is_running && !follower->has_ended;
    file_follower_resume(follower);
    if (is_stuck)
        return false;
    if (follower->is_running)
        pthread_join(follower->thread, NULL);
    file_tracker_release(&follower->tracker);
    file_plan_free(follower->plan);
    file_plan_free(follower->proposed);
    files_close_quietly(follower->wake_fd);
    rate_limiter_free(intake->limiter);
    activity_free(&intake->activity);
    buffer_free(&intake->batch.bytes);
    monitor_destroy(&intake->monitor);
    free(follower->progress);
    free(follower);
    return true;
}

const struct activity *file_follower_activity(const struct file_follower *follower)
{
    return &follower->intake.activity;
}

const char *file_follower_holdup(const struct file_follower *follower, uint64_t *records)
{
    const struct file_intake *intake = &follower->intake;
    *records = intake->batch.count;
    return intake->held_since && clock_steady() - intake->held_since > HOLDUP_DELAY
               ? intake->refusal.text
               : NULL;
}

struct file_progress file_follower_progress(struct file_follower *follower, const char *input)
{
    struct file_progress progress = {0};
    file_follower_pause(follower);
    for (size_t i = 0; follower->plan && i < follower->plan->count; i++) {
        if (strcmp(follower->plan->inputs[i].name, input) == 0)
            progress = follower->progress[i];
    }
    file_follower_resume(follower);
    return progress;
}
