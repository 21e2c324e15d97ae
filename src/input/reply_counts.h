/* How many HTTP requests the inputs have answered, by status. Any thread may call. */
#pragma once

#include <stdint.h>

enum { REPLY_STATUS_END = 600 };

void reply_counts_add(unsigned status);
uint64_t reply_counts_total(unsigned status);
