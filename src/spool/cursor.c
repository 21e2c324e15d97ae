#include "spool/cursor.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/spool_internal.h"

#define SUFFIX ".cursor"
#define SAVE_DELAY SECOND

static char *path_of(const struct cursor *cursor)
{
    return memory_printf("%s/%s" SUFFIX, cursor->spool->folder, cursor->name);
}

static struct cursor *new_cursor(struct spool *spool, struct slice name, uint64_t position)
{
    struct cursor *cursor = memory_zeroed(sizeof *cursor);
    *cursor = (struct cursor){.spool = spool,
                              .name = slice_to_text(name),
                              .position = position,
                              .until = UINT64_MAX,
                              .born = position,
                              .offer_limit = position};
    return cursor;
}

static void free_cursor(struct cursor *cursor)
{
    free(cursor->name);
    free(cursor);
}

static struct marker marker_of(const struct cursor *cursor)
{
    return (struct marker){.spool_id = cursor->spool->identity.spool_id,
                           .sequence = cursor->saved.sequence,
                           .values = {[CURSOR_POSITION] = cursor->position,
                                      [CURSOR_BORN] = cursor->born,
                                      [CURSOR_UNTIL] = cursor->until,
                                      [CURSOR_OFFER_LIMIT] = cursor->offer_limit,
                                      [CURSOR_RECEIPT_POSITION] = cursor->receipt.position,
                                      [CURSOR_RECEIPT_SERIAL] = cursor->receipt.serial}};
}

static bool create_file(struct cursor *cursor, struct marker marker, struct error *error)
{
    char *path = path_of(cursor);
    bool created = marker_create(path, &marker, error);
    cursor->saved = marker;
    cursor->has_file = created;
    free(path);
    return created;
}

static bool load_cursor(struct spool *spool, struct slice name, struct error *error)
{
    struct cursor *cursor = new_cursor(spool, name, 0);
    cursor->has_file = true;
    TAILQ_INSERT_TAIL(&spool->cursors, cursor, link);
    char *path = path_of(cursor);
    enum marker_state state = marker_load(path, &cursor->saved, error);
    if (state == MARKER_SOUND &&
        memcmp(&cursor->saved.spool_id, &spool->identity.spool_id, sizeof(struct spool_id)) == 0) {
        cursor->position = cursor->saved.values[CURSOR_POSITION];
        cursor->born = cursor->saved.values[CURSOR_BORN];
        cursor->until = cursor->saved.values[CURSOR_UNTIL];
        cursor->offer_limit = cursor->saved.values[CURSOR_OFFER_LIMIT];
        cursor->receipt.position = cursor->saved.values[CURSOR_RECEIPT_POSITION];
        cursor->receipt.serial = cursor->saved.values[CURSOR_RECEIPT_SERIAL];
    } else if (state != MARKER_FAILED) {
        files_set_aside(path, "its sink starts from the oldest record in the spool and may repeat "
                              "some");
    }
    free(path);
    return state != MARKER_FAILED;
}

bool cursors_load(struct spool *spool, struct error *error)
{
    DIR *folder = opendir(spool->folder);
    if (!folder)
        return files_explain(error, "read", spool->folder);
    bool loaded = true;
    for (const struct dirent *entry; loaded && (entry = readdir(folder));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (dot && strcmp(dot, SUFFIX) == 0)
            loaded = load_cursor(spool, slice_between(entry->d_name, dot), error);
    }
    closedir(folder);
    return loaded;
}

static void save_soon(struct spool *spool)
{
    if (spool->cursors_due == NEVER && spool->folder) {
        spool->cursors_due = clock_steady() + SAVE_DELAY;
        spool_wake_janitor(spool);
    }
}

