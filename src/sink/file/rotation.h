/* When a sink's files are rotated and deleted. Both go by the time of receipt, and cover every file
 * that the ledger knows, whether or not anything is still written to it. */
#pragma once

#include "sink/file/expiry.h"
#include "sink/file/period.h"

/* 0 for never. */
struct rotation_settings {
    uint64_t size;
    int64_t every;
    unsigned compression; /* an enum compression */
    struct retention retention;
};

static inline bool rotation_is_set(const struct rotation_settings *settings)
{
    return settings->size || settings->every || settings->compression != COMPRESSION_NONE ||
           settings->retention.keep || settings->retention.keep_size;
}

struct rotation {
    struct rotation_settings settings;
    struct period period; /* of the records now being written; endless if `every` is 0 */

    /* The rest is private. */
    struct file_set *set;
    const struct zone *zone;
    struct archive archive;
    struct expiry expiry;
    bool is_dated;
    int64_t horizon;    /* a time from here on was given by a clock that has since been set back */
    int64_t review_due; /* on the steady clock... */
    uint64_t review_written; /* ...or when the set has written this much */
    uint64_t most_pending;   /* bytes that may await compression while the sink is over keep-size */
    int64_t forget_due;      /* on the steady clock */
};

/* Fills in a zeroed rotation, which is to be closed even if this fails. `rotated` is the ledger's
 * entries, and `is_dated` says that the path has {date}. */
bool rotation_open(struct rotation *rotation, const struct rotation_settings *settings,
                   struct file_set *set, struct slice rotated, const struct zone *zone,
                   bool is_dated, struct error *error);
void rotation_close(struct rotation *rotation);

/* Moves to the period of `time`, and rotates the files of other ones. It goes back only if the
 * clock has, and not for a record that is late or sent again. Every record before `position` has
 * been written, and none from there on. */
bool rotation_enter_period(struct rotation *rotation, int64_t time, uint64_t position,
                           struct error *error);

static inline bool rotation_is_of_another_period(const struct rotation *rotation,
                                                 const struct log_file *file)
{
    return file->received.last < rotation->period.start || file->received.last >= rotation->horizon;
}

/* Whether the file's newest pending line, which starts at `line_start`, belongs in a new file. */
static inline bool rotation_is_due(const struct rotation *rotation, const struct log_file *file,
                                   size_t line_start)
{
    bool too_large =
        rotation->settings.size && file->length + file->pending.length > rotation->settings.size;
    /* A line that the file holds from before a crash stays where it is. */
    return (too_large || rotation_is_of_another_period(rotation, file)) &&
           file->length + line_start > 0 && file->surplus <= line_start &&
           log_file_may_rotate(file);
}

/* Call it after adding a line for a record received at that time. A late record from an earlier
 * period does not move its file back to that period. */
static inline void rotation_count_time(const struct rotation *rotation, struct log_file *file,
                                       int64_t received)
{
    time_range_widen(&file->received, received);
    if (file->received.last < rotation->period.start && received < rotation->period.start)
        file->received.last = rotation->period.start;
}

/* Rotates one file, before the record at `position`. */
bool rotation_rotate(struct rotation *rotation, struct log_file *file, uint64_t position,
                     struct error *error);

/* See `maintain` in sink.h. */
bool rotation_maintain(struct rotation *rotation, struct sink_moment moment, int64_t *due,
                       struct error *error);
