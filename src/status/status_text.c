#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "build_config.h"
#include "status/status.h"

#define YEAR (365 * DAY)

enum { BUSIEST_SHOWN = 10, QUIETEST_SHOWN = 5, ALERT_GROUPS_SHOWN = 5 };

struct short_text {
    char text[32];
};

static struct short_text in_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, amount, units[unit]);
    return out;
}

static struct short_text ago(const struct status *status, int64_t time)
{
    struct short_text out = {"-"};
    if (time)
        snprintf(out.text, sizeof out.text, "%s ago",
                 duration_format((status->now - time) / SECOND * SECOND).text);
    return out;
}

static int widen(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static int name_width(const struct status *status)
{
    int width = widen(0, "SENDER");
    for (size_t i = 0; i < status->input_count; i++)
        width = widen(width, status->inputs[i].name);
    for (size_t i = 0; i < status->sender_count; i++)
        width = widen(width, status->senders[i]->name);
    for (size_t i = 0; i < status->masks.count; i++)
        width = widen(width, status->masks.items[i].name);
    for (size_t i = 0; i < status->rule_count; i++)
        width = widen(width, status->rules[i].name);
    for (size_t i = 0; i < status->sink_count; i++)
        width = widen(width, status->sinks[i].name);
    return width;
}

static void write_summary(const struct status *status, struct buffer *out)
{
    buffer_printf(out, "logpond " LOGPOND_VERSION " (pid %d) is %s, and has run for %s\n", getpid(),
                  status_is_healthy(status) ? "healthy" : "NOT HEALTHY",
                  duration_format((status->now - status->started) / SECOND * SECOND).text);
    buffer_printf(out, "%" PRIu64 " record%s received; the spool holds %s of %s\n",
                  status->received, spelling_plural(status->received),
                  in_bytes(status->spool.bytes).text, in_bytes(status->spool.limit).text);
    if (*status->holdup.text) {
        buffer_printf(out, "reading has stopped, with %" PRIu64 " record%s in hand: ", status->held,
                      spelling_plural(status->held));
        escape_text(out, slice_from_text(status->holdup.text));
        buffer_append_byte(out, '\n');
    }
    for (size_t i = 0; i < status->warnings.count; i++) {
        buffer_append(out, SLICE("warning: "));
        escape_text(out, slice_from_text(status->warnings.items[i].text));
        buffer_append_byte(out, '\n');
    }
}

static void write_traffic_heading(const char *kind, int width, struct buffer *out)
{
    buffer_printf(out, "\n%-*s %12s %10s %6s %12s", width, kind, "RECORDS", "BYTES", "CONNS",
                  "LAST HEARD");
}

static void write_traffic(const struct status *status, const struct traffic *traffic, int width,
                          struct buffer *out)
{
    buffer_printf(out, "\n%-*s %12" PRIu64 " %10s %6" PRIu64 " %12s", width, traffic->name,
                  traffic->records, in_bytes(traffic->bytes).text, traffic->connections,
                  ago(status, traffic->last_heard).text);
}

static void write_inputs(const struct status *status, int width, struct buffer *out)
{
    write_traffic_heading("INPUT", width, out);
    buffer_printf(out, "  LISTENING ON");
    for (const struct input_status *input = status->inputs;
         input < status->inputs + status->input_count; input++) {
        write_traffic(status, input->traffic, width, out);
        buffer_printf(out, "  %s", *input->listen || input->patterns ? input->listen : "(removed)");
        if (input->patterns)
            buffer_printf(out, "%s%" PRIu64 " file%s, %s behind", *input->listen ? "; " : "",
                          input->progress.files, spelling_plural(input->progress.files),
                          in_bytes(input->progress.behind).text);
    }
    buffer_append_byte(out, '\n');
}

/* Lists the busiest senders, then those silent longest, which would otherwise never be shown. */
static void write_senders(const struct status *status, int width, struct buffer *out)
{
    if (status->sender_count == 0)
        return;
    write_traffic_heading("SENDER", width, out);
    size_t shown = 0;
    for (; shown < status->sender_count && shown < BUSIEST_SHOWN; shown++)
        write_traffic(status, status->senders[shown], width, out);

    const struct traffic *quietest[QUIETEST_SHOWN + 1] = {0};
    for (size_t i = shown; i < status->sender_count; i++) {
        size_t place = QUIETEST_SHOWN;
        for (; place > 0 && (!quietest[place - 1] ||
                             quietest[place - 1]->last_heard > status->senders[i]->last_heard);
             place--)
            quietest[place] = quietest[place - 1];
        quietest[place] = status->senders[i];
    }
    if (shown < status->sender_count)
        buffer_printf(out, "\nof %zu more, those silent longest:", status->sender_count - shown);
    for (size_t i = 0; i < QUIETEST_SHOWN && quietest[i]; i++)
        write_traffic(status, quietest[i], width, out);
    buffer_append_byte(out, '\n');
}

static void write_masks(struct mask_list masks, int width, struct buffer *out)
{
    if (masks.count)
        buffer_printf(out, "\n%-*s %12s\n", width, "MASK", "HIDDEN");
    for (size_t i = 0; i < masks.count; i++) {
        const struct mask *mask = &masks.items[i];
        buffer_printf(out, "%-*s %12" PRIu64 "\n", width, mask->name, mask->hidden);
        if (mask->undecided)
            buffer_printf(out,
                          "  messages hidden whole, since a pattern gave up: %" PRIu64
                          "; simplify its repeats\n",
                          mask->undecided);
    }
}

static void write_storage(const struct status *status, const struct sink_storage *storage,
                          struct buffer *out)
{
    buffer_printf(out, "  stores %" PRIu64 " record%s in %s", storage->records,
                  spelling_plural(storage->records), in_bytes(storage->bytes).text);
    if (storage->oldest)
        buffer_printf(out, "; the oldest was received %s", ago(status, storage->oldest).text);
    if (storage->reach >= 3 * YEAR)
        buffer_printf(out, "; at today's rate it will reach back %" PRId64 "y",
                      storage->reach / YEAR);
    else if (storage->reach >= SECOND)
        buffer_printf(out, "; at today's rate it will reach back %s",
                      duration_format(storage->reach / SECOND * SECOND).text);
    buffer_append_byte(out, '\n');
}

static void write_sink(const struct status *status, const struct sink_status *sink, int width,
                       struct buffer *out)
{
    const struct sink_account *account = &sink->account;
    const char *state = !sink->type ? "removed" : sink->condition.stuck ? "STUCK" : "ok";
    buffer_printf(
        out, "%-*s %12" PRIu64 " %10" PRIu64 " %10" PRIu64 " %8" PRIu64 " %12s  %-7s  %s\n", width,
        sink->name, account->delivered, account->filtered, account->backlog, account->skipped,
        ago(status, sink->oldest_waiting).text, state, sink->type ? sink->type : "-");
    if (sink->condition.storage.is_known)
        write_storage(status, &sink->condition.storage, out);
    if (*sink->condition.last_error.text) {
        buffer_printf(out, "  last error, %s: ", ago(status, sink->condition.last_error_time).text);
        escape_text(out, slice_from_text(sink->condition.last_error.text));
        buffer_append_byte(out, '\n');
    }
    if (account->set_aside || account->held_aside)
        buffer_printf(out,
                      "  set aside: %" PRIu64 " since the start, and %" PRIu64
                      " held now; see `logpond refused %s`\n",
                      account->set_aside, account->held_aside, sink->name);
    if (!sink->type)
        buffer_printf(out, "  put it back to deliver its backlog, or run `logpond forget %s`\n",
                      sink->name);
}

static void write_rules(const struct status *status, int width, struct buffer *out)
{
    if (status->rule_count)
        buffer_printf(out, "\n%-*s %12s %10s\n", width, "RULE", "MATCHED", "UNDECIDED");
    for (size_t i = 0; i < status->rule_count; i++)
        buffer_printf(out, "%-*s %12" PRIu64 " %10" PRIu64 "\n", width, status->rules[i].name,
                      status->rules[i].matched, status->rules[i].undecided);
}

static void write_losses(const struct status *status, struct buffer *out)
{
    bool any = false;
    buffer_printf(out, "\nLOSSES\n");
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        if (status->losses[cause])
            buffer_printf(out, "%s: %" PRIu64 "\n", loss_description(cause), status->losses[cause]);
        any |= status->losses[cause] > 0;
    }
    if (!any)
        buffer_printf(out, "none\n");
}

void status_write_text(const struct status *status, struct buffer *out)
{
    int width = name_width(status);
    write_summary(status, out);
    write_inputs(status, width, out);
    write_senders(status, width, out);
    write_masks(status->masks, width, out);
    write_rules(status, width, out);
    if (status->alert_count) {
        buffer_append_byte(out, '\n');
        alert_status_write_text(status->alerts, status->alert_count, ALERT_GROUPS_SHOWN, out);
    }
    buffer_printf(out, "\n%-*s %12s %10s %10s %8s %12s  %-7s  %s\n", width, "SINK", "DELIVERED",
                  "FILTERED", "BACKLOG", "SKIPPED", "OLDEST", "STATE", "TYPE");
    for (size_t i = 0; i < status->sink_count; i++)
        write_sink(status, &status->sinks[i], width, out);
    write_losses(status, out);
}
