#include "spool/cursor.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/cursor_file.h"
#include "spool/cursor_list.h"
#include "spool/given_up.h"
#include "spool/janitor.h"
#include "spool/positions.h"
#include "spool/space.h"
#include "spool/weak_cursor.h"

struct cursor {
    TAILQ_ENTRY(cursor) link;
    struct spool *spool;
    char *name;
    _Atomic uint64_t position; /* it needs the records from here... */
    uint64_t until;            /* ...up to here: UINT64_MAX, unless it is retired... */
    _Atomic uint64_t shed_end; /* ...but none before this: see cursor_shed */
    uint64_t born;
    uint64_t offer_limit;
    struct cursor_receipt receipt;
    uint64_t offered;
    uint64_t passed;
    struct given_up given_up;
    bool may_skip;
    bool is_stuck;
    bool is_slow;

    /* The values are read under this lock too, so an older save never follows a newer one. */
    pthread_mutex_t file_lock;
    struct cursor_file file;
};

TAILQ_HEAD(cursor_list, cursor);

static struct cursor *add_cursor(struct spool *spool, struct slice name, uint64_t position)
{
    struct cursor *cursor = memory_zeroed(sizeof *cursor);
    *cursor = (struct cursor){.spool = spool,
                              .name = slice_to_text(name),
                              .position = position,
                              .until = UINT64_MAX,
                              .born = position,
                              .offer_limit = position,
                              .file_lock = PTHREAD_MUTEX_INITIALIZER};
    if (spool->folder)
        cursor->file.path = memory_printf("%s/%s" CURSOR_FILE_SUFFIX, spool->folder, cursor->name);
    TAILQ_INSERT_TAIL(spool->cursors, cursor, link);
    return cursor;
}

struct cursor_list *cursor_list_new(void)
{
    struct cursor_list *list = memory_zeroed(sizeof *list);
    TAILQ_INIT(list);
    return list;
}

void cursor_list_free(struct cursor_list *list)
{
    for (struct cursor *cursor = TAILQ_FIRST(list), *next; cursor; cursor = next) {
        next = TAILQ_NEXT(cursor, link);
        buffer_free(&cursor->given_up.ranges);
        free(cursor->file.path);
        free(cursor->name);
        free(cursor);
    }
    free(list);
}

static struct saved_cursor values_to_save(const struct cursor *cursor)
{
    return (struct saved_cursor){cursor->position, cursor->born, cursor->until, cursor->offer_limit,
                                 cursor->receipt};
}

static bool load_cursor(struct spool *spool, struct slice name, struct error *error)
{
    struct cursor *cursor = add_cursor(spool, name, 0);
    struct saved_cursor saved = values_to_save(cursor);
    bool loaded = cursor_file_load(&cursor->file, &spool->id, &saved, error);
    cursor->position = saved.position;
    cursor->born = saved.born;
    cursor->until = saved.until;
    cursor->offer_limit = saved.offer_limit;
    cursor->receipt = saved.receipt;
    return loaded;
}

bool cursor_list_load(struct spool *spool, struct error *error)
{
    DIR *folder = opendir(spool->folder);
    if (!folder)
        return files_explain(error, "read", spool->folder);
    bool loaded = true;
    for (const struct dirent *entry; loaded && (entry = readdir(folder));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (dot && strcmp(dot, CURSOR_FILE_SUFFIX) == 0)
            loaded = load_cursor(spool, slice_between(entry->d_name, dot), error);
    }
    closedir(folder);
    return loaded;
}

/* A cursor whose file is damaged or of version 1 has no offer limit, and its sink may have been
 * offered every record from before this start. The limit is saved before any new record arrives,
 * or the next start would put the new records under it too. */
void cursor_list_start(struct spool *spool)
{
    FOR_EACH_CURSOR (cursor, spool) {
        cursor->offered = cursor_backlog(cursor);
        if (!cursor->offer_limit)
            cursor->offer_limit = spool_start(spool);
    }
    cursor_list_save(spool);
}

/* The caller holds the file lock. After a failure the janitor tries again. */
static bool update_file(struct cursor *cursor, struct error *error)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    struct saved_cursor values = values_to_save(cursor);
    bool is_spent = cursor_is_retired(cursor) && cursor_backlog(cursor) == 0;
    monitor_unlock(&spool->monitor);
    if (is_spent ? cursor_file_remove(&cursor->file, error)
                 : cursor_file_update(&cursor->file, &spool->id, values, error))
        return true;
    monitor_lock(&spool->monitor);
    janitor_save_cursors_soon(spool);
    monitor_unlock(&spool->monitor);
    return false;
}

