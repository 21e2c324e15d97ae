/* Batches of records that one reader has made and others may soon want. It is a cache and no queue:
 * it holds nothing back in the spool, and a reader that misses makes the batch again.
 *
 * The caller's lock guards all of it. */
#pragma once

#include <sys/queue.h>

#include "pipeline/record_batch.h"
#include "spool/spool_reader.h"

struct cached_batch {
    struct record_batch batch; /* until it is parsed, only for the thread that fills or parses it */
    enum { BATCH_UNPARSED, BATCH_PARSING, BATCH_PARSED } state;
    uint64_t from;        /* the spool has no record from here up to the batch's range */
    bool has_long_record; /* so nothing is read ahead of it */
    const void *maker;
    int64_t read_cost;
    uint64_t spool_end;       /* when it was read */
    struct spool_place after; /* where the spool goes on */

    /* The rest is private. */
    TAILQ_ENTRY(cached_batch) link;
    unsigned users;
    size_t size;
};

TAILQ_HEAD(cached_batch_list, cached_batch);

struct batch_cache {
    struct cached_batch_list batches; /* the one used last comes last */
    struct cached_batch_list spares;
    size_t size;        /* of both lists */
    size_t size_in_use; /* of the batches that have users */
};

void batch_cache_init(struct batch_cache *cache);
void batch_cache_destroy(struct batch_cache *cache);

/* batch_cache_take_spare gives a batch to fill and pass to batch_cache_add, which drops it if
 * the cache already has the same records. */
struct cached_batch *batch_cache_take_spare(struct batch_cache *cache);
void batch_cache_add(struct batch_cache *cache, struct cached_batch *cached);

/* The batch that has the records from `position` on, or NULL. batch_cache_use also makes the
 * caller a user of the batch, until batch_cache_release. */
struct cached_batch *batch_cache_find(const struct batch_cache *cache, uint64_t position);
struct cached_batch *batch_cache_use(struct batch_cache *cache, uint64_t position);

/* With no user left, a batch stays only if it `is_wanted` and of an ordinary size, and while there
 * is room. */
void batch_cache_release(struct batch_cache *cache, struct cached_batch *cached, bool is_wanted);

/* A user of the batch calls this after parsing has made the batch larger. */
void batch_cache_remeasure(struct batch_cache *cache, struct cached_batch *cached);

/* Whether so much of the cache is in use that no batch should be read ahead. */
bool batch_cache_is_strained(const struct batch_cache *cache);
