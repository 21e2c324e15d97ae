/* Stands in for the runner, so that a test can drive one sink by hand. It defines sink_confirm and
 * sink_wait, so a program includes it once. */
#pragma once

#include "unit.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "sink/runner/sink_cursor.h"
#include "sink/sink_storage.h"

struct sink_link {
    uint64_t confirmed;
    bool is_on_trial;
    struct formatter *formatter;
    bool stopping; /* a wait that would block is cancelled */
};

static struct {
    const struct sink_type *type;
    void *settings;
    struct sink_link link;
    struct sink_setup setup;
    struct sink *sink;
    struct error error;
} rig;

void sink_confirm(struct sink_link *link, uint64_t position)
{
    ck_assert_uint_ge(position, link->confirmed);
    link->confirmed = position;
}

uint64_t sink_confirmed(struct sink_link *link)
{
    return link->confirmed;
}

struct cursor *sink_cursor(const struct sink_link *link)
{
    (void)link;
    return NULL;
}

bool sink_is_on_trial(const struct sink_link *link)
{
    return link->is_on_trial;
}

void sink_report_storage(struct sink_link *link, struct sink_storage storage)
{
    (void)link;
    (void)storage;
}

void sink_use_format(struct sink_link *link, const struct format *format,
                     struct format_options options)
{
    formatter_free(link->formatter);
    link->formatter = formatter_new(format, options);
}

void sink_append_line(struct sink_link *link, const struct record *record, struct buffer *out)
{
    formatter_append(link->formatter, record, out);
}

bool sink_wait(struct sink_link *link, int fd, short events, int64_t timeout)
{
    struct pollfd waiter = {fd, events, 0};
    int milliseconds = timeout == NEVER ? -1 : (int)(timeout / MILLISECOND);
    if (poll(&waiter, 1, link->stopping ? 0 : milliseconds) > 0)
        return true;
    errno = link->stopping ? ECANCELED : ETIMEDOUT;
    return false;
}

/* Takes over `lines`. Relative paths start in the test's folder. */
static inline void rig_configure(const struct sink_type *type, char *lines)
{
    signal(SIGPIPE, SIG_IGN);
    struct ini ini = {0};
    struct problems problems = {0};
    char *text = memory_printf("[sink test]\n%s", lines);
    ini_read_text(&ini, "test.ini", slice_from_text(text), &problems);
    rig.type = type;
    rig.settings = memory_zeroed(type->settings_size);
    struct setting_group group = {type->settings, rig.settings};
    ck_assert(settings_read(&ini.sections[0], unit_folder(), &group, 1, &problems));
    rig.setup = (struct sink_setup){.name = "test",
                                    .settings = rig.settings,
                                    .zone = zone_find(SLICE("UTC"), &rig.error),
                                    .spool_id = "one",
                                    .timeline = timeline_open(NULL, &rig.error),
                                    .link = &rig.link};
    ini_free(&ini);
    free(text);
    free(lines);
}

static inline void rig_close(void)
{
    if (rig.sink)
        rig.sink->ops->close(rig.sink);
    rig.sink = NULL;
}

/* Closes the sink first if it is open. */
static inline bool rig_open(void)
{
    rig_close();
    rig.setup.start = rig.link.confirmed;
    rig.sink = rig.type->open(&rig.setup, &rig.error);
    return rig.sink != NULL;
}

static inline struct record rig_record(uint64_t position, const char *message)
{
    return (struct record){.position = position,
                           .time = 1772600767 * SECOND, /* 2026-03-04T05:06:07Z */
                           .received = 1772600768 * SECOND,
                           .facility = 16,
                           .severity = 3,
                           .peer = SLICE("192.0.2.1"),
                           .input = SLICE("net"),
                           .host = SLICE("web1"),
                           .app = SLICE("shop"),
                           .pid = SLICE("42"),
                           .message = slice_from_text(message)};
}

static inline bool rig_write(uint64_t position, const char *message)
{
    struct record record = rig_record(position, message);
    return rig.sink->ops->write(rig.sink, &record, &rig.error);
}

static inline bool rig_flush(uint64_t position)
{
    return !rig.sink->ops->flush || rig.sink->ops->flush(rig.sink, position, &rig.error);
}

static inline bool rig_commit(uint64_t position)
{
    return rig_flush(position) &&
           (!rig.sink->ops->commit || rig.sink->ops->commit(rig.sink, position, true, &rig.error));
}

/* Writes records whose message is their position in `width` digits, until the sink fails. */
static inline void rig_write_until_stopped(int width)
{
    rig.link.stopping = true;
    bool taken = true;
    for (unsigned position = rig.link.confirmed; taken; position++) {
        char *message = memory_printf("%0*u", width, position);
        taken = rig_write(position, message);
        free(message);
    }
    ck_assert_int_eq(rig.error.code, ECANCELED);
}

#define assert_done(call) ck_assert_msg((call), "%s: %s", #call, rig.error.text)
