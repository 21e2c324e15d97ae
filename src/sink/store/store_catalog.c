#include "sink/store/store_catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bisect.h"
#include "base/files.h"
#include "base/wire.h"

#define CATALOG_NAME "catalog"
#define LONGEST_CATALOG (256 * MIB)

enum { FIXED_SIZE = STAMP_SIZE + 16 + 4, ENTRY_SIZE = 116 };
enum { FLAG_CLOSED = 1, FLAG_DAMAGED = 2, FLAG_UNTIDY = 4 };

static const struct stamp catalog_stamp = {"LOGPONDI", 1};

static bool is_before(const void *item, const void *number)
{
    return ((const struct store_entry *)item)->number < *(const uint32_t *)number;
}

/* The first entry whose number is at least this. */
static size_t index_of(const struct store_catalog *catalog, uint32_t number)
{
    return bisect(catalog->entries, catalog->count, sizeof *catalog->entries, &number, is_before);
}

struct store_entry *store_catalog_find(const struct store_catalog *catalog, uint32_t number)
{
    size_t i = index_of(catalog, number);
    return i < catalog->count && catalog->entries[i].number == number ? &catalog->entries[i] : NULL;
}

struct store_entry *store_catalog_add(struct store_catalog *catalog, uint32_t number)
{
    size_t i = index_of(catalog, number);
    if (i < catalog->count && catalog->entries[i].number == number)
        return &catalog->entries[i];
    if (catalog->count == catalog->capacity) {
        catalog->capacity = 2 * catalog->capacity + 16;
        catalog->entries =
            memory_resize(catalog->entries, catalog->capacity, sizeof *catalog->entries);
    }
    struct store_entry *entry = &catalog->entries[i];
    memmove(entry + 1, entry, (catalog->count++ - i) * sizeof *entry);
    *entry = (struct store_entry){.number = number};
    return entry;
}

void store_catalog_remove(struct store_catalog *catalog, uint32_t number)
{
    struct store_entry *entry = store_catalog_find(catalog, number);
    if (entry)
        memmove(entry, entry + 1,
                (--catalog->count - (size_t)(entry - catalog->entries)) * sizeof *entry);
}

uint32_t store_catalog_last_number(const struct store_catalog *catalog, bool is_imported)
{
    size_t end = is_imported ? catalog->count : index_of(catalog, STORE_IMPORTED);
    return MAX(end ? catalog->entries[end - 1].number : 0, is_imported ? STORE_IMPORTED : 0);
}

void store_catalog_free(struct store_catalog *catalog)
{
    free(catalog->entries);
    *catalog = (struct store_catalog){0};
}

uint64_t store_catalog_size(const struct store_catalog *catalog)
{
    return FIXED_SIZE + catalog->count * ENTRY_SIZE;
}

static void widen(struct block_bounds *bounds, struct block_bounds other)
{
    *bounds = (struct block_bounds){MIN(bounds->least, other.least), MAX(bounds->most, other.most)};
}

static void widen_span(struct block_header *span, const struct block_header *other)
{
    widen(&span->ids, other->ids);
    widen(&span->stamps, other->stamps);
    widen(&span->times, other->times);
    widen(&span->received, other->received);
    span->empty_hours &= other->empty_hours;
    span->empty_days &= other->empty_days;
}

void store_entry_describe(struct store_entry *entry, const struct store_file *file)
{
    const struct block_bounds none = {INT64_MAX, INT64_MIN};
    struct block_header span = {.size = file->size,
                                .ids = none,
                                .stamps = none,
                                .times = none,
                                .received = none,
                                .empty_hours = UINT64_MAX,
                                .empty_days = UINT64_MAX};
    for (size_t i = 0; i < file->count; i++) {
        const struct block_header *block = &file->frames[i].block;
        span.records += block->records;
        span.packed_size += block->packed_size;
        if (block->records)
            widen_span(&span, block);
    }
    entry->oldest = span.records ? span.received.least : file->modified;
    if (file->has_lost_records) {
        /* Without an earlier summary, all that is known of the lost records is that they came
         * before the file was last written. */
        const struct block_bounds past = {INT64_MIN, file->modified};
        const struct block_header unknown = {
            .ids = {0, 0}, .stamps = past, .times = past, .received = past};
        widen_span(&span, entry->is_closed ? &entry->span : &unknown);
    }
    if (span.size != entry->span.size)
        entry->knows_trim_from = false;
    entry->is_listed = true;
    entry->is_damaged |= file->has_lost_records;
    entry->span = span;
    entry->sequence = file->progress.sequence;
}

uint64_t store_entry_least_sequence(const struct store_entry *entry)
{
    /* A file that this folder's server was appending to is not a backup's copy, so it must be at
     * least as long as its header says. */
    bool was_active = entry->is_listed && !entry->is_closed && !(entry->number & STORE_IMPORTED);
    return was_active || entry->is_damaged ? UINT64_MAX : entry->sequence;
}

/* Appends the inode number and birth time, which tell a file from its copies. A backup reads the
 * catalog and the files at different moments, so a copied catalog describes the copied files
 * only if the server was stopped. */
static void append_identity(int fd, struct buffer *out)
{
    struct statx status = {0};
    statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
    wire_put_u64(out, status.stx_ino);
    wire_put_u64(out, status.stx_mask & STATX_BTIME
                          ? (uint64_t)status.stx_btime.tv_sec << 32 | status.stx_btime.tv_nsec
                          : 0);
}

#define ANY_IDENTITY SLICE("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")

