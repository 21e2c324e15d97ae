/* One run of a command, from its start to its verdict. */
#pragma once

#include "sink/program/command.h"
#include "sink/sink.h"

/* Succeeds if the command exits with status 0 within `timeout`. What it left running in the
 * background is then left alone, since that is how sendmail delivers. Otherwise its whole group is
 * ended, and the error closes with the last of its standard error. The server's stop cuts it short.
 */
bool run_command(const struct command *command, struct slice input, int64_t timeout,
                 struct sink_link *link, struct error *error);
