#include "spool/segment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"

enum {
    NAME_DIGITS = 16,
    FIRST_AT = STAMP_SIZE + sizeof(struct spool_id),
    CRC_AT = SEGMENT_HEADER_SIZE - sizeof(uint32_t)
};

enum { FLAG_SEALED = 1, FLAG_THINNED = 2, FLAG_RESERVE = 4, FLAG_BOOKMARKS = 8, FLAG_REUSED = 16 };

static const struct stamp stamp = {"LOGPONDS", 2};

char *segment_path(const char *folder, uint64_t first)
{
    return memory_printf("%s/%016" PRIx64 ".seg", folder, first);
}

bool segment_parse_name(const char *name, uint64_t *first)
{
    *first = strtoull(name, NULL, 16);
    return strspn(name, "0123456789abcdef") == NAME_DIGITS &&
           strcmp(name + NAME_DIGITS, ".seg") == 0;
}

uint32_t segment_spool_salt(const struct spool_id *id)
{
    return crc32c(0, (struct slice){(const char *)id->bytes, sizeof id->bytes});
}

uint32_t segment_salt(uint32_t spool_salt, uint64_t first)
{
    char bytes[sizeof first];
    wire_store_u64(bytes, first);
    return crc32c(spool_salt, (struct slice){bytes, sizeof bytes});
}

bool segment_write_header(const struct segment *segment, const struct spool_id *id)
{
    struct buffer header = {0};
    stamp_append(&stamp, &header);
    buffer_append_bytes(&header, id, sizeof *id);
    wire_put_u64(&header, segment->first);
    wire_put_u64(&header, segment->end);
    wire_put_u64(&header, segment->size);
    wire_put_u32(&header, (segment->sealed ? FLAG_SEALED : 0U) |
                              (segment->is_thinned ? FLAG_THINNED : 0U) |
                              (segment->is_reserve ? FLAG_RESERVE : 0U) |
                              (segment->has_bookmarks ? FLAG_BOOKMARKS : 0U) |
                              (segment->is_reused ? FLAG_REUSED : 0U));
    wire_put_u32(&header, crc32c(0, buffer_slice(&header)));
    bool written = files_write_at(segment->fd, buffer_slice(&header), 0);
    buffer_free(&header);
    return written;
}

static bool is_sound(struct slice header)
{
    return header.length == SEGMENT_HEADER_SIZE &&
           wire_load_u32(header.data + CRC_AT) == crc32c(0, slice_head(header, CRC_AT));
}

uint64_t segment_first_in_header(int fd, uint64_t otherwise)
{
    struct buffer header = {0};
    bool is_known =
        files_read_at(fd, &header, SEGMENT_HEADER_SIZE, 0) && is_sound(buffer_slice(&header));
    uint64_t first = is_known ? wire_load_u64(header.data + FIRST_AT) : otherwise;
    buffer_free(&header);
    return first;
}

static bool parse_header(struct slice header, struct segment *segment, struct spool_id *id)
{
    if (!is_sound(header))
        return false;
    memcpy(id, header.data + STAMP_SIZE, sizeof *id);
    struct wire_reader reader = {.rest = slice_after(header, FIRST_AT)};
    if (wire_take_u64(&reader) != segment->first)
        return false;
    segment->end = wire_take_u64(&reader);
    segment->size = wire_take_u64(&reader);
    uint32_t flags = wire_take_u32(&reader);
    segment->sealed = flags & FLAG_SEALED;
    segment->is_thinned = flags & FLAG_THINNED;
    segment->is_reserve = flags & FLAG_RESERVE;
    segment->has_bookmarks = flags & FLAG_BOOKMARKS;
    segment->is_reused = flags & FLAG_REUSED;
    return true;
}

enum stamp_check segment_read_header(struct segment *segment, struct spool_id *id, const char *path,
                                     struct error *error)
{
    struct buffer header = {0};
    enum stamp_check check = STAMP_DAMAGED;
    if (files_read_at(segment->fd, &header, SEGMENT_HEADER_SIZE, 0))
        check = stamp_check(&stamp, buffer_slice(&header), path, error);
    if (check == STAMP_CURRENT && !parse_header(buffer_slice(&header), segment, id))
        check = STAMP_DAMAGED;
    buffer_free(&header);
    return check;
}
