/* An open sink that writes records as lines to standard output, a FIFO or a device, waiting only in
 * sink_wait. A pipe takes each line whole or not at all, unless the line is larger than the pipe
 * can grow. */
#pragma once

#include "record/format/format.h"
#include "sink/sink.h"

/* For STDOUT_FILENO or STDERR_FILENO. Other processes share those open files, and would be upset if
 * they were made non-blocking, so they never are. A record is delivered once it is written. */
struct sink *line_output_open_standard(int fd, const struct format *format,
                                       const struct sink_setup *setup, struct error *error);

/* For a FIFO or a character device. A FIFO forgets what it holds when the last program closes it,
 * so there a record is delivered once it has been read. */
struct sink *line_output_open_path(const char *path, const struct format *format,
                                   const struct sink_setup *setup, struct error *error);
