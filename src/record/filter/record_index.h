/* Says which of up to 64 records have the same app, host and so on. A filter then tests each value
 * once, and never looks at the records that have another. So one index serves any number of sinks,
 * rules and alerts for little more than the cost of one.
 *
 * Threads may share an index. Each column is made by the first of them that asks for it. */
#pragma once

#include "base/arena.h"
#include "record/property.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { RECORD_SET_MOST = 64 };

struct record_index;

/* Some of the first 64 records of an array, with bit N for record N. */
struct record_set {
    const struct record *records;
    uint64_t members;
    struct record_index *index; /* of that array, or NULL */
};

static inline struct record_set record_set_of(const struct record *record)
{
    return (struct record_set){record, 1, NULL};
}

/* One property of the records. */
struct record_column {
    uint8_t tags[RECORD_SET_MOST];     /* a priority's number, or the record_index_tag of a text */
    uint8_t groups[RECORD_SET_MOST];   /* equal only for records that have the same value */
    uint8_t initials[RECORD_SET_MOST]; /* the record_index_initial of a text */
    uint64_t unread;                   /* the records that have unread fields */
};

/* Indexes for any number of records, 64 to each. They last as long as `memory`. */
struct record_index *record_index_new(const struct record *records, size_t count,
                                      struct arena *memory);

/* The records from `first` to before `end`, as far as they share an index with the first. */
struct record_set record_index_set(struct record_index *indexes, size_t first, size_t end);

/* Where the next such set begins. */
static inline size_t record_index_next(size_t first)
{
    return first - first % RECORD_SET_MOST + RECORD_SET_MOST;
}

/* NULL for a property that is not indexed, and while another thread makes the column. */
const struct record_column *record_index_column(struct record_index *index,
                                                enum property_kind kind);

/* Drops a column after that property of some record has changed. The caller must be the index's
 * only user. Accepts NULL. */
void record_index_forget(struct record_index *index, enum property_kind kind);

/* The same after a change to any property, or to `has_unread_fields`. */
void record_index_forget_all(struct record_index *index);

/* The first byte, which is the same for either case of a letter. */
static inline uint8_t record_index_initial(struct slice text)
{
    return text.length ? (uint8_t)(text.data[0] | 0x20) : 0;
}

/* A hash that is the same for texts which differ only in ASCII case. Names mostly differ at their
 * ends, and reading no more than those needs no loop. */
static inline uint8_t record_index_tag(struct slice text)
{
    if (text.length == 0)
        return 0;
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t last = text.length - 1;
    return (uint8_t)((bytes[last] | 0x20U) + (bytes[last - (last > 0)] | 0x20U) * 10 +
                     (bytes[last / 2] | 0x20U) * 101 + (bytes[0] | 0x20U) * 37 + last * 59);
}

/* The records that have that byte in a column's `tags`, `groups` or `initials`. */
static inline uint64_t record_index_find(const uint8_t bytes[RECORD_SET_MOST], uint8_t wanted)
{
    uint64_t found = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
    for (size_t at = 0; at < RECORD_SET_MOST; at += sizeof(__m128i)) {
        __m128i block;
        memcpy(&block, bytes + at, sizeof block);
        block = _mm_cmpeq_epi8(block, _mm_set1_epi8((char)wanted));
        found |= (uint64_t)(unsigned)_mm_movemask_epi8(block) << at;
    }
#else
    for (size_t at = 0; at < RECORD_SET_MOST; at++)
        found |= (uint64_t)(bytes[at] == wanted) << at;
#endif
    return found;
}
