/* Shares out the process's file descriptors, so that no flood of one kind leaves another without.
 * Any thread may call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum descriptor_use { DESCRIPTORS_CONNECTIONS, DESCRIPTORS_FILES, DESCRIPTOR_USE_COUNT };

/* Raises the limit as far as allowed and divides it. Until then there is no bound. */
void descriptors_divide(void);

/* For a child between fork and exec: goes back to the limit from before it was raised. */
void descriptors_restore_limit(void);

/* Counts one more for that use, if its share has room or the caller `must` have it. */
bool descriptors_take(enum descriptor_use use, bool must);
void descriptors_give_back(enum descriptor_use use);

/* How many there are for connections and files together. */
uint64_t descriptors_shared(void);

/* Whether three quarters of those are in use. */
bool descriptors_are_scarce(void);