/* With `cursor_files` held. After a failure the janitor tries again. */
static bool save_cursor(struct cursor *cursor, struct error *error)
{
    monitor_lock(&cursor->spool->monitor);
    struct marker marker = marker_of(cursor);
    bool is_spent = cursor->until != UINT64_MAX && cursor_backlog_locked(cursor) == 0;
    monitor_unlock(&cursor->spool->monitor);
    if (!cursor->has_file || (!is_spent && memcmp(&marker, &cursor->saved, sizeof marker) == 0))
        return true;

    char *path = path_of(cursor);
    bool saved = is_spent || marker_save(path, &marker, error);
    if (is_spent) {
        cursor->has_file = unlink(path) != 0;
    } else if (saved) {
        cursor->saved = marker;
    } else {
        monitor_lock(&cursor->spool->monitor);
        save_soon(cursor->spool);
        monitor_unlock(&cursor->spool->monitor);
    }
    free(path);
    return saved;
}

void cursors_save(struct spool *spool)
{
    static struct diag_limit limit;
    if (!spool->folder)
        return;
    pthread_mutex_lock(&spool->cursor_files);
    struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link) {
        struct error error;
        if (!save_cursor(cursor, &error))
            diag_limited(&limit, DIAG_WARNING, "%s", error.text);
    }
    pthread_mutex_unlock(&spool->cursor_files);
}

void cursors_free(struct spool *spool)
{
    for (struct cursor *cursor = TAILQ_FIRST(&spool->cursors), *next; cursor; cursor = next) {
        next = TAILQ_NEXT(cursor, link);
        free_cursor(cursor);
    }
}

static uint64_t records_between(const struct segment *segment, uint64_t from, uint64_t to)
{
    from = from > segment->first ? from : segment->first;
    to = to < segment->end ? to : segment->end;
    return to > from ? to - from : 0;
}

uint64_t cursor_records_in(const struct cursor *cursor, const struct segment *segment)
{
    return records_between(segment, cursor->position, cursor->until);
}

uint64_t cursor_backlog_locked(const struct cursor *cursor)
{
    uint64_t backlog = 0;
    const struct segment *segment;
    TAILQ_FOREACH (segment, &cursor->spool->segments, link)
        backlog += cursor_records_in(cursor, segment);
    return backlog;
}

bool cursors_hold(const struct spool *spool, const struct segment *segment)
{
    const struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link) {
        if (cursor_records_in(cursor, segment))
            return true;
    }
    return false;
}

struct cursor *cursor_claim(struct spool *spool, const char *name, struct error *error)
{
    pthread_mutex_lock(&spool->cursor_files);
    monitor_lock(&spool->monitor);
    struct cursor *cursor = TAILQ_FIRST(&spool->cursors);
    while (cursor && strcmp(cursor->name, name) != 0)
        cursor = TAILQ_NEXT(cursor, link);
    if (!cursor) {
        cursor = new_cursor(spool, slice_from_text(name), spool->end);
        TAILQ_INSERT_TAIL(&spool->cursors, cursor, link);
    }
    bool was_retired = cursor->until != UINT64_MAX;
    uint64_t kept = cursor_backlog_locked(cursor);
    if (was_retired && kept == 0)
        cursor->position = cursor->born = spool->end;
    cursor->until = UINT64_MAX;
    cursor->offered += cursor_backlog_locked(cursor) - kept;
    struct marker marker = marker_of(cursor);
    monitor_unlock(&spool->monitor);

    bool saved =
        !spool->folder || (cursor->has_file && !was_retired) || create_file(cursor, marker, error);
    pthread_mutex_unlock(&spool->cursor_files);
    return saved ? cursor : NULL;
}

void cursor_retire(struct cursor *cursor)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    if (cursor->until > spool->end)
        cursor->until = spool->end;
    monitor_unlock(&spool->monitor);
    /* After a crash, no sink would be there to find that an old position was too early. */
    cursors_save(spool);
}

uint64_t cursor_forget(struct cursor *cursor)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    uint64_t backlog = cursor_backlog_locked(cursor);
    cursor->until = cursor->position;
    spool_wake_janitor(spool);
    monitor_unlock(&spool->monitor);
    cursors_save(spool);
    return backlog;
}