void cursor_save(struct cursor *cursor)
{
    static struct diag_limit limit;
    struct error error;
    pthread_mutex_lock(&cursor->file_lock);
    bool saved = update_file(cursor, &error);
    pthread_mutex_unlock(&cursor->file_lock);
    if (!saved)
        diag_limited(&limit, DIAG_WARNING, "%s", error.text);
}

void cursor_list_save(struct spool *spool)
{
    for (struct cursor *cursor = NULL; (cursor = cursor_next(spool, cursor));)
        cursor_save(cursor);
}

struct cursor *cursor_list_next(const struct spool *spool, const struct cursor *cursor)
{
    return cursor ? TAILQ_NEXT(cursor, link) : TAILQ_FIRST(spool->cursors);
}

void cursor_list_offer(struct spool *spool, uint64_t count)
{
    FOR_EACH_CURSOR (cursor, spool)
        cursor->offered += cursor_is_retired(cursor) ? 0 : count;
}

static uint64_t records_between(const struct cursor *cursor, const struct segment *segment,
                                uint64_t from, uint64_t to)
{
    return spool_range_overlap((struct spool_range){segment->first, segment->end},
                               (struct spool_range){MAX(from, cursor->shed_end), to});
}

uint64_t cursor_records_in(const struct cursor *cursor, const struct segment *segment)
{
    return records_between(cursor, segment, cursor->position, cursor->until);
}

uint64_t cursor_backlog(const struct cursor *cursor)
{
    uint64_t backlog = 0;
    const struct segment *segment;
    TAILQ_FOREACH (segment, &cursor->spool->segments, link)
        backlog += cursor_records_in(cursor, segment);
    return backlog;
}

bool cursor_list_holds(const struct spool *spool, const struct segment *segment)
{
    FOR_EACH_CURSOR (cursor, spool) {
        if (cursor_records_in(cursor, segment))
            return true;
    }
    return false;
}

uint64_t cursor_give_up(struct cursor *cursor, const struct segment *segment)
{
    uint64_t count = cursor_records_in(cursor, segment);
    uint64_t end = MIN(cursor->until, segment->end);
    if (count)
        given_up_add(&cursor->given_up, (struct spool_range){end - count, end});
    return count;
}

uint64_t cursor_shed(struct cursor *cursor, const struct segment *last)
{
    if (!cursor->may_skip || !cursor_records_in(cursor, last))
        return 0;
    uint64_t count = 0;
    for (const struct segment *segment = TAILQ_FIRST(&cursor->spool->segments);
         segment != TAILQ_NEXT(last, link); segment = TAILQ_NEXT(segment, link))
        count += cursor_give_up(cursor, segment);
    cursor->shed_end = last->end;
    return count;
}

uint64_t cursor_shed_end(const struct cursor *cursor)
{
    return cursor->shed_end;
}

void cursor_note_delivered(struct cursor *cursor, struct spool_range range)
{
    if (range.first >= cursor->given_up.end)
        return;
    monitor_lock(&cursor->spool->monitor);
    given_up_confirm(&cursor->given_up, range);
    monitor_unlock(&cursor->spool->monitor);
}

bool cursor_may_skip(const struct cursor *cursor)
{
    return cursor->may_skip;
}

bool cursor_is_retired(const struct cursor *cursor)
{
    return cursor->until != UINT64_MAX;
}

bool cursor_is_stuck(const struct cursor *cursor)
{
    return cursor->is_stuck || cursor_is_retired(cursor);
}

bool cursor_is_slow(const struct cursor *cursor)
{
    return cursor->is_slow;
}

void cursor_mark_slow(struct cursor *cursor, bool slow)
{
    cursor->is_slow = slow;
}

static struct cursor *find_or_add(struct spool *spool, const char *name)
{
    monitor_lock(&spool->monitor);
    struct cursor *cursor = TAILQ_FIRST(spool->cursors);
    while (cursor && strcmp(cursor->name, name) != 0)
        cursor = TAILQ_NEXT(cursor, link);
    if (!cursor)
        cursor = add_cursor(spool, slice_from_text(name), spool->end);
    monitor_unlock(&spool->monitor);
    return cursor;
}

struct cursor *cursor_claim(struct spool *spool, const char *name, struct error *error)
{
    struct cursor *cursor = find_or_add(spool, name);
    pthread_mutex_lock(&cursor->file_lock);
    monitor_lock(&spool->monitor);
    bool was_retired = cursor_is_retired(cursor);
    uint64_t kept = cursor_backlog(cursor);
    if (was_retired && kept == 0)
        cursor->position = cursor->born = spool->end;
    cursor->until = UINT64_MAX;
    cursor->offered += cursor_backlog(cursor) - kept;
    struct saved_cursor values = values_to_save(cursor);
    monitor_unlock(&spool->monitor);

