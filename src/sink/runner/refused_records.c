#include "sink/runner/refused_records.h"

#include <stdlib.h>

#include "base/bisect.h"
#include "base/memory.h"

static bool is_before(const void *item, const void *position)
{
    return ((const struct refused_record *)item)->position < *(const uint64_t *)position;
}

static size_t count_before(const struct refused_records *records, uint64_t position)
{
    return bisect(records->items, records->count, sizeof *records->items, &position, is_before);
}

void refused_records_add(struct refused_records *records, uint64_t position, const char *reason)
{
    size_t at = count_before(records, position);
    records->items = memory_resize(records->items, records->count + 1, sizeof *records->items);
    struct refused_record *place = &records->items[at];
    memmove(place + 1, place, (records->count++ - at) * sizeof *place);
    *place = (struct refused_record){position, memory_strdup(reason)};
}

const char *refused_records_reason(const struct refused_records *records, uint64_t position)
{
    size_t at = count_before(records, position);
    bool found = at < records->count && records->items[at].position == position;
    return found ? records->items[at].reason : NULL;
}

void refused_records_drop_before(struct refused_records *records, uint64_t position)
{
    size_t dropped = count_before(records, position);
    for (size_t i = 0; i < dropped; i++)
        free(records->items[i].reason);
    records->count -= dropped;
    if (records->count) {
        memmove(records->items, records->items + dropped, records->count * sizeof *records->items);
    } else {
        free(records->items);
        records->items = NULL;
    }
}
