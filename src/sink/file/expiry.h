/* Chooses the files that `keep` and `keep-size` want gone. Over `keep-size`, whoever uses the most
 * loses its oldest file, so a flood costs the flooder alone. A file that awaits compression counts
 * for nothing until its size is known. */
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
