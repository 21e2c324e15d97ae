#include <unistd.h>

#include "build_config.h"
#include "record/format/json_writer.h"
#include "status/status.h"

static void write_text_or_null(struct buffer *out, const char *key, const char *text)
{
    if (text && *text)
        json_string(out, key, slice_from_text(text));
    else
        json_null(out, key);
}

static void write_time_or_null(struct buffer *out, const char *key, int64_t time)
{
    if (time)
        json_time(out, key, time);
    else
        json_null(out, key);
}

static void write_traffic(const struct traffic *traffic, const char *name_key, struct buffer *out)
{
    json_string(out, name_key, traffic->entry.name);
    json_number(out, "records", traffic->records);
    json_number(out, "bytes", traffic->bytes);
    json_number(out, "connections", traffic->connections);
    write_time_or_null(out, "last_heard", traffic->last_heard);
}

static void write_input(const struct input_status *input, struct buffer *out)
{
    json_open(out, NULL, '{');
    write_traffic(input->traffic, "name", out);
    json_open(out, "listen", '[');
    struct slice urls = slice_from_text(input->listen);
    for (struct slice url; (url = slice_next_item(&urls)).length;)
        json_string(out, NULL, url);
    json_close(out, ']');
    if (input->patterns) {
        json_open(out, "patterns", '[');
        FOR_EACH_TEXT (pattern, input->patterns)
            json_string(out, NULL, slice_from_text(pattern));
        json_close(out, ']');
        json_number(out, "files", input->progress.files);
        json_number(out, "bytes_behind", input->progress.behind);
    }
    json_close(out, '}');
}

static void write_storage(const struct sink_storage *storage, struct buffer *out)
{
    if (!storage->is_known) {
        json_null(out, "storage");
        return;
    }
    json_open(out, "storage", '{');
    json_number(out, "bytes", storage->bytes);
    json_number(out, "records", storage->records);
    write_time_or_null(out, "oldest", storage->oldest);
    if (storage->reach)
        json_number(out, "reach_seconds", (uint64_t)(storage->reach / SECOND));
    else
        json_null(out, "reach_seconds");
    json_close(out, '}');
}

static void write_sink(const struct status *status, const struct sink_status *sink,
                       struct buffer *out)
{
    json_open(out, NULL, '{');
    json_string(out, "name", slice_from_text(sink->name));
    write_text_or_null(out, "type", sink->type);
    json_string(out, "state",
                slice_from_text(!sink->type             ? "removed"
                                : sink->condition.stuck ? "stuck"
                                                        : "ok"));
    json_number(out, "offered", sink->account.offered);
    json_number(out, "delivered", sink->account.delivered);
    json_number(out, "filtered", sink->account.filtered);
    json_number(out, "backlog", sink->account.backlog);
    json_number(out, "skipped", sink->account.skipped);
    json_number(out, "set_aside", sink->account.set_aside);
    json_number(out, "held_aside", sink->account.held_aside);
    json_duration(out, "oldest_waiting_seconds",
                  sink->oldest_waiting ? status->now - sink->oldest_waiting : 0);
    write_text_or_null(out, "last_error", sink->condition.last_error.text);
    write_time_or_null(out, "last_error_time", sink->condition.last_error_time);
    write_storage(&sink->condition.storage, out);
    json_close(out, '}');
}

static void write_masks(struct mask_list masks, struct buffer *out)
{
    json_open(out, "masks", '[');
    for (size_t i = 0; i < masks.count; i++) {
        json_open(out, NULL, '{');
        json_string(out, "name", slice_from_text(masks.items[i].name));
        json_number(out, "hidden", masks.items[i].hidden);
        json_number(out, "undecided", masks.items[i].undecided);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_summary(const struct status *status, struct buffer *out)
{
    json_boolean(out, "healthy", status_is_healthy(status));
    json_string(out, "version", SLICE(LOGPOND_VERSION));
    json_number(out, "pid", (uint64_t)getpid());
    json_time(out, "now", status->now);
    json_time(out, "started", status->started);
    json_number(out, "reactors", status->reactors);
    json_number(out, "received", status->received);
    json_number(out, "held", status->held);
    write_text_or_null(out, "not_reading", status->holdup.text);
    json_open(out, "spool", '{');
    json_number(out, "records", status->spool.appended);
    json_number(out, "bytes", status->spool.bytes);
    json_number(out, "size", status->spool.limit);
    json_close(out, '}');
}

static void write_warnings(const struct notice_list *warnings, struct buffer *out)
{
    json_open(out, "warnings", '[');
    for (size_t i = 0; i < warnings->count; i++) {
        json_open(out, NULL, '{');
        json_string(out, "kind", slice_from_text(warnings->items[i].kind));
        json_string(out, "subject", slice_from_text(warnings->items[i].subject));
        json_string(out, "text", slice_from_text(warnings->items[i].text));
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_rules(const struct status *status, struct buffer *out)
{
    json_open(out, "rules", '[');
    for (size_t i = 0; i < status->rule_count; i++) {
        json_open(out, NULL, '{');
        json_string(out, "name", slice_from_text(status->rules[i].name));
        json_number(out, "matched", status->rules[i].matched);
        json_number(out, "undecided", status->rules[i].undecided);
        json_close(out, '}');
    }
    json_close(out, ']');
}

void status_write_json(const struct status *status, struct buffer *out)
{
    json_open(out, NULL, '{');
    write_summary(status, out);
    write_warnings(&status->warnings, out);
    json_open(out, "inputs", '[');
    for (size_t i = 0; i < status->input_count; i++)
        write_input(&status->inputs[i], out);
    json_close(out, ']');
    write_masks(status->masks, out);
    json_open(out, "senders", '[');
    for (size_t i = 0; i < status->sender_count; i++) {
        json_open(out, NULL, '{');
        write_traffic(status->senders[i], "peer", out);
        json_boolean(out, "limited", traffic_is_limited(status->senders[i]));
        json_number(out, "dropped", status->senders[i]->dropped);
        json_close(out, '}');
    }
    json_close(out, ']');
    write_rules(status, out);
    alert_status_write_json(status->alerts, status->alert_count, out);
    json_open(out, "sinks", '[');
    for (size_t i = 0; i < status->sink_count; i++)
        write_sink(status, &status->sinks[i], out);
    json_close(out, ']');
    json_open(out, "losses", '{');
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        json_number(out, loss_name(cause), status->losses[cause]);
    json_close(out, '}');
    json_close(out, '}');
    buffer_append_byte(out, '\n');
}
