/*
 * Writes the status as Prometheus metrics. Anyone who can reach the port may read them, so no label
 * holds text from a sender.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/name_table.h"
#include "build_config.h"
#include "input/reply_counts.h"
#include "status/status.h"

/* A metric that has a value for each input, or for each sink. */
struct family {
    const char *name;
    const char *help;
    size_t offset; /* of its uint64_t */
};

static const struct family input_families[] = {
    {"input_records_total", "Records read.", offsetof(struct traffic, records)},
    {"input_bytes_total", "Bytes of records read.", offsetof(struct traffic, bytes)},
    {"input_connections", "Connections that are open.", offsetof(struct traffic, connections)},
};

static const struct family file_families[] = {
    {"input_files", "Files that are followed.", offsetof(struct file_progress, files)},
    {"input_behind_bytes", "What is still to be read of them.",
     offsetof(struct file_progress, behind)},
};

static const struct family rule_families[] = {
    {"rule_matched_records_total", "Records that passed the rule's match.",
     offsetof(struct rule_status, matched)},
    {"rule_undecided_records_total", "Records on which its match or a pattern could not decide.",
     offsetof(struct rule_status, undecided)},
};

static const struct family alert_families[] = {
    {"alert_firing", "Groups of the alert that are firing.", offsetof(struct watch_counts, firing)},
    {"alert_groups", "Groups that it keeps in memory.", offsetof(struct watch_counts, groups)},
    {"alert_dropped_groups_total", "Groups that it dropped at its bound on memory.",
     offsetof(struct watch_counts, evicted)},
};

static const struct family sink_families[] = {
    {"sink_delivered_records_total", "Records that the destination has for good.",
     offsetof(struct sink_account, delivered)},
    {"sink_filtered_records_total", "Records that were not for the sink.",
     offsetof(struct sink_account, filtered)},
    {"sink_skipped_records_total", "Records gone from the spool before the sink had them.",
     offsetof(struct sink_account, skipped)},
    {"sink_set_aside_records_total", "Records set aside, as refused or as undecided by a filter.",
     offsetof(struct sink_account, set_aside)},
    {"sink_held_aside_records", "Records set aside that wait for logpond refused.",
     offsetof(struct sink_account, held_aside)},
    {"sink_backlog_records", "Records that wait in the spool.",
     offsetof(struct sink_account, backlog)},
};

static void declare(struct buffer *out, const char *name, const char *help)
{
    buffer_printf(out, "# HELP logpond_%s %s\n# TYPE logpond_%s %s\n", name, help, name,
                  strstr(name, "_total") ? "counter" : "gauge");
}

static void write_single(struct buffer *out, const char *name, const char *help, uint64_t value)
{
    declare(out, name, help);
    buffer_printf(out, "logpond_%s %" PRIu64 "\n", name, value);
}

/* A section's name has nothing in it to escape. */
static void write_sample(struct buffer *out, const char *name, const char *label, const char *text,
                         uint64_t value)
{
    buffer_printf(out, "logpond_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, text, value);
}

static uint64_t value_of(const struct family *family, const void *figures)
{
    uint64_t value;
    memcpy(&value, (const char *)figures + family->offset, sizeof value);
    return value;
}

struct shown_count {
    struct name_entry entry;
    uint64_t value;
};

/* A sink may yet deliver skipped records that it had in hand, and the count then falls. Prometheus
 * would take that for a restart, and count all of them again. So the metric stays at the highest
 * value that it has shown. `sink` is empty for the total. */
static uint64_t highest_skipped(const char *sink, uint64_t value)
{
    static struct name_table shown;
    struct name_entry *entry = name_table_find(&shown, slice_from_text(sink));
    if (!entry) {
        struct shown_count *fresh = memory_zeroed(sizeof *fresh);
        entry = &fresh->entry;
        entry->name = slice_from_text(memory_strdup(sink));
        name_table_add(&shown, entry);
    }
    struct shown_count *count = CONTAINER_OF(entry, struct shown_count, entry);
    count->value = MAX(count->value, value);
    return count->value;
}

static void write_inputs(const struct status *status, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(input_families); i++) {
        const struct family *family = &input_families[i];
        declare(out, family->name, family->help);
        for (size_t j = 0; j < status->input_count; j++)
            write_sample(out, family->name, "input", status->inputs[j].name,
                         value_of(family, status->inputs[j].traffic));
    }
    for (size_t i = 0; i < COUNT_OF(file_families); i++) {
        const struct family *family = &file_families[i];
        declare(out, family->name, family->help);
        for (size_t j = 0; j < status->input_count; j++) {
            if (status->inputs[j].patterns)
                write_sample(out, family->name, "input", status->inputs[j].name,
                             value_of(family, &status->inputs[j].progress));
        }
    }
}

