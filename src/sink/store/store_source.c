/* A part is a range of ids in one file, and mostly one block. A record keeps its id and its file
 * whatever is merged or rewritten, so a part stays right when its block has gone. */
#include "sink/store/store_source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/files.h"
#include "record/packed.h"
#include "sink/store/store_catalog.h"

/* A search in order may well end early. So past this many files, each is one part, and is not
 * opened unless the search gets there. */
enum { MOST_OPENED_AHEAD = 16 };

struct locator {
    uint32_t number;
    uint32_t offset; /* of the block when it was planned, or 0 for the whole file */
    uint32_t size;
    uint32_t records;
    struct block_bounds ids;
    uint64_t least_sequence; /* of the file */
};

struct store_source {
    char *path;
    struct store_dir dir;
    struct store_catalog catalog;
    struct arena locators;
    struct block_reader *reader; /* or NULL */
    int fd;                      /* of the file that was read last, or -1 */
    uint32_t number;
};

static const char *store_locate(const void *settings)
{
    return ((const struct store_settings *)settings)->path;
}

static void store_rest(void *untyped)
{
    struct store_source *source = untyped;
    block_reader_free(source->reader);
    source->reader = NULL;
    files_close_quietly(source->fd);
    source->fd = -1;
}

static void store_close(void *untyped)
{
    struct store_source *source = untyped;
    store_rest(source);
    arena_free(&source->locators);
    store_catalog_free(&source->catalog);
    store_dir_close(&source->dir);
    free(source->path);
    free(source);
}

static void *store_open(const char *location, struct error *error)
{
    struct store_source *source = memory_zeroed(sizeof *source);
    source->path = memory_strdup(location);
    source->fd = -1;
    if (store_dir_open_to_read(&source->dir, source->path, error))
        return source;
    store_close(source);
    return NULL;
}

static struct block_reader *reader_of(struct store_source *source)
{
    if (!source->reader)
        source->reader = block_reader_new();
    return source->reader;
}

/* Retention takes a file out of the catalog before it deletes it. */
static bool report_if_missing(const struct store_source *source, uint32_t number, struct scan *scan,
                              struct error *error)
{
    struct store_catalog catalog = {0};
    bool done = store_catalog_list(&catalog, &source->dir, error);
    const struct store_entry *entry = store_catalog_find(&catalog, number);
    if (done && entry && entry->is_listed && store_file_size(&source->dir, number) < 0 &&
        (entry->span.records || !entry->is_closed)) {
        struct error cause;
        error_set(&cause, "%s/%s is missing", source->path, store_file_name(number).text);
        scan_report_damage(scan, entry->is_closed ? entry->span.records : 0, &cause);
    }
    store_catalog_free(&catalog);
    return done;
}

/* A file that has gone is left with no frames. */
static bool open_file(const struct store_source *source, uint32_t number, uint64_t least_sequence,
                      struct store_file *file, struct scan *scan, struct error *error)
{
    if (!store_file_open(file, &source->dir, number, error))
        return error->code == ENOENT && report_if_missing(source, number, scan, error);
    store_file_expect(file, least_sequence);
    if (file->has_lost_records) {
        struct error cause;
        error_set(&cause, "%s/%s is damaged or cut short", source->path,
                  store_file_name(number).text);
        scan_report_damage(scan, 0, &cause);
    }
    return true;
}

static void add_part(struct store_source *source, const struct store_entry *entry, uint32_t offset,
                     const struct block_header *block, struct scan *scan)
{
    struct locator *locator = arena_take(&source->locators, sizeof *locator);
    *locator = (struct locator){entry->number,  offset,     block->size,
                                block->records, block->ids, store_entry_least_sequence(entry)};
    scan_add_part(scan, (struct part){.first = block_first_place(block),
                                      .last = {block->stamps.most, block->ids.most},
                                      .records = block->records,
                                      .locator = locator});
}

static bool plan_file(struct store_source *source, const struct store_entry *entry,
                      const struct query *query, struct scan *scan, struct error *error)
{
    struct store_file file;
    bool done =
        open_file(source, entry->number, store_entry_least_sequence(entry), &file, scan, error);
    for (size_t i = 0; done && i < file.count; i++) {
        const struct store_frame *frame = &file.frames[i];
        if (frame->block.records && block_may_match(&frame->block, query))
            add_part(source, entry, frame->offset, &frame->block, scan);
    }
    store_file_close(&file);
    return done && scan_may_continue(scan, error);
}

static bool store_plan(void *untyped, const struct query *query, struct scan *scan,
                       struct error *error)
{
    struct store_source *source = untyped;
    arena_free(&source->locators);
    if (!store_catalog_list(&source->catalog, &source->dir, error))
        return false;
    size_t opened = 0;
    for (size_t i = 0, count = source->catalog.count; i < count; i++) {
        const struct store_entry *entry =
            &source->catalog.entries[query->order == QUERY_NEWEST_FIRST ? count - 1 - i : i];
        if (entry->is_closed &&
            (!(entry->span.records || entry->is_damaged) || !block_may_match(&entry->span, query)))
            continue;
        /* The blocks of an imported file are in no order of time. */
        bool is_plain = entry->is_closed && !entry->is_damaged && !(entry->number & STORE_IMPORTED);
        if (is_plain && query->order != QUERY_ANY_ORDER && ++opened > MOST_OPENED_AHEAD)
            add_part(source, entry, 0, &entry->span, scan);
        else if (!plan_file(source, entry, query, scan, error))
            return false;
    }
    return true;
}

/* Where a range of ids lies among the records of a block. A member is left unchanged if the
 * block has no such record. */
