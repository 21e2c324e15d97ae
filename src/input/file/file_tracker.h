/* Decides which file on the disk holds which followed text.
 *
 * A text is found again by its inode, if the fingerprint still fits there. Else it is lost, and is
 * sought by its fingerprint among the files that hold no other: the copy that copytruncate made, or
 * a compressed one. What is left, and matches a pattern or is of a series that does, is new, unless
 * it only repeats a known text. Such a copy is noted, and read only if that text is lost.
 * Rotated files that were there before the first look are noted as passed over, so no clock is
 * needed to tell them from those of a rotation that nobody saw. */
#pragma once

#include "input/file/file_watch.h"
#include "spool/spool.h"

/* Starts zeroed, but for the watch's descriptor. It belongs to the follower's thread. */
struct file_tracker {
    struct followed_file **files; /* by series, and within one the oldest first */
    size_t count;
    uint64_t last_id;
    struct buffer patterns; /* those that have been scanned, each with a NUL */
    struct buffer saved_patterns;
    struct buffer troubles; /* the subjects of the notices that stand */
    struct file_watch watch;
};

/* Reads the bookmarks. */
void file_tracker_load(struct file_tracker *tracker, struct spool *spool);

/* Looks at all files, and wakes those that have changed. It may block. Gives false if a rotation is
 * under way, so that another scan should follow soon. */
bool file_tracker_scan(struct file_tracker *tracker, const struct file_plan *plan);

/* Adds the bookmarks that have changed, and frees the files that are finished. */
void file_tracker_save(struct file_tracker *tracker, struct batch_builder *batch);

void file_tracker_release(struct file_tracker *tracker);

/* Takes over a file. Only for file_tracker.c and the scan. */
void file_tracker_add(struct file_tracker *tracker, struct followed_file *file);
