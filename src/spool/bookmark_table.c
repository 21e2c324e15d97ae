#include "spool/bookmark_table.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/name_table.h"
#include "spool/bookmarks.h"

static const struct stamp stamp = {"LOGPONDB", 1};

struct bookmark {
    struct name_entry entry;
    struct slice value;
    char bytes[]; /* the key, then the value */
};

struct bookmark_table {
    pthread_mutex_t mutex;
    struct name_table bookmarks;
    _Atomic uint64_t serial;
    uint64_t segment; /* the one that has the batch of that serial */
};

struct bookmark_table *bookmark_table_new(void)
{
    struct bookmark_table *table = memory_zeroed(sizeof *table);
    pthread_mutex_init(&table->mutex, NULL);
    return table;
}

void bookmark_table_free(struct bookmark_table *table)
{
    for (struct name_entry *entry = name_table_next(&table->bookmarks, NULL), *next; entry;
         entry = next) {
        next = name_table_next(&table->bookmarks, entry);
        free(entry);
    }
    name_table_free(&table->bookmarks);
    pthread_mutex_destroy(&table->mutex);
    free(table);
}

static void set(void *context, struct slice key, struct slice value)
{
    struct bookmark_table *table = context;
    struct name_entry *old = name_table_find(&table->bookmarks, key);
    if (old)
        name_table_remove(&table->bookmarks, old);
    free(old);
    if (value.length == 0)
        return;
    struct bookmark *bookmark = memory_zeroed(sizeof *bookmark + key.length + value.length);
    bookmark->entry.name =
        (struct slice){memcpy(bookmark->bytes, key.data, key.length), key.length};
    bookmark->value = (struct slice){memcpy(bookmark->bytes + key.length, value.data, value.length),
                                     value.length};
    name_table_add(&table->bookmarks, &bookmark->entry);
}

void bookmark_table_apply(struct spool *spool, struct slice runs, uint64_t serial, uint64_t segment)
{
    struct bookmark_table *table = spool->bookmarks;
    pthread_mutex_lock(&table->mutex);
    batch_visit_bookmarks(runs, set, table);
    table->serial = serial;
    table->segment = segment;
    pthread_mutex_unlock(&table->mutex);
}

uint64_t bookmark_table_serial(const struct spool *spool)
{
    return spool->bookmarks->serial;
}

static void visit_all(const struct bookmark_table *table, struct slice prefix,
                      bookmark_visitor *visit, void *context)
{
    for (struct name_entry *entry = NULL; (entry = name_table_next(&table->bookmarks, entry));) {
        if (prefix.length == 0 || slice_starts_with(entry->name, prefix))
            visit(context, entry->name, ((struct bookmark *)entry)->value);
    }
}

void spool_visit_bookmarks(struct spool *spool, struct slice prefix, bookmark_visitor *visit,
                           void *context)
{
    pthread_mutex_lock(&spool->bookmarks->mutex);
    visit_all(spool->bookmarks, prefix, visit, context);
    pthread_mutex_unlock(&spool->bookmarks->mutex);
}

static void put_bookmark(void *out, struct slice key, struct slice value)
{
    wire_put_string(out, key);
    wire_put_string(out, value);
}

uint64_t bookmark_table_copy(struct spool *spool, struct buffer *copy)
{
    struct bookmark_table *table = spool->bookmarks;
    stamp_append(&stamp, copy);
    buffer_append_bytes(copy, &spool->id, sizeof spool->id);
    pthread_mutex_lock(&table->mutex);
    uint64_t serial = table->serial;
    wire_put_u64(copy, serial);
    wire_put_u64(copy, table->segment);
    visit_all(table, (struct slice){0}, put_bookmark, copy);
    pthread_mutex_unlock(&table->mutex);
    stamp_seal(copy);
    return serial;
}

static char *table_path(const struct spool *spool)
{
    return memory_printf("%s/bookmarks", spool->folder);
}

bool bookmark_table_save(const struct spool *spool, struct slice copy, struct error *error)
{
    char *path = table_path(spool);
    bool saved = files_replace(path, copy, error);
    free(path);
    return saved;
}

/* A table saved under another spool id still tells what the inputs have read, but its segment
 * position means nothing in this spool. */
static bool take_table(void *context, struct slice body)
{
    struct spool *spool = context;
    struct bookmark_table *table = spool->bookmarks;
    struct wire_reader reader = {.rest = body};
    bool is_ours = slice_equals(wire_take(&reader, sizeof spool->id),
                                (struct slice){(const char *)spool->id.bytes, sizeof spool->id});
    table->serial = wire_take_u64(&reader);
    uint64_t segment = wire_take_u64(&reader);
    table->segment = is_ours ? segment : 0;
    while (reader.rest.length) {
        struct slice key = wire_take_string(&reader);
        set(table, key, wire_take_string(&reader));
    }
    return true;
}

bool bookmark_table_load(struct spool *spool, uint64_t *first_segment, struct error *error)
{
    char *path = table_path(spool);
    bool loaded = stamp_load(&stamp, path, take_table, spool,
                             "followed files may be read again from their start", error);
    *first_segment = spool->bookmarks->segment;
    free(path);
    return loaded;
}
