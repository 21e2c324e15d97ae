/* A count for each 64-bit key, in a hash table. A zeroed struct is empty. */
#pragma once

#include "base/wire.h"

struct key_count {
    uint64_t key;
    uint64_t count; /* 0 in an unused slot */
};

struct key_counts {
    struct key_count *slots; /* to be walked in no particular order */
    size_t capacity;
    size_t used;
};

/* What a key takes on average, with the unused slots. */
enum { KEY_COUNTS_BYTES = 3 * sizeof(struct key_count) };

/* `count` is not 0. */
void key_counts_add(struct key_counts *counts, uint64_t key, uint64_t count);

uint64_t key_counts_get(const struct key_counts *counts, uint64_t key);

/* Leaves it empty. */
void key_counts_free(struct key_counts *counts);

/* Loading adds to the counts, and gives the sum of those that it read. */
void key_counts_save(const struct key_counts *counts, struct buffer *out);
uint64_t key_counts_load(struct key_counts *counts, struct wire_reader *reader);
