/* The bulk interface of Elasticsearch and OpenSearch.
 *
 * Each record is a `create`, the one action that a data stream takes. Its id is the same at every
 * try, so the receiver answers a repeat with 409 and stores nothing. */
#include <stdlib.h>

#include "base/escape.h"
#include "sink/http/http_json.h"
#include "sink/http/http_protocol.h"

#define BULK_PATH "/_bulk"
#define USUAL_INDEX "logs-logpond-default"

enum { STATUS_CONFLICT = 409, HIGHEST_STATUS = 999 };

static const char *prepare(struct http_encoder *encoder, const struct sink_setup *setup)
{
    const struct http_settings *settings = setup->settings;
    struct slice path = settings->url.path;
    size_t ending = strlen(BULK_PATH);
    bool is_whole = path.length >= ending &&
                    slice_equals(slice_after(path, path.length - ending), SLICE(BULK_PATH));
    bool names_index = path.length > (is_whole ? ending : 0);
    struct buffer *prefix = &encoder->prefix;
    buffer_append(prefix, SLICE("{\"create\":{"));
    if (settings->index || !names_index) {
        buffer_append(prefix, SLICE("\"_index\":\""));
        escape_json(prefix, slice_from_text(settings->index ? settings->index : USUAL_INDEX));
        buffer_append(prefix, SLICE("\","));
    }
    buffer_printf(prefix, "\"_id\":\"%s-", setup->spool_id);
    return is_whole ? "" : BULK_PATH;
}

/* A spool that is restored from a backup gives its positions out again. The time of receipt keeps
 * such a new record from passing for a repeat. */
static void append(struct http_encoder *encoder, const struct record *record, struct buffer *out)
{
    buffer_append(out, buffer_slice(&encoder->prefix));
    buffer_append_decimal(out, record->position);
    buffer_append_byte(out, '-');
    buffer_append_decimal(out, (uint64_t)record->received);
    buffer_append(out, SLICE("\"}}\n"));
    sink_append_line(encoder->link, record, out);
    buffer_append_byte(out, '\n');
}

struct result {
    uint64_t status;
    struct slice error;
};

/* Reads {"create":{"status":400,"error":...}}. */
static bool take_result(struct json_cursor *cursor, struct result *result)
{
    struct slice key;
    struct json_value value;
    *result = (struct result){0};
    if (!http_json_next_key(cursor, &key))
        return false;
    while (http_json_next_key(cursor, &key)) {
        if (!json_take_value(cursor, &value))
            return false;
        if (slice_equals(key, SLICE("status")))
            decimal_parse(value.text, HIGHEST_STATUS, &result->status);
        else if (slice_equals(key, SLICE("error")))
            result->error = value.text;
    }
    return json_take_mark(cursor, '}') && result->status >= 200;
}

/* Fails unless there is a result for each item, since results are matched to items by their
 * order. */
static bool take_results(struct slice body, struct result *results, size_t count)
{
    struct json_cursor cursor = json_cursor_of(body);
    if (!http_json_seek(&cursor, SLICE("items")))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!http_json_next_element(&cursor) || !take_result(&cursor, &results[i]))
            return false;
    }
    return json_take_mark(&cursor, ']');
}

static bool is_accepted(struct result result)
{
    return result.status < 300 || result.status == STATUS_CONFLICT;
}

static void note_failure(struct http_post *request, struct http_item *item, struct result result,
                         bool accepts_others)
{
    struct error error;
    enum http_verdict verdict = http_post_judge(request, (long)result.status, result.error, &error);
    if (error.code == SINK_REFUSED && accepts_others) {
        http_post_quote(request, "the receiver refused it", result.error, &error);
        item->fate = HTTP_REFUSED;
        item->reason = memory_strdup(error.text);
        return;
    }
    if (verdict == HTTP_TOO_LARGE)
        verdict = HTTP_FAILED;
    /* The runner offers refused records again at once, so a result that asks for a pause takes
     * precedence. */
    bool asks_pause = verdict == HTTP_LATER;
    if (request->verdict == HTTP_DONE || (asks_pause && request->verdict != HTTP_LATER)) {
        request->verdict = verdict;
        request->error = error;
    }
}

static void read_reply(struct http_post *request)
{
    struct result *results = memory_resize(NULL, request->count, sizeof *results);
    if (take_results(request->reply.body, results, request->count)) {
        bool accepts_any = false;
        for (size_t i = 0; i < request->count && !accepts_any; i++)
            accepts_any = is_accepted(results[i]);
        struct http_item *item = request->batch->items;
        for (size_t i = 0; i < request->count; i++, item++) {
            while (item->fate != HTTP_OPEN)
                item++;
            if (is_accepted(results[i]))
                item->fate = HTTP_ACCEPTED;
            else
                note_failure(request, item, results[i], accepts_any);
        }
    } else {
        http_post_mistrust(request);
    }
    free(results);
}

const struct http_protocol http_bulk_protocol = {
    .format = "ecs",
    .content_type = "application/x-ndjson",
    .prepare = prepare,
    .append = append,
    .read_reply = read_reply,
};
