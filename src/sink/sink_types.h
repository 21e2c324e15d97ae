/* The registry of the sink types in this build. */
#pragma once

#include "sink/sink.h"

/* Every type of sink, ending with NULL. */
extern const struct sink_type *const sink_types[];

/* The error names the nearest type. Its code is ENOTSUP for a type that this build leaves out. */
const struct sink_type *sink_type_find(struct slice name, struct error *error);
