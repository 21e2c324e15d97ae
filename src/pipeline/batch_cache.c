#include "pipeline/batch_cache.h"

#include <stdlib.h>

#include "base/memory.h"

/* Only batches that are in use can take the cache past this. */
#define MOST_SIZE (16 * MIB)

/* A batch is counted as at least this, which also bounds their number and so the searches. */
#define LEAST_SIZE (64 * KIB)

void batch_cache_init(struct batch_cache *cache)
{
    *cache = (struct batch_cache){0};
    TAILQ_INIT(&cache->batches);
    TAILQ_INIT(&cache->spares);
}

static void measure(struct batch_cache *cache, struct cached_batch *cached)
{
    size_t size = record_batch_size(&cached->batch);
    cached->size = size > LEAST_SIZE ? size : LEAST_SIZE;
    cache->size += cached->size;
}

static void take_out(struct batch_cache *cache, struct cached_batch_list *list,
                     struct cached_batch *cached)
{
    TAILQ_REMOVE(list, cached, link);
    cache->size -= cached->size;
}

static void discard(struct batch_cache *cache, struct cached_batch_list *list,
                    struct cached_batch *cached)
{
    take_out(cache, list, cached);
    record_batch_free(&cached->batch);
    free(cached);
}

/* Frees unused batches from the front of a list, until the cache is down to `size`. */
static void shrink(struct batch_cache *cache, struct cached_batch_list *list, size_t size)
{
    for (struct cached_batch *cached = TAILQ_FIRST(list), *next; cached && cache->size > size;
         cached = next) {
        next = TAILQ_NEXT(cached, link);
        if (cached->users == 0)
            discard(cache, list, cached);
    }
}

static void keep_within_bound(struct batch_cache *cache)
{
    shrink(cache, &cache->spares, MOST_SIZE);
    shrink(cache, &cache->batches, MOST_SIZE);
}

void batch_cache_destroy(struct batch_cache *cache)
{
    shrink(cache, &cache->spares, 0);
    shrink(cache, &cache->batches, 0);
}

/* The newest spare is the likeliest to be in the processor's cache still. */
struct cached_batch *batch_cache_take_spare(struct batch_cache *cache)
{
    struct cached_batch *spare = TAILQ_LAST(&cache->spares, cached_batch_list);
    if (spare) {
        take_out(cache, &cache->spares, spare);
        return spare;
    }
    spare = TAILQ_FIRST(&cache->batches);
    while (spare && spare->users)
        spare = TAILQ_NEXT(spare, link);
    if (!spare || cache->size + MIB < MOST_SIZE)
        return memory_zeroed(sizeof *spare);
    take_out(cache, &cache->batches, spare);
    return spare;
}

/* Huge records take much memory elsewhere too, so their batches are not used again. */
static void retire(struct batch_cache *cache, struct cached_batch *cached)
{
    if (record_batch_is_outsize(&cached->batch)) {
        discard(cache, &cache->batches, cached);
        return;
    }
    TAILQ_REMOVE(&cache->batches, cached, link);
    TAILQ_INSERT_TAIL(&cache->spares, cached, link);
}

void batch_cache_add(struct batch_cache *cache, struct cached_batch *cached)
{
    const struct cached_batch *twin = batch_cache_find(cache, cached->from);
    cached->state = BATCH_UNPARSED;
    measure(cache, cached);
    TAILQ_INSERT_TAIL(&cache->batches, cached, link);
    if (twin && spool_places_are_near(&twin->after, &cached->after))
        retire(cache, cached);
}

struct cached_batch *batch_cache_find(const struct batch_cache *cache, uint64_t position)
{
    struct cached_batch *cached = TAILQ_LAST(&cache->batches, cached_batch_list);
    while (cached && (position < cached->from || position >= cached->after.position))
        cached = TAILQ_PREV(cached, cached_batch_list, link);
    return cached;
}

struct cached_batch *batch_cache_use(struct batch_cache *cache, uint64_t position)
{
    struct cached_batch *cached = batch_cache_find(cache, position);
    if (!cached)
        return NULL;
    if (cached->users++ == 0)
        cache->size_in_use += cached->size;
    TAILQ_REMOVE(&cache->batches, cached, link);
    TAILQ_INSERT_TAIL(&cache->batches, cached, link);
    return cached;
}

void batch_cache_release(struct batch_cache *cache, struct cached_batch *cached, bool is_wanted)
{
    if (--cached->users)
        return;
    cache->size_in_use -= cached->size;
    if (!is_wanted || record_batch_is_outsize(&cached->batch))
        retire(cache, cached);
    keep_within_bound(cache);
}

void batch_cache_remeasure(struct batch_cache *cache, struct cached_batch *cached)
{
    cache->size -= cached->size;
    cache->size_in_use -= cached->size;
    measure(cache, cached);
    cache->size_in_use += cached->size;
    keep_within_bound(cache);
}

bool batch_cache_is_strained(const struct batch_cache *cache)
{
    return cache->size_in_use > MOST_SIZE / 2;
}
