#include "sink/runner/set_aside.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"

/* The records that wait may take this share of `spool-size`. */
#define SHARE_OF_SPOOL 16
#define RESENT_BATCH_SIZE (256 * KIB)

struct published_counts {
    uint64_t held;
    uint64_t resent;
    struct spool_range resending;
};

/* The file holds the records that are being resent, if any, with the entry that says so, and then
 * from `held_offset` on those that wait. */
struct set_aside {
    struct spool *spool;
    const struct cursor *cursor;
    char *path; /* NULL for a temporary spool */
    struct buffer repeatable;

    /* Copies, for those who must not wait for the disk. No lock is taken under this one. */
    pthread_mutex_t published_mutex;
    struct published_counts published;
    atomic_bool may_be_resending;

    pthread_mutex_t mutex; /* guards the rest and the file; it is taken before the spool's locks */
    uint64_t size;         /* of the sound part of the file */
    bool name_is_safe;     /* its folder has been synced since the file was made */
    uint64_t held_offset;
    uint64_t held;
    struct spool_range resending;
    uint64_t resent;
    int64_t tidy_due; /* on the steady clock, after a failure */
};

static uint64_t count_from(struct spool_range range, uint64_t position)
{
    uint64_t first = position > range.first ? position : range.first;
    return range.end > first ? range.end - first : 0;
}

static void publish(struct set_aside *aside)
{
    pthread_mutex_lock(&aside->published_mutex);
    aside->published = (struct published_counts){aside->held, aside->resent, aside->resending};
    pthread_mutex_unlock(&aside->published_mutex);
    aside->may_be_resending = aside->resending.end != 0;
}

static void publish_and_unlock(struct set_aside *aside)
{
    publish(aside);
    pthread_mutex_unlock(&aside->mutex);
}

uint64_t set_aside_first_repeatable(const struct set_aside *aside)
{
    uint64_t oldest = spool_first(aside->spool);
    uint64_t position = cursor_position(aside->cursor);
    return oldest < position ? oldest : position;
}

/* Positions mean nothing under another spool's id, and a cursor that was made after them never
 * meets them. The records of such a resend simply wait again. */
static void note_entry(struct set_aside *aside, const struct aside_entry *entry, uint64_t *records)
{
    bool is_ours = slice_equals(entry->spool_id, slice_from_text(spool_id(aside->spool)));
    if (entry->kind != ASIDE_RESEND) {
        ++*records;
        aside->held++;
        if (is_ours && entry->position >= set_aside_first_repeatable(aside))
            wire_put_u64(&aside->repeatable, entry->position);
    } else if (is_ours && entry->position >= cursor_state(aside->cursor).born) {
        aside->resending = (struct spool_range){entry->position, entry->position + *records};
        aside->resent = count_from(aside->resending, cursor_position(aside->cursor));
        aside->held_offset = aside->size;
        aside->held = 0;
    }
}

static bool load(struct set_aside *aside, struct error *error)
{
    struct aside_reader reader = {.fd = open(aside->path, O_RDONLY | O_CLOEXEC),
                                  .path = aside->path};
    if (reader.fd < 0)
        return errno == ENOENT || files_explain(error, "open", aside->path);
    struct aside_entry entry;
    enum aside_read read;
    uint64_t records = 0;
    while ((read = aside_file_read(&reader, &entry, error)) == ASIDE_READ_ENTRY) {
        aside->size = reader.offset;
        note_entry(aside, &entry, &records);
    }
    if (read == ASIDE_READ_DAMAGED) {
        files_set_aside(aside->path, "only the records before the damage can be resent");
        (void)!truncate(aside->path, (off_t)aside->size);
    }
    /* A killed server may have left entries in the page cache alone, and they are relied on now. */
    bool loaded = read != ASIDE_READ_FAILED &&
                  ((fdatasync(reader.fd) == 0 && files_sync_parent(aside->path)) ||
                   files_explain(error, "sync", aside->path));
    close(reader.fd);
    buffer_free(&reader.bytes);
    return loaded;
}

struct set_aside *set_aside_open(struct spool *spool, const struct cursor *cursor,
                                 const char *folder, struct error *error)
{
    struct set_aside *aside = memory_zeroed(sizeof *aside);
    *aside = (struct set_aside){.spool = spool,
                                .cursor = cursor,
                                .published_mutex = PTHREAD_MUTEX_INITIALIZER,
                                .mutex = PTHREAD_MUTEX_INITIALIZER};
    aside->path = folder ? aside_file_path(folder, cursor_name(cursor)) : NULL;
    if (aside->path && !load(aside, error)) {
        set_aside_close(aside);
        return NULL;
    }
    publish(aside);
    return aside;
}

void set_aside_close(struct set_aside *aside)
{
    if (!aside)
        return;
    buffer_free(&aside->repeatable);
    free(aside->path);
    free(aside);
}

