#pragma once

#include "sink/sink.h"

/* Every type of sink, ending with NULL. */
extern const struct sink_type *const sink_types[];

/* The error names the nearest type. */
const struct sink_type *sink_type_find(struct slice name, struct error *error);
