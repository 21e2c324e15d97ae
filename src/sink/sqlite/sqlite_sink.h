/* The SQLite sink's settings, for the modules that need to find its database. */
#pragma once

#include "sink/file_access.h"
#include "sink/retention/retention.h"
#include "sink/sink.h"

struct sqlite_settings {
    char *path;
    struct file_access access;
    struct retention retention;
};

extern const struct sink_type sqlite_sink_type;
