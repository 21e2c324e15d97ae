/* Retention changes how a database starts, so a bookmark there is a record's id with a checksum of
 * that record alone. */
#include "import/database_import.h"

#include "base/crc32c.h"
#include "base/diag.h"
#include "base/wire.h"
#include "query/search.h"
#include "sink/sink_types.h"

#define FAMILY UINT64_MAX

enum { HEADER_SIZE = 100 };

/* The message itself is left out, since a checksum would give away a secret that is masked. */
static uint32_t sum_of(const struct record *record)
{
    char numbers[2 * sizeof(uint64_t)];
    wire_store_u64(numbers, (uint64_t)record->received);
    wire_store_u64(numbers + sizeof(uint64_t), record->message.length);
    return crc32c(crc32c(0, (struct slice){numbers, sizeof numbers}), record->host);
}

static bool compare_record(void *context, const struct record *record, struct place place)
{
    (void)place;
    struct bookmark_candidate *candidate = context;
    if (record->position == candidate->mark.place && sum_of(record) == candidate->mark.sum)
        candidate->verdict = BOOKMARK_FITS;
    return false;
}

static bool try_bookmarks(struct import *import, struct search *search, struct query query,
                          struct error *error)
{
    size_t count = 0;
    struct bookmark_candidate *candidates = bookmarks_turn_to(import->bookmarks, FAMILY, &count);
    for (size_t i = 0; i < count; i++) {
        struct place place = PLACE_END;
        struct search_visitor visitor = {
            .visit = compare_record, .context = &candidates[i], .limit = 1};
        if (!search_find(search, (int64_t)candidates[i].mark.place, &place, error))
            return false;
        query.after = place_previous(place);
        if (place_is_before(place, PLACE_END) && !search_each(search, &query, &visitor, error))
            return false;
    }
    return true;
}

static bool add_record(void *context, const struct record *record, struct place place)
{
    (void)place;
    struct import *import = context;
    if (record->position > import->start.place) {
        struct arena memory = {0};
        struct record masked = *record;
        if (import->masker)
            masker_hide_record(import->masker, &masked, &memory);
        import_add(import, &masked,
                   (struct bookmark){.place = record->position, .sum = sum_of(record)});
        arena_free(&memory);
    }
    return import_may_continue(import);
}

static void show_progress(void *context, uint64_t done, uint64_t total)
{
    struct import *import = context;
    import->show_progress(import->context, &import->totals,
                          done < total ? (double)done / (double)total : 1);
}

struct database {
    struct import *import;
    struct search *search;
    struct query query;
    bool is_sound;
    struct error *error;
};

static void add_records(void *input, int64_t default_time)
{
    (void)default_time;
    struct database *database = input;
    struct search_visitor visitor = {.visit = add_record, .context = database->import};
    if (database->is_sound && import_may_continue(database->import))
        database->is_sound =
            search_each(database->search, &database->query, &visitor, database->error);
}

static bool import_records(struct import *import, struct search *search, struct error *error)
{
    struct database database = {import, search, QUERY_ALL, true, error};
    database.query.order = QUERY_OLDEST_FIRST;
    if (!try_bookmarks(import, search, database.query, error))
        return false;
    search_watch_progress(search, show_progress, import);
    struct bookmark start = import_begin_input(import);
    database.is_sound =
        !start.place || search_find(search, (int64_t)start.place, &database.query.after, error);
    /* A file sink's files, before or after it in this import, may have the same records. */
    import_commit(import);
    import_find_overlap(import, NEVER, add_records, &database, 0);
    add_records(&database, 0);
    import_end_input(import);
    import_commit(import);
    return database.is_sound && !search_describe_damage(search, error);
}

void database_import_run(struct import *import, const char *path, struct slice head)
{
    struct error error;
    const struct sink_type *type = sink_type_find(SLICE("sqlite"), &error);
    struct search *search =
        type ? search_open((struct source_address){.type = type->source, .location = path}, &error)
             : NULL;
    /* The application id is checked only after a failure, since a new database may still have it
     * in its write-ahead log. */
    if (!search &&
        !memmem(head.data, slice_head(head, HEADER_SIZE).length, "pond", strlen("pond"))) {
        diag(DIAG_WARNING, "skipped %s: it is another program's SQLite database", path);
        import->totals.skipped_inputs++;
    } else if (!search || !import_records(import, search, &error)) {
        diag(DIAG_ERROR, "%s: %s", path, error.text);
        import->totals.failed_inputs++;
    }
    search_close(search);
}
