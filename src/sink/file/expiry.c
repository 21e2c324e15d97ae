#include "sink/file/expiry.h"

#include <stdlib.h>
#include <sys/param.h>

#include "logfile/rotated_name.h"

/* Up to 1/SPARE_FRACTION of `keep-size` is freed beyond the need, so that one pass over all the
 * files deletes many small ones. */
enum { SPARE_FRACTION = 64 };

struct candidate {
    struct rotated_file *rotated; /* one of these two is NULL */
    struct log_file *live;
    const char *source;
    uint64_t size;
    uint64_t order;
    struct time_range received;
    bool may_go;
    struct candidate *newer; /* of the same source */
};

struct source {
    struct name_entry entry;
    uint64_t size;
    struct candidate *oldest;
};

struct candidates {
    struct candidate *items;
    size_t count;
};

static struct candidates list_candidates(const struct expiry *expiry)
{
    const struct file_set *set = expiry->set;
    struct candidates list = {
        memory_resize(NULL, set->files.count + expiry->archive->count, sizeof *list.items), 0};
    for (struct rotated_file *file = TAILQ_FIRST(&expiry->archive->files); file;
         file = TAILQ_NEXT(file, link))
        list.items[list.count++] = (struct candidate){.rotated = file,
                                                      .source = file->source,
                                                      .size = file->has_job ? 0 : file->size,
                                                      .order = file->order,
                                                      .received = file->received,
                                                      .may_go = true};
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file)) {
        if (file->length && !file->surplus)
            list.items[list.count++] =
                (struct candidate){.live = file,
                                   .source = file->source,
                                   .size = file->length,
                                   .order = file->order,
                                   .received = file->received,
                                   .may_go = !file->adopted && log_file_may_rotate(file)};
    }
    return list;
}

static bool has_room(const struct expired_files *expired)
{
    return expired->rotated_count + expired->live_count < EXPIRY_MOST_AT_A_TIME;
}

static void add(struct expired_files *expired, struct candidate *candidate)
{
    if (candidate->rotated)
        expired->rotated[expired->rotated_count++] = candidate->rotated;
    else
        expired->live[expired->live_count++] = candidate->live;
    candidate->size = 0;
}

static struct timeline *timeline_of(const struct expiry *expiry)
{
    return expiry->set->owner->setup->timeline;
}

static void choose_by_age(const struct expiry *expiry, struct candidates list,
                          struct expired_files *expired)
{
    for (struct candidate *file = list.items; file < list.items + list.count; file++) {
        if (!file->may_go)
            continue;
        int64_t left =
            expiry->retention->keep -
            timeline_age_for_keep(timeline_of(expiry), file->received.first, file->received.last);
        if (left <= 0 && has_room(expired))
            add(expired, file);
        else
            expired->next = MIN(expired->next, MAX(left, 0));
    }
}

/* Sorts by the order of writing, which no clock can upset. Only old ledgers lack that order. */
static int newest_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->order != b->order)
        return a->order < b->order ? 1 : -1;
    if (!a->live != !b->live)
        return a->live ? -1 : 1;
    return (a->received.last < b->received.last) - (a->received.last > b->received.last);
}

/* A file from a ledger that names no sources counts with the others of its path. */
static struct slice source_name(const struct expiry *expiry, const struct candidate *file)
{
    if (file->source)
        return slice_from_text(file->source);
    struct rotated_name name;
    if (file->live || !rotated_name_parse(file->rotated->path, &name))
        name.live = slice_from_text(file->live ? file->live->path : file->rotated->path);
    return slice_after(name.live, log_folder_prefix_length(expiry->set->folder));
}

/* Sorts the list. Returns how many of `sources` it has filled in. */
static size_t group_by_source(const struct expiry *expiry, struct candidates list,
                              struct source *sources)
{
    qsort(list.items, list.count, sizeof *list.items, newest_first);
    struct name_table table = {0};
    size_t count = 0;
    for (struct candidate *file = list.items; file < list.items + list.count; file++) {
        struct slice name = source_name(expiry, file);
        struct source *source = (struct source *)(void *)name_table_find(&table, name);
        if (!source) {
            source = &sources[count++];
            *source = (struct source){.entry.name = name};
            name_table_add(&table, &source->entry);
        }
        source->size += file->size;
        if (file->may_go && file->size) {
            file->newer = source->oldest;
            source->oldest = file;
        }
    }
    name_table_free(&table);
    return count;
}

/* Of sources of equal size, this picks the one with the oldest file. Returns NULL if none has a
 * file that may be deleted. */
static struct source *find_largest(struct source *sources, size_t count)
{
    struct source *largest = NULL;
    for (struct source *source = sources; source < sources + count; source++) {
        if (source->oldest && (!largest || source->size > largest->size ||
                               (source->size == largest->size && source->oldest > largest->oldest)))
            largest = source;
    }
    return largest;
}

static void choose_by_size(struct expiry *expiry, struct candidates list,
                           struct expired_files *expired)
{
    uint64_t limit = expiry->retention->keep_size;
    uint64_t total = 0;
    for (size_t i = 0; i < list.count; i++)
        total += list.items[i].size;
    if (total <= limit)
        return;
    struct source *sources = memory_resize(NULL, list.count, sizeof *sources);
    size_t count = group_by_source(expiry, list, sources);
    for (struct source *largest; has_room(expired) && (largest = find_largest(sources, count));) {
        struct candidate *file = largest->oldest;
        if (total <= limit && total - file->size < limit - limit / SPARE_FRACTION)
            break;
        if (file->rotated)
            retention_alarm_raise(
                &expiry->alarm, largest->entry.name, largest->size,
                timeline_age(timeline_of(expiry), file->received.first, file->received.last));
        largest->oldest = file->newer;
        largest->size -= file->size;
        total -= file->size;
        add(expired, file);
    }
    free(sources);
}

void expiry_choose(struct expiry *expiry, struct expired_files *expired)
{
    expired->rotated_count = expired->live_count = 0;
    expired->next = NEVER;
    struct candidates list = list_candidates(expiry);
    if (expiry->retention->keep)
        choose_by_age(expiry, list, expired);
    if (expiry->retention->keep_size)
        choose_by_size(expiry, list, expired);
    if (!has_room(expired))
        expired->next = 0;
    retention_alarm_tend(&expiry->alarm);
    free(list.items);
}
