/* Follows the files of all inputs, on a thread of its own. Only the main thread may call, and no
 * call waits for a followed file's disk. */
#pragma once

#include "input/activity.h"
#include "input/file/file_plan.h"
#include "spool/spool.h"

struct file_follower;

/* Borrows the spool. The thread starts with the first plan that has an input. */
struct file_follower *file_follower_new(struct spool *spool);

/* Takes over the plan, and borrows the masks until the next call. */
void file_follower_configure(struct file_follower *follower, struct file_plan *plan,
                             struct mask_list masks);

/* Stops appending to the spool. What is unread stays in the files for the next start. */
void file_follower_stop(struct file_follower *follower);

/*
 * Stops the follower if need be, and frees it. Returns false, and frees nothing, if its thread is
 * stuck on a disk. Accepts NULL.
 */
bool file_follower_free(struct file_follower *follower);

/*
 * Between these two calls the follower adds no records and appends nothing. Call
 * file_follower_activity and file_follower_holdup only while it is paused.
 */
void file_follower_pause(struct file_follower *follower);
void file_follower_resume(struct file_follower *follower);

const struct activity *file_follower_activity(const struct file_follower *follower);

/* As intake_holdup. */
const char *file_follower_holdup(const struct file_follower *follower, uint64_t *records);

struct file_progress {
    uint64_t files;
    uint64_t behind; /* bytes that are still to be read */
};

/* The progress of the input with that name. */
struct file_progress file_follower_progress(struct file_follower *follower, const char *input);
