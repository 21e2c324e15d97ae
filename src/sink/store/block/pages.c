#include "sink/store/block/pages.h"

#include <errno.h>
#include <stdlib.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "sink/store/block/padded.h"
#include "sink/store/block/word_filter.h"

/* These are part of the format. */
static const uint32_t longest_shared[STRIP_KINDS] = {16 * KIB, 512, 512};

#define SHARED_PAGE_FULL (32 * KIB)

/* No sound block's pages hold more than this many times the size of its packed records. */
enum { MOST_EXPANSION = 32 };

enum { NO_PAGE = 0 };

struct page {
    uint32_t offset;
    uint32_t stored_size; /* the same as `size` if it is not compressed */
    uint32_t size;
    uint32_t crc;
    const char *bytes; /* once a reader has them */
};

void page_writer_free(struct page_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
    buffer_free(&writer->stored);
    buffer_free(&writer->entries);
    for (size_t kind = 0; kind < STRIP_KINDS; kind++)
        buffer_free(&writer->shared[kind]);
}

static uint32_t count_pages(const struct page_writer *writer)
{
    return (uint32_t)(writer->entries.length / sizeof(struct page));
}

static struct page *page_at(const struct page_writer *writer, uint32_t page)
{
    return (struct page *)(void *)writer->entries.data + page;
}

static uint32_t add_page(struct page_writer *writer)
{
    buffer_append_bytes(&writer->entries, &(struct page){0}, sizeof(struct page));
    return count_pages(writer) - 1;
}

void page_writer_reset(struct page_writer *writer, int level)
{
    if (!writer->compressor)
        writer->compressor = memory_checked(ZSTD_createCCtx());
    writer->level = level;
    writer->stored.length = writer->entries.length = 0;
    while (count_pages(writer) < FIXED_PAGES)
        add_page(writer);
}

/* Gives the size, or an error of zstd's, which is larger than any size. */
static size_t compress_at(ZSTD_CCtx *compressor, int level, enum strip_kind kind,
                          struct slice bytes, char *out, size_t room)
{
    /* Short matches in numbers are chance, and cost more than they save. */
    enum { SHORTEST_MATCH_IN_NUMBERS = 7 };
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
    if (kind != STRIP_TEXT && level == PAGE_QUICK_LEVEL)
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, SHORTEST_MATCH_IN_NUMBERS);
    return ZSTD_compress2(compressor, out, room, bytes.data, bytes.length);
}

static void compress(struct page_writer *writer, uint32_t page, enum strip_kind kind,
                     struct slice bytes)
{
    size_t room = ZSTD_compressBound(bytes.length);
    char *out = buffer_reserve(&writer->stored, 2 * room);
    size_t size = compress_at(writer->compressor, PAGE_QUICK_LEVEL, kind, bytes, out, room);
    /* A long page that does not shrink by half has few repeats, as with random ids. A higher level
     * is slowest on those, and makes them larger. */
    if (writer->level > PAGE_QUICK_LEVEL && !ZSTD_isError(size) && size <= bytes.length / 2 + KIB) {
        size_t other =
            compress_at(writer->compressor, writer->level, kind, bytes, out + size, room);
        if (other < size) {
            memcpy(out, out + size, other);
            size = other;
        }
    }
    /* A small gain is not worth the time that every search would spend on it. */
    if (ZSTD_isError(size) || size >= bytes.length - bytes.length / 8)
        size = bytes.length ? (size_t)((char *)mempcpy(out, bytes.data, bytes.length) - out) : 0;
    *page_at(writer, page) = (struct page){.offset = (uint32_t)writer->stored.length,
                                           .stored_size = (uint32_t)size,
                                           .size = (uint32_t)bytes.length,
                                           .crc = crc32c(0, (struct slice){out, size})};
    writer->stored.length += size;
}