static void put_entry(struct buffer *out, const struct store_entry *entry)
{
    wire_put_u32(out, entry->number);
    wire_put_u32(out, (entry->is_closed ? FLAG_CLOSED : 0) |
                          (entry->is_damaged ? FLAG_DAMAGED : 0) |
                          (entry->is_untidy ? FLAG_UNTIDY : 0));
    block_header_put(out, &entry->span);
    wire_put_u64(out, (uint64_t)entry->oldest);
    wire_put_u64(out, entry->sequence);
}

static void take_entry(struct wire_reader *reader, struct store_catalog *catalog)
{
    struct store_entry *entry = store_catalog_add(catalog, wire_take_u32(reader));
    uint32_t flags = wire_take_u32(reader);
    entry->is_listed = true;
    entry->is_closed = flags & FLAG_CLOSED;
    entry->is_damaged = flags & FLAG_DAMAGED;
    entry->is_untidy = flags & FLAG_UNTIDY;
    block_header_take(reader, &entry->span);
    entry->oldest = (int64_t)wire_take_u64(reader);
    entry->sequence = wire_take_u64(reader);
}

/* A catalog that is missing, damaged or cannot be read is no failure. */
static bool load(struct store_catalog *catalog, const struct store_dir *dir, struct error *error)
{
    int fd = openat(dir->fd, CATALOG_NAME, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    struct buffer file = {0};
    struct buffer identity = {0};
    if (fd >= 0 && fstat(fd, &status) == 0 &&
        files_read_at(fd, &file, MIN((size_t)status.st_size, LONGEST_CATALOG), 0))
        append_identity(fd, &identity);
    files_close_quietly(fd);
    struct slice bytes = buffer_slice(&file);
    bool is_known = store_file_check_version(&catalog_stamp, bytes, dir, CATALOG_NAME, error);
    struct wire_reader reader = {0};
    if (is_known && stamp_unseal(bytes, &reader.rest)) {
        struct slice stored = wire_take(&reader, ANY_IDENTITY.length);
        bool applies =
            slice_equals(stored, ANY_IDENTITY) || slice_equals(stored, buffer_slice(&identity));
        while (applies && reader.rest.length >= ENTRY_SIZE)
            take_entry(&reader, catalog);
    }
    buffer_free(&identity);
    buffer_free(&file);
    return is_known;
}

static int by_value(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static bool add_unlisted(struct store_catalog *catalog, const struct store_dir *dir,
                         struct error *error)
{
    int fd = openat(dir->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *names = fd >= 0 ? fdopendir(fd) : NULL;
    if (!names) {
        files_close_quietly(fd);
        return files_explain(error, "list the store", dir->path);
    }
    struct buffer numbers = {0};
    errno = 0;
    for (const struct dirent *name; (name = readdir(names)); errno = 0) {
        uint32_t number = store_file_number(name->d_name);
        if (number && !store_catalog_find(catalog, number))
            buffer_append_bytes(&numbers, &number, sizeof number);
    }
    bool is_listed = errno == 0 || files_explain(error, "list the store", dir->path);
    closedir(names);
    /* The numbers are sorted so that most entries are added at the end of the array. */
    uint32_t *unlisted = (uint32_t *)(void *)numbers.data;
    size_t count = numbers.length / sizeof *unlisted;
    if (count)
        qsort(unlisted, count, sizeof *unlisted, by_value);
    for (size_t i = 0; i < count; i++)
        store_catalog_add(catalog, unlisted[i]);
    buffer_free(&numbers);
    return is_listed;
}

bool store_catalog_list(struct store_catalog *catalog, const struct store_dir *dir,
                        struct error *error)
{
    catalog->count = 0;
    if (!load(catalog, dir, error) || !add_unlisted(catalog, dir, error))
        return false;
    /* An import may append to the last of its files at any time, and tells the server nothing. */
    struct store_entry *last =
        store_catalog_find(catalog, store_catalog_last_number(catalog, true));
    if (last)
        last->is_closed = false;
    return true;
}

bool store_catalog_check_versions(const struct store_catalog *catalog, const struct store_dir *dir,
                                  struct error *error)
{
    struct buffer stamp = {0};
    bool is_known = true;
    for (size_t i = 0; is_known && i < catalog->count; i++) {
        struct store_name name = store_file_name(catalog->entries[i].number);
        int fd = openat(dir->fd, name.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        stamp.length = 0;
        is_known = fd < 0 || !files_read_at(fd, &stamp, STAMP_SIZE, 0) ||
                   store_file_check_version(&store_file_stamp, buffer_slice(&stamp), dir, name.text,
                                            error);
        files_close_quietly(fd);
    }
    buffer_free(&stamp);
    return is_known;
}

static bool write_catalog(const struct store_catalog *catalog, const struct store_dir *dir,
                          bool is_final, struct error *error)
{
    int fd = store_dir_draft(dir, error);
    if (fd < 0)
        return false;
    struct buffer file = {0};
    stamp_append(&catalog_stamp, &file);
    if (is_final)
        buffer_append(&file, ANY_IDENTITY);
    else
        append_identity(fd, &file);
    for (size_t i = 0; i < catalog->count; i++)
        put_entry(&file, &catalog->entries[i]);
    stamp_seal(&file);
    bool written =
        files_write(fd, buffer_slice(&file)) && store_dir_publish(dir, fd, CATALOG_NAME, error);
    store_dir_drop_draft(dir, fd);
    buffer_free(&file);
    return written;
}

bool store_catalog_save(const struct store_catalog *catalog, const struct store_dir *dir,
                        bool is_final, struct error *error)
{
    return write_catalog(catalog, dir, is_final, error) ||
           store_dir_remove(dir, CATALOG_NAME, error);
}
