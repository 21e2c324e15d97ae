#include "import/import.h"

#include <errno.h>
#include <sys/param.h>

#include "base/diag.h"

#define NOTE_EVERY (256 * KIB)
#define MOST_MARGIN (64 * MIB)

/* About what a record takes beside its message. */
enum { RECORD_OVERHEAD = 64 };

bool import_open(struct import *import, const struct importer_type *type, const void *settings)
{
    struct error *error = &import->failure;
    import->type = type;
    import->totals = (struct import_totals){
        .earliest = INT64_MAX, .latest = INT64_MIN, .earliest_expired = INT64_MAX};
    import->importer = type->open(settings, false, error);
    if (!import->importer && error->code == EWOULDBLOCK) {
        diag(DIAG_INFO, "waiting for another import into this store to end");
        import->importer = type->open(settings, true, error);
    }
    import->retention = type->retention(settings);
    import->floor = import->retention.keep ? clock_wall() - import->retention.keep : INT64_MIN;
    if (import->importer)
        import->bookmarks = bookmarks_load(type, import->importer, error);
    import->has_failed = !import->bookmarks;
    return !import->has_failed;
}

static uint64_t keep_size(const struct import *import)
{
    return import->retention.keep_size ? import->retention.keep_size : UINT64_MAX;
}

void import_close(struct import *import)
{
    if (!import->has_failed)
        import->has_failed = !import->type->commit(import->importer, &import->failure);
    if (!import->has_failed && import->totals.records && import->retention.keep_size)
        import->is_full |= import->type->size(import->importer) > keep_size(import);
    bookmarks_free(import->bookmarks);
    if (import->importer)
        import->type->close(import->importer);
}

struct bookmark import_begin_input(struct import *import)
{
    import->mark = import->start = bookmarks_choose(import->bookmarks, import->floor);
    import->noted_place = import->start.place;
    import->records_before = import->totals.records;
    return import->start;
}

static void note(struct import *import)
{
    if (!import->has_failed && import->mark.place != import->noted_place)
        import->has_failed = !bookmarks_note(import->bookmarks, import->mark, &import->failure);
    import->noted_place = import->mark.place;
    import->unnoted_bytes = 0;
}

void import_add(struct import *import, const struct record *record, uint64_t place, uint32_t sum)
{
    struct import_totals *totals = &import->totals;
    /* What the server deletes, no later import brings back. So leave room for the blocks that are
     * still being written. */
    if (import->unnoted_bytes == 0 && import->retention.keep_size)
        import->is_full = import->type->size(import->importer) >=
                          keep_size(import) - MIN(keep_size(import) / 8, MOST_MARGIN);
    if (import->is_full || import->has_failed)
        return;
    import->mark = (struct bookmark){place, sum, import->mark.floor, record->time};
    if (record->received < import->floor) {
        import->mark.floor = MAX(import->mark.floor, record->received + 1);
        totals->expired_records += !bookmarks_cover(import->bookmarks, place, record->received);
        totals->earliest_expired = MIN(totals->earliest_expired, record->received);
    } else if (!bookmarks_cover(import->bookmarks, place, record->received)) {
        import->type->add(import->importer, record);
        totals->records++;
        totals->earliest = MIN(totals->earliest, record->time);
        totals->latest = MAX(totals->latest, record->time);
    }
    import->unnoted_bytes += RECORD_OVERHEAD + record->message.length;
    for (size_t i = 0; i < record_fields_beside_message(record); i++)
        import->unnoted_bytes += record->fields[i].key.length + record->fields[i].value.length;
    if (import->unnoted_bytes >= MIN(NOTE_EVERY, keep_size(import) / 32))
        note(import);
}

void import_end_input(struct import *import)
{
    note(import);
    if (import->totals.records > import->records_before)
        import->totals.inputs++;
    else if (import->start.place && import->mark.place == import->start.place &&
             import_may_continue(import))
        import->totals.known_inputs++;
}
