#include "input/rate/excess.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/loss.h"
#include "base/memory.h"
#include "base/spelling.h"

#define TICK (500 * MILLISECOND)
#define PAUSE SECOND
#define FIRST_INTERVAL (5 * SECOND)
#define LONGEST_INTERVAL MINUTE

/* Forged addresses must not turn the reports into a flood of their own. */
enum { MOST_SENDERS = 256 };

struct dropping {
    struct name_entry entry;
    struct address peer;
    uint64_t count; /* since the last report */
    int64_t first_drop;
    int64_t last_drop;
    int64_t last_report;
    int64_t interval; /* the least time between reports; 0 before the first */
};

/* The record has the sender's own origin, so that it is filed where the gap is. */
static void report(const struct excess *excess, const struct address *peer, bool is_named,
                   uint64_t count)
{
    const struct source *source = excess->source;
    char text[ADDRESS_TEXT_SIZE];
    struct origin origin = input_origin(source->input, peer, text);
    origin.encoding = (struct slice){0};
    struct buffer line = {0};
    buffer_printf(&line,
                  "<44>1 - - logpond - rate [rate dropped=\"%" PRIu64 "\"] dropped %" PRIu64
                  " record%s from %s over the rate limit",
                  count, count, spelling_plural(count), is_named ? text : "further senders");
    struct frame_output output = intake_begin(source->intake, source->input, origin);
    output.limit = line.length;
    frame_output_add(&output, buffer_slice(&line));
    intake_end(source->intake, &output, source->input, origin.peer);
    buffer_free(&line);
}

static bool is_due(const struct dropping *sender, int64_t now)
{
    return now - sender->last_report >= sender->interval &&
           (now - sender->last_drop >= PAUSE || now - sender->first_drop >= FIRST_INTERVAL);
}

static void report_all(struct excess *excess, bool is_last)
{
    int64_t now = clock_steady();
    for (struct name_entry *entry = name_table_next(&excess->senders, NULL), *next; entry;
         entry = next) {
        next = name_table_next(&excess->senders, entry);
        struct dropping *sender = CONTAINER_OF(entry, struct dropping, entry);
        if (sender->count && (is_last || is_due(sender, now))) {
            report(excess, &sender->peer, true, sender->count);
            sender->count = 0;
            sender->last_report = now;
            sender->interval = MIN(MAX(2 * sender->interval, FIRST_INTERVAL), LONGEST_INTERVAL);
        }
        if (is_last || (!sender->count && now - sender->last_report >= LONGEST_INTERVAL)) {
            name_table_remove(&excess->senders, entry);
            free(sender);
        }
    }
    if (excess->unnamed && (is_last || now - excess->unnamed_since >= FIRST_INTERVAL)) {
        struct address here = address_from_ipv4((const uint8_t[]){127, 0, 0, 1});
        report(excess, &here, false, excess->unnamed);
        excess->unnamed = 0;
    }
}

static void on_tick(void *context)
{
    struct excess *excess = context;
    report_all(excess, false);
    if (excess->senders.count || excess->unnamed)
        reactor_set_timer(excess->timer, TICK);
    else
        reactor_remove(&excess->timer);
}

static void remember(struct excess *excess, const struct address *peer, uint64_t count, int64_t now)
{
    if (!excess->timer) {
        excess->timer = reactor_on_timer(intake_reactor(excess->source->intake), on_tick, excess);
        reactor_set_timer(excess->timer, TICK);
    }
    struct name_entry *entry =
        name_table_find(&excess->senders, (struct slice){(const char *)peer, sizeof *peer});
    if (!entry && excess->senders.count == MOST_SENDERS) {
        if (!excess->unnamed)
            excess->unnamed_since = now;
        excess->unnamed += count;
        return;
    }
    if (!entry) {
        struct dropping *fresh = memory_zeroed(sizeof *fresh);
        fresh->peer = *peer;
        entry = &fresh->entry;
        entry->name = (struct slice){(const char *)&fresh->peer, sizeof *peer};
        name_table_add(&excess->senders, entry);
    }
    struct dropping *sender = CONTAINER_OF(entry, struct dropping, entry);
    if (!sender->count)
        sender->first_drop = now;
    sender->count += count;
    sender->last_drop = now;
}

static void shorten_run(struct batch_builder *batch, uint32_t count)
{
    size_t end = batch->frames_start;
    for (uint32_t i = 0; i < count; i++)
        end += sizeof(uint32_t) + (wire_load_u32(batch->bytes.data + end) & ~BATCH_FRAME_CUT);
    batch->bytes.length = end;
    batch->run_count = count;
}

void excess_drop(struct excess *excess, const struct address *peer, struct batch_builder *batch)
{
    const struct source *source = excess->source;
    struct quota quota = input_quota(source->input, peer);
    if (!quota.rate.count || !batch->run_count)
        return;
    int64_t now = clock_steady();
    uint32_t kept =
        (uint32_t)rate_limiter_take(intake_limiter(source->intake), &quota, now, batch->run_count);
    uint32_t dropped = batch->run_count - kept;
    if (!dropped)
        return;
    shorten_run(batch, kept);
    loss_add(LOSS_OVER_RATE, dropped);
    intake_note_limited(source, peer, dropped);
    remember(excess, peer, dropped, now);
}

void excess_release(struct excess *excess)
{
    report_all(excess, true);
    reactor_remove(&excess->timer);
    name_table_free(&excess->senders);
}
