#include "input/activity.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diag.h"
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

struct traffic *traffic_table_touch(struct traffic_table *table, struct slice name)
{
    struct traffic *traffic = traffic_table_entry(table, name);
    TAILQ_REMOVE(&table->by_age, traffic, link);
    TAILQ_INSERT_TAIL(&table->by_age, traffic, link);
    return traffic;
}

bool traffic_is_limited(const struct traffic *traffic)
{
    return traffic->limited_at && clock_steady() - traffic->limited_at < MINUTE;
}

static struct traffic *add(struct traffic_table *table, struct slice name, uint64_t records,
                           uint64_t bytes, int64_t time)
{
    struct traffic *traffic = traffic_table_touch(table, name);
    traffic->records += records;
    traffic->bytes += bytes;
    if (time > traffic->last_heard)
        traffic->last_heard = time;
    return traffic;
}

struct traffic *activity_count(struct activity *activity, struct slice input, struct slice sender,
                               uint64_t records, uint64_t bytes, int64_t time)
{
    add(&activity->inputs, input, records, bytes, time);
    return add(&activity->senders, sender, records, bytes, time);
}

void activity_note_limited(struct activity *activity, const char *input, const struct address *peer,
                           uint64_t dropped)
{
    static struct diag_limit limit;
    char text[ADDRESS_TEXT_SIZE];
    struct traffic *sender = traffic_table_touch(&activity->senders, address_format(peer, text));
    if (!traffic_is_limited(sender))
        diag_limited(&limit, DIAG_WARNING,
                     "%s is over its rate on input \"%s\", so %s; to take more from it, give it a "
                     "rate in a [sender] section",
                     text, input, dropped ? "its excess is dropped" : "it is slowed");
    sender->dropped += dropped;
    sender->limited_at = clock_steady();
}

static void merge_table(struct traffic_table *into, const struct traffic_table *from)
{
    const struct traffic *traffic;
    TAILQ_FOREACH (traffic, &from->by_age, link) {
        struct traffic *sum =
            add(into, traffic->entry.name, traffic->records, traffic->bytes, traffic->last_heard);
        sum->dropped += traffic->dropped;
        sum->limited_at = MAX(sum->limited_at, traffic->limited_at);
    }
}

void activity_merge(struct activity *into, const struct activity *from)
{
    merge_table(&into->inputs, &from->inputs);
    merge_table(&into->senders, &from->senders);
}

void traffic_table_free(struct traffic_table *table)
{
    for (struct traffic *traffic = TAILQ_FIRST(&table->by_age), *next; traffic; traffic = next) {
        next = TAILQ_NEXT(traffic, link);
        free(traffic);
    }
    name_table_free(&table->names);
}

void activity_free(struct activity *activity)
{
    traffic_table_free(&activity->inputs);
    traffic_table_free(&activity->senders);
}
