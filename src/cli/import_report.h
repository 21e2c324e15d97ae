/* What `logpond import` tells its user: progress on a terminal, and a summary at the end. */
#pragma once

#include "cli/command.h"
#include "cli/progress_line.h"
#include "import/import.h"

/* Set the first two members, and zero the rest. */
struct import_report {
    const struct invocation *invocation;
    const char *sink; /* its name */

    int64_t started;
    struct progress_line progress;
    uint64_t total_size;
    uint64_t size_done;
    uint64_t input_size;
};

void import_report_start(struct import_report *report, uint64_t total_size);
void import_report_next_input(struct import_report *report, uint64_t size);

/* Its context is the report. */
import_progress_callback import_report_progress;

/* For an import that has been closed. */
void import_report_end(struct import_report *report, const struct import *import);
