#include "sink/file/ledger_entry.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"

/* Flags in the byte of the kind. A ledger on a full disk cannot be written afresh, so entries of
 * both versions may stand in one. */
enum { IS_VERSION_2 = 0x80, IS_BLOCKED = 0x40 };

void ledger_entry_append(const struct ledger_entry *entry, struct buffer *list)
{
    wire_put_string(list, entry->path);
    wire_put_u64(list, entry->sequence);
    wire_put_u64(list, entry->inode);
    wire_put_u64(list, entry->length);
    wire_put_u64(list, entry->position);
    wire_put_u64(list, (uint64_t)entry->received.last);
    buffer_append_byte(list,
                       (char)(entry->kind | IS_VERSION_2 | (entry->is_blocked ? IS_BLOCKED : 0)));
    wire_put_u64(list, (uint64_t)entry->received.first);
    wire_put_u64(list, entry->order);
    wire_put_string(list, entry->source);
}

bool ledger_entry_next(struct slice *list, struct ledger_entry *entry)
{
    struct wire_reader reader = {.rest = *list};
    entry->path = wire_take_string(&reader);
    entry->sequence = wire_take_u64(&reader);
    entry->inode = wire_take_u64(&reader);
    entry->length = wire_take_u64(&reader);
    entry->position = wire_take_u64(&reader);
    entry->received.last = (int64_t)wire_take_u64(&reader);
    unsigned kind = wire_take_u8(&reader);
    entry->kind = (enum ledger_entry_kind)(kind % IS_BLOCKED);
    entry->is_blocked = kind & IS_BLOCKED;
    bool has_more = kind & IS_VERSION_2;
    entry->received.first = has_more ? (int64_t)wire_take_u64(&reader) : entry->received.last;
    entry->order = has_more ? wire_take_u64(&reader) : 0;
    entry->source = has_more ? wire_take_string(&reader) : SLICE("");
    *list = reader.rest;
    return !reader.failed;
}

static int by_path_newest_first(const void *left, const void *right)
{
    const struct ledger_entry *a = left;
    const struct ledger_entry *b = right;
    if (a->path.length != b->path.length)
        return a->path.length < b->path.length ? -1 : 1;
    int order = memcmp(a->path.data, b->path.data, a->path.length);
    return order ? order : (a->sequence < b->sequence) - (a->sequence > b->sequence);
}

struct ledger_entry *ledger_entry_sort(struct slice list,
                                       int (*compare)(const void *, const void *), size_t *count)
{
    *count = 0;
    struct ledger_entry entry;
    for (struct slice rest = list; ledger_entry_next(&rest, &entry);)
        ++*count;
    struct ledger_entry *entries = memory_resize(NULL, *count, sizeof *entries);
    for (size_t i = 0; i < *count; i++)
        ledger_entry_next(&list, &entries[i]);
    qsort(entries, *count, sizeof *entries, compare);
    return entries;
}

void ledger_entry_keep_newest(struct slice list, struct buffer *out)
{
    size_t count = 0;
    struct ledger_entry *entries = ledger_entry_sort(list, by_path_newest_first, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_newest = i == 0 || !slice_equals(entries[i].path, entries[i - 1].path);
        if (is_newest && entries[i].kind != LEDGER_GONE)
            ledger_entry_append(&entries[i], out);
    }
    free(entries);
}
