#include "sink/runner/settled_records.h"

#include <string.h>

#include "base/bisect.h"
#include "base/memory.h"

static bool is_before(const void *item, const void *position)
{
    return ((const struct settled_record *)item)->position < *(const uint64_t *)position;
}

size_t settled_records_count_before(const struct settled_records *records, uint64_t position)
{
    return bisect(records->items, records->count, sizeof *records->items, &position, is_before);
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
