/* Elasticsearch's bulk API, and its API for one document. A document is stored as the JSON line
 * that it is, and its index as a label. The reply's items gather in the push's notes. */
#include "base/memory.h"
#include "input/http/bulk_probes.h"
#include "input/http/lines.h"
#include "record/format/json_writer.h"
#include "record/reading.h"

enum { LONGEST_INDEX = 255, MOST_PATH_PARTS = 3 };

/* What a path asks for. */
struct target {
    enum { TARGET_NONE, TARGET_BULK, TARGET_DOCUMENT } kind;
    struct slice index;
};

struct verb {
    const char *name;
    struct slice accepted; /* its item in the reply, or empty if a log cannot do that */
    bool has_document;
};

#define ACCEPTED(name)                                                                             \
    {                                                                                              \
        "{\"" name "\":{\"status\":201}},", sizeof("{\"" name "\":{\"status\":201}},") - 1         \
    }

static const struct verb verbs[] = {
    {"index", ACCEPTED("index"), true},
    {"create", ACCEPTED("create"), true},
    {"update", {0}, true},
    {"delete", {0}, false},
};

struct action {
    const struct verb *verb; /* NULL if the line is no action */
    struct json_value index;
};

struct bulk_reader {
    struct push *push;
    struct slice default_index;
    struct slice run_index; /* as the action wrote it */
    bool has_run;
    struct buffer scratch;
    struct buffer labels;
};

/* /_bulk, /INDEX/_bulk, /INDEX/TYPE/_bulk, /INDEX/_doc, /INDEX/_doc/ID and /INDEX/_create/ID */
static struct target read_target(struct slice path)
{
    struct slice parts[MOST_PATH_PARTS] = {0};
    size_t count = 0;
    while (count < MOST_PATH_PARTS && reading_take(&path, '/')) {
        const char *slash = memchr(path.data, '/', path.length);
        parts[count] = slash ? slice_between(path.data, slash) : path;
        path = slice_after(path, parts[count++].length);
    }
    if (count == 0 || path.length)
        return (struct target){0};
    if (slice_equals(parts[count - 1], SLICE("_bulk")))
        return (struct target){TARGET_BULK, count > 1 ? parts[0] : (struct slice){0}};
    if (slice_equals(parts[1], SLICE("_doc")) || slice_equals(parts[1], SLICE("_create")))
        return (struct target){TARGET_DOCUMENT, parts[0]};
    return (struct target){0};
}

static bool claims(struct slice path)
{
    return read_target(path).kind != TARGET_NONE;
}

/* {"index":{"_index":"name"}} */
static struct action read_action(struct slice line)
{
    struct json_cursor cursor = json_cursor_of(line);
    struct json_value name;
    struct action action = {0};
    if (!json_take_mark(&cursor, '{') || !json_take_string(&cursor, &name) ||
        !json_take_mark(&cursor, ':') || !json_take_mark(&cursor, '{'))
        return action;
    for (struct json_value key, value; json_take_string(&cursor, &key);) {
        if (!json_take_mark(&cursor, ':') || !json_take_value(&cursor, &value))
            return action;
        if (slice_equals(key.text, SLICE("_index")) && value.kind == JSON_STRING)
            action.index = value;
        json_take_mark(&cursor, ',');
    }
    for (int braces = 2; braces; braces--) {
        if (!json_take_mark(&cursor, '}'))
            return action;
    }
    for (size_t i = 0; i < COUNT_OF(verbs) && !action.verb; i++) {
        if (slice_equals(name.text, slice_from_text(verbs[i].name)))
            action.verb = &verbs[i];
    }
    return action;
}

/* Gives the empty slice at the end. */
static struct slice take_filled_line(struct slice *text)
{
    struct slice line = {0};
    while (text->length && line.length == 0) {
        line = lines_take(text);
        if (line.length && (line.data[0] != '{' || line.data[line.length - 1] != '}'))
            line = slice_trim(line);
    }
    return line;
}

/* The inside is left to the pipeline, which keeps as text what it cannot parse. */
static bool looks_like_object(struct slice line)
{
    struct json_cursor cursor = json_cursor_of(line);
    return json_take_mark(&cursor, '{') && line.data[line.length - 1] == '}' &&
           (json_take_mark(&cursor, '"') || json_take_mark(&cursor, '}'));
}

static void use_index(struct bulk_reader *reader, struct json_value index)
{
    if (reader->has_run && slice_equals(index.text, reader->run_index))
        return;
    reader->has_run = true;
    reader->run_index = index.text;
    struct slice name =
        index.text.length ? lines_of_json(index, &reader->scratch) : reader->default_index;
    reader->labels.length = 0;
    if (name.length) {
        json_open(&reader->labels, NULL, '{');
        json_string(&reader->labels, "_index", slice_head(name, LONGEST_INDEX));
        json_close(&reader->labels, '}');
    }
    push_begin_run(reader->push, PAYLOAD_TEXT,
                   name.length ? buffer_slice(&reader->labels) : LINES_NO_LABELS);
}

