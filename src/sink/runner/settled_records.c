#include "sink/runner/settled_records.h"

#include <string.h>

#include "base/memory.h"

size_t settled_records_count_before(const struct settled_records *records, uint64_t position)
{
    size_t low = 0;
    for (size_t high = records->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (records->items[middle].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void settled_records_add(struct settled_records *records, struct settled_record record)
{
    size_t at = settled_records_count_before(records, record.position);
    records->items = memory_resize(records->items, records->count + 1, sizeof record);
    memmove(records->items + at + 1, records->items + at, (records->count++ - at) * sizeof record);
    records->items[at] = record;
}

void settled_records_drop_before(struct settled_records *records, uint64_t position)
{
    size_t dropped = settled_records_count_before(records, position);
    records->count -= dropped;
    if (dropped)
        memmove(records->items, records->items + dropped, records->count * sizeof *records->items);
}
