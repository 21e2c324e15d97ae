#include "base/diag.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"

enum { MESSAGES_A_MINUTE = 5, LONGEST_MESSAGE = 2048, WAIT_MILLISECONDS = 200 };

static pthread_mutex_t limits_lock = PTHREAD_MUTEX_INITIALIZER;

static bool may_drop;
static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t dropped;

void diag_never_stall(void)
{
    may_drop = true;
}

/* This polls, since O_NONBLOCK would also affect the other programs that share the stream. A poll
 * promises room for PIPE_BUF bytes. Once a message has been dropped, it no longer waits. */
static bool put(struct slice text)
{
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    while (text.length) {
        struct slice part = slice_head(text, PIPE_BUF);
        if ((may_drop && poll(&output, 1, dropped ? 0 : WAIT_MILLISECONDS) == 0) ||
            fwrite(part.data, 1, part.length, stderr) < part.length)
            return false;
        text = slice_after(text, part.length);
    }
    return true;
}

static void put_or_count(struct slice line)
{
    struct buffer text = {0};
    pthread_mutex_lock(&output_lock);
    if (dropped)
        buffer_printf(&text,
                      "logpond: warning: standard error had no room; messages lost: %" PRIu64 "\n",
                      dropped);
    buffer_append(&text, line);
    dropped = put(buffer_slice(&text)) ? 0 : dropped + 1;
    pthread_mutex_unlock(&output_lock);
    buffer_free(&text);
}

static const int priorities[] = {
    [DIAG_ERROR] = LOG_ERR, [DIAG_WARNING] = LOG_WARNING, [DIAG_INFO] = LOG_INFO};

/* systemd names the stream that it gave, which a shell may have replaced since. */
static bool is_journal(void)
{
    const char *given = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!given || fstat(STDERR_FILENO, &status) != 0)
        return false;
    char actual[48];
    snprintf(actual, sizeof actual, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(given, actual) == 0;
}

void diag_lines(struct slice text)
{
    for (const char *end; text.length && (end = memchr(text.data, '\n', text.length));) {
        struct slice line = slice_between(text.data, end + 1);
        fprintf(stderr, "%s%.*s", is_journal() ? "<3>" : "", SLICE_PRINTF(line));
        text = slice_after(text, line.length);
    }
}

__attribute__((format(printf, 3, 0))) static void
write_line(enum diag_level level, uint64_t withheld, const char *format, va_list arguments)
{
    char text[LONGEST_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);

    struct buffer line = {0};
    if (is_journal())
        buffer_printf(&line, "<%d>", priorities[level]);
    else
        buffer_printf(&line, "logpond: %s", level == DIAG_WARNING ? "warning: " : "");
    escape_text(&line, slice_from_text(text));
    if (withheld)
        buffer_printf(&line, " (and %" PRIu64 " more like it)", withheld);
    buffer_append_byte(&line, '\n');
    put_or_count(buffer_slice(&line));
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
