/* A line on standard error that shows how far long work has come. It appears only on a terminal,
 * and only once the work has taken a moment. Ctrl-C takes it away as it ends the program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress_line {
    int64_t due; /* on the steady clock; NEVER if there is no terminal */
    bool is_shown;
};

struct progress_line progress_line_start(void);

/* May be called as often as is convenient. */
void progress_line_print(struct progress_line *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Has the form of a search_progress_callback. */
void progress_line_show(void *line, uint64_t done, uint64_t total);

/* Call it before printing anything else. */
void progress_line_hide(struct progress_line *line);
