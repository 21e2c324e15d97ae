#include "sink/store/block/stream_page.h"

#include <stdlib.h>

#include "base/wire.h"
#include "sink/store/block/block_format.h"

/* A shape has one app, so its streams then have numbers close together. */
static int compare_apps(const void *a, const void *b)
{
    enum { APP = 3 };
    const struct stream_summary *x = *(const struct stream_summary *const *)a;
    const struct stream_summary *y = *(const struct stream_summary *const *)b;
    int order = slice_compare(x->names[APP], y->names[APP]);
    return order ? order : (x > y) - (x < y);
}

/* The count of a stream's last severity is what the others leave. */
static void write_severities(const struct stream_summary *stream, struct buffer *page)
{
    unsigned severities = 0;
    for (unsigned i = 0; i < SEVERITY_COUNT; i++)
        severities |= (unsigned)(stream->by_severity[i] != 0) << i;
    buffer_append_byte(page, (char)severities);
    for (; severities & (severities - 1); severities &= severities - 1)
        wire_put_varint(page, stream->by_severity[__builtin_ctz(severities)]);
}

/* Each end is counted from the block's own, so that most are 0. */
static void write_minutes(struct block_bounds times, struct block_bounds all, struct buffer *page)
{
    wire_put_varint(page,
                    block_period_of(times.least, MINUTE) - block_period_of(all.least, MINUTE));
    wire_put_varint(page, block_period_of(all.most, MINUTE) - block_period_of(times.most, MINUTE));
}

void stream_page_write(struct stream_summary *streams, uint32_t count, struct block_bounds times,
                       struct buffer *page)
{
    struct stream_summary **sorted =
        (struct stream_summary **)memory_resize(NULL, count, sizeof(void *));
    for (uint32_t i = 0; i < count; i++)
        sorted[i] = &streams[i];
    qsort((void *)sorted, count, sizeof(void *), compare_apps);
    wire_put_varint(page, count);
    for (uint32_t i = 0; i < count; i++) {
        for (size_t name = 0; name < COUNT_OF(streams->names); name++)
            wire_put_short_string(page, sorted[i]->names[name]);
    }
    for (uint32_t i = 0; i < count; i++) {
        sorted[i]->number = i;
        wire_put_short_string(page, sorted[i]->usual_pid);
        wire_put_varint(page, sorted[i]->records);
        wire_put_varint(page, sorted[i]->packed_size / sorted[i]->records);
    }
    for (uint32_t i = 0; i < count; i++)
        write_severities(sorted[i], page);
    for (uint32_t i = 0; i < count; i++)
        write_minutes(sorted[i]->times, times, page);
    free((void *)sorted);
}
