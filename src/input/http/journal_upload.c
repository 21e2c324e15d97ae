#include "input/http/journal_upload.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "base/name_table.h"
#include "base/wire.h"

/* For all uploads together. The hashes take 8 MiB. */
enum { MOST_HASHES = 1 << 20, MOST_BROKEN = 1024 };

struct journal_upload {
    struct name_entry entry;
    uint64_t key;
    struct buffer hashes; /* of its first entries */
    uint64_t inherited;   /* how many of those came from the upload that it replaced */
    uint64_t seen;
    uint64_t safe;
    bool is_broken;
    bool is_replaced;
    TAILQ_ENTRY(journal_upload) link;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct name_table uploads;
static TAILQ_HEAD(, journal_upload) broken = TAILQ_HEAD_INITIALIZER(broken); /* oldest first */
static size_t broken_count;
static size_t hash_count;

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
    upload->entry.name = (struct slice){(const char *)&upload->key, sizeof key};
    pthread_mutex_lock(&mutex);
    struct name_entry *found = name_table_find(&uploads, upload->entry.name);
    if (found) {
        struct journal_upload *earlier = CONTAINER_OF(found, struct journal_upload, entry);
        keep_first(earlier, earlier->inherited + earlier->safe);
        upload->hashes = earlier->hashes;
        upload->inherited = count_of(upload);
        earlier->hashes = (struct buffer){0};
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
    pthread_mutex_lock(&mutex);
    uint64_t place = upload->seen++;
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

void journal_upload_note_safe(struct journal_upload *upload, uint64_t count)
{
    pthread_mutex_lock(&mutex);
    upload->safe = count;
    pthread_mutex_unlock(&mutex);
}

void journal_upload_end(struct journal_upload *upload, bool has_succeeded)
{
    pthread_mutex_lock(&mutex);
    keep_first(upload, has_succeeded ? 0 : upload->inherited + upload->safe);
    if (count_of(upload)) {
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