static void end_shared_page(struct page_writer *writer, enum strip_kind kind)
{
    if (writer->shared[kind].length)
        compress(writer, writer->shared_page[kind], kind, buffer_slice(&writer->shared[kind]));
    buffer_clear(&writer->shared[kind]);
    writer->shared_page[kind] = NO_PAGE;
}

void page_writer_start_run(struct page_writer *writer, struct buffer *out)
{
    for (enum strip_kind kind = 0; kind < STRIP_KINDS; kind++) {
        if (writer->shared[kind].length >= SHARED_PAGE_FULL * (size_t)writer->level)
            end_shared_page(writer, kind);
        if (writer->shared_page[kind] == NO_PAGE)
            writer->shared_page[kind] = add_page(writer);
        wire_put_varint(out, writer->shared_page[kind]);
        wire_put_varint(out, writer->shared[kind].length);
    }
    wire_put_varint(out, count_pages(writer));
}

void page_writer_add(struct page_writer *writer, enum strip_kind kind, struct slice strip)
{
    if (strip.length > longest_shared[kind])
        compress(writer, add_page(writer), kind, strip);
    else
        buffer_append(&writer->shared[kind], strip);
}

void page_writer_set(struct page_writer *writer, uint32_t page, struct slice bytes)
{
    compress(writer, page, STRIP_TEXT, bytes);
}

void page_writer_finish(struct page_writer *writer, struct block_front *front, struct buffer *out)
{
    for (enum strip_kind kind = 0; kind < STRIP_KINDS; kind++)
        end_shared_page(writer, kind);
    size_t start = out->length;
    wire_put_varint(out, count_pages(writer));
    for (uint32_t i = 0; i < count_pages(writer); i++) {
        const struct page *page = page_at(writer, i);
        wire_put_varint(out, page->size);
        if (page->size) {
            wire_put_varint(out, page->stored_size);
            wire_put_u32(out, page->crc);
        }
    }
    front->directory_size = (uint32_t)(out->length - start);
    front->directory_crc = crc32c(0, slice_after(buffer_slice(out), start));
    for (uint32_t i = 0; i < count_pages(writer); i++) {
        const struct page *page = page_at(writer, i);
        buffer_append_bytes(out, writer->stored.data + page->offset, page->stored_size);
    }
}

void page_reader_free(struct page_reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    arena_free(&reader->memory);
    buffer_free(&reader->stored);
}

bool page_reader_fail(struct page_reader *reader)
{
    if (!reader->failure)
        reader->failure = EBADMSG;
    return false;
}

/* Reads a range of the block into `reader->stored`. */
static bool read_stored(struct page_reader *reader, uint32_t offset, uint32_t size)
{
    buffer_clear(&reader->stored);
    if (!files_read_at(reader->location.fd, &reader->stored, size,
                       reader->location.offset + offset) &&
        !reader->failure)
        reader->failure = errno;
    return (!reader->failure && reader->stored.length == size) || page_reader_fail(reader);
}

static bool read_checked(struct page_reader *reader, uint32_t offset, uint32_t size, uint32_t crc)
{
    return read_stored(reader, offset, size) &&
           (crc32c(0, buffer_slice(&reader->stored)) == crc || page_reader_fail(reader));
}

bool page_reader_open(struct page_reader *reader, struct block_location location)
{
    bool was_well = reader->pages && !reader->failure;
    reader->location = location;
    reader->failure = 0;
    bool is_read = read_stored(reader, 0, BLOCK_HEADER_SIZE);
    /* The header has the checksum of the checksums of all the pages. */
    if (is_read && was_well && memcmp(reader->header, reader->stored.data, BLOCK_HEADER_SIZE) == 0)
        return true;
    arena_clear_large(&reader->memory, BLOCK_FULL_SIZE);
    reader->pages = NULL;
    if (is_read && block_front_decode(buffer_slice(&reader->stored), &reader->front))
        memcpy(reader->header, reader->stored.data, BLOCK_HEADER_SIZE);
    else
        page_reader_fail(reader);
    return false;
}

