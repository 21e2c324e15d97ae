#include "query/pass.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "query/turns.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

/* Starting a thread and opening its source costs more than reading this many records. A smaller
 * pass gets more threads only after it has run for TIME_FOR_ONE_THREAD. */
enum { RECORDS_FOR_ONE_THREAD = 8192 };
#define TIME_FOR_ONE_THREAD MILLISECOND

static bool has_room_for_a_match(const struct query *query)
{
    return query->time.since < query->time.until && query->received.since < query->received.until &&
           place_is_before(query->after, query->before);
}

bool pass_begin(struct pass *pass, struct error *error)
{
    struct search *search = pass->search;
    struct scan *scan = &pass->scans[pass->scan_count++];
    *scan = (struct scan){.pass = pass, .reader = &search->readers[0]};
    monitor_init(&pass->monitor);
    query_narrow_ranges(&pass->query);
    pass->host = slice_to_text(pass->query.host);
    pass->started = clock_steady();
    pass->progress_due = pass->started + PROGRESS_INTERVAL;
    search->reached =
        pass->query.order == QUERY_OLDEST_FIRST ? pass->query.after : pass->query.before;
    if (pass->make_state)
        scan->state = pass->make_state(pass->state_context);
    bool planned = pass_is_wanted(pass, error) &&
                   (pass->started <= pass->deadline || pass_time_out(error)) &&
                   (!has_room_for_a_match(&pass->query) ||
                    search->type->plan(scan->reader->source, &pass->query, scan, error));
    search_take_damage(search, &scan->damage, PLACE_START);
    return planned;
}

static void rest(const struct scan *scan)
{
    const struct search *search = scan->pass->search;
    if (search->is_in_background && search->type->rest && scan->reader->source)
        search->type->rest(scan->reader->source);
}

void pass_end(struct pass *pass)
{
    monitor_lock(&pass->monitor);
    pass->is_over = true;
    monitor_wake(&pass->monitor);
    monitor_unlock(&pass->monitor);
    for (size_t i = 1; i < pass->scan_count; i++)
        pthread_join(pass->scans[i].thread, NULL);
    for (size_t i = 0; i < pass->scan_count; i++)
        rest(&pass->scans[i]);
    monitor_destroy(&pass->monitor);
    free(pass->parts);
    free(pass->host);
}

bool pass_is_wanted(const struct pass *pass, struct error *error)
{
    const atomic_bool *cancelled = pass->search->cancelled;
    if (!pass->is_over && !(cancelled && *cancelled))
        return true;
    error_set(error, "the search was cancelled");
    error->code = ECANCELED;
    return false;
}

bool pass_time_out(struct error *error)
{
    error_set(error,
              "the search took too long; narrow its time range, or add a word, a host or an app");
    error->code = ETIMEDOUT;
    return false;
}

static bool may_work(const struct pass *pass)
{
    return !pass->is_over && !pass->has_failed && pass->type->has_work(pass);
}

/* A worker that cannot open the source, as when a database has no connection to spare, leaves the
 * work to the others. It goes on counting as idle, so that no more are tried. */
static void *work(void *argument)
{
    struct scan *scan = argument;
    struct pass *pass = scan->pass;
    /* Only the first extra worker lowers its priority, since threads inherit that of their
     * creator. */
    if (!pass->search->is_in_background && scan == &pass->scans[1])
        thread_lower_priority();
    if (!search_open_reader(pass->search, scan->reader, &(struct error){0}))
        return NULL;
    monitor_lock(&pass->monitor);
    if (pass->make_state)
        scan->state = pass->make_state(pass->state_context);
    while (!pass->is_over) {
        if (may_work(pass)) {
            pass->idle_count--;
            pass->type->work(scan);
            pass->idle_count++;
        } else {
            monitor_wait(&pass->monitor, NEVER);
        }
    }
    monitor_unlock(&pass->monitor);
    return NULL;
}

void pass_recruit(struct pass *pass)
{
    if (!may_work(pass))
        return;
    struct search *search = pass->search;
    if (pass->idle_count) {
        monitor_wake(&pass->monitor);
    } else if (pass->scan_count < search->most_workers &&
               (pass->records > RECORDS_FOR_ONE_THREAD ||
                clock_steady() > pass->started + TIME_FOR_ONE_THREAD) &&
               !(search->is_in_background && turns_are_all_taken())) {
        struct scan *scan = &pass->scans[pass->scan_count];
        *scan = (struct scan){.pass = pass, .reader = &search->readers[pass->scan_count]};
        pass->idle_count++;
        if (!thread_start(&scan->thread, "search", work, scan, &(struct error){0}))
            return;
        pass->scan_count++;
        if (!search->is_in_background)
            thread_send_elsewhere(scan->thread);
    }
}

static bool read_in_turn(struct scan *scan, const struct part *part, struct error *error)
{
    const struct search *search = scan->pass->search;
    void *source = scan->reader->source;
    if (!scan_may_continue(scan, error) || (search->is_in_background && !turns_take(scan, error)))
        return false;
    bool done = search->type->read(source, part, &scan->query, scan, error);
    if (search->is_in_background) {
        /* Allocating working memory again costs more than reading a part that has stored counts. A
         * pass in no order never blocks, so it keeps its memory unless it must wait for its next
         * turn. */
        if (scan->query.order != QUERY_ANY_ORDER || turns_are_awaited())
            rest(scan);
        turns_give_back();
    }
    return done &&
           (!scan->was_stopped || (pass_is_wanted(scan->pass, error) && pass_time_out(error)));
}

bool pass_read(struct scan *scan, const struct part *part)
{
    struct pass *pass = scan->pass;
    scan->wants_more = true;
    scan->was_stopped = scan->has_advanced = false;
    scan->tests_places = !place_is_before(scan->query.after, part->first) ||
                         !place_is_before(part->last, scan->query.before);
    pass_recruit(pass);
    monitor_unlock(&pass->monitor);
    struct error error;
    bool done = read_in_turn(scan, part, &error);
    monitor_lock(&pass->monitor);
    pass->has_read_a_part = true;
    if (!done && !pass->has_failed) {
        pass->has_failed = true;
        pass->error = error;
    }
    monitor_wake(&pass->monitor);
    return done;
}

void pass_help(struct pass *pass)
{
    const struct search *search = pass->search;
    if (may_work(pass))
        pass->type->work(&pass->scans[0]);
    else
        monitor_wait(&pass->monitor, search->on_progress ? pass->progress_due : NEVER);
    if (search->on_progress && clock_steady() >= pass->progress_due) {
        uint64_t done = MIN(pass->records_done, pass->records);
        monitor_unlock(&pass->monitor);
        search->on_progress(search->progress_context, done, pass->records);
        pass->progress_due = clock_steady() + PROGRESS_INTERVAL;
        monitor_lock(&pass->monitor);
    }
}
