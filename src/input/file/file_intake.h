/*
 * Batches the follower's records for the spool, and holds the state that the follower's thread
 * shares with the main thread. The lock is never held while a followed file is touched, so a bad
 * disk holds up nobody else.
 */
#pragma once

#include "base/thread.h"
#include "input/activity.h"
#include "input/file/followed_file.h"
#include "spool/spool.h"

struct file_intake {
    struct monitor monitor; /* guards the rest */
    struct spool *spool;    /* NULL once the server is stopping */
    struct masker *masker;  /* or NULL */
    struct rate_limiter *limiter;
    struct activity activity;
    struct batch_builder batch;
    struct error refusal;
    int64_t held_since; /* when the spool first refused the batch, or 0 */
};

/* Cuts the text at a file's position into records, and adds them to the batch together with the
 * new position. Gives how many there are. */
uint32_t file_intake_add(struct file_intake *intake, struct followed_file *file, struct slice text,
                         enum stream_state state);

/* Appends the batch to the spool. Gives false if it is held, or the server is stopping. A batch
 * that is never appended is no loss, since its positions are not stored either. */
bool file_intake_offer(struct file_intake *intake);
