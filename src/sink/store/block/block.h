/* A block is a self-contained, compressed and checksummed run of records: see
 * docs/store-format.md. It has no version number, since the file that holds it has one. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/wire.h"

/* A block is full once its records take this much when packed. Its last record may go past the
 * limit. */
#define BLOCK_FULL_SIZE (10 * MIB)

enum { BLOCK_HEADER_SIZE = 112 };

/* An inclusive range. In a block's header, each end is the value of some record. */
struct block_bounds {
    int64_t least;
    int64_t most;
};

struct block_header {
    uint32_t size; /* of the whole block, from the start of its header */
    uint32_t records;
    uint32_t packed_size; /* of the records, when they were written */
    struct block_bounds ids;
    /* A record's stamp is the latest `received` up to it, and at least the block's first stamp. So
     * stamps never fall, whatever the clock did. */
    struct block_bounds stamps;
    struct block_bounds times;
    struct block_bounds received;
    /* Bit N is set if no record's `time` is in an hour, or a day, whose number leaves N when
     * divided by 64. These still rule a range out when one wrong clock has made `times` span years.
     */
    uint64_t empty_hours;
    uint64_t empty_days;
};

/* Fails unless `bytes` starts with a sound header. It is quick enough to try at every offset. */
bool block_header_decode(struct slice bytes, struct block_header *header);

/* The members alone, unchecked, as both a block and the catalog store them. */
void block_header_put(struct buffer *out, const struct block_header *header);
void block_header_take(struct wire_reader *wire, struct block_header *header);

/* Working memory, for one thread at a time. */
struct block_writer;

struct block_writer *block_writer_new(void);
void block_writer_free(struct block_writer *writer);

struct block_options {
    int64_t least_stamp; /* no stamp will be below it */
    /* Slower and smaller. It is not for a flood, or for blocks that will soon be merged. */
    bool is_thorough;
    /* Puts the records in order of receipt and renumbers them. The ids must have no gaps. */
    bool sorts;
};

/* Appends a block of the records in `packed` (see record/packed.h), of which there is at least one.
 * Their positions are their ids, and rise, with or without gaps. */
struct block_header block_write(struct block_writer *writer, struct slice packed,
                                struct block_options options, struct buffer *out);

/* Where a block starts. */
struct block_location {
    int fd;
    uint64_t offset;
};

/* Working memory, for one thread at a time. It trusts nothing that it reads. The calls that take it
 * fail with EBADMSG for a damaged block, and with the system's code if they cannot read. */
struct block_reader;

struct block_reader *block_reader_new(void);
void block_reader_free(struct block_reader *reader); /* accepts NULL */

/* Appends all the block's records to `packed`, in order. After a failure it has appended none. */
bool block_unpack(struct block_reader *reader, struct block_location location,
                  struct buffer *packed, struct error *error);

/* `bytes` is the host's share of the block's size. A host may be visited more than once. */
typedef void block_host_visitor(void *context, struct slice host, uint32_t records, uint32_t bytes);

/* Reads only the block's summary. */
bool block_list_hosts(struct block_reader *reader, struct block_location location,
                      block_host_visitor *visit, void *context, struct error *error);

struct query;
struct scan;

/* Whether the header's bounds leave room for a match. */
bool block_may_match(const struct block_header *header, const struct query *query);

/* Offers the block's candidates, as a source's `read` does. It may fail after offering some. */
bool block_search(struct block_reader *reader, struct block_location location,
                  const struct query *query, struct scan *scan, struct error *error);