struct surroundings {
    struct place before; /* the last record with a lower id */
    struct place within;
    struct place after; /* the first with a higher one */
};

static bool find_surroundings(struct store_source *source, struct block_location location,
                              const struct block_header *block, struct block_bounds ids,
                              struct surroundings *found, struct error *error)
{
    struct buffer packed = {0};
    struct field_list fields = {0};
    bool done = block_unpack(reader_of(source), location, &packed, error);
    struct place place = {block->stamps.least, INT64_MIN};
    for (struct slice rest = buffer_slice(&packed); rest.length && place.id <= ids.most;) {
        struct record record;
        packed_take(&rest, &fields, &record);
        place = (struct place){MAX(place.stamp, record.received), (int64_t)record.position};
        *(place.id < ids.least  ? &found->before
          : place.id > ids.most ? &found->after
                                : &found->within) = place;
    }
    field_list_free(&fields);
    buffer_free(&packed);
    return done;
}

/* Searches those of the block's records that have these ids. */
static bool search_block(struct store_source *source, uint32_t number,
                         struct block_location location, const struct block_header *block,
                         struct block_bounds ids, const struct query *query, struct scan *scan,
                         struct error *error)
{
    struct surroundings found = {.before = PLACE_START, .after = PLACE_END};
    bool done = (block->ids.least >= ids.least && block->ids.most <= ids.most) ||
                find_surroundings(source, location, block, ids, &found, error);
    struct query narrowed = *query;
    if (place_is_before(narrowed.after, found.before))
        narrowed.after = found.before;
    if (place_is_before(found.after, narrowed.before))
        narrowed.before = found.after;
    if (done && block_search(reader_of(source), location, &narrowed, scan, error))
        return true;
    if (!store_file_is_damage(error))
        return false;
    store_file_blame(&source->dir, number, error);
    scan_report_damage(scan, block->records, error);
    return true;
}

static bool holds_any(const struct block_header *block, struct block_bounds ids)
{
    return block->records && block->ids.least <= ids.most && block->ids.most >= ids.least;
}

static bool search_file(struct store_source *source, const struct locator *locator,
                        const struct query *query, struct scan *scan, struct error *error)
{
    struct store_file file;
    bool done = open_file(source, locator->number, locator->least_sequence, &file, scan, error);
    for (size_t i = 0; done && i < file.count && scan_wants_more(scan); i++) {
        const struct store_frame *frame =
            &file.frames[query->order == QUERY_NEWEST_FIRST ? file.count - 1 - i : i];
        if (holds_any(&frame->block, locator->ids) && block_may_match(&frame->block, query))
            done = scan_may_continue(scan, error) &&
                   search_block(source, file.number, store_file_block(&file, frame), &frame->block,
                                locator->ids, query, scan, error);
    }
    store_file_close(&file);
    return done;
}

/* Whether the planned block is still where it was. A file that is open stays as it is. */
static bool find_planned(struct store_source *source, const struct locator *locator,
                         struct block_header *block)
{
    if (locator->offset == 0)
        return false;
    if (source->fd < 0 || source->number != locator->number) {
        files_close_quietly(source->fd);
        source->number = locator->number;
        source->fd = openat(source->dir.fd, store_file_name(source->number).text,
                            O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    struct buffer bytes = {0};
    bool is_there = source->fd >= 0 &&
                    files_read_at(source->fd, &bytes, BLOCK_HEADER_SIZE, locator->offset) &&
                    block_header_decode(buffer_slice(&bytes), block) &&
                    block->size == locator->size && block->records == locator->records &&
                    block->ids.least == locator->ids.least && block->ids.most == locator->ids.most;
    buffer_free(&bytes);
    return is_there;
}

static bool store_read(void *untyped, const struct part *part, const struct query *query,
                       struct scan *scan, struct error *error)
{
    struct store_source *source = untyped;
    const struct locator *locator = part->locator;
    struct block_header block;
    if (!find_planned(source, locator, &block))
        return search_file(source, locator, query, scan, error);
    return search_block(source, locator->number,
                        (struct block_location){source->fd, locator->offset}, &block, locator->ids,
                        query, scan, error);
}

static bool find_in_file(struct store_source *source, uint32_t number, struct block_bounds id,
                         struct place *place, struct error *error)
{
    struct store_file file;
    struct surroundings found = {.within = *place};
    bool done = store_file_open(&file, &source->dir, number, error) || error->code == ENOENT;
    for (size_t i = 0; done && i < file.count; i++) {
        const struct store_frame *frame = &file.frames[i];
        if (holds_any(&frame->block, id))
            done = find_surroundings(source, store_file_block(&file, frame), &frame->block, id,
                                     &found, error) ||
                   store_file_blame(&source->dir, number, error);
    }
    store_file_close(&file);
    *place = found.within;
    return done;
}

static bool store_find(void *untyped, int64_t id, struct place *place, struct error *error)
{
    struct store_source *source = untyped;
    struct block_bounds ids = {id, id};
    bool done = store_catalog_list(&source->catalog, &source->dir, error);
    for (size_t i = 0; done && i < source->catalog.count; i++) {
        const struct store_entry *entry = &source->catalog.entries[i];
        if (!entry->is_closed || holds_any(&entry->span, ids))
            done = find_in_file(source, entry->number, ids, place, error);
    }
    return done;
}

const struct source_type store_source = {
    .locate = store_locate,
    .open = store_open,
    .plan = store_plan,
    .read = store_read,
    .find = store_find,
    .rest = store_rest,
    .close = store_close,
};
