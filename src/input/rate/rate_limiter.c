#include "input/rate/rate_limiter.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/name_table.h"
#include "base/random.h"

/* A key's hash picks a set, and its bucket is one of that set's. */
enum { SET_COUNT = 4096, SET_SIZE = 8 };

/*
 * A sender waits until its bucket holds the tokens of this much time. Otherwise a sender with a
 * high rate would be read one record at a time.
 */
#define LEAST_SHARE (5 * MILLISECOND)

struct bucket {
    struct bucket_key key;
    double rate; /* records a microsecond; 0 if the bucket has never been used */
    double size;
    double tokens; /* below zero for a debt */
    int64_t filled_at;
    bool has_run_dry; /* since it was last full */
};

struct waiting_sender {
    struct name_entry entry;
    struct address peer;
    size_t connections;
};

struct rate_limiter {
    pthread_mutex_t mutex;
    uint64_t seed;
    struct bucket (*sets)[SET_SIZE]; /* made at the first use */
    struct name_table waiting;
};

struct rate_limiter *rate_limiter_new(void)
{
    struct rate_limiter *limiter = memory_zeroed(sizeof *limiter);
    pthread_mutex_init(&limiter->mutex, NULL);
    random_fill(&limiter->seed, sizeof limiter->seed);
    return limiter;
}

void rate_limiter_free(struct rate_limiter *limiter)
{
    if (!limiter)
        return;
    pthread_mutex_destroy(&limiter->mutex);
    name_table_free(&limiter->waiting);
    free(limiter->sets);
    free(limiter);
}

static void refill(struct bucket *bucket, int64_t now)
{
    /* Another thread may have read the clock later, and come here first. */
    if (now <= bucket->filled_at)
        return;
    bucket->tokens += (double)(now - bucket->filled_at) * bucket->rate;
    bucket->filled_at = now;
    if (bucket->tokens >= bucket->size) {
        bucket->tokens = bucket->size;
        bucket->has_run_dry = false;
    }
}

/* How much its sender would gain if the bucket were forgotten. */
static double worth(struct bucket *bucket, int64_t now)
{
    refill(bucket, now);
    return bucket->rate > 0 ? 1 - bucket->tokens / bucket->size + bucket->has_run_dry : -1;
}

/* Each rate has a bucket of its own. Otherwise a connection that ends under the rate from before a
 * reload would refill that of its sender's other connections. */
static struct bucket *find_or_replace(struct bucket set[SET_SIZE], const struct bucket *fresh,
                                      int64_t now)
{
    for (struct bucket *bucket = set; bucket < set + SET_SIZE; bucket++) {
        if (memcmp(&bucket->key, &fresh->key, sizeof fresh->key) == 0 &&
            bucket->rate == fresh->rate && bucket->size == fresh->size)
            return bucket;
    }
    struct bucket *least = set;
    for (struct bucket *bucket = set + 1; bucket < set + SET_SIZE; bucket++) {
        if (worth(bucket, now) < worth(least, now))
            least = bucket;
    }
    *least = *fresh;
    return least;
}

/* Returns with the mutex held. */
static struct bucket *lock_bucket(struct rate_limiter *limiter, const struct quota *quota,
                                  int64_t now)
{
    uint64_t hash =
        hash_slice(limiter->seed, (struct slice){(const char *)&quota->key, sizeof quota->key});
    double count = (double)quota->rate.count;
    double rate = count / (double)quota->rate.period;
    double size = count + count * (double)SECOND / (double)quota->rate.period;
    pthread_mutex_lock(&limiter->mutex);
    if (!limiter->sets)
        limiter->sets = memory_zeroed(SET_COUNT * sizeof *limiter->sets);
    struct bucket fresh = {
        .key = quota->key, .rate = rate, .size = size, .tokens = size, .filled_at = now};
    struct bucket *bucket = find_or_replace(limiter->sets[hash % SET_COUNT], &fresh, now);
    refill(bucket, now);
    return bucket;
}

uint64_t rate_limiter_allowance(struct rate_limiter *limiter, const struct quota *quota,
                                int64_t now, int64_t *wait)
{
    struct bucket *bucket = lock_bucket(limiter, quota, now);
    double lacking = MAX(1, bucket->rate * (double)LEAST_SHARE) - bucket->tokens;
    uint64_t allowance = lacking > 0 ? 0 : (uint64_t)bucket->tokens;
    *wait = lacking > 0 ? (int64_t)MIN(lacking / bucket->rate, (double)DAY) + 1 : 0;
    bucket->has_run_dry |= allowance == 0;
    pthread_mutex_unlock(&limiter->mutex);
    return allowance;
}

void rate_limiter_charge(struct rate_limiter *limiter, const struct quota *quota, int64_t now,
                         uint64_t records)
{
    lock_bucket(limiter, quota, now)->tokens -= (double)records;
    pthread_mutex_unlock(&limiter->mutex);
}

uint64_t rate_limiter_take(struct rate_limiter *limiter, const struct quota *quota, int64_t now,
                           uint64_t records)
{
    struct bucket *bucket = lock_bucket(limiter, quota, now);
    uint64_t taken = MIN(records, (uint64_t)MAX(bucket->tokens, 0));
    bucket->tokens -= (double)taken;
    bucket->has_run_dry |= taken < records;
    pthread_mutex_unlock(&limiter->mutex);
    return taken;
}

size_t rate_limiter_add_waiting(struct rate_limiter *limiter, const struct address *peer,
                                int change)
{
    pthread_mutex_lock(&limiter->mutex);
    struct name_entry *entry =
        name_table_find(&limiter->waiting, (struct slice){(const char *)peer, sizeof *peer});
    if (!entry) {
        struct waiting_sender *fresh = memory_zeroed(sizeof *fresh);
        fresh->peer = *peer;
        entry = &fresh->entry;
        entry->name = (struct slice){(const char *)&fresh->peer, sizeof *peer};
        name_table_add(&limiter->waiting, entry);
    }
    struct waiting_sender *sender = CONTAINER_OF(entry, struct waiting_sender, entry);
    size_t count = sender->connections += (size_t)change;
    if (count == 0) {
        name_table_remove(&limiter->waiting, entry);
        free(sender);
    }
    pthread_mutex_unlock(&limiter->mutex);
    return count;
}
