/* Finds filters that are well formed, and yet cannot mean what their writer wanted. */
#pragma once

#include "record/filter/filter.h"

/* Fails if it finds that no record can pass, as with `app = a and app = b`. */
bool filter_sense_check(const struct filter *filter, struct error *error);

/* Whether it is plain that only records of that input can pass. */
bool filter_sense_needs_input(const struct filter *filter, const char *input);

/* Calls `visit` with each name that the filter compares `input` with. */
void filter_sense_list_inputs(const struct filter *filter,
                              void (*visit)(void *context, const char *name), void *context);
