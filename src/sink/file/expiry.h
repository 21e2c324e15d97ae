/* Chooses the files to delete under `keep` and `keep-size`. Over `keep-size`, the source that
 * uses the most space loses its oldest file, so a flood costs only the host that sent it. A file
 * that awaits compression is not counted until its final size is known. */
#pragma once

#include "sink/file/archive.h"
#include "sink/retention/retention.h"

enum { EXPIRY_MOST_AT_A_TIME = 256 };

struct expiry {
    const struct retention *retention;
    struct file_set *set;
    struct archive *archive;
    struct retention_alarm alarm;
};

struct expired_files {
    struct rotated_file *rotated[EXPIRY_MOST_AT_A_TIME];
    size_t rotated_count;
    struct log_file *live[EXPIRY_MOST_AT_A_TIME];
    size_t live_count;
    int64_t next; /* how long until `keep` wants another, or NEVER */
};

/* Raises the alarm if `keep-size` takes a rotated file that `keep` would have kept. */
void expiry_choose(struct expiry *expiry, struct expired_files *expired);
