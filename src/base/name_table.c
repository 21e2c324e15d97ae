#include "base/name_table.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/short_slice.h"

static size_t bucket_of(const struct name_table *table, uint64_t hash)
{
    return hash & (table->bucket_count - 1);
}

struct name_entry *name_table_find(const struct name_table *table, struct slice name)
{
    uint64_t hash = hash_slice(table->seed, name);
    struct name_entry *entry = table->count ? table->buckets[bucket_of(table, hash)] : NULL;
    while (entry && (entry->hash != hash || !short_slice_equals(entry->name, name)))
        entry = entry->next;
    return entry;
}

static void link_entry(struct name_table *table, struct name_entry *entry)
{
    struct name_entry **bucket = &table->buckets[bucket_of(table, entry->hash)];
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(struct name_table *table)
{
    struct name_table old = *table;
    table->bucket_count = old.bucket_count ? 2 * old.bucket_count : 16;
    table->buckets = memory_zeroed(table->bucket_count * sizeof(struct name_entry *));
    if (!old.bucket_count)
        random_fill(&table->seed, sizeof table->seed);
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct name_entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(table, entry);
        }
    }
    free(old.buckets);
}

void name_table_add(struct name_table *table, struct name_entry *entry)
{
    /* A small table is kept sparse, so that a search seldom goes past the first entry. */
    size_t buckets_each = table->bucket_count < 8192 ? 16 : 2;
    if (buckets_each * table->count >= table->bucket_count)
        grow(table);
    entry->hash = hash_slice(table->seed, entry->name);
    link_entry(table, entry);
    table->count++;
}

void name_table_remove(struct name_table *table, struct name_entry *entry)
{
    struct name_entry **link = &table->buckets[bucket_of(table, entry->hash)];
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    table->count--;
}

struct name_entry *name_table_next(const struct name_table *table, const struct name_entry *entry)
{
    if (entry && entry->next)
        return entry->next;
    for (size_t i = entry ? bucket_of(table, entry->hash) + 1 : 0; i < table->bucket_count; i++) {
        if (table->buckets[i])
            return table->buckets[i];
    }
    return NULL;
}

void name_table_free(struct name_table *table)
{
    free(table->buckets);
    *table = (struct name_table){0};
}
