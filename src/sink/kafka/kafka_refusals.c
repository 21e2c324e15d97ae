#include "sink/kafka/kafka_refusals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/files.h"
#include "base/loss.h"
#include "base/memory.h"

/* A sink has a thread of its own, so this lasts from one opening to the next. */
static _Thread_local struct diag_limit reports;

/* A crash may have left half a line. Its record was not confirmed, so it comes again whole. */
static bool end_torn_line(int fd, off_t size)
{
    char last = '\n';
    if (size > 0 && pread(fd, &last, 1, size - 1) < 0)
        return false;
    return last == '\n' || files_write(fd, SLICE("\n"));
}

static bool append_or_undo(int fd, struct slice lines)
{
    struct stat before;
    if (fstat(fd, &before) != 0)
        return false;
    if (end_torn_line(fd, before.st_size) && files_write(fd, lines) && fdatasync(fd) == 0)
        return true;
    /* Else each retry on a full disk would add a piece. */
    int cause = errno;
    if (ftruncate(fd, before.st_size) == 0)
        errno = cause;
    return false;
}

/* The cursor moves only after this, so a crash here repeats the lines and loses none. */
static bool append_durably(const char *path, struct slice lines, struct error *error)
{
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || !append_or_undo(fd, lines)) {
        files_close_quietly(fd);
        return files_explain(error, "write", path);
    }
    return (close(fd) == 0 && files_sync_parent(path)) || files_explain(error, "write", path);
}

static void report(const char *sink_name, const struct kafka_message *message, const char *path)
{
    loss_add(LOSS_REFUSED, 1);
    diag_limited(&reports, DIAG_WARNING,
                 "sink \"%s\": Kafka will not take a record of %zu bytes from %.*s (%s); it is set "
                 "aside in %s",
                 sink_name, message->value.length, SLICE_PRINTF(slice_head(message->key, 255)),
                 message->refusal, path);
}

static const struct kafka_message *refused_from(const struct kafka_message *message,
                                                const struct kafka_message *end)
{
    while (message != end && message->fate != KAFKA_REFUSED)
        message = STAILQ_NEXT(message, link);
    return message;
}

bool kafka_refusals_keep(const struct sink_setup *setup, const struct kafka_window *window,
                         const struct kafka_message *end, struct error *error)
{
    const struct kafka_message *first = refused_from(STAILQ_FIRST(&window->messages), end);
    if (first == end)
        return true;
    if (!setup->state_dir)
        return error_set(error,
                         "there is no folder for a record that Kafka refuses; set state-dir");

    struct buffer lines = {0};
    for (const struct kafka_message *message = first; message != end;
         message = refused_from(STAILQ_NEXT(message, link), end)) {
        buffer_append(&lines, message->value);
        buffer_append_byte(&lines, '\n');
    }
    char *path = memory_printf("%s/%s.refused", setup->state_dir, setup->name);
    bool kept = append_durably(path, buffer_slice(&lines), error);
    for (const struct kafka_message *message = first; kept && message != end;
         message = refused_from(STAILQ_NEXT(message, link), end))
        report(setup->name, message, path);
    free(path);
    buffer_free(&lines);
    return kept;
}
