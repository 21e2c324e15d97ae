/* A page is what is compressed, checksummed and read as one. Columns are stored as strips of bytes.
 * A long strip has a page of its own, and short ones share a page with others of their kind. */
#pragma once

#include <zstd.h>

#include "base/arena.h"
#include "base/wire.h"
#include "sink/store/block/block_format.h"

enum strip_kind {
    STRIP_TEXT,
    STRIP_LOW_BYTES, /* of numbers; these are mostly noise */
    STRIP_TOP_BYTES,
    STRIP_KINDS
};

/* Where the next strip of each kind is. */
struct strip_cursor {
    uint32_t own_page;
    struct {
        uint32_t page;
        uint32_t offset;
    } shared[STRIP_KINDS];
};

/* A zeroed struct is ready for page_writer_reset. */
struct page_writer {
    ZSTD_CCtx *compressor;
    int level;
    struct buffer stored;  /* the finished pages, in any order */
    struct buffer entries; /* where each page is in `stored` */
    struct buffer shared[STRIP_KINDS];
    uint32_t shared_page[STRIP_KINDS];
};

void page_writer_free(struct page_writer *writer);

enum { PAGE_QUICK_LEVEL = 1 };

/* Starts a block, whose pages are compressed at this level of zstd's if they gain by it. */
void page_writer_reset(struct page_writer *writer, int level);

/* Starts a run of strips, and appends the cursor from which a reader finds them. */
void page_writer_start_run(struct page_writer *writer, struct buffer *out);

void page_writer_add(struct page_writer *writer, enum strip_kind kind, struct slice strip);

/* Gives one of the FIXED_PAGES its bytes. */
void page_writer_set(struct page_writer *writer, uint32_t page, struct slice bytes);

/* Appends the directory and the pages, and notes the former in `front`. */
void page_writer_finish(struct page_writer *writer, struct block_front *front, struct buffer *out);

/* A zeroed struct is ready for page_reader_open. */
struct page_reader {
    struct block_front front;
    struct arena memory; /* for all that is read of the block in hand */
    int failure;         /* the first errno, or EBADMSG; 0 while all is well */

    /* The rest is private. */
    struct block_location location;
    char header[BLOCK_HEADER_SIZE];
    ZSTD_DCtx *decompressor;
    struct buffer stored;
    struct page *pages;
    uint32_t page_count;
};

void page_reader_free(struct page_reader *reader);

/* Reads a block's header. Returns true if that is the block in hand, and all is well with it.
 * Otherwise it forgets that one, and `failure` says how the reading went. */
bool page_reader_open(struct page_reader *reader, struct block_location location);

/* Notes that the block is damaged. Returns false. */
bool page_reader_fail(struct page_reader *reader);

/* Gives the page, padded. After a failure that is empty. */
struct slice page_reader_get(struct page_reader *reader, uint32_t page);

/* Gives a sector of the filter of words until the next call, or NULL if it cannot be read. */
const char *page_reader_get_sector(struct page_reader *reader, uint32_t sector);

struct strip_cursor strip_cursor_take(struct wire_reader *wire);

struct strip {
    uint32_t page;
    uint32_t offset;
    uint32_t length;
};

/* Moves past the next strip, and says where that is. */
struct strip strip_cursor_next(struct strip_cursor *cursor, enum strip_kind kind, uint32_t length);

/* Gives its padded bytes, or NULL after a failure. */
const char *page_reader_get_strip(struct page_reader *reader, struct strip strip);
