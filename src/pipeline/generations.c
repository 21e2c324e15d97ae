#include "pipeline/generations.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/stamp.h"
#include "base/wire.h"
#include "spool/cursor.h"

#define ROOM_TO_GROW (16 * KIB)

static const struct stamp stamp = {"LOGPONDG", 1};

struct generation {
    uint64_t first; /* it holds from here up to the next one's */
    struct routing *routing;
};

struct generation_list {
    struct generation *items;
    size_t count;
};

struct generations {
    struct spool *spool;
    char *path;       /* NULL if nothing is stored */
    char *spare_path; /* holds disk space, so that a full disk keeps no change from being stored */
    pthread_mutex_t mutex; /* held to change the list, and by other threads to read it */
    struct generation_list list;
    struct rule_counts *rule_counts;
    _Atomic unsigned references;
};

/* Takes over the reference. */
static void append(struct generation_list *list, uint64_t first, struct routing *routing)
{
    list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct generation){first, routing};
}

static void clear(struct generation_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        routing_release(list->items[i].routing);
    free(list->items);
    *list = (struct generation_list){0};
}

static void attach_counts(const struct generations *generations, struct routing *routing)
{
    const struct rule_list *rules = &routing->rules;
    if (routing->rule_counts || !rules->count)
        return;
    routing->rule_counts = memory_resize(NULL, rules->count, sizeof(struct rule_count *));
    for (size_t i = 0; i < rules->count; i++)
        routing->rule_counts[i] = rule_counts_find(generations->rule_counts, rules->items[i].name);
}

static bool decode(void *context, struct slice body)
{
    struct generations *generations = context;
    struct wire_reader reader = {.rest = body};
    if (!slice_equals(wire_take_string(&reader), slice_from_text(spool_id(generations->spool))))
        return true;
    while (reader.rest.length) {
        uint64_t first = wire_take_u64(&reader);
        struct error unused;
        struct routing *routing = routing_load(wire_take_string(&reader), &unused);
        if (!routing || reader.failed) {
            routing_release(routing);
            clear(&generations->list);
            return false;
        }
        attach_counts(generations, routing);
        append(&generations->list, first, routing);
    }
    return true;
}

bool generations_probe(const char *state_dir, struct error *error)
{
    char *path = memory_printf("%s/generations", state_dir);
    bool sound = stamp_probe(&stamp, path, error);
    free(path);
    return sound;
}

struct generations *generations_open(struct spool *spool, const char *state_dir,
                                     struct error *error)
{
    struct generations *generations = memory_zeroed(sizeof *generations);
    *generations = (struct generations){.spool = spool,
                                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                                        .rule_counts = rule_counts_new(spool_end(spool)),
                                        .references = 1};
    if (!state_dir)
        return generations;
    generations->path = memory_printf("%s/generations", state_dir);
    generations->spare_path = memory_printf("%s.spare", generations->path);
    if (stamp_load(&stamp, generations->path, decode, generations,
                   "any backlog is routed by the present settings", error))
        return generations;
    generations_close(generations);
    return NULL;
}

struct generations *generations_hold(struct generations *generations)
{
    generations->references++;
    return generations;
}

void generations_close(struct generations *generations)
{
    if (!generations || --generations->references)
        return;
    rule_counts_free(generations->rule_counts);
    clear(&generations->list);
    free(generations->spare_path);
    free(generations->path);
    free(generations);
}

