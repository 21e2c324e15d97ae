#include "record/filter/record_index.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/param.h>

#include "base/short_slice.h"

/* The indexed properties are those with few distinct values. They are consecutive in
 * property_kind. */
enum { FIRST_KIND = PROPERTY_PEER, COLUMN_COUNT = PROPERTY_APP - FIRST_KIND + 1 };

static const size_t offsets[] = {[PROPERTY_PEER] = offsetof(struct record, peer),
                                 [PROPERTY_INPUT] = offsetof(struct record, input),
                                 [PROPERTY_HOST] = offsetof(struct record, host),
                                 [PROPERTY_FACILITY] = offsetof(struct record, facility),
                                 [PROPERTY_SEVERITY] = offsetof(struct record, severity),
                                 [PROPERTY_APP] = offsetof(struct record, app)};

enum column_state { COLUMN_ABSENT, COLUMN_BEING_MADE, COLUMN_READY };

struct record_index {
    const struct record *records;
    size_t count;
    _Atomic uint8_t states[COLUMN_COUNT];
    struct record_column columns[COLUMN_COUNT];
};

struct record_index *record_index_new(const struct record *records, size_t count,
                                      struct arena *memory)
{
    struct record_index *indexes =
        arena_take(memory, howmany(count, RECORD_SET_MOST) * sizeof *indexes);
    for (size_t first = 0; first < count; first += RECORD_SET_MOST) {
        struct record_index *index = &indexes[first / RECORD_SET_MOST];
        index->records = &records[first];
        index->count = MIN(count - first, RECORD_SET_MOST);
        record_index_forget_all(index);
    }
    return indexes;
}

static uint64_t members_before(size_t count)
{
    return count < RECORD_SET_MOST ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

struct record_set record_index_set(struct record_index *indexes, size_t first, size_t end)
{
    struct record_index *index = &indexes[first / RECORD_SET_MOST];
    uint64_t members = members_before(MIN(end, record_index_next(first)) - first);
    return (struct record_set){index->records, members << first % RECORD_SET_MOST, index};
}

static const void *member_of(const struct record *record, enum property_kind kind)
{
    return (const char *)record + offsets[kind];
}

static struct slice text_of(const struct record *record, enum property_kind kind)
{
    return *(const struct slice *)member_of(record, kind);
}

/* Compares the records tag by tag, so that successive comparisons have equal lengths and their
 * branches are predictable. */
static void find_groups(const struct record_index *index, enum property_kind kind,
                        struct record_column *column)
{
    for (uint64_t left = members_before(index->count); left;) {
        int first = __builtin_ctzll(left);
        struct slice text = text_of(&index->records[first], kind);
        uint64_t alike = left & record_index_find(column->tags, column->tags[first]);
        for (left &= ~alike; alike; alike &= alike - 1) {
            int i = __builtin_ctzll(alike);
            column->groups[i] = (uint8_t)first;
            if (!short_slice_equals(text_of(&index->records[i], kind), text))
                left |= UINT64_C(1) << i;
        }
    }
}

static void fill_with_texts(const struct record_index *index, enum property_kind kind,
                            struct record_column *column)
{
    /* Records that arrived together point to one copy of their input and peer. */
    struct slice first = text_of(index->records, kind);
    size_t i = 1;
    while (i < index->count && text_of(&index->records[i], kind).data == first.data &&
           text_of(&index->records[i], kind).length == first.length)
        i++;
    memset(column->tags, record_index_tag(first), sizeof column->tags);
    memset(column->initials, record_index_initial(first), sizeof column->initials);
    memset(column->groups, 0, sizeof column->groups);
    if (i == index->count)
        return;
    for (; i < index->count; i++) {
        struct slice text = text_of(&index->records[i], kind);
        uint8_t tag = record_index_tag(text);
        column->initials[i] = record_index_initial(text);
        column->tags[i] = tag;
    }
    find_groups(index, kind, column);
}

static uint64_t find_unread(const struct record_index *index)
{
    for (size_t number = 0; number < COLUMN_COUNT; number++) {
        if (index->states[number] == COLUMN_READY)
            return index->columns[number].unread;
    }
    uint64_t unread = 0;
    for (size_t i = index->count; i--;)
        unread = 2 * unread + index->records[i].has_unread_fields;
    return unread;
}

static void make_column(const struct record_index *index, enum property_kind kind,
                        struct record_column *column)
{
    column->unread = find_unread(index);
    if (kind != PROPERTY_FACILITY && kind != PROPERTY_SEVERITY) {
        fill_with_texts(index, kind, column);
        return;
    }
    memset(column->tags, 0, sizeof column->tags);
    for (size_t i = 0; i < index->count; i++)
        column->tags[i] = *(const uint8_t *)member_of(&index->records[i], kind);
    memcpy(column->groups, column->tags, sizeof column->groups);
}

const struct record_column *record_index_column(struct record_index *index, enum property_kind kind)
{
    unsigned number = kind - FIRST_KIND;
    if (number >= COLUMN_COUNT)
        return NULL;
    uint8_t state = index->states[number];
    if (state == COLUMN_ABSENT &&
        atomic_compare_exchange_strong(&index->states[number], &state, COLUMN_BEING_MADE)) {
        make_column(index, kind, &index->columns[number]);
        state = COLUMN_READY;
        atomic_store_explicit(&index->states[number], state, memory_order_release);
    }
    return state == COLUMN_READY ? &index->columns[number] : NULL;
}

void record_index_forget(struct record_index *index, enum property_kind kind)
{
    unsigned number = kind - FIRST_KIND;
    if (index && number < COLUMN_COUNT)
        atomic_init(&index->states[number], COLUMN_ABSENT);
}

void record_index_forget_all(struct record_index *index)
{
    for (unsigned number = 0; number < COLUMN_COUNT; number++)
        record_index_forget(index, FIRST_KIND + number);
}