/* The members that follow the opening brace of a failed item, or of a refusal. */
static void describe_failure(struct buffer *out, unsigned status, const char *why)
{
    json_number(out, "status", status);
    json_open(out, "error", '{');
    json_string(out, "type",
                status == 400 ? SLICE("illegal_argument_exception") : SLICE("exception"));
    json_string(out, "reason", slice_from_text(why));
    json_close(out, '}');
}

static void refuse_item(struct push *push, const struct verb *verb, const char *why)
{
    push_reject(push, why);
    buffer_printf(&push->notes, "{\"%s\":{", verb->name);
    describe_failure(&push->notes, 400, why);
    buffer_append(&push->notes, SLICE("}},"));
}

static bool take_item(struct bulk_reader *reader, struct action action, struct slice *body,
                      struct error *error)
{
    struct push *push = reader->push;
    const struct verb *verb = action.verb;
    struct slice rest = *body;
    struct slice document = take_filled_line(&rest);
    /* A broken action is taken to have a document, unless an action follows it. */
    if (verb ? verb->has_document : !read_action(document).verb)
        *body = rest;
    if (!verb) {
        refuse_item(push, &verbs[0], "the line is not an action such as {\"index\":{}}");
    } else if (verb->accepted.length == 0) {
        refuse_item(push, verb, "a log cannot be updated or deleted from; use index or create");
    } else if (!looks_like_object(document)) {
        refuse_item(push, verb, "the document is not a JSON object on one line");
    } else {
        use_index(reader, action.index);
        buffer_append(&push->notes, verb->accepted);
        if (!push_add_line(push, document, error))
            return false;
    }
    /*
     * The reply needs its own limit, since the item for a short bad line is far longer than the
     * line.
     */
    return push->notes.length / 2 <= push->max_request || push_fail_too_large(error);
}

static bool take_items(struct bulk_reader *reader, struct slice *body, struct error *error)
{
    struct action action = {0};
    bool has_action = false;
    for (struct slice line, last = {0}; (line = take_filled_line(body)).length; last = line) {
        if (!slice_equals(line, last))
            action = read_action(line);
        has_action |= action.verb != NULL;
        if (!take_item(reader, action, body, error))
            return false;
    }
    return has_action || reader->push->rejected == 0 ||
           error_set(error, "the body has no action such as {\"index\":{}}; put one before each "
                            "document, or send the lines to /");
}

static bool take_document(struct bulk_reader *reader, struct slice *body, struct error *error)
{
    struct json_cursor cursor = json_cursor_of(*body);
    struct json_value document;
    if (!json_take_value(&cursor, &document) || slice_trim(json_rest(cursor)).length ||
        !looks_like_object(slice_trim(*body)))
        return error_set(error, "the body is not one JSON object");
    *body = (struct slice){0};
    use_index(reader, (struct json_value){0});
    return push_add_line(reader->push, lines_of_json(document, &reader->scratch), error);
}

static bool decode(struct push *push, struct slice *body, bool is_last, struct error *error)
{
    (void)is_last;
    struct target target = read_target(push->path);
    struct bulk_reader reader = {.push = push, .default_index = target.index};
    reading_take_bom(body);
    bool is_sound = target.kind == TARGET_BULK ? take_items(&reader, body, error)
                                               : take_document(&reader, body, error);
    buffer_free(&reader.scratch);
    buffer_free(&reader.labels);
    return is_sound;
}

static void answer(const struct push *push, struct push_reply *reply)
{
    reply->media_type = "application/json";
    if (read_target(push->path).kind == TARGET_DOCUMENT) {
        reply->status = 201;
        buffer_append(&reply->body, SLICE("{\"result\":\"created\"}"));
        return;
    }
    /* Some clients look for these very bytes, and do not parse the reply. */
    reply->status = 200;
    buffer_printf(&reply->body, "{\"took\":0,\"errors\":%s,\"items\":[",
                  push->rejected ? "true" : "false");
    buffer_append(&reply->body, buffer_slice(&push->notes));
    reply->body.length -= push->notes.length > 0; /* the last comma */
    buffer_append(&reply->body, SLICE("]}"));
}

static void refuse(const struct push *push, const char *why, struct push_reply *reply)
{
    (void)push;
    reply->media_type = "application/json";
    json_open(&reply->body, NULL, '{');
    describe_failure(&reply->body, reply->status, why);
    json_close(&reply->body, '}');
}

const struct push_protocol bulk_protocol = {.claims = claims,
                                            .decode = decode,
                                            .answer = answer,
                                            .refuse = refuse,
                                            .answer_probe = bulk_probes_answer};
