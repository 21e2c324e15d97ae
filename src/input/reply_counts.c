#include "input/reply_counts.h"

static _Atomic uint64_t counts[REPLY_STATUS_END];

void reply_counts_add(unsigned status)
{
    counts[status]++;
}

uint64_t reply_counts_total(unsigned status)
{
    return counts[status];
}
