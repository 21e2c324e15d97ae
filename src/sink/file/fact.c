#include "sink/file/fact.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"

/* Flags in the byte of the kind. A ledger on a full disk cannot be written afresh, so facts of both
 * versions may stand in one. */
enum { IS_VERSION_2 = 0x80, IS_BLOCKED = 0x40 };

void fact_append(const struct fact *fact, struct buffer *list)
{
    wire_put_string(list, fact->path);
    wire_put_u64(list, fact->sequence);
    wire_put_u64(list, fact->inode);
    wire_put_u64(list, fact->length);
    wire_put_u64(list, fact->position);
    wire_put_u64(list, (uint64_t)fact->received.last);
    buffer_append_byte(list,
                       (char)(fact->kind | IS_VERSION_2 | (fact->is_blocked ? IS_BLOCKED : 0)));
    wire_put_u64(list, (uint64_t)fact->received.first);
    wire_put_u64(list, fact->order);
    wire_put_string(list, fact->source);
}

bool fact_next(struct slice *list, struct fact *fact)
{
    struct wire_reader reader = {.rest = *list};
    fact->path = wire_take_string(&reader);
    fact->sequence = wire_take_u64(&reader);
    fact->inode = wire_take_u64(&reader);
    fact->length = wire_take_u64(&reader);
    fact->position = wire_take_u64(&reader);
    fact->received.last = (int64_t)wire_take_u64(&reader);
    unsigned kind = wire_take_u8(&reader);
    fact->kind = (enum fact_kind)(kind % IS_BLOCKED);
    fact->is_blocked = kind & IS_BLOCKED;
    bool has_more = kind & IS_VERSION_2;
    fact->received.first = has_more ? (int64_t)wire_take_u64(&reader) : fact->received.last;
    fact->order = has_more ? wire_take_u64(&reader) : 0;
    fact->source = has_more ? wire_take_string(&reader) : SLICE("");
    *list = reader.rest;
    return !reader.failed;
}

static int by_path_newest_first(const void *left, const void *right)
{
    const struct fact *a = left;
    const struct fact *b = right;
    if (a->path.length != b->path.length)
        return a->path.length < b->path.length ? -1 : 1;
    int order = memcmp(a->path.data, b->path.data, a->path.length);
    return order ? order : (a->sequence < b->sequence) - (a->sequence > b->sequence);
}

struct fact *fact_sort(struct slice list, int (*compare)(const void *, const void *), size_t *count)
{
    *count = 0;
    struct fact fact;
    for (struct slice rest = list; fact_next(&rest, &fact);)
        ++*count;
    struct fact *facts = memory_resize(NULL, *count, sizeof *facts);
    for (size_t i = 0; i < *count; i++)
        fact_next(&list, &facts[i]);
    qsort(facts, *count, sizeof *facts, compare);
    return facts;
}

void fact_keep_newest(struct slice list, struct buffer *out)
{
    size_t count = 0;
    struct fact *facts = fact_sort(list, by_path_newest_first, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_newest = i == 0 || !slice_equals(facts[i].path, facts[i - 1].path);
        if (is_newest && facts[i].kind != FACT_GONE)
            fact_append(&facts[i], out);
    }
    free(facts);
}
