#include "import/import.h"

#include <errno.h>
#include <sys/param.h>

#include "base/diag.h"

#define NOTE_EVERY (256 * KIB)
#define MOST_MARGIN (64 * MIB)

/* About what a record takes beside its message. */
enum { RECORD_OVERHEAD = 64 };

/* Limits the commits made for comparisons that find no copy. Each commit makes a small block,
 * and a folder may have thousands of files that start alike. */
enum { MOST_VAIN_COMMITS = 4 };

/* With more records than this in common, an input counts as a copy even if its last record is
 * cut short. */
enum { CONVINCING_RECORDS = 16 };

bool import_open(struct import *import, const struct importer_type *type, const void *settings)
{
    struct error *error = &import->failure;
    import->type = type;
    import->masker = masker_new(import->options.masks);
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
    import->first_received =
        import->bookmarks && import->store.type ? overlap_first_received(import->store) : NEVER;
    return !import->has_failed;
}

static uint64_t keep_size(const struct import *import)
{
    return import->retention.keep_size ? import->retention.keep_size : UINT64_MAX;
}

void import_commit(struct import *import)
{
    if (!import->has_failed)
        import->has_failed = !import->type->commit(import->importer, &import->failure);
    import->has_uncommitted = false;
}

void import_close(struct import *import)
{
    import_commit(import);
    if (!import->has_failed && import->totals.records && import->retention.keep_size)
        import->is_full |= import->type->size(import->importer) > keep_size(import);
    bookmarks_free(import->bookmarks);
    masker_free(import->masker);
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

static void compare(struct import *import, enum overlap_scope scope, import_pass *pass, void *input,
                    int64_t default_time)
{
    import->overlap =
        overlap_new(import->store, scope, import->options.rules.count, import->interrupted);
    import->pass = IMPORT_COMPARING;
    import->default_time = default_time;
    import->leading_records = import->record_number = 0;
    pass(input, default_time);
    import->pass = IMPORT_STORING;
    if (import_may_continue(import))
        import->has_failed = !overlap_finish(import->overlap, &import->failure);
}

static void end_comparison(struct import *import)
{
    overlap_free(import->overlap);
    import->overlap = NULL;
    import->pass = IMPORT_STORING;
}

bool import_recognize_copy(struct import *import, struct bookmark longer, bool half,
                           import_pass *pass, void *input)
{
    if (!longer.place || !import->store.type)
        return false;
    bool commits = import->has_uncommitted && import->vain_commits < MOST_VAIN_COMMITS;
    if (commits)
        import_commit(import);
    /* If no line has a time, all have that of the bookmark. Otherwise the lines before the first
     * time have the other file's age, which is not known, so they are not looked for. */
    compare(import, OVERLAP_ALL, pass, input, longer.time);
    uint64_t count = overlap_count(import->overlap);
    uint64_t number = import->leading_records < count ? import->leading_records : 0;
    uint64_t end = count - (half && count - number > CONVINCING_RECORDS);
    while (number < end && overlap_holds(import->overlap, number))
        number++;
    bool is_copy = count && number == end;
    end_comparison(import);
    import->vain_commits += commits && !is_copy;
    if (is_copy) {
        import->pass = IMPORT_PASSING_OVER;
        pass(input, longer.time);
    }
    return is_copy;
}

void import_find_overlap(struct import *import, int64_t age, import_pass *pass, void *input,
                         int64_t default_time)
{
    /* A file's age may be rounded, or come from another machine's clock. */
    if (age == NEVER || age + HOUR >= import->first_received)
        compare(import, OVERLAP_OTHER_WAYS, pass, input, default_time);
}

static void add_to_comparison(struct import *import, const struct record *record)
{
    if (import->has_failed || record->received < import->floor)
        return;
    import->leading_records += import->leading_records == overlap_count(import->overlap) &&
                               record->time == import->default_time;
    import->has_failed = !overlap_add(import->overlap, record, &import->failure);
}

static void note(struct import *import)
{
    if (!import->has_failed && import->mark.place != import->noted_place)
        import->has_failed = !bookmarks_note(import->bookmarks, import->mark, &import->failure);
    import->noted_place = import->mark.place;
    import->unnoted_bytes = 0;
}

/* Whether the store already has the current record. Also advances to the next record. */
static bool is_held(struct import *import)
{
    return import->pass == IMPORT_PASSING_OVER ||
           (import->overlap && overlap_holds(import->overlap, import->record_number++));
}

void import_add(struct import *import, const struct record *record, struct bookmark after)
{
    struct import_totals *totals = &import->totals;
    if (import->pass == IMPORT_COMPARING) {
        add_to_comparison(import, record);
        return;
    }
    /* What an input has gained since it was compared is left for the next import. */
    import->has_outgrown |= import->overlap && record->received >= import->floor &&
                            import->record_number == overlap_count(import->overlap);
    if (import->has_outgrown)
        return;
    /* What the server deletes, no later import brings back. So leave room for the block that is
     * still being filled. */
    if (import->unnoted_bytes == 0 && import->retention.keep_size)
        import->is_full = import->type->size(import->importer) >=
                          keep_size(import) - MIN(keep_size(import) / 8, MOST_MARGIN);
    if (import->is_full || import->has_failed)
        return;
    after.floor = import->mark.floor;
    after.time = record->time;
    import->mark = after;
    if (record->received < import->floor) {
        import->mark.floor = MAX(import->mark.floor, record->received + 1);
        totals->expired_records +=
            !bookmarks_cover(import->bookmarks, after.place, record->received);
        totals->earliest_expired = MIN(totals->earliest_expired, record->received);
    } else if (is_held(import)) {
        totals->held_records++;
    } else if (!bookmarks_cover(import->bookmarks, after.place, record->received)) {
        /* A receipt in the future would keep the record from ever growing old. */
        struct record stored = *record;
        stored.received = MIN(record->received, clock_wall());
        import->type->add(import->importer, &stored);
        import->has_uncommitted = true;
        if (!slice_equals(record->input, SLICE(IMPORT_INPUT)))
            import->first_received = MIN(import->first_received, stored.received);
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
    end_comparison(import);
    import->has_outgrown = false;
    if (import->totals.records > import->records_before)
        import->totals.inputs++;
    else if (import->start.place && import->mark.place == import->start.place &&
             import_may_continue(import))
        import->totals.known_inputs++;
}
