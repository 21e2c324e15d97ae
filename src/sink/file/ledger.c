#include "sink/file/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/stamp.h"
#include "base/wire.h"

/* Space kept ready past the end, so that a full disk still takes the checkpoints that free the
 * spool. Also how far the log may outgrow twice its entries before it is written afresh. */
#define HEADROOM (256 * KIB)

static const struct stamp stamp = {"LOGPONDL", 2};

struct ledger {
    pthread_mutex_t mutex;
    char *path;
    const char *spool_id;
    int fd; /* -1 after a failure */
    uint64_t size;
    uint64_t compact_at;
};

/* A ledger's file, read. */
struct contents {
    struct buffer bytes;
    size_t sound_length;
    bool damaged;
    uint64_t position;
    uint64_t sequence;
    struct buffer entries;
};

static void append_transaction(const struct ledger *ledger, struct slice entries, uint64_t position,
                               struct buffer *out)
{
    size_t start = out->length;
    wire_put_string(out, slice_from_text(ledger->spool_id));
    wire_put_u64(out, position);
    wire_put_string(out, entries);
    wire_put_u32(out, crc32c(0, slice_after(buffer_slice(out), start)));
}

static bool read_transaction(const char *spool_id, struct contents *contents)
{
    struct slice start = slice_after(buffer_slice(&contents->bytes), contents->sound_length);
    struct wire_reader reader = {.rest = start};
    bool same_spool = slice_equals(wire_take_string(&reader), slice_from_text(spool_id));
    uint64_t position = wire_take_u64(&reader);
    struct slice entries = wire_take_string(&reader);
    uint32_t crc = crc32c(0, slice_head(start, start.length - reader.rest.length));
    if (wire_take_u32(&reader) != crc || reader.failed) {
        contents->damaged = !reader.failed; /* one that is merely cut short was never relied on */
        return false;
    }

    contents->sound_length += start.length - reader.rest.length;
    if (same_spool && position > contents->position)
        contents->position = position;
    for (struct ledger_entry entry; ledger_entry_next(&entries, &entry);) {
        entry.position = same_spool ? entry.position : 0;
        ledger_entry_append(&entry, &contents->entries);
        if (entry.sequence > contents->sequence)
            contents->sequence = entry.sequence;
    }
    return true;
}

/* Reads up to the first transaction that is torn or damaged. */
static enum stamp_check read_transactions(const char *path, const char *spool_id,
                                          struct contents *contents, struct error *error)
{
    enum stamp_check check = stamp_check(&stamp, buffer_slice(&contents->bytes), path, error);
    if (check == STAMP_CURRENT) {
        contents->sound_length = STAMP_SIZE;
        while (read_transaction(spool_id, contents))
            continue;
    }
    return check;
}

void ledger_peek(const char *path, struct buffer *entries)
{
    struct contents contents = {0};
    struct error ignored;
    if (files_read_all(path, &contents.bytes) &&
        read_transactions(path, "", &contents, &ignored) == STAMP_CURRENT)
        ledger_entry_keep_newest(buffer_slice(&contents.entries), entries);
    buffer_free(&contents.bytes);
    buffer_free(&contents.entries);
}

/* A missing ledger is an empty one. */
static bool read_contents(const struct ledger *ledger, struct contents *contents,
                          struct error *error)
{
    if (!files_read_all(ledger->path, &contents->bytes))
        return errno == ENOENT || files_explain(error, "read", ledger->path);
    enum stamp_check check = read_transactions(ledger->path, ledger->spool_id, contents, error);
    if (check != STAMP_FUTURE && (contents->damaged || contents->sound_length <= STAMP_SIZE))
        files_set_aside(ledger->path, "its sink may repeat some records");
    return check != STAMP_FUTURE;
}

static bool open_for_appending(struct ledger *ledger, uint64_t size, struct error *error)
{
    ledger->size = size;
    ledger->compact_at = 2 * size + HEADROOM;
    ledger->fd = open(ledger->path, O_WRONLY | O_CLOEXEC);
    if (ledger->fd < 0)
        return files_explain(error, "open", ledger->path);
    (void)fallocate(ledger->fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)(ledger->compact_at + HEADROOM));
    return true;
}

/* Writes the ledger afresh with the newest entries alone. That also puts on stable storage whatever
 * was read from the page cache after a kill or a failed sync. */
static bool compact(struct ledger *ledger, struct ledger_state *state, struct error *error)
{
    struct contents contents = {0};
    struct buffer fresh = {0};
    bool done = read_contents(ledger, &contents, error);
    if (done) {
        state->position = contents.position;
        state->sequence = contents.sequence;
        ledger_entry_keep_newest(buffer_slice(&contents.entries), &state->entries);
        stamp_append(&stamp, &fresh);
        append_transaction(ledger, buffer_slice(&state->entries), state->position, &fresh);
        if (files_replace(ledger->path, buffer_slice(&fresh), error))
            done = open_for_appending(ledger, fresh.length, error);
        else /* With no space for a copy, it goes on in the old file's headroom. */
            done = files_disk_is_full(error) && contents.sound_length &&
                   open_for_appending(ledger, contents.sound_length, error);
    }
    buffer_free(&fresh);
    buffer_free(&contents.bytes);
    buffer_free(&contents.entries);
    return done;
}

struct ledger *ledger_open(const char *path, const char *spool_id, struct ledger_state *state,
                           struct error *error)
{
    struct ledger *ledger = memory_zeroed(sizeof *ledger);
    pthread_mutex_init(&ledger->mutex, NULL);
    ledger->path = memory_strdup(path);
    ledger->spool_id = spool_id;
    ledger->fd = -1;
    if (compact(ledger, state, error))
        return ledger;
    ledger_close(ledger);
    return NULL;
}

static void close_file(struct ledger *ledger)
{
    files_close_quietly(ledger->fd);
    ledger->fd = -1;
}

static bool record_locked(struct ledger *ledger, struct slice transaction, struct error *error)
{
    if (ledger->fd < 0)
        return error_set(error, "an earlier write to %s failed", ledger->path);
    /* A crash here leaves a torn transaction, which reads as none. Nothing relies on it yet. */
    if (!files_write_at(ledger->fd, transaction, ledger->size) || fdatasync(ledger->fd) != 0) {
        files_explain(error, "write", ledger->path);
        close_file(ledger);
        return false;
    }
    ledger->size += transaction.length;
    if (ledger->size < ledger->compact_at)
        return true;

    close_file(ledger);
    struct ledger_state state = {0};
    bool compacted = compact(ledger, &state, error);
    buffer_free(&state.entries);
    return compacted;
}

bool ledger_record(struct ledger *ledger, struct slice entries, uint64_t position,
                   struct error *error)
{
    struct buffer transaction = {0};
    append_transaction(ledger, entries, position, &transaction);
    pthread_mutex_lock(&ledger->mutex);
    bool recorded = record_locked(ledger, buffer_slice(&transaction), error);
    pthread_mutex_unlock(&ledger->mutex);
    buffer_free(&transaction);
    return recorded;
}

void ledger_close(struct ledger *ledger)
{
    if (!ledger)
        return;
    close_file(ledger);
    pthread_mutex_destroy(&ledger->mutex);
    free(ledger->path);
    free(ledger);
}