struct cursor *cursor_next(struct spool *spool, const struct cursor *cursor)
{
    monitor_lock(&spool->monitor);
    struct cursor *next = cursor ? TAILQ_NEXT(cursor, link) : TAILQ_FIRST(&spool->cursors);
    monitor_unlock(&spool->monitor);
    return next;
}

void cursor_allow_skipping(struct cursor *cursor, bool allowed)
{
    monitor_lock(&cursor->spool->monitor);
    cursor->may_skip = allowed;
    spool_wake_janitor(cursor->spool);
    monitor_unlock(&cursor->spool->monitor);
}

void cursor_mark_stuck(struct cursor *cursor, bool stuck)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    cursor->is_stuck = stuck;
    spool_wake_janitor(spool);
    /* Datagrams that were refused can now pass it by. */
    if (stuck && spool->room_wanted)
        spool->on_change(spool->context);
    monitor_unlock(&spool->monitor);
}

/* With the lock held. Most cursors are near the newest segment, so the walk starts there. */
static void count_passing(struct cursor *cursor, uint64_t position)
{
    struct spool *spool = cursor->spool;
    for (const struct segment *segment = TAILQ_LAST(&spool->segments, segment_list);
         segment && segment->end > cursor->position;
         segment = TAILQ_PREV(segment, segment_list, link)) {
        cursor->passed += records_between(segment, cursor->position, position);
        if (segment->sealed && (segment->end <= position || cursor->until <= position))
            spool_wake_janitor(spool);
    }
}

void cursor_advance(struct cursor *cursor, uint64_t position)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    /* A destination may claim records that do not exist yet. */
    if (position > spool->end)
        position = spool->end;
    if (position > cursor->position) {
        count_passing(cursor, position);
        cursor->position = position;
        save_soon(spool);
        /* A retired cursor has finished: see cursor_retire. */
        if (position >= cursor->until && spool->folder) {
            spool->cursors_due = clock_steady();
            spool_wake_janitor(spool);
        }
    }
    monitor_unlock(&spool->monitor);
}

uint64_t cursor_rewind(struct cursor *cursor, uint64_t position)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    position = MAX(position, cursor->born);
    uint64_t regained = 0;
    const struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link)
        regained += records_between(segment, position, MIN(cursor->position, cursor->until));
    if (regained) {
        cursor->position = position;
        cursor->offered += regained;
        save_soon(spool);
    }
    monitor_unlock(&spool->monitor);
    return regained;
}

bool cursor_raise_offer_limit(struct cursor *cursor, uint64_t *limit, struct error *error)
{
    struct spool *spool = cursor->spool;
    pthread_mutex_lock(&spool->cursor_files);
    monitor_lock(&spool->monitor);
    uint64_t reserved = spool->identity.values[IDENTITY_RESERVED];
    cursor->offer_limit = reserved;
    monitor_unlock(&spool->monitor);
    bool saved = cursor->saved.values[CURSOR_OFFER_LIMIT] == reserved || save_cursor(cursor, error);
    pthread_mutex_unlock(&spool->cursor_files);
    if (saved)
        *limit = reserved;
    return saved;
}

void cursor_keep_receipt(struct cursor *cursor, struct cursor_receipt receipt)
{
    monitor_lock(&cursor->spool->monitor);
    cursor->receipt = receipt;
    save_soon(cursor->spool);
    monitor_unlock(&cursor->spool->monitor);
}

const char *cursor_name(const struct cursor *cursor)
{
    return cursor->name;
}

uint64_t cursor_position(const struct cursor *cursor)
{
    return cursor->position;
}

struct cursor_state cursor_state(const struct cursor *cursor)
{
    monitor_lock(&cursor->spool->monitor);
    struct cursor_state state = {.position = cursor->position,
                                 .born = cursor->born,
                                 .backlog = cursor_backlog_locked(cursor),
                                 .offered = cursor->offered,
                                 .passed = cursor->passed,
                                 .offer_limit = cursor->offer_limit,
                                 .receipt = cursor->receipt,
                                 .retired = cursor->until != UINT64_MAX};
    monitor_unlock(&cursor->spool->monitor);
    return state;
}