static void keep_spare_room(const struct generations *generations, size_t size)
{
    int fd = open(generations->spare_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        (void)posix_fallocate(fd, 0, (off_t)(size + ROOM_TO_GROW));
    files_close_quietly(fd);
}

/* A crash leaves the old file or the new. No record has arrived under the new generation yet, so
 * either is true of all that the spool holds. */
static bool store(const struct generations *generations, const struct generation_list *list,
                  struct error *error)
{
    struct buffer file = {0};
    stamp_append(&stamp, &file);
    wire_put_string(&file, slice_from_text(spool_id(generations->spool)));
    for (size_t i = 0; i < list->count; i++) {
        wire_put_u64(&file, list->items[i].first);
        wire_put_string(&file, buffer_slice(&list->items[i].routing->stored));
    }
    stamp_seal(&file);
    bool stored = files_replace(generations->path, buffer_slice(&file), error);
    if (!stored && files_disk_is_full(error) && unlink(generations->spare_path) == 0)
        stored = files_replace(generations->path, buffer_slice(&file), error);
    keep_spare_room(generations, file.length);
    buffer_free(&file);
    return stored;
}

/* The generations that may still have records. The oldest also judges those from before it. */
static struct generation_list list_needed(const struct generations *generations, uint64_t end)
{
    const struct generation_list *all = &generations->list;
    uint64_t oldest = spool_first(generations->spool);
    struct generation_list needed = {0};
    for (size_t i = 0; i < all->count; i++) {
        uint64_t first = all->items[i].first;
        uint64_t next = i + 1 < all->count ? all->items[i + 1].first : end;
        if (next > oldest && (next > first || needed.count == 0))
            append(&needed, first, routing_hold(all->items[i].routing));
    }
    return needed;
}

bool generations_add(struct generations *generations, struct routing *routing, struct error *error)
{
    const struct generation_list *old = &generations->list;
    bool is_unchanged =
        old->count && slice_equals(buffer_slice(&old->items[old->count - 1].routing->stored),
                                   buffer_slice(&routing->stored));
    struct error unused;
    /* The file stays as it is, but may be one whose writer was killed before it synced the name. */
    if (is_unchanged)
        return !generations->path || files_sync_parent(generations->path) ||
               files_explain(error, "sync the folder above", generations->path);

    uint64_t end = spool_end(generations->spool);
    struct generation_list list = list_needed(generations, end);
    attach_counts(generations, routing);
    append(&list, end, routing_hold(routing));
    bool stored = !generations->path || store(generations, &list, error);
    if (stored) {
        pthread_mutex_lock(&generations->mutex);
        struct generation_list replaced = generations->list;
        generations->list = list;
        pthread_mutex_unlock(&generations->mutex);
        list = replaced;
    } else {
        /* The failure may have come after the rename. */
        (void)store(generations, old, &unused);
    }
    clear(&list);
    return stored;
}

/* How many generations start at or before that position. */
static size_t count_begun(const struct generation_list *list, uint64_t position)
{
    size_t count = list->count;
    while (count && list->items[count - 1].first > position)
        count--;
    return count;
}

/* The oldest generation also shapes the records from before it. */
struct routing *generations_find_rules(struct generations *generations, struct spool_range *range)
{
    pthread_mutex_lock(&generations->mutex);
    const struct generation_list *list = &generations->list;
    size_t next = count_begun(list, range->first);
    struct routing *routing = list->count ? list->items[next ? next - 1 : 0].routing : NULL;
    routing = routing && routing->rules.count ? routing_hold(routing) : NULL;
    range->end = next < list->count ? list->items[next].first : UINT64_MAX;
    pthread_mutex_unlock(&generations->mutex);
    return routing;
}

struct rule_counts *generations_rule_counts(const struct generations *generations)
{
    return generations->rule_counts;
}

/* Records from before the first generation were stored by a release that kept none, or their
 * generations were damaged. The oldest routing that knows the sink is the best guess for them. */
static void guess_route(struct route_finder *finder, const struct generation_list *list)
{
    finder->first = 0;
    finder->end = list->count ? list->items[0].first : 0;
    for (size_t i = 0; !finder->route && i < list->count; i++) {
        finder->route = routing_find(list->items[i].routing, finder->sink);
        if (finder->route)
            finder->routing = routing_hold(list->items[i].routing);
    }
}

void route_finder_seek(struct route_finder *finder, uint64_t position)
{
    struct generations *generations = finder->generations;
    if (position >= finder->first && position < finder->end)
        return;
    route_finder_release(finder);
    /* No generation can be added before the spool's present end, so the newest one is known to
     * apply that far. */
    uint64_t end = spool_end(generations->spool);
    pthread_mutex_lock(&generations->mutex);
    const struct generation_list *list = &generations->list;
    size_t next = count_begun(list, position);
    if (next) {
        finder->routing = routing_hold(list->items[next - 1].routing);
        finder->route = routing_find(finder->routing, finder->sink);
        finder->first = list->items[next - 1].first;
        finder->end = next < list->count ? list->items[next].first : end;
    } else {
        guess_route(finder, list);
    }
    finder->takes_all = finder->route ? finder->route->takes_all
                                      : next == 0 || !cursor_name_is_of_sink(finder->sink);
    pthread_mutex_unlock(&generations->mutex);
}

void route_finder_release(struct route_finder *finder)
{
    routing_release(finder->routing);
    *finder = (struct route_finder){.generations = finder->generations, .sink = finder->sink};
}