static void write_alerts(const struct status *status, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(alert_families); i++) {
        const struct family *family = &alert_families[i];
        declare(out, family->name, family->help);
        for (size_t j = 0; j < status->alert_count; j++)
            write_sample(out, family->name, "alert", status->alerts[j].alert->name,
                         value_of(family, &status->alerts[j].counts));
    }
}

static void write_replies(struct buffer *out)
{
    declare(out, "http_requests_total", "Requests that the HTTP inputs have answered.");
    for (unsigned status = 0; status < REPLY_STATUS_END; status++) {
        if (reply_counts_total(status))
            buffer_printf(out, "logpond_http_requests_total{status=\"%u\"} %" PRIu64 "\n", status,
                          reply_counts_total(status));
    }
}

static void write_masks(struct mask_list masks, struct buffer *out)
{
    if (masks.count == 0)
        return;
    declare(out, "mask_hidden_total", "Secrets that the mask has hidden.");
    for (size_t i = 0; i < masks.count; i++)
        write_sample(out, "mask_hidden_total", "mask", masks.items[i].name, masks.items[i].hidden);
    declare(out, "mask_undecided_total", "Messages hidden whole, since a pattern gave up.");
    for (size_t i = 0; i < masks.count; i++)
        write_sample(out, "mask_undecided_total", "mask", masks.items[i].name,
                     masks.items[i].undecided);
}

static void write_rules(const struct status *status, struct buffer *out)
{
    for (size_t i = 0; status->rule_count && i < COUNT_OF(rule_families); i++) {
        const struct family *family = &rule_families[i];
        declare(out, family->name, family->help);
        for (size_t j = 0; j < status->rule_count; j++)
            write_sample(out, family->name, "rule", status->rules[j].name,
                         value_of(family, &status->rules[j]));
    }
}

static void write_sinks(const struct status *status, struct buffer *out)
{
    const struct sink_status *sinks = status->sinks;
    for (size_t i = 0; i < COUNT_OF(sink_families); i++) {
        const struct family *family = &sink_families[i];
        declare(out, family->name, family->help);
        for (size_t j = 0; j < status->sink_count; j++) {
            struct sink_account account = sinks[j].account;
            account.skipped = highest_skipped(sinks[j].name, account.skipped);
            write_sample(out, family->name, "sink", sinks[j].name, value_of(family, &account));
        }
    }
    declare(out, "sink_stuck", "1 while the sink cannot deliver.");
    for (size_t i = 0; i < status->sink_count; i++)
        write_sample(out, "sink_stuck", "sink", sinks[i].name, status_is_stuck(&sinks[i]));
    declare(out, "sink_oldest_waiting_seconds", "Age of the oldest record in the backlog.");
    for (size_t i = 0; i < status->sink_count; i++) {
        int64_t age = sinks[i].oldest_waiting ? status->now - sinks[i].oldest_waiting : 0;
        write_sample(out, "sink_oldest_waiting_seconds", "sink", sinks[i].name,
                     age > 0 ? (uint64_t)(age / SECOND) : 0);
    }
}

