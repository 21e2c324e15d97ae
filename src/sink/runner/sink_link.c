#include "sink/runner/sink_link.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/runner/sink_cursor.h"

#define STALL_POLL (500 * MILLISECOND)

bool sink_link_init(struct sink_link *link, struct cursor *cursor, struct sink_health *health,
                    struct error *error)
{
    link->health = health;
    link->cursor = cursor;
    link->cancel_fd = eventfd(0, EFD_CLOEXEC);
    return link->cancel_fd >= 0 || error_from_errno(error, "cannot start a sink");
}

void sink_link_destroy(struct sink_link *link)
{
    files_close_quietly(link->cancel_fd);
}

void sink_link_cancel(struct sink_link *link)
{
    link->cancelled = true;
    eventfd_write(link->cancel_fd, 1);
}

void sink_confirm(struct sink_link *link, uint64_t position)
{
    if (link->is_on_trial)
        return;
    if (!link->cursor) {
        link->confirmed = position;
        return;
    }
    /* A crash repeats what was confirmed since the last save. For an alert, that pages someone
     * again, and alerts are few enough for a save each. */
    bool may_pass_alert = cursor_position(link->cursor) < MIN(position, link->alerts_end);
    cursor_advance(link->cursor, position);
    if (may_pass_alert)
        cursor_save(link->cursor);
}

uint64_t sink_confirmed(struct sink_link *link)
{
    return link->cursor ? cursor_position(link->cursor) : link->confirmed;
}

struct cursor *sink_cursor(const struct sink_link *link)
{
    return link->cursor;
}

bool sink_is_on_trial(const struct sink_link *link)
{
    return link->is_on_trial;
}

void sink_use_format(struct sink_link *link, const struct format *format,
                     struct format_options options)
{
    link->formatter = formatter_new(format, options);
}

void sink_append_line(struct sink_link *link, const struct record *record, struct buffer *out)
{
    if (link->line.data)
        buffer_append(out, link->line);
    else
        formatter_append(link->formatter, record, out);
}

static bool poll_unless_cancelled(struct sink_link *link, int fd, short events, int64_t timeout)
{
    struct pollfd watched[] = {{.fd = link->cancel_fd, .events = POLLIN},
                               {.fd = fd, .events = events}};
    struct timespec limit = {.tv_sec = timeout / SECOND, .tv_nsec = timeout % SECOND * 1000};
    long ready = TEMP_FAILURE_RETRY(
        ppoll(watched, COUNT_OF(watched), timeout == NEVER ? NULL : &limit, NULL));
    if (ready == 0)
        errno = ETIMEDOUT;
    if (watched[0].revents)
        errno = ECANCELED;
    return ready > 0 && !watched[0].revents;
}

void sink_expect_delay(struct sink_link *link, int64_t delay)
{
    if (link->health)
        sink_health_expect_nothing_until(link->health, clock_steady() + delay);
}

void sink_report_storage(struct sink_link *link, struct sink_storage storage)
{
    if (link->health)
        sink_health_set_storage(link->health, storage);
}

static void report_silence(struct sink_health *health)
{
    struct error error;
    error_set(&error, "its destination has taken nothing for %d seconds",
              (int)(SINK_STALL_TIME / SECOND));
    error.code = ETIMEDOUT;
    if (!sink_health_condition(health).stuck)
        sink_health_fail(health, &error);
}

bool sink_stall(struct sink_link *link, const struct error *cause)
{
    if (link->health && cause)
        sink_health_fail(link->health, cause);
    else if (link->health)
        report_silence(link->health);
    link->stalled = true;
    errno = ECANCELED;
    return !link->superseded;
}

static int64_t time_until_stall(const struct sink_link *link)
{
    return link->health ? MAX(SINK_STALL_TIME, link->health->excused_until - clock_steady())
                        : NEVER;
}

bool sink_wait(struct sink_link *link, int fd, short events, int64_t timeout)
{
    for (int64_t patience = time_until_stall(link); timeout > patience; patience = STALL_POLL) {
        bool ready = poll_unless_cancelled(link, fd, events, patience);
        if (ready || errno != ETIMEDOUT)
            return ready;
        if (!sink_stall(link, NULL))
            return false;
        timeout -= timeout == NEVER ? 0 : patience;
    }
    return poll_unless_cancelled(link, fd, events, timeout);
}
