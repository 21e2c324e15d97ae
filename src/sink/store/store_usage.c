#include "sink/store/store_usage.h"

#include <sys/param.h>
#include <sys/statvfs.h>

#define SHORTEST_SAMPLE MINUTE
#define LONGEST_REACH (100 * 365 * DAY)

/* In bytes a microsecond over the last day, or over as much of it as the store has seen. A file's
 * bytes are taken to have come at an even pace. */
static double rate_of_growth(const struct store_catalog *catalog, int64_t now)
{
    double bytes = 0;
    int64_t start = now - SHORTEST_SAMPLE;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct store_entry *entry = &catalog->entries[i];
        if (entry->number & STORE_IMPORTED || entry->span.records == 0)
            continue;
        int64_t first = MAX(entry->oldest, now - DAY);
        int64_t last = entry->span.received.most;
        start = MIN(start, first);
        if (first <= last)
            bytes +=
                entry->span.size * (double)(last - first + 1) / (double)(last - entry->oldest + 1);
    }
    return bytes / (double)(now - start);
}

struct sink_storage store_usage(const struct store_folder *folder, struct retention retention)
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
    double rate = rate_of_growth(&folder->catalog, clock_wall());
    int64_t longest = retention.keep ? retention.keep : LONGEST_REACH;
    storage.reach = rate > 0 ? (int64_t)MIN(room / rate, (double)longest) : retention.keep;
    return storage;
}
