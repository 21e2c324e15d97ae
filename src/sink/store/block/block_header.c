#include "sink/store/block/block_format.h"

#include "base/crc32c.h"
#include "base/wire.h"
#include "query/query.h"
#include "record/packed.h"
#include "sink/store/block/word_filter.h"

#define MAGIC SLICE("LPBK")

enum { CHECKED_SIZE = BLOCK_HEADER_SIZE - sizeof(uint32_t), HAS_UNREAD_FIELDS = 1 << 16 };

static void put_bounds(struct buffer *out, struct block_bounds bounds)
{
    wire_put_u64(out, (uint64_t)bounds.least);
    wire_put_u64(out, (uint64_t)bounds.most);
}

void block_header_put(struct buffer *out, const struct block_header *header)
{
    wire_put_u32(out, header->size);
    wire_put_u32(out, header->records);
    wire_put_u32(out, header->packed_size);
    put_bounds(out, header->ids);
    put_bounds(out, header->stamps);
    put_bounds(out, header->times);
    put_bounds(out, header->received);
    wire_put_u64(out, header->empty_hours);
    wire_put_u64(out, header->empty_days);
}

static void take_bounds(struct wire_reader *wire, struct block_bounds *bounds)
{
    bounds->least = (int64_t)wire_take_u64(wire);
    bounds->most = (int64_t)wire_take_u64(wire);
}

void block_header_take(struct wire_reader *wire, struct block_header *header)
{
    header->size = wire_take_u32(wire);
    header->records = wire_take_u32(wire);
    header->packed_size = wire_take_u32(wire);
    take_bounds(wire, &header->ids);
    take_bounds(wire, &header->stamps);
    take_bounds(wire, &header->times);
    take_bounds(wire, &header->received);
    header->empty_hours = wire_take_u64(wire);
    header->empty_days = wire_take_u64(wire);
}

void block_front_encode(const struct block_front *front, char bytes[BLOCK_HEADER_SIZE])
{
    struct buffer out = {0};
    buffer_append(&out, MAGIC);
    block_header_put(&out, &front->header);
    wire_put_u32(&out, front->directory_size);
    wire_put_u32(&out, front->directory_crc);
    wire_put_u32(&out, front->filter_sectors | (front->has_unread_fields ? HAS_UNREAD_FIELDS : 0U));
    wire_put_u32(&out, crc32c(0, buffer_slice(&out)));
    memcpy(bytes, out.data, BLOCK_HEADER_SIZE);
    buffer_free(&out);
}

/* No time is near these limits, and sums and differences within them cannot overflow. */
static bool is_sane(struct block_bounds bounds)
{
    return bounds.least <= bounds.most && bounds.least >= INT64_MIN / 4 &&
           bounds.most <= INT64_MAX / 4;
}

bool block_front_decode(struct slice bytes, struct block_front *front)
{
    if (bytes.length < BLOCK_HEADER_SIZE || !slice_starts_with(bytes, MAGIC) ||
        wire_load_u32(bytes.data + CHECKED_SIZE) != crc32c(0, slice_head(bytes, CHECKED_SIZE)))
        return false;
    struct wire_reader wire = {.rest = slice_after(bytes, MAGIC.length)};
    struct block_header *header = &front->header;
    block_header_take(&wire, header);
    front->directory_size = wire_take_u32(&wire);
    front->directory_crc = wire_take_u32(&wire);
    uint32_t last = wire_take_u32(&wire);
    front->filter_sectors = (uint16_t)last;
    front->has_unread_fields = last & HAS_UNREAD_FIELDS;
    return is_sane(header->ids) && is_sane(header->stamps) && is_sane(header->times) &&
           is_sane(header->received) && header->records > 0 &&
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
