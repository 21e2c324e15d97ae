#include "spool/cursor.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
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
                              .born = position};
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
                                      [CURSOR_UNTIL] = cursor->until}};
}

static bool create_file(struct cursor *cursor, struct marker marker, struct error *error)
{
    char *path = path_of(cursor);
    bool created = marker_create(path, &marker, error);
    cursor->saved = marker;
    free(path);
    return created;
}

static bool load_cursor(struct spool *spool, struct slice name, struct error *error)
{
    struct cursor *cursor = new_cursor(spool, name, 0);
    TAILQ_INSERT_TAIL(&spool->cursors, cursor, link);
    char *path = path_of(cursor);
    enum marker_state state = marker_load(path, &cursor->saved, error);
    if (state == MARKER_SOUND &&
        memcmp(&cursor->saved.spool_id, &spool->identity.spool_id, sizeof(struct spool_id)) == 0) {
        cursor->position = cursor->saved.values[CURSOR_POSITION];
        cursor->born = cursor->saved.values[CURSOR_BORN];
        cursor->until = cursor->saved.values[CURSOR_UNTIL];
    } else if (state != MARKER_FAILED) {
        diag(DIAG_WARNING,
             "%s is damaged, so sink \"%s\" starts from the oldest record in the spool and may "
             "repeat some",
             path, cursor->name);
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
        pthread_cond_signal(&spool->janitor_wake);
    }
}

static void save_cursor(struct cursor *cursor)
{
    static struct diag_limit limit;
    monitor_lock(&cursor->spool->monitor);
    struct marker marker = marker_of(cursor);
    monitor_unlock(&cursor->spool->monitor);
    if (memcmp(&marker, &cursor->saved, sizeof marker) == 0)
        return;

    char *path = path_of(cursor);
    struct error error;
    if (marker_save(path, &marker, &error)) {
        cursor->saved = marker;
    } else {
        diag_limited(&limit, DIAG_WARNING, "%s", error.text);
        monitor_lock(&cursor->spool->monitor);
        save_soon(cursor->spool);
        monitor_unlock(&cursor->spool->monitor);
    }
    free(path);
}

void cursors_save(struct spool *spool)
{
    if (!spool->folder)
        return;
    pthread_mutex_lock(&spool->cursor_files);
    struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link)
        save_cursor(cursor);
    pthread_mutex_unlock(&spool->cursor_files);
}

void cursors_free(struct spool *spool)
{
    for (struct cursor *cursor = TAILQ_FIRST(&spool->cursors), *next; cursor; cursor = next) {
        next = TAILQ_NEXT(cursor, link);
        free_cursor(cursor);
    }
}

static uint64_t records_kept(const struct cursor *cursor, const struct segment *segment)
{
    uint64_t from = cursor->position > segment->first ? cursor->position : segment->first;
    uint64_t to = cursor->until < segment->end ? cursor->until : segment->end;
    return to > from ? to - from : 0;
}

const struct cursor *cursors_holding(const struct spool *spool, const struct segment *segment)
{
    const struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link) {
        if (records_kept(cursor, segment))
            return cursor;
    }
    return NULL;
}

struct cursor *cursor_claim(struct spool *spool, const char *name, struct error *error)
{
    pthread_mutex_lock(&spool->cursor_files);
    monitor_lock(&spool->monitor);
    struct cursor *cursor = TAILQ_FIRST(&spool->cursors);
    while (cursor && strcmp(cursor->name, name) != 0)
        cursor = TAILQ_NEXT(cursor, link);
    bool is_new = !cursor;
    if (is_new) {
        cursor = new_cursor(spool, slice_from_text(name), spool->end);
        TAILQ_INSERT_TAIL(&spool->cursors, cursor, link);
    }
    bool returning = cursor->until != UINT64_MAX;
    cursor->claimed = true;
    cursor->until = UINT64_MAX;
    struct marker marker = marker_of(cursor);
    monitor_unlock(&spool->monitor);

    bool saved = !spool->folder || !(is_new || returning) || create_file(cursor, marker, error);
    pthread_mutex_unlock(&spool->cursor_files);
    return saved ? cursor : NULL;
}

static void remove_cursor(struct cursor *cursor)
{
    char *path = path_of(cursor);
    unlink(path);
    free(path);
    monitor_lock(&cursor->spool->monitor);
    TAILQ_REMOVE(&cursor->spool->cursors, cursor, link);
    pthread_cond_signal(&cursor->spool->janitor_wake);
    monitor_unlock(&cursor->spool->monitor);
    free_cursor(cursor);
}

static void retire(struct cursor *cursor)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    if (cursor->until > spool->end)
        cursor->until = spool->end;
    save_soon(spool);
    monitor_unlock(&spool->monitor);

    uint64_t backlog = cursor_backlog(cursor);
    if (backlog == 0) {
        remove_cursor(cursor);
        return;
    }
    char *path = path_of(cursor);
    diag(DIAG_WARNING,
         "sink \"%s\" has left the configuration with %" PRIu64
         " records waiting, which stay in the spool; put it back to deliver them, or stop logpond "
         "and delete %s to discard them",
         cursor->name, backlog, path);
    free(path);
}

void cursors_retire_unclaimed(struct spool *spool)
{
    pthread_mutex_lock(&spool->cursor_files);
    for (struct cursor *cursor = TAILQ_FIRST(&spool->cursors), *next; cursor; cursor = next) {
        next = TAILQ_NEXT(cursor, link);
        if (!cursor->claimed)
            retire(cursor);
    }
    pthread_mutex_unlock(&spool->cursor_files);
}

/* Whether moving from one position to another leaves a sealed segment behind. */
static bool passes_segment(const struct spool *spool, uint64_t from, uint64_t to)
{
    const struct segment *segment = TAILQ_LAST(&spool->segments, segment_list);
    while (segment && (!segment->sealed || segment->end > to))
        segment = TAILQ_PREV(segment, segment_list, link);
    return segment && segment->end > from;
}

void cursor_advance(struct cursor *cursor, uint64_t position)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    /* A database restored from elsewhere may claim records that do not exist yet. */
    if (position > spool->end)
        position = spool->end;
    if (position > cursor->position) {
        if (passes_segment(spool, cursor->position, position))
            pthread_cond_signal(&spool->janitor_wake);
        cursor->position = position;
        save_soon(spool);
    }
    monitor_unlock(&spool->monitor);
}

uint64_t cursor_position(const struct cursor *cursor)
{
    monitor_lock(&cursor->spool->monitor);
    uint64_t position = cursor->position;
    monitor_unlock(&cursor->spool->monitor);
    return position;
}

uint64_t cursor_born(const struct cursor *cursor)
{
    return cursor->born;
}

uint64_t cursor_backlog(const struct cursor *cursor)
{
    uint64_t backlog = 0;
    monitor_lock(&cursor->spool->monitor);
    const struct segment *segment;
    TAILQ_FOREACH (segment, &cursor->spool->segments, link)
        backlog += records_kept(cursor, segment);
    monitor_unlock(&cursor->spool->monitor);
    return backlog;
}
