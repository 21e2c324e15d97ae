#include "input/activity.h"

#include <stdlib.h>

#include "base/memory.h"

static void remove_oldest(struct traffic_table *table)
{
    struct traffic *oldest = TAILQ_FIRST(&table->by_age);
    TAILQ_REMOVE(&table->by_age, oldest, link);
    name_table_remove(&table->names, &oldest->entry);
    free(oldest);
}

struct traffic *traffic_table_entry(struct traffic_table *table, struct slice name)
{
    struct name_entry *entry = name_table_find(&table->names, name);
    if (entry)
        return CONTAINER_OF(entry, struct traffic, entry);
    if (table->names.count == 0)
        TAILQ_INIT(&table->by_age);
    if (table->names.count == TRAFFIC_MOST_NAMES)
        remove_oldest(table);
    struct traffic *traffic = memory_zeroed(sizeof *traffic + name.length + 1);
    if (name.length)
        memcpy(traffic->name, name.data, name.length);
    traffic->entry.name = (struct slice){traffic->name, name.length};
    name_table_add(&table->names, &traffic->entry);
    TAILQ_INSERT_TAIL(&table->by_age, traffic, link);
    return traffic;
}

static void add(struct traffic_table *table, struct slice name, uint64_t records, uint64_t bytes,
                int64_t time)
{
    struct traffic *traffic = traffic_table_entry(table, name);
    traffic->records += records;
    traffic->bytes += bytes;
    if (time > traffic->last_heard)
        traffic->last_heard = time;
    TAILQ_REMOVE(&table->by_age, traffic, link);
    TAILQ_INSERT_TAIL(&table->by_age, traffic, link);
}

void activity_count(struct activity *activity, struct slice input, struct slice sender,
                    uint64_t records, uint64_t bytes, int64_t time)
{
    add(&activity->inputs, input, records, bytes, time);
    add(&activity->senders, sender, records, bytes, time);
}

static void merge_table(struct traffic_table *into, const struct traffic_table *from)
{
    const struct traffic *traffic;
    TAILQ_FOREACH (traffic, &from->by_age, link)
        add(into, traffic->entry.name, traffic->records, traffic->bytes, traffic->last_heard);
}

void activity_merge(struct activity *into, const struct activity *from)
{
    merge_table(&into->inputs, &from->inputs);
    merge_table(&into->senders, &from->senders);
}

static void free_table(struct traffic_table *table)
{
    for (struct traffic *traffic = TAILQ_FIRST(&table->by_age), *next; traffic; traffic = next) {
        next = TAILQ_NEXT(traffic, link);
        free(traffic);
    }
    name_table_free(&table->names);
}

void activity_free(struct activity *activity)
{
    free_table(&activity->inputs);
    free_table(&activity->senders);
}
