/* The latest value of each bookmark, in memory and in a file. Batches with bookmarks are numbered
 * from 1, and the table holds all up to its serial. Call it without the monitor. */
#pragma once

#include "spool/spool_internal.h"

struct bookmark_table *bookmark_table_new(void);
void bookmark_table_free(struct bookmark_table *table);

/* Reads the file, if there is one. Only segments from `*first_segment` on can add to it. */
bool bookmark_table_load(struct spool *spool, uint64_t *first_segment, struct error *error);

/* Takes the bookmarks of a batch, which lies in the segment that begins at `segment`. */
void bookmark_table_apply(struct spool *spool, struct slice runs, uint64_t serial,
                          uint64_t segment);

uint64_t bookmark_table_serial(const struct spool *spool);

/* Makes the contents of the file, and gives their serial. */
uint64_t bookmark_table_copy(struct spool *spool, struct buffer *copy);
bool bookmark_table_save(const struct spool *spool, struct slice copy, struct error *error);
