/* Chooses a record's file. Records go to the sink's overflow file when their own file belongs to
 * another writer. Under a template they also go there when their file would exceed `max-files`
 * or cannot be opened, so that no sender can use up the inodes or hold up the others.
 *
 * A replay must choose as the first run did. So whenever a path switches between its own file
 * and the overflow file, the file that it leaves is settled first. And while the overflow file
 * holds bytes still to be compared, no new or blocked path gets a file of its own. */
#pragma once

#include "base/diag.h"
#include "record/format/path_template.h"
#include "sink/file/file_set.h"

struct overflow {
    struct file_set *set;
    const struct path_template *path;
    const char *sink_name;
    uint64_t max_files;
    const struct zone *zone;
    bool is_dated; /* the path has {date}, so only one day's files count */

    /* The rest is private, and starts zeroed. */
    struct log_file *file;
    unsigned number;       /* of its name, from 1: other writers may have taken the earlier ones */
    uint64_t uncounted;    /* files in the set that no longer count */
    int64_t recount_due;   /* on the steady clock */
    int64_t counted_until; /* the end of that day */
    struct diag_limit reports;
};

void overflow_start(struct overflow *overflow);

/* For a record of path `name`, whose file is `own` or not yet known (NULL), and has no lines
 * waiting. Sets `chosen` to a file that is ready for it, or to NULL if it is stored already. */
bool overflow_choose(struct overflow *overflow, struct slice name, struct log_file *own,
                     const struct record *record, struct log_file **chosen, struct error *error);
