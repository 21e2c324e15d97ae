#include "query/value_counts.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

static struct value_count *count_of(struct name_entry *entry)
{
    return CONTAINER_OF(entry, struct value_count, entry);
}

bool value_counts_init(struct value_counts *counts, struct slice name, size_t most_bytes,
                       struct error *error)
{
    *counts = (struct value_counts){.name = name, .most_bytes = most_bytes};
    struct property *property = &counts->property;
    if (!property_parse(name, property, error))
        return false;
    return (property->kind != PROPERTY_TIME && property->kind != PROPERTY_RECEIVED) ||
           error_set(error, "times cannot be counted; use a field such as host, app or severity");
}

void value_counts_add(struct value_counts *counts, const struct record *record, uint64_t records)
{
    struct slice value = property_text(&counts->property, record);
    struct name_entry *entry = name_table_find(&counts->table, value);
    counts->total += records;
    if (entry) {
        count_of(entry)->records += records;
    } else if (counts->bytes >= counts->most_bytes) {
        counts->uncounted += records;
    } else {
        struct value_count *count = memory_zeroed(sizeof *count + value.length);
        if (value.length)
            memcpy(count->bytes, value.data, value.length);
        count->entry.name = (struct slice){count->bytes, value.length};
        count->records = records;
        name_table_add(&counts->table, &count->entry);
        counts->bytes += sizeof *count + value.length;
    }
}

static int compare_counts(const void *left, const void *right)
{
    const struct value_count *a = *(const struct value_count *const *)left;
    const struct value_count *b = *(const struct value_count *const *)right;
    if (a->records != b->records)
        return a->records > b->records ? -1 : 1;
    int order = memcmp(a->bytes, b->bytes, MIN(a->entry.name.length, b->entry.name.length));
    return order ? order : (a->entry.name.length > b->entry.name.length ? 1 : -1);
}

struct top_values value_counts_top(const struct value_counts *counts, size_t limit)
{
    const struct value_count **ranks =
        (const struct value_count **)memory_resize(NULL, counts->table.count + 1, sizeof(void *));
    size_t count = 0;
    for (struct name_entry *entry = NULL; (entry = name_table_next(&counts->table, entry));)
        ranks[count++] = count_of(entry);
    qsort((void *)ranks, count, sizeof(void *), compare_counts);
    struct top_values top = {ranks, MIN(count, limit), counts->total};
    for (size_t i = 0; i < top.count; i++)
        top.others -= ranks[i]->records;
    return top;
}

void value_counts_free(struct value_counts *counts)
{
    struct name_entry *entry = name_table_next(&counts->table, NULL);
    while (entry) {
        struct name_entry *next = name_table_next(&counts->table, entry);
        free(count_of(entry));
        entry = next;
    }
    name_table_free(&counts->table);
}
