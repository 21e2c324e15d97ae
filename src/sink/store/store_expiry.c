#include "sink/store/store_expiry.h"

#include <sys/param.h>

struct expiry {
    struct store_pruner pruner;
    struct timeline *timeline;
    int64_t keep;
    struct block_bounds alike; /* the times of receipt for which `is_expired` holds */
    bool is_expired;
};

int64_t store_expiry_slack(int64_t keep)
{
    return MIN(keep / 32, 6 * HOUR);
}

static bool is_all_older(struct timeline *timeline, struct block_bounds received, int64_t age)
{
    return timeline_age_for_keep(timeline, received.least, received.most) >= age;
}

/* Only between two steps of the clock is an earlier time sure to be older. */
static bool may_hold_older(struct timeline *timeline, struct block_bounds received, int64_t age)
{
    for (int64_t time = received.least, edge; time <= received.most; time = edge) {
        /* The present is an edge too, and it moves on with each call. */
        edge = MAX(timeline_next_edge(timeline, time), time + SECOND);
        /* Asking the timeline about a time that the clock never showed makes a new edge. So ask
         * about the whole range up to the next edge first. */
        if (is_all_older(timeline, (struct block_bounds){time, MIN(edge - 1, received.most)},
                         age) ||
            timeline_age_for_keep(timeline, time, time) >= age)
            return true;
    }
    return false;
}

/* Files that have wholly expired come first, since deleting them needs no free space. */
uint32_t store_expiry_find(const struct store_folder *folder, struct timeline *timeline,
                           int64_t keep)
{
    uint32_t partly_due = 0;
    int64_t now = clock_steady();
    for (size_t i = 0; i < folder->catalog.count; i++) {
        const struct store_entry *entry = &folder->catalog.entries[i];
        struct block_bounds received = {entry->oldest,
                                        MAX(entry->span.received.most, entry->oldest)};
        if (entry->is_busy || now < entry->next_rewrite ||
            (entry->span.records == 0 && !entry->is_damaged))
            continue;
        if (is_all_older(timeline, received, keep))
            return entry->number;
        if (!partly_due && entry->span.size &&
            may_hold_older(timeline, received, keep + store_expiry_slack(keep)))
            partly_due = entry->number;
    }
    return partly_due;
}

static enum block_fate judge_block(struct store_pruner *pruner, struct block_reader *reader,
                                   struct block_location location, const struct block_header *block)
{
    (void)reader;
    (void)location;
    const struct expiry *expiry = CONTAINER_OF(pruner, struct expiry, pruner);
    if (is_all_older(expiry->timeline, block->received, expiry->keep))
        return BLOCK_DROP;
    return may_hold_older(expiry->timeline, block->received, expiry->keep) ? BLOCK_PRUNE
                                                                           : BLOCK_KEEP;
}

static bool drops_record(struct store_pruner *pruner, const struct record *record, double bytes)
{
    (void)bytes;
    struct expiry *expiry = CONTAINER_OF(pruner, struct expiry, pruner);
    int64_t time = record->received;
    if (time < expiry->alike.least || time > expiry->alike.most) {
        int64_t overdue = timeline_age_for_keep(expiry->timeline, time, time) - expiry->keep;
        int64_t last = timeline_next_edge(expiry->timeline, time) - 1;
        expiry->is_expired = overdue >= 0;
        expiry->alike = (struct block_bounds){time, overdue < 0 ? last : MIN(last, time + overdue)};
    }
    return expiry->is_expired;
}

bool store_expiry_apply(struct store_folder *folder, uint32_t number, struct timeline *timeline,
                        int64_t keep, struct error *error)
{
    struct expiry expiry = {.pruner = {.judge_block = judge_block, .drops_record = drops_record},
                            .timeline = timeline,
                            .keep = keep,
                            .alike = {INT64_MAX, INT64_MIN}};
    if (!store_rewrite(folder, number, &expiry.pruner, STORE_BUSY, error))
        return false;
    /* A file that spans a step of the clock may seem due although none of its records has
     * expired. Wait before trying it again. */
    struct store_entry *entry = store_catalog_find(&folder->catalog, number);
    if (entry && !entry->is_busy && !expiry.pruner.has_dropped)
        entry->next_rewrite = MAX(entry->next_rewrite, clock_steady() + store_expiry_slack(keep));
    return true;
}
