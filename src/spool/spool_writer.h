/* Appends batches to the newest segment, and starts and seals segments. It does its disk work under
 * a lock of its own, and takes the monitor only to decide and to publish. Call it with no lock. */
#pragma once

#include "spool/spool_internal.h"

struct spool_writer *spool_writer_new(void);
void spool_writer_free(struct spool_writer *writer);

/* Seals the segment that is being written, if it begins at `last_first` or before. An append under
 * way ends first, so the segment's end is final after this. */
void spool_writer_seal(struct spool *spool, uint64_t last_first);

/* How many records have been appended since the spool was opened. It takes no lock. */
uint64_t spool_writer_appended(const struct spool *spool);
