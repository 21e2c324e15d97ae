#include "sink/store/block/block_format.h"

#include "base/crc32c.h"
#include "base/wire.h"
#include "query/query.h"
#include "record/packed.h"
#include "sink/store/block/word_filter.h"

#define MAGIC SLICE("LPBK")

enum { CHECKED_SIZE = BLOCK_HEADER_SIZE - sizeof(uint32_t), HAS_UNREAD_FIELDS = 1 << 16 };

static char *store_u32(char *at, uint32_t value)
{
    wire_store_u32(at, value);
    return at + sizeof value;
}

static char *store_u64(char *at, uint64_t value)
{
    wire_store_u64(at, value);
    return at + sizeof value;
}

static char *store_bounds(char *at, struct block_bounds bounds)
{
    return store_u64(store_u64(at, (uint64_t)bounds.least), (uint64_t)bounds.most);
}

void block_front_encode(const struct block_front *front, char bytes[BLOCK_HEADER_SIZE])
{
    const struct block_header *header = &front->header;
    char *at = mempcpy(bytes, MAGIC.data, MAGIC.length);
    at = store_u32(at, header->size);
    at = store_u32(at, header->records);
    at = store_u32(at, header->packed_size);
    at = store_bounds(at, header->ids);
    at = store_bounds(at, header->stamps);
    at = store_bounds(at, header->times);
    at = store_bounds(at, header->received);
    at = store_u64(store_u64(at, header->empty_hours), header->empty_days);
    at = store_u32(at, front->directory_size);
    at = store_u32(at, front->directory_crc);
    at = store_u32(at, front->filter_sectors | (front->has_unread_fields ? HAS_UNREAD_FIELDS : 0U));
    store_u32(at, crc32c(0, (struct slice){bytes, CHECKED_SIZE}));
}

static struct block_bounds take_bounds(struct wire_reader *wire)
{
    struct block_bounds bounds = {.least = (int64_t)wire_take_u64(wire)};
    bounds.most = (int64_t)wire_take_u64(wire);
    /* No time is near these, and sums and differences of what lies within them cannot overflow. */
    wire->failed |=
        bounds.least > bounds.most || bounds.least < INT64_MIN / 4 || bounds.most > INT64_MAX / 4;
    return bounds;
}

bool block_front_decode(struct slice bytes, struct block_front *front)
{
    if (bytes.length < BLOCK_HEADER_SIZE || !slice_starts_with(bytes, MAGIC) ||
        wire_load_u32(bytes.data + CHECKED_SIZE) != crc32c(0, slice_head(bytes, CHECKED_SIZE)))
        return false;
    struct wire_reader wire = {.rest = slice_after(bytes, MAGIC.length)};
    struct block_header *header = &front->header;
    header->size = wire_take_u32(&wire);
    header->records = wire_take_u32(&wire);
    header->packed_size = wire_take_u32(&wire);
    header->ids = take_bounds(&wire);
    header->stamps = take_bounds(&wire);
    header->times = take_bounds(&wire);
    header->received = take_bounds(&wire);
    header->empty_hours = wire_take_u64(&wire);
    header->empty_days = wire_take_u64(&wire);
    front->directory_size = wire_take_u32(&wire);
    front->directory_crc = wire_take_u32(&wire);
    uint32_t last = wire_take_u32(&wire);
    front->filter_sectors = (uint16_t)last;
    front->has_unread_fields = last & HAS_UNREAD_FIELDS;
    return !wire.failed && header->records > 0 &&
           header->records <= header->packed_size / PACKED_PADDING &&
           header->size >= (uint64_t)BLOCK_HEADER_SIZE + front->directory_size +
                               (uint64_t)front->filter_sectors * WORD_FILTER_SECTOR;
}

bool block_header_decode(struct slice bytes, struct block_header *header)
{
    struct block_front front;
    if (!block_front_decode(bytes, &front))
        return false;
    *header = front.header;
    return true;
}

static bool overlaps(struct block_bounds bounds, struct time_range range)
{
    return bounds.most >= range.since && bounds.least < range.until;
}

static bool are_all_empty(uint64_t empty, struct time_range range, int64_t length)
{
    uint64_t last = block_period_of(range.until - 1, length);
    uint64_t period = block_period_of(range.since, length);
    if (last - period >= 64)
        return false;
    while (period != last && empty >> period % 64 & 1)
        period++;
    return empty >> period % 64 & 1;
}

static bool may_have_times(const struct block_header *header, struct time_range range)
{
    return overlaps(header->times, range) && !are_all_empty(header->empty_hours, range, HOUR) &&
           !are_all_empty(header->empty_days, range, DAY);
}

bool block_may_match(const struct block_header *header, const struct query *query)
{
    return may_have_times(header, query->time) && overlaps(header->received, query->received) &&
           place_is_before(query->after, (struct place){header->stamps.most, header->ids.most}) &&
           place_is_before((struct place){header->stamps.least, header->ids.least}, query->before);
}
