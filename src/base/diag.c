#include "base/diag.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/escape.h"

enum { MESSAGES_A_MINUTE = 5, LONGEST_MESSAGE = 2048 };

static pthread_mutex_t limits_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((format(printf, 3, 0))) static void
write_line(enum diag_level level, uint64_t withheld, const char *format, va_list arguments)
{
    char text[LONGEST_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);

    struct buffer line = {0};
    buffer_printf(&line, "logpond: %s", level == DIAG_WARNING ? "warning: " : "");
    escape_text(&line, slice_from_text(text));
    if (withheld)
        buffer_printf(&line, " (and %" PRIu64 " more like it)", withheld);
    buffer_append_byte(&line, '\n');
    fwrite(line.data, 1, line.length, stderr);
    buffer_free(&line);
}

void diag(enum diag_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(level, 0, format, arguments);
    va_end(arguments);
}

static bool take_allowance(struct diag_limit *limit, uint64_t *withheld)
{
    int64_t now = clock_steady();
    pthread_mutex_lock(&limits_lock);
    if (now >= limit->period_end) {
        limit->period_end = now + MINUTE;
        limit->written = 0;
    }
    bool allowed = limit->written < MESSAGES_A_MINUTE;
    *withheld = limit->withheld;
    limit->written += allowed;
    limit->withheld = allowed ? 0 : limit->withheld + 1;
    pthread_mutex_unlock(&limits_lock);
    return allowed;
}

void diag_limited(struct diag_limit *limit, enum diag_level level, const char *format, ...)
{
    uint64_t withheld = 0;
    if (!take_allowance(limit, &withheld))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, withheld, format, arguments);
    va_end(arguments);
}
