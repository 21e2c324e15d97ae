/* A hash table of entries that live inside the caller's structs. Names may be a sender's choice, so
 * the hash is seeded at random. A zeroed struct is an empty table. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

struct name_entry {
    struct slice name; /* set by the caller, and kept alive while it is in the table */
    struct name_entry *next;
    uint64_t hash;
};

struct name_table {
    struct name_entry **buckets;
    size_t bucket_count;
    size_t count;
    uint64_t seed;
};

struct name_entry *name_table_find(const struct name_table *table, struct slice name);

/* No entry may have that name already. */
void name_table_add(struct name_table *table, struct name_entry *entry);
void name_table_remove(struct name_table *table, struct name_entry *entry);

/* Walks the entries in no particular order; start with NULL. To remove one on the way, get the next
 * first. */
struct name_entry *name_table_next(const struct name_table *table, const struct name_entry *entry);

/* The entries are the caller's to free. */
void name_table_free(struct name_table *table);
