#include "sink/file/checkpointer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

struct checkpointer {
    const struct log_folder *folder;
    struct ledger *ledger;
    struct sink_link *link;
    pthread_t thread;

    struct monitor monitor;
    struct checkpoint wanted; /* its position is 0 if none is */
    bool working;
    bool stopping;
    bool failed;
    struct error failure;
};

/* A slow disk needs long for thousands of files, but the sink is not stuck while it gets on. */
static void show_progress(const struct checkpointer *checkpointer)
{
    sink_expect_delay(checkpointer->link, SINK_STALL_TIME);
}

/* Opens the file by name, so that the writer is free to close its own descriptor. Returns -1 if the
 * name now leads elsewhere, or nowhere. */
static int open_again(const struct checkpointer *checkpointer, const struct ledger_entry *entry)
{
    show_progress(checkpointer);
    char *path = slice_to_text(entry->path);
    struct error ignored;
    int fd = log_folder_open(checkpointer->folder, path, O_RDONLY, &ignored);
    free(path);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == entry->inode))
        return fd;
    close(fd);
    return -1;
}

/* With all the writes under way at once, the syncs that follow have little to wait for. */
static void start_writeback(const struct checkpointer *checkpointer, struct slice entries)
{
    for (struct ledger_entry entry; ledger_entry_next(&entries, &entry);) {
        int fd = open_again(checkpointer, &entry);
        if (fd >= 0) {
            (void)sync_file_range(fd, 0, (off_t)entry.length, SYNC_FILE_RANGE_WRITE);
            close(fd);
        }
    }
}

static bool sync_data(const struct checkpointer *checkpointer, const struct checkpoint *checkpoint,
                      struct error *error)
{
    struct slice entries = buffer_slice(&checkpoint->entries);
    bool synced = true;
    bool missed_any = false;
    for (struct ledger_entry entry; synced && ledger_entry_next(&entries, &entry);) {
        int fd = open_again(checkpointer, &entry);
        missed_any |= fd < 0;
        if (fd >= 0) {
            synced = fdatasync(fd) == 0 ||
                     error_from_errno(error, "cannot sync %.*s", SLICE_PRINTF(entry.path));
            if (synced && checkpoint->is_flood)
                (void)posix_fadvise(fd, 0, (off_t)entry.length, POSIX_FADV_DONTNEED);
            close(fd);
        }
    }
    return synced && (!missed_any || log_folder_sync_all(checkpointer->folder, error));
}

static bool sync_names(const struct checkpointer *checkpointer, struct slice entries,
                       struct error *error)
{
    bool synced = true;
    for (struct ledger_entry entry; synced && ledger_entry_next(&entries, &entry);) {
        show_progress(checkpointer);
        char *path = slice_to_text(entry.path);
        synced = log_folder_sync_names(checkpointer->folder, path, error);
        free(path);
    }
    return synced;
}

/* A crash before the ledger is written leaves the last checkpoint in force, and one after it leaves
 * a cursor that the next open moves up. */
static bool take_checkpoint(const struct checkpointer *checkpointer,
                            const struct checkpoint *checkpoint, struct error *error)
{
    struct slice entries = buffer_slice(&checkpoint->entries);
    start_writeback(checkpointer, entries);
    if (!sync_data(checkpointer, checkpoint, error) ||
        !sync_names(checkpointer, buffer_slice(&checkpoint->new_files), error) ||
        (entries.length &&
         !ledger_record(checkpointer->ledger, entries, checkpoint->position, error)))
        return false;
    sink_confirm(checkpointer->link, checkpoint->position);
    return true;
}

static void free_checkpoint(struct checkpoint *checkpoint)
{
    buffer_free(&checkpoint->entries);
    buffer_free(&checkpoint->new_files);
}

static void *run(void *argument)
{
    struct checkpointer *checkpointer = argument;
    monitor_lock(&checkpointer->monitor);
    while (!checkpointer->failed && (checkpointer->wanted.position || !checkpointer->stopping)) {
        if (!checkpointer->wanted.position) {
            monitor_wait(&checkpointer->monitor, NEVER);
            continue;
        }
        struct checkpoint checkpoint = checkpointer->wanted;
        checkpointer->wanted = (struct checkpoint){0};
        checkpointer->working = true;
        monitor_unlock(&checkpointer->monitor);

        bool taken = take_checkpoint(checkpointer, &checkpoint, &checkpointer->failure);
        free_checkpoint(&checkpoint);

        monitor_lock(&checkpointer->monitor);
        checkpointer->working = false;
        checkpointer->failed = !taken;
        monitor_wake(&checkpointer->monitor);
    }
    monitor_unlock(&checkpointer->monitor);
    return NULL;
}

struct checkpointer *checkpointer_start(const struct log_folder *folder, struct ledger *ledger,
                                        struct sink_link *link, struct error *error)
{
    struct checkpointer *checkpointer = memory_zeroed(sizeof *checkpointer);
    checkpointer->folder = folder;
    checkpointer->ledger = ledger;
    checkpointer->link = link;
    monitor_init(&checkpointer->monitor);
    if (thread_start(&checkpointer->thread, "checkpoints", run, checkpointer, error))
        return checkpointer;
    monitor_destroy(&checkpointer->monitor);
    free(checkpointer);
    return NULL;
}

static bool is_sound(struct checkpointer *checkpointer, bool wait, struct error *error)
{
    monitor_lock(&checkpointer->monitor);
    while (wait && !checkpointer->failed &&
           (checkpointer->wanted.position || checkpointer->working))
        monitor_wait(&checkpointer->monitor, NEVER);
    bool failed = checkpointer->failed;
    if (failed)
        *error = checkpointer->failure;
    monitor_unlock(&checkpointer->monitor);
    return !failed;
}

bool checkpointer_request(struct checkpointer *checkpointer, struct checkpoint checkpoint,
                          bool wait, struct error *error)
{
    monitor_lock(&checkpointer->monitor);
    struct buffer piled = checkpointer->wanted.entries;
    buffer_append(&piled, buffer_slice(&checkpoint.entries));
    checkpointer->wanted.entries = (struct buffer){0};
    ledger_entry_keep_newest(buffer_slice(&piled), &checkpointer->wanted.entries);
    buffer_free(&piled);
    buffer_append(&checkpointer->wanted.new_files, buffer_slice(&checkpoint.new_files));
    checkpointer->wanted.position = checkpoint.position;
    checkpointer->wanted.is_flood |= checkpoint.is_flood;
    monitor_wake(&checkpointer->monitor);
    monitor_unlock(&checkpointer->monitor);
    free_checkpoint(&checkpoint);
    return is_sound(checkpointer, wait, error);
}

bool checkpointer_wait(struct checkpointer *checkpointer, struct error *error)
{
    return is_sound(checkpointer, true, error);
}

void checkpointer_stop(struct checkpointer *checkpointer)
{
    if (!checkpointer)
        return;
    monitor_lock(&checkpointer->monitor);
    checkpointer->stopping = true;
    monitor_wake(&checkpointer->monitor);
    monitor_unlock(&checkpointer->monitor);
    pthread_join(checkpointer->thread, NULL);
    free_checkpoint(&checkpointer->wanted);
    monitor_destroy(&checkpointer->monitor);
    free(checkpointer);
}
