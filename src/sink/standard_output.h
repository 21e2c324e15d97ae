/* Writes an outbox to standard output, waiting only in sink_wait. Other processes share that open
 * file, and would be upset if it were made non-blocking, so it never is.
 *
 * A pipe takes each line whole or not at all, unless the line is larger than the pipe can grow. */
#pragma once

#include "sink/outbox.h"

enum output_kind { OUTPUT_FILE, OUTPUT_PIPE, OUTPUT_SOCKET, OUTPUT_TERMINAL };

struct standard_output {
    enum output_kind kind;
    int fd;
};

bool standard_output_open(struct standard_output *output, struct error *error);
void standard_output_close(const struct standard_output *output);

/* Sends all that is unsent. What was written is confirmed, even after a failure. */
bool standard_output_drain(const struct standard_output *output, struct outbox *outbox,
                           struct error *error);

/* Whether the last write in this process, by any sink, stopped in the middle of a line. */
bool standard_output_is_torn(void);
