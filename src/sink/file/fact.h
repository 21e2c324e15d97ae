/* What a file sink knows for certain about one path. Lists of facts travel in their stored form. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* "This path's records before `position` are on stable storage. Those from there on follow the
 * first `length` bytes of the file with this inode." */
struct fact {
    struct slice path; /* absolute */
    uint64_t sequence; /* a later fact has a higher one, whichever is stored first */
    uint64_t inode;
    uint64_t length;
    uint64_t position;
};

void fact_append(const struct fact *fact, struct buffer *list);

/* Takes the first fact off a list. It borrows from the list's bytes. */
bool fact_next(struct slice *list, struct fact *fact);

/* Appends the newest fact of each path in `list` to `out`. */
void fact_keep_newest(struct slice list, struct buffer *out);
