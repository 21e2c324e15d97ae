/* An [input] section: where to listen, and how to take what arrives there. */
#pragma once

#include "config/setting_types.h"
#include "record/origin.h"

struct input {
    char *name;
    struct endpoint_list listen;
    uint64_t max_record;
};

extern const struct setting input_settings[];

/* The origin of what `peer` sends to this input, but for the time. It borrows from both. */
struct origin input_origin(const struct input *input, struct slice peer);

/* Tells the operator, now and then, that a record from `peer` was too long. */
void input_report_cut(const struct input *input, struct slice peer);