/* With the lock held. The cursor passes a record only after this, so a crash here loses none. */
static bool append_entry(struct set_aside *aside, struct aside_entry entry, struct error *error)
{
    struct buffer bytes = {0};
    aside_file_append_stamp(&bytes); /* this also replaces the stamp of an earlier version */
    size_t stamp_size = bytes.length;
    uint64_t end = aside->size ? aside->size : stamp_size;
    aside->name_is_safe &= aside->size > 0;
    entry.spool_id = slice_from_text(spool_id(aside->spool));
    aside_file_append_entry(&entry, &bytes);
    int fd = open(aside->path, O_WRONLY | O_CLOEXEC | (aside->size ? 0 : O_CREAT), 0600);
    bool stored = fd >= 0 && files_write_at(fd, slice_head(buffer_slice(&bytes), stamp_size), 0) &&
                  files_write_at(fd, slice_after(buffer_slice(&bytes), stamp_size), end) &&
                  fdatasync(fd) == 0 && (aside->name_is_safe || files_sync_parent(aside->path));
    aside->name_is_safe |= stored;
    if (stored) {
        aside->size = end + bytes.length - stamp_size;
    } else {
        files_explain(error, "write", aside->path);
        (void)!ftruncate(fd, (off_t)aside->size);
    }
    files_close_quietly(fd);
    buffer_free(&bytes);
    return stored;
}

/* With the lock held. Someone may have deleted the file to be rid of the records. */
static void notice_deletion(struct set_aside *aside)
{
    if (!aside->size || access(aside->path, F_OK) == 0 || errno != ENOENT)
        return;
    aside->size = aside->held_offset = aside->held = 0;
    aside->resending = (struct spool_range){0};
}

static bool has_room(const struct set_aside *aside, struct error *error)
{
    if (aside->size - aside->held_offset < spool_usage(aside->spool).limit / SHARE_OF_SPOOL)
        return true;
    const char *sink = cursor_name(aside->cursor);
    error_set(error,
              "the records that it has set aside fill their share of spool-size; look at them with "
              "`logpond refused %s`, then add --resend or --discard",
              sink);
    error->code = EFBIG;
    return false;
}

bool set_aside_add(struct set_aside *aside, const struct aside_record *record, struct error *error)
{
    if (!aside->path)
        return error_set(error, "there is no folder to set a record aside in; set state-dir");
    struct batch_builder batch = {0};
    batch_begin_run(&batch, &record->origin);
    batch_add_frame(&batch, record->frame);
    batch_end_run(&batch);
    struct aside_entry entry = {.kind = record->kind,
                                .position = record->position,
                                .reason = record->reason,
                                .run = slice_after(buffer_slice(&batch.bytes), BATCH_HEADER_SIZE)};
    pthread_mutex_lock(&aside->mutex);
    notice_deletion(aside);
    bool added = has_room(aside, error) && append_entry(aside, entry, error);
    aside->held += added;
    publish_and_unlock(aside);
    buffer_free(&batch.bytes);
    return added;
}

void set_aside_take_repeatable(struct set_aside *aside, struct buffer *positions)
{
    *positions = aside->repeatable;
    aside->repeatable = (struct buffer){0};
}

/* Call it with the lock held. A sink that leaves the configuration and returns may get a cursor
 * that starts beyond the records being resent. Those records then wait again, as they do in
 * note_entry. */
static void call_off_resend(struct set_aside *aside)
{
    uint64_t count = count_from(aside->resending, 0);
    aside->held += count;
    aside->resent -= MIN(aside->resent, count);
    aside->held_offset = 0;
    aside->resending = (struct spool_range){0};
}

static void keep_only_held(const struct set_aside *aside)
{
    struct buffer kept = {0};
    struct error unused;
    aside_file_append_stamp(&kept);
    int fd = open(aside->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && files_read_at(fd, &kept, aside->size - aside->held_offset, aside->held_offset))
        (void)files_replace(aside->path, buffer_slice(&kept), &unused);
    files_close_quietly(fd);
    buffer_free(&kept);
}

/* Call it with the lock held. Removes the resent records from the file once the cursor has
 * passed them all. Whatever fails, either the old file or the new is in place, and its size
 * tells which. */
static void drop_if_resent(struct set_aside *aside)
{
    if (!aside->resending.end)
        return;
    struct cursor_state cursor = cursor_state(aside->cursor);
    if (cursor.born > aside->resending.first)
        call_off_resend(aside);
    if (!aside->resending.end || cursor.position < aside->resending.end)
        return;
    if (aside->held)
        keep_only_held(aside);
    else
        unlink(aside->path);
    notice_deletion(aside);
    struct stat status;
    if (stat(aside->path, &status) == 0 && (uint64_t)status.st_size < aside->size) {
        aside->size = (uint64_t)status.st_size;
        aside->held_offset = 0;
        aside->resending = (struct spool_range){0};
        aside->name_is_safe = false;
    }
    aside->tidy_due = aside->resending.end ? clock_steady() + MINUTE : 0;
}

