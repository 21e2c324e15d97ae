#include "sink/store/store_usage.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#define SHORTEST_SAMPLE MINUTE
#define LONGEST_REACH (100 * 365 * DAY)

static bool has_received_records(const struct store_entry *entry)
{
    return !(entry->number & STORE_IMPORTED) && entry->span.size && entry->span.records;
}

/* A file's records are taken to have come at an even pace. */
static void start_from_files(struct store_growth *growth, const struct store_catalog *catalog)
{
    int64_t now = clock_wall();
    for (size_t i = 0; i < catalog->count; i++) {
        const struct store_entry *entry = &catalog->entries[i];
        if (!has_received_records(entry))
            continue;
        /* A clock that was behind spoils `oldest` but not the stamps. One that was ahead spoils
         * the stamps but not `oldest`. */
        int64_t stamp = entry->span.stamps.least;
        int64_t begin = stamp <= now ? MAX(stamp, entry->oldest) : entry->oldest;
        int64_t first = MAX(begin, now - DAY);
        int64_t last = MIN(entry->span.received.most, now);
        growth->span = MAX(growth->span, (double)now - (double)first);
        if (first <= last)
            growth->records += entry->span.records * (double)(last - first + 1) /
                               ((double)last - (double)begin + 1);
    }
}

/* In bytes a microsecond. */
static double measure_growth(struct store_growth *growth, const struct store_folder *folder)
{
    int64_t now = clock_steady();
    if (growth->next_id == 0) {
        start_from_files(growth, &folder->catalog);
    } else {
        growth->records += (double)(folder->progress.next_id - growth->next_id);
        growth->span += (double)(now - growth->counted_at);
    }
    growth->counted_at = now;
    growth->next_id = folder->progress.next_id;
    if (growth->span > DAY) {
        growth->records *= DAY / growth->span;
        growth->span = DAY;
    }
    double bytes = 0;
    double records = 0;
    for (size_t i = 0; i < folder->catalog.count; i++) {
        const struct store_entry *entry = &folder->catalog.entries[i];
        if (has_received_records(entry)) {
            bytes += entry->span.size;
            records += entry->span.records;
        }
    }
    return bytes / MAX(records, 1) * growth->records / MAX(growth->span, SHORTEST_SAMPLE);
}

struct sink_storage store_usage(const struct store_folder *folder, struct retention retention,
                                struct store_growth *growth)
{
    struct sink_storage storage = {.is_known = true, .bytes = store_catalog_size(&folder->catalog)};
    for (size_t i = 0; i < folder->catalog.count; i++) {
        const struct store_entry *entry = &folder->catalog.entries[i];
        if (entry->span.size && entry->span.records) {
            storage.oldest = storage.records ? MIN(storage.oldest, entry->oldest) : entry->oldest;
            storage.records += entry->span.records;
        }
        storage.bytes += entry->span.size;
    }
    double room = retention.keep_size ? (double)retention.keep_size : 1e18;
    struct statvfs disk;
    if (fstatvfs(folder->dir.fd, &disk) == 0 && disk.f_blocks)
        room = MIN(room, (double)storage.bytes + (double)disk.f_bavail * (double)disk.f_frsize);
    double rate = measure_growth(growth, folder);
    int64_t longest = retention.keep ? retention.keep : LONGEST_REACH;
    storage.reach = rate > 0 ? (int64_t)MIN(room / rate, (double)longest) : retention.keep;
    return storage;
}
