/* The `rate` of an [input] or a [sender]: so many records in so long. */
#pragma once

#include "config/setting.h"

struct rate {
    uint64_t count; /* 0 for no limit */
    int64_t period;
    bool is_set; /* also by "unlimited" */
};

/* Fills a struct rate from "5000/s", "300/m", "50000/10s" or "unlimited". */
extern const struct setting_type setting_rate;
