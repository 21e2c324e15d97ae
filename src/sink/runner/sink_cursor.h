/* The cursor behind a link. It is for stored_position.c, and not for sinks themselves. */
#pragma once

#include "sink/sink.h"
#include "spool/cursor.h"

/* NULL if no spool is behind the link. */
struct cursor *sink_cursor(const struct sink_link *link);