    bool saved = (cursor->file.exists && !was_retired) ||
                 cursor_file_create(&cursor->file, &spool->id, values, error);
    pthread_mutex_unlock(&cursor->file_lock);
    return saved ? cursor : NULL;
}

void cursor_retire(struct cursor *cursor)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    if (cursor->until > spool->end)
        cursor->until = spool->end;
    monitor_unlock(&spool->monitor);
    /* This is saved at once, since after a crash no sink would be there to correct it. */
    cursor_save(cursor);
}

uint64_t cursor_forget(struct cursor *cursor)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    uint64_t backlog = cursor_backlog(cursor);
    cursor->until = cursor->position;
    janitor_wake(spool);
    monitor_unlock(&spool->monitor);
    cursor_save(cursor);
    return backlog;
}

struct cursor *cursor_next(struct spool *spool, const struct cursor *cursor)
{
    monitor_lock(&spool->monitor);
    struct cursor *next = cursor_list_next(spool, cursor);
    monitor_unlock(&spool->monitor);
    return next;
}

struct cursor *cursor_next_of_sink(struct spool *spool, const struct cursor *cursor)
{
    struct cursor *next = cursor_next(spool, cursor);
    while (next && !cursor_name_is_of_sink(next->name))
        next = cursor_next(spool, next);
    return next;
}

void cursor_allow_skipping(struct cursor *cursor, bool allowed)
{
    monitor_lock(&cursor->spool->monitor);
    cursor->may_skip = allowed;
    janitor_wake(cursor->spool);
    monitor_unlock(&cursor->spool->monitor);
}

void cursor_mark_stuck(struct cursor *cursor, bool stuck)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    cursor->is_stuck = stuck;
    janitor_wake(spool);
    /* Datagrams that were refused need no longer wait for this sink, so the inputs should retry. */
    if (stuck && space_shortage(spool).wants_room)
        spool_report_change(spool);
    monitor_unlock(&spool->monitor);
}

/* The caller holds the monitor. Most cursors are near the newest segment, so the walk starts there.
 */
static void count_passing(struct cursor *cursor, uint64_t position)
{
    struct spool *spool = cursor->spool;
    for (const struct segment *segment = TAILQ_LAST(&spool->segments, segment_list);
         segment && segment->end > cursor->position;
         segment = TAILQ_PREV(segment, segment_list, link)) {
        cursor->passed += records_between(cursor, segment, cursor->position, position);
        if (segment->sealed && (segment->end <= position || cursor->until <= position))
            janitor_wake(spool);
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
        janitor_save_cursors_soon(spool);
        /* A retired cursor that has finished is saved at once: see cursor_retire. */
        if (position >= cursor->until)
            janitor_save_cursors_now(spool);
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
        regained +=
            records_between(cursor, segment, position, MIN(cursor->position, cursor->until));
    if (regained) {
        cursor->position = position;
        cursor->offered += regained;
        janitor_save_cursors_soon(spool);
    }
    monitor_unlock(&spool->monitor);
    return regained;
}

bool cursor_raise_offer_limit(struct cursor *cursor, uint64_t *limit, struct error *error)
{
    struct spool *spool = cursor->spool;
    pthread_mutex_lock(&cursor->file_lock);
    monitor_lock(&spool->monitor);
    uint64_t reserved = positions_reserved_end(spool);
    cursor->offer_limit = reserved;
    monitor_unlock(&spool->monitor);
    bool saved = cursor_file_offer_limit(&cursor->file) == reserved || update_file(cursor, error);
    pthread_mutex_unlock(&cursor->file_lock);
    if (saved)
        *limit = reserved;
    return saved;
}

void cursor_keep_receipt(struct cursor *cursor, struct cursor_receipt receipt)
{
    monitor_lock(&cursor->spool->monitor);
    cursor->receipt = receipt;
    janitor_save_cursors_soon(cursor->spool);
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
                                 .backlog = cursor_backlog(cursor),
                                 .offered = cursor->offered,
                                 .passed = cursor->passed,
                                 .offer_limit = cursor->offer_limit,
                                 .receipt = cursor->receipt,
                                 .retired = cursor_is_retired(cursor)};
    monitor_unlock(&cursor->spool->monitor);
    return state;
}
