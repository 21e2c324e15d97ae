#include "sink/sqlite/sqlite_summary.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

#define LARGEST_TALLY (64 * MIB)

bool sqlite_histogram_add(void *untyped, const struct record *record)
{
    struct sqlite_histogram *histogram = untyped;
    if (record->received >= histogram->start) {
        uint64_t bucket = (uint64_t)((record->received - histogram->start) / histogram->width);
        if (bucket < histogram->count)
            histogram->buckets[bucket][record->severity]++;
    }
    return true;
}

static struct sqlite_count *count_of(struct name_entry *entry)
{
    return CONTAINER_OF(entry, struct sqlite_count, entry);
}

bool sqlite_tally_parse(struct slice name, struct property *property, struct error *error)
{
    if (!property_parse(name, property, error))
        return false;
    return (property->kind != PROPERTY_TIME && property->kind != PROPERTY_RECEIVED) ||
           error_set(error, "times cannot be counted; use a field such as host, app or severity");
}

bool sqlite_tally_add(void *untyped, const struct record *record)
{
    struct sqlite_tally *tally = untyped;
    struct slice value = property_text(&tally->property, record);
    struct name_entry *entry = name_table_find(&tally->counts, value);
    if (entry) {
        count_of(entry)->records++;
    } else if (tally->bytes >= (tally->most_bytes ? tally->most_bytes : LARGEST_TALLY)) {
        tally->uncounted++;
    } else {
        struct sqlite_count *count = memory_zeroed(sizeof *count + value.length);
        if (value.length)
            memcpy(count->bytes, value.data, value.length);
        count->entry.name = (struct slice){count->bytes, value.length};
        count->records = 1;
        name_table_add(&tally->counts, &count->entry);
        tally->bytes += sizeof *count + value.length;
    }
    return true;
}

static int compare_counts(const void *left, const void *right)
{
    const struct sqlite_count *a = *(const struct sqlite_count *const *)left;
    const struct sqlite_count *b = *(const struct sqlite_count *const *)right;
    if (a->records != b->records)
        return a->records > b->records ? -1 : 1;
    int order = memcmp(a->bytes, b->bytes, MIN(a->entry.name.length, b->entry.name.length));
    return order ? order : (a->entry.name.length > b->entry.name.length ? 1 : -1);
}

const struct sqlite_count **sqlite_tally_rank(const struct sqlite_tally *tally)
{
    const struct sqlite_count **ranks =
        (const struct sqlite_count **)memory_resize(NULL, tally->counts.count + 1, sizeof(void *));
    size_t count = 0;
    for (struct name_entry *entry = NULL; (entry = name_table_next(&tally->counts, entry));)
        ranks[count++] = count_of(entry);
    qsort((void *)ranks, count, sizeof(void *), compare_counts);
    return ranks;
}

void sqlite_tally_free(struct sqlite_tally *tally)
{
    struct name_entry *entry = name_table_next(&tally->counts, NULL);
    while (entry) {
        struct name_entry *next = name_table_next(&tally->counts, entry);
        free(count_of(entry));
        entry = next;
    }
    name_table_free(&tally->counts);
}