static void write_storage(const struct status *status, struct buffer *out)
{
    static const char *const families[][2] = {
        {"sink_stored_bytes", "What the sink's store takes on its disk."},
        {"sink_stored_records", "Records that can be searched in the sink's store."},
        {"sink_oldest_stored_seconds", "Age of the oldest record in the sink's store."},
        {"sink_reach_seconds", "How far back the store will reach at today's rate; 0 if unknown."},
    };
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        declare(out, families[i][0], families[i][1]);
        for (size_t j = 0; j < status->sink_count; j++) {
            const struct sink_storage *storage = &status->sinks[j].condition.storage;
            int64_t age = storage->oldest ? status->now - storage->oldest : 0;
            const uint64_t values[] = {storage->bytes, storage->records,
                                       age > 0 ? (uint64_t)(age / SECOND) : 0,
                                       (uint64_t)(storage->reach / SECOND)};
            if (storage->is_known)
                write_sample(out, families[i][0], "sink", status->sinks[j].name, values[i]);
        }
    }
}

/* Warnings are counted by kind alone, since a warning's subject may name a sender. */
static void write_warnings(const struct notice_list *warnings, struct buffer *out)
{
    declare(out, "warnings", "Standing warnings, whose text is in logpond status.");
    for (size_t i = 0; i < warnings->count; i++) {
        const char *kind = warnings->items[i].kind;
        size_t earlier = 0;
        size_t alike = 0;
        for (size_t j = 0; j < warnings->count; j++) {
            bool is_alike = strcmp(warnings->items[j].kind, kind) == 0;
            alike += is_alike;
            earlier += is_alike && j < i;
        }
        if (!earlier)
            write_sample(out, "warnings", "kind", kind, alike);
    }
}

static void write_certificates(const struct certificate_list *list, struct buffer *out)
{
    declare(out, "certificate_expiry_time_seconds", "When a certificate expires, since 1970.");
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(
            out, "logpond_certificate_expiry_time_seconds{section=\"%s\",key=\"%s\"} %" PRId64 "\n",
            list->items[i].section, list->items[i].key, list->items[i].expiry / SECOND);
}

void status_write_metrics(const struct status *status, struct buffer *out)
{
    declare(out, "build_info", "Always 1, with the version.");
    write_sample(out, "build_info", "version", LOGPOND_VERSION, 1);
    write_single(out, "start_time_seconds", "When the server started, since 1970.",
                 (uint64_t)(status->started / SECOND));
    write_single(out, "healthy", "1 unless a sink is stuck or reading has stopped.",
                 status_is_healthy(status));
    write_single(out, "reading_stopped", "1 while the spool can take no more.",
                 *status->holdup.text != '\0');
    write_single(out, "received_records_total", "Records read on all inputs.", status->received);
    write_single(out, "held_records", "Records read that wait for room in the spool.",
                 status->held);
    write_single(out, "spool_records_total", "Records written to the spool.",
                 status->spool.appended);
    write_single(out, "spool_used_bytes", "What the spool holds.", status->spool.bytes);
    write_single(out, "spool_size_bytes", "The most that it may hold.", status->spool.limit);
    write_single(out, "limited_senders", "Senders that a rate held back in the last minute.",
                 status->limited_count);
    write_inputs(status, out);
    write_replies(out);
    write_masks(status->masks, out);
    write_rules(status, out);
    write_alerts(status, out);
    write_sinks(status, out);
    write_storage(status, out);
    write_warnings(&status->warnings, out);
    write_certificates(status->certificates, out);
    declare(out, "losses_total", "Whatever was lost, cut or set aside.");
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        uint64_t count = status->losses[cause];
        write_sample(out, "losses_total", "cause", loss_name(cause),
                     cause == LOSS_SKIPPED ? highest_skipped("", count) : count);
    }
}