static uint32_t filter_offset(const struct block_front *front)
{
    return front->header.size - (uint32_t)front->filter_sectors * WORD_FILTER_SECTOR;
}

static bool read_directory(struct page_reader *reader)
{
    const struct block_front *front = &reader->front;
    if (!read_checked(reader, BLOCK_HEADER_SIZE, front->directory_size, front->directory_crc))
        return false;
    struct wire_reader wire = {.rest = buffer_slice(&reader->stored)};
    reader->page_count = wire_take_count(&wire, front->directory_size);
    reader->pages = arena_take(&reader->memory, reader->page_count * sizeof *reader->pages);
    uint64_t offset = BLOCK_HEADER_SIZE + front->directory_size;
    uint64_t total = 0;
    for (struct page *page = reader->pages; page < reader->pages + reader->page_count; page++) {
        *page = (struct page){(uint32_t)offset, .size = wire_take_count(&wire, INT32_MAX)};
        if (page->size) {
            page->stored_size = wire_take_count(&wire, page->size);
            page->crc = wire_take_u32(&wire);
        }
        offset += page->stored_size;
        total += page->size;
    }
    return (!wire.failed && offset == filter_offset(front) &&
            total <= (uint64_t)front->header.packed_size * MOST_EXPANSION) ||
           page_reader_fail(reader);
}

static bool read_page(struct page_reader *reader, struct page *page)
{
    if (!read_checked(reader, page->offset, page->stored_size, page->crc))
        return false;
    if (page->stored_size == page->size) {
        page->bytes = padded_keep(&reader->memory, buffer_slice(&reader->stored)).data;
        return true;
    }
    if (!reader->decompressor)
        reader->decompressor = memory_checked(ZSTD_createDCtx());
    char *bytes = arena_take(&reader->memory, page->size + PADDING);
    page->bytes = bytes;
    return ZSTD_decompressDCtx(reader->decompressor, bytes, page->size + PADDING,
                               reader->stored.data, page->stored_size) == page->size ||
           page_reader_fail(reader);
}

struct slice page_reader_get(struct page_reader *reader, uint32_t page)
{
    if (!reader->failure && (reader->pages || read_directory(reader)) &&
        (page < reader->page_count || page_reader_fail(reader)) &&
        (reader->pages[page].bytes || read_page(reader, &reader->pages[page])))
        return (struct slice){reader->pages[page].bytes, reader->pages[page].size};
    return (struct slice){0};
}

const char *page_reader_get_sector(struct page_reader *reader, uint32_t sector)
{
    /* The filter of words only saves work, so a failure to read it does not fail the block. */
    int failure = reader->failure;
    bool is_read = read_stored(reader, filter_offset(&reader->front) + sector * WORD_FILTER_SECTOR,
                               WORD_FILTER_SECTOR);
    reader->failure = failure;
    return is_read ? reader->stored.data : NULL;
}

struct strip_cursor strip_cursor_take(struct wire_reader *wire)
{
    struct strip_cursor cursor;
    for (size_t kind = 0; kind < STRIP_KINDS; kind++) {
        cursor.shared[kind].page = wire_take_count(wire, INT32_MAX);
        cursor.shared[kind].offset = wire_take_count(wire, INT32_MAX);
    }
    cursor.own_page = wire_take_count(wire, INT32_MAX);
    return cursor;
}

struct strip strip_cursor_next(struct strip_cursor *cursor, enum strip_kind kind, uint32_t length)
{
    if (length > longest_shared[kind])
        return (struct strip){cursor->own_page++, 0, length};
    cursor->shared[kind].offset += length;
    return (struct strip){cursor->shared[kind].page, cursor->shared[kind].offset - length, length};
}

const char *page_reader_get_strip(struct page_reader *reader, struct strip strip)
{
    struct slice page = page_reader_get(reader, strip.page);
    if (page.data && (uint64_t)strip.offset + strip.length <= page.length)
        return page.data + strip.offset;
    page_reader_fail(reader);
    return NULL;
}
