#include "sink/file/archive.h"

#include <errno.h>
#include <stdlib.h>

#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "logfile/rotated_name.h"

#define RETRY_INTERVAL MINUTE

/* A rotated file further ahead than this was named by a wrong clock, and is not followed. */
#define LONGEST_DISORDER HOUR

/* Finds which plain and compressed forms of a rotated file exist, and their size. This is read
 * from the disk and never stored, so no crash can make it untrue. Returns false only if no form
 * exists for certain. */
static bool measure(const struct log_folder *folder, struct rotated_file *file)
{
    bool exists = false;
    file->size = 0;
    for (enum compression form = 0; form < COMPRESSION_COUNT; form++) {
        char *path = memory_printf("%s%s", file->path, compression_suffixes[form]);
        struct stat status;
        bool found = log_folder_stat(folder, path, &status);
        exists |= found || errno != ENOENT;
        file->size += found ? (uint64_t)status.st_size : 0;
        if (form == COMPRESSION_NONE)
            file->is_plain = found;
        free(path);
    }
    return exists;
}

static void note_gone(const struct archive *archive, const char *path)
{
    file_set_note(archive->set,
                  (struct ledger_entry){.path = slice_from_text(path), .kind = LEDGER_GONE});
}

static void free_file(struct rotated_file *file)
{
    free(file->path);
    free(file->source);
    free(file);
}

static void compress_if_plain(struct archive *archive, struct rotated_file *file)
{
    if (!archive->compressor || !file->is_plain || file->has_job)
        return;
    file->has_job = true;
    file->job.path = file->path;
    archive->jobs++;
    archive->pending += file->size;
    compressor_add(archive->compressor, &file->job);
}

static void end_job(struct archive *archive, struct rotated_file *file)
{
    file->has_job = false;
    archive->jobs--;
    archive->pending -= file->size;
}

void archive_add(struct archive *archive, const struct ledger_entry *entry)
{
    struct rotated_file *file = memory_zeroed(sizeof *file);
    file->path = slice_to_text(entry->path);
    file->source = entry->source.length ? slice_to_text(entry->source) : NULL;
    file->received = entry->received;
    file->order = entry->order;
    if (!measure(archive->set->folder, file)) {
        note_gone(archive, file->path);
        free_file(file);
        return;
    }
    struct rotated_file *before = TAILQ_LAST(&archive->files, rotated_list);
    while (before && before->received.last > file->received.last)
        before = TAILQ_PREV(before, rotated_list, link);
    if (before)
        TAILQ_INSERT_AFTER(&archive->files, before, file, link);
    else
        TAILQ_INSERT_HEAD(&archive->files, file, link);
    archive->count++;
    archive->size += file->size;
    compress_if_plain(archive, file);
}

static int by_age(const void *left, const void *right)
{
    const struct ledger_entry *a = left;
    const struct ledger_entry *b = right;
    if (a->received.last != b->received.last)
        return a->received.last < b->received.last ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

bool archive_open(struct archive *archive, struct file_set *set, struct slice entries,
                  enum compression compression, struct error *error)
{
    TAILQ_INIT(&archive->files);
    archive->set = set;
    archive->retry_due = NEVER;
    if (compression != COMPRESSION_NONE &&
        !(archive->compressor = compressor_start(set->folder, compression, error)))
        return false;
    size_t count = 0;
    struct ledger_entry *sorted = ledger_entry_sort(entries, by_age, &count);
    for (size_t i = 0; i < count; i++)
        archive_add(archive, &sorted[i]);
    free(sorted);
    return true;
}

void archive_close(struct archive *archive)
{
    compressor_stop(archive->compressor);
    for (struct rotated_file *file = TAILQ_FIRST(&archive->files), *next; file; file = next) {
        next = TAILQ_NEXT(file, link);
        free_file(file);
    }
}

static bool is_rotated_from(const struct rotated_file *rotated, const struct log_file *file)
{
    struct rotated_name name;
    return rotated_name_parse(rotated->path, &name) &&
           slice_equals(name.live, slice_from_text(file->path));
}

/* A batch's records share their time, and the batches of two reactors can reach the spool out of
 * turn. So a file's last record need not be later than its predecessor's. */
static int64_t time_after_predecessors(const struct archive *archive, const struct log_file *file)
{
    for (const struct rotated_file *rotated = TAILQ_LAST(&archive->files, rotated_list);
         rotated && rotated->received.last >= file->received.last;
         rotated = TAILQ_PREV(rotated, rotated_list, link)) {
        if (rotated->received.last < file->received.last + LONGEST_DISORDER &&
            is_rotated_from(rotated, file))
            return rotated->received.last + 1;
    }
    return file->received.last;
}

char *archive_name_for(const struct archive *archive, struct log_file *file)
{
    for (file->received.last = time_after_predecessors(archive, file);; file->received.last++) {
        struct rotated_file probe = {.path = rotated_name_make(file->path, file->received.last)};
        measure(archive->set->folder, &probe);
        if (!probe.is_plain && probe.size == 0)
            return probe.path;
        free(probe.path);
    }
}

static bool delete_all_forms(const struct log_folder *folder, const char *plain,
                             struct error *error)
{
    bool deleted = true;
    for (enum compression form = 0; deleted && form < COMPRESSION_COUNT; form++) {
        char *path = memory_printf("%s%s", plain, compression_suffixes[form]);
        deleted = log_folder_delete(folder, path) || files_explain(error, "delete", path);
        free(path);
    }
    return deleted;
}

void archive_delete(struct archive *archive, struct rotated_file *file)
{
    static struct diag_limit limit;
    const struct log_folder *folder = archive->set->folder;
    if (file->has_job) {
        compressor_withdraw(archive->compressor, &file->job);
        end_job(archive, file);
    }
    /* The ledger forgets it only once no power cut can bring it back. */
    struct error error;
    if (delete_all_forms(folder, file->path, &error) &&
        log_folder_sync_names(folder, file->path, &error)) {
        log_folder_prune(folder, file->path);
        note_gone(archive, file->path);
    } else {
        diag_limited(&limit, DIAG_WARNING, "%s", error.text);
    }
    archive->size -= file->size;
    archive->count--;
    TAILQ_REMOVE(&archive->files, file, link);
    free_file(file);
}

int64_t archive_tend(struct archive *archive)
{
    int64_t now = clock_steady();
    for (struct compression_job *job;
         archive->jobs && (job = compressor_collect(archive->compressor));) {
        struct rotated_file *file = CONTAINER_OF(job, struct rotated_file, job);
        end_job(archive, file);
        archive->size -= file->size;
        measure(archive->set->folder, file);
        archive->size += file->size;
        if (file->is_plain && archive->retry_due == NEVER)
            archive->retry_due = now + RETRY_INTERVAL;
    }
    if (now >= archive->retry_due) {
        archive->retry_due = NEVER;
        for (struct rotated_file *file = TAILQ_FIRST(&archive->files); file;
             file = TAILQ_NEXT(file, link))
            compress_if_plain(archive, file);
    }
    if (archive->jobs)
        return ARCHIVE_POLL_INTERVAL;
    return archive->retry_due == NEVER ? NEVER : archive->retry_due - now;
}
