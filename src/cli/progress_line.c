#include "cli/progress_line.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/slice.h"

#define PATIENCE (400 * MILLISECOND)
#define REDRAW_TIME (80 * MILLISECOND)
#define ERASE "\r\033[K"

struct progress_line progress_line_start(void)
{
    bool is_dumb = slice_equals(slice_from_text(getenv("TERM")), SLICE("dumb"));
    bool may_show = isatty(STDERR_FILENO) && !is_dumb;
    return (struct progress_line){.due = may_show ? clock_steady() + PATIENCE : NEVER};
}

static void erase_and_end(int number)
{
    ssize_t ignored = write(STDERR_FILENO, ERASE, sizeof ERASE - 1);
    (void)ignored;
    raise(number);
}

void progress_line_print(struct progress_line *line, const char *format, ...)
{
    /* A job in the background would write over the prompt. */
    if (clock_steady() < line->due || tcgetpgrp(STDERR_FILENO) != getpgrp())
        return;
    struct sigaction action;
    if (!line->is_shown && sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(SIGINT,
                  &(struct sigaction){.sa_handler = erase_and_end, .sa_flags = (int)SA_RESETHAND},
                  NULL);
    line->is_shown = true;
    line->due = clock_steady() + REDRAW_TIME;
    char text[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* The cursor goes back to the start, so that a warning, which is longer, covers the line. */
    fprintf(stderr, "%s\033[K\r", text);
}

void progress_line_show(void *line, uint64_t done, uint64_t total)
{
    if (total)
        progress_line_print(line, "searching: %" PRIu64 "%% of %" PRIu64 " records",
                            MIN(done, total) * 100 / total, total);
}

void progress_line_hide(struct progress_line *line)
{
    if (line->is_shown)
        fputs(ERASE, stderr);
    line->is_shown = false;
    if (line->due != NEVER)
        line->due = clock_steady() + PATIENCE;
}
