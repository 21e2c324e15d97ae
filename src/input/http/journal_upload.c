#include "input/http/journal_upload.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/decimal.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/name_table.h"
#include "base/wire.h"
#include "spool/bookmarks.h"

#define BOOKMARK_PREFIX SLICE("journal:")

enum { BOOKMARK_VERSION = 1 };

/* For all uploads together. The hashes take 8 MiB. */
enum { MOST_HASHES = 1 << 20, MOST_BROKEN = 1024 };

/* The first entries of an upload. */
struct prefix {
    uint64_t count;
    uint64_t hash; /* of them all, or 0 if one had no cursor */
};

struct journal_upload {
    struct name_entry entry;
    uint64_t key;
    struct prefix recalled; /* from a bookmark */
    struct buffer hashes;   /* of each longer prefix in turn */
    uint64_t inherited;     /* how many of those came from the upload that it replaced */
    struct prefix seen;
    uint64_t safe;
    bool has_bookmark;
    bool has_diverged;
    bool is_broken;
    bool is_replaced;
    TAILQ_ENTRY(journal_upload) link;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct name_table uploads;
static TAILQ_HEAD(, journal_upload) broken = TAILQ_HEAD_INITIALIZER(broken); /* oldest first */
static size_t broken_count;
static size_t hash_count;
static struct buffer stale_keys; /* of bookmarks, which the next save or a stop deletes */

static size_t count_of(const struct journal_upload *upload)
{
    return upload->hashes.length / sizeof(uint64_t);
}

static void keep_first(struct journal_upload *upload, uint64_t count)
{
    size_t dropped = count_of(upload) - MIN(count, count_of(upload));
    hash_count -= dropped;
    upload->hashes.length -= dropped * sizeof(uint64_t);
    /* The bound counts only hashes, so their memory must go with them. */
    if (dropped) {
        struct buffer kept = {0};
        buffer_append(&kept, buffer_slice(&upload->hashes));
        buffer_free(&upload->hashes);
        upload->hashes = kept;
    }
}

static void unlist(struct journal_upload *upload)
{
    keep_first(upload, 0);
    buffer_free(&upload->hashes);
    if (upload->has_bookmark)
        wire_put_u64(&stale_keys, upload->key);
    name_table_remove(&uploads, &upload->entry);
    upload->is_replaced = true;
}

static void forget_broken(struct journal_upload *upload)
{
    unlist(upload);
    TAILQ_REMOVE(&broken, upload, link);
    broken_count--;
    free(upload);
}

struct journal_upload *journal_upload_begin(uint64_t key)
{
    struct journal_upload *upload = memory_zeroed(sizeof *upload);
    upload->key = key;
    upload->seen.hash = 1;
    upload->entry.name = (struct slice){(const char *)&upload->key, sizeof key};
    pthread_mutex_lock(&mutex);
    struct name_entry *found = name_table_find(&uploads, upload->entry.name);
    if (found) {
        struct journal_upload *earlier = CONTAINER_OF(found, struct journal_upload, entry);
        keep_first(earlier, earlier->inherited + earlier->safe);
        upload->hashes = earlier->hashes;
        upload->inherited = count_of(upload);
        upload->recalled = earlier->recalled;
        upload->has_bookmark = earlier->has_bookmark;
        earlier->hashes = (struct buffer){0};
        earlier->has_bookmark = false;
        (earlier->is_broken ? forget_broken : unlist)(earlier);
    }
    name_table_add(&uploads, &upload->entry);
    pthread_mutex_unlock(&mutex);
    return upload;
}

static void add_hash(struct journal_upload *upload, uint64_t entry)
{
    if (hash_count == MOST_HASHES && broken_count)
        forget_broken(TAILQ_FIRST(&broken));
    if (hash_count < MOST_HASHES) {
        wire_put_u64(&upload->hashes, entry);
        hash_count++;
    }
}

bool journal_upload_repeats(struct journal_upload *upload, uint64_t entry)
{
    struct prefix *seen = &upload->seen;
    entry = seen->hash = entry && seen->hash ? hash_mix(seen->hash, entry) : 0;
    if (++seen->count == upload->recalled.count)
        upload->has_diverged = seen->hash != upload->recalled.hash;
    if (seen->count <= upload->recalled.count || upload->has_diverged)
        return true;
    pthread_mutex_lock(&mutex);
    uint64_t place = seen->count - 1 - upload->recalled.count;
    bool repeats = entry && place < count_of(upload) &&
                   wire_load_u64(upload->hashes.data + place * sizeof entry) == entry;
    if (!repeats && !upload->is_replaced) {
        keep_first(upload, place);
        upload->inherited = MIN(upload->inherited, place);
        if (count_of(upload) == place)
            add_hash(upload, entry);
    }
    pthread_mutex_unlock(&mutex);
    return repeats;
}

bool journal_upload_has_diverged(struct journal_upload *upload, bool is_last)
{
    upload->has_diverged |= is_last && upload->seen.count < upload->recalled.count;
    return upload->has_diverged;
}

static void add_bookmark(struct batch_builder *batch, uint64_t key, struct slice value)
{
    struct buffer name = {0};
    buffer_append(&name, BOOKMARK_PREFIX);
    buffer_append_decimal(&name, key);
    batch_add_bookmark(batch, buffer_slice(&name), value);
    buffer_free(&name);
}

static void delete_stale_bookmarks(struct batch_builder *batch)
{
    for (struct wire_reader keys = {.rest = buffer_slice(&stale_keys)}; keys.rest.length;)
        add_bookmark(batch, wire_take_u64(&keys), SLICE(""));
    buffer_free(&stale_keys);
}

void journal_upload_save(struct journal_upload *upload, uint64_t count, struct batch_builder *batch)
{
    pthread_mutex_lock(&mutex);
    uint64_t end = upload->inherited + count;
    uint64_t hash =
        end <= count_of(upload) ? wire_load_u64(upload->hashes.data + (end - 1) * sizeof hash) : 0;
    if (hash) {
        delete_stale_bookmarks(batch);
        char value[1 + 2 * sizeof hash] = {BOOKMARK_VERSION};
        wire_store_u64(value + 1, upload->recalled.count + end);
        wire_store_u64(value + 1 + sizeof hash, hash);
        add_bookmark(batch, upload->key, (struct slice){value, sizeof value});
        upload->has_bookmark = true;
    }
    pthread_mutex_unlock(&mutex);
}

static void recall(void *unused, struct slice name, struct slice value)
{
    (void)unused;
    struct wire_reader reader = {.rest = value};
    uint64_t key = 0;
    if (!decimal_parse(slice_after(name, BOOKMARK_PREFIX.length), UINT64_MAX, &key) ||
        wire_take_u8(&reader) != BOOKMARK_VERSION)
        return;
    struct journal_upload *upload = journal_upload_begin(key);
    upload->recalled.count = wire_take_u64(&reader);
    upload->recalled.hash = wire_take_u64(&reader);
    upload->has_bookmark = true;
    journal_upload_end(upload, false);
}

void journal_upload_recall(struct spool *spool)
{
    spool_visit_bookmarks(spool, BOOKMARK_PREFIX, recall, NULL);
}

void journal_upload_tidy(struct spool *spool)
{
    struct batch_builder batch = {0};
    pthread_mutex_lock(&mutex);
    delete_stale_bookmarks(&batch);
    pthread_mutex_unlock(&mutex);
    /* A refusal leaves them as a crash would, which loses no entry. */
    if (!batch_is_empty(&batch))
        (void)spool_append(spool, &batch, &(struct error){0});
    buffer_free(&batch.bytes);
}

void journal_upload_note_safe(struct journal_upload *upload, uint64_t count)
{
    pthread_mutex_lock(&mutex);
    upload->safe = count;
    pthread_mutex_unlock(&mutex);
}

void journal_upload_end(struct journal_upload *upload, bool has_succeeded)
{
    pthread_mutex_lock(&mutex);
    keep_first(upload, upload->inherited + upload->safe);
    if (!has_succeeded && !upload->has_diverged && !upload->is_replaced &&
        (count_of(upload) || upload->recalled.count)) {
        if (broken_count == MOST_BROKEN)
            forget_broken(TAILQ_FIRST(&broken));
        upload->is_broken = true;
        TAILQ_INSERT_TAIL(&broken, upload, link);
        broken_count++;
    } else {
        if (!upload->is_replaced)
            unlist(upload);
        free(upload);
    }
    pthread_mutex_unlock(&mutex);
}
