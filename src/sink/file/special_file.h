/* A file sink whose path is a FIFO, a character device or one of the server's own streams. Those
 * cannot be read back or renamed, so there is no ledger and no rotation. */
#pragma once

#include "record/format/format.h"
#include "record/format/path_template.h"
#include "sink/sink.h"

/* Whether the path has no field and now names such a special file. A name that is missing from
 * /dev counts too, so that no regular file takes the place of an unplugged printer. */
bool special_file_is_named(const struct path_template *path);

struct sink *special_file_open(const struct path_template *path, const struct format *format,
                               const struct sink_setup *setup, struct error *error);