/* With the lock held, which keeps the sink from passing the gap before it knows what is in it. */
static bool begin_resend(struct set_aside *aside, struct error *error)
{
    if (aside->resending.end)
        return error_set(error, "the sink has yet to take the records that were resent before");
    aside->may_be_resending = true; /* before the gap is made, so that the sink takes the lock */
    uint64_t first = 0;
    if (!spool_skip(aside->spool, aside->held, &first, error) ||
        !append_entry(aside, (struct aside_entry){.kind = ASIDE_RESEND, .position = first}, error))
        return false;
    aside->resending = (struct spool_range){first, first + aside->held};
    aside->resent += aside->held;
    aside->held_offset = aside->size;
    aside->held = 0;
    return true;
}

bool set_aside_resend(struct set_aside *aside, uint64_t *count, struct error *error)
{
    pthread_mutex_lock(&aside->mutex);
    notice_deletion(aside);
    drop_if_resent(aside);
    *count = aside->held;
    bool begun = aside->held == 0 || begin_resend(aside, error);
    publish_and_unlock(aside);
    return begun;
}

/* With the lock held. Sets errno. */
static bool cut_off_held(struct set_aside *aside)
{
    int fd = open(aside->path, O_WRONLY | O_CLOEXEC);
    bool is_cut = fd >= 0 && (aside->held_offset ? ftruncate(fd, (off_t)aside->held_offset)
                                                 : unlink(aside->path)) == 0;
    if (is_cut) {
        aside->size = aside->held_offset;
        aside->held = 0;
    }
    bool is_safe = is_cut && (aside->size ? fdatasync(fd) == 0 : files_sync_parent(aside->path));
    files_close_quietly(fd);
    return is_safe;
}

bool set_aside_discard(struct set_aside *aside, uint64_t *count, struct error *error)
{
    pthread_mutex_lock(&aside->mutex);
    notice_deletion(aside);
    *count = aside->held;
    bool discarded =
        aside->held == 0 || cut_off_held(aside) || files_explain(error, "empty", aside->path);
    publish_and_unlock(aside);
    return discarded;
}

struct spool_range set_aside_resending(struct set_aside *aside)
{
    if (!aside->may_be_resending)
        return (struct spool_range){0};
    pthread_mutex_lock(&aside->mutex);
    struct spool_range range = aside->resending;
    pthread_mutex_unlock(&aside->mutex);
    return range;
}

static bool fill_resent(struct aside_reader *reader, uint64_t next, struct spool_range wanted,
                        struct resent_batch *batch, struct error *error)
{
    batch->body.length = 0;
    batch->range = (struct spool_range){wanted.first, wanted.first};
    while (next < wanted.end && batch->body.length < RESENT_BATCH_SIZE) {
        struct aside_entry entry;
        enum aside_read read = aside_file_read(reader, &entry, error);
        if (read != ASIDE_READ_ENTRY)
            return read != ASIDE_READ_FAILED &&
                   error_set(error, "%s is damaged; restart logpond", reader->path);
        if (entry.kind == ASIDE_RESEND || next++ < wanted.first)
            continue;
        bool is_routed = entry.kind == ASIDE_REFUSED;
        if (batch->body.length && is_routed != batch->is_routed)
            break;
        batch->is_routed = is_routed;
        buffer_append(&batch->body, entry.run);
        batch->range.end = next;
        batch->next_offset = reader->offset;
    }
    return true;
}

bool set_aside_read_resent(struct set_aside *aside, uint64_t position, struct resent_batch *batch,
                           struct error *error)
{
    pthread_mutex_lock(&aside->mutex);
    notice_deletion(aside);
    struct spool_range all = aside->resending;
    publish_and_unlock(aside);
    /* No other thread changes that part of the file. */
    bool follows = batch->range.end > all.first && batch->range.end <= position;
    struct aside_reader reader = {.fd = open(aside->path, O_RDONLY | O_CLOEXEC),
                                  .path = aside->path,
                                  .offset = follows ? batch->next_offset : 0};
    if (reader.fd < 0)
        return files_explain(error, "open", aside->path);
    bool read = fill_resent(&reader, follows ? batch->range.end : all.first,
                            (struct spool_range){position, all.end}, batch, error);
    close(reader.fd);
    buffer_free(&reader.bytes);
    return read;
}

void set_aside_tidy(struct set_aside *aside)
{
    if (!aside->may_be_resending)
        return;
    pthread_mutex_lock(&aside->mutex);
    if (aside->resending.end && clock_steady() >= aside->tidy_due)
        drop_if_resent(aside);
    publish_and_unlock(aside);
}

struct set_aside_counts set_aside_count(struct set_aside *aside, uint64_t position)
{
    pthread_mutex_lock(&aside->published_mutex);
    struct published_counts now = aside->published;
    pthread_mutex_unlock(&aside->published_mutex);
    return (struct set_aside_counts){now.held, now.resent, count_from(now.resending, position)};
}
