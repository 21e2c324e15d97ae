/* The protocol of "/": lines, JSON objects however they are laid out, and JSON arrays. The body
 * alone tells which, since curl calls everything a form. What is not JSON is kept as lines. */
#include "input/http/lines.h"

#include "base/utf8.h"
#include "input/http/push_protocol.h"
#include "input/stream/trace_joiner.h"
#include "record/reading.h"

struct lines_reader {
    struct frame_output output;
    struct trace_joiner trace;
    struct buffer scratch;
    const char *not_json_until; /* a failed search for JSON got this far, so none is repeated */
    bool is_json_lines;         /* the last object had a line to itself */
};

struct slice lines_of_json(struct json_value value, struct buffer *scratch)
{
    scratch->length = 0;
    if (value.is_plain)
        return value.text;
    if (value.kind == JSON_STRING)
        json_unescape(scratch, value.text);
    else if (memchr(value.text.data, '\n', value.text.length))
        json_append_compact(scratch, value.text);
    else
        return value.text;
    return buffer_slice(scratch);
}

static void add_value(struct lines_reader *reader, struct json_value value)
{
    trace_joiner_close(&reader->trace, &reader->output);
    frame_output_add(&reader->output, lines_of_json(value, &reader->scratch));
}

static bool opens_object(struct json_cursor cursor)
{
    return json_take_mark(&cursor, '{') && json_take_mark(&cursor, '"');
}

/*
 * A malformed object is taken up to its closing brace, so that the elements after it can still be
 * read.
 */
static bool take_element(struct json_cursor *cursor, struct json_value *value)
{
    json_skip_space(cursor);
    struct json_cursor start = *cursor;
    if (json_take_value(cursor, value))
        return true;
    *cursor = start;
    struct json_extent extent = {0};
    while (json_is_at(start, '{') && cursor->at != cursor->end) {
        json_extent_step(&extent, *cursor->at++);
        if (extent.depth == 0) {
            *value = (struct json_value){slice_between(start.at, cursor->at), JSON_OTHER, true};
            return true;
        }
    }
    return false;
}

/*
 * take_array, take_object and take_json add the records at the front of `text`, and return what is
 * left.
 */

static struct slice take_array(struct lines_reader *reader, struct slice text)
{
    struct json_cursor cursor = json_cursor_of(text);
    for (char mark = '['; json_take_mark(&cursor, mark); mark = ',') {
        json_skip_space(&cursor);
        if (json_is_at(cursor, ']'))
            break;
        struct slice rest = json_rest(cursor);
        struct json_value value;
        if (!take_element(&cursor, &value)) {
            reader->not_json_until = cursor.end;
            return rest;
        }
        add_value(reader, value);
    }
    json_take_mark(&cursor, ']');
    json_skip_space(&cursor);
    return json_rest(cursor);
}

/* Text after an object on its line makes the whole a line of text. */
static struct slice take_object(struct lines_reader *reader, struct slice text)
{
    struct json_cursor cursor = json_cursor_of(text);
    struct json_value value;
    bool is_sound = json_take_value(&cursor, &value);
    const char *end = cursor.at;
    json_skip_space(&cursor);
    bool ends_line = cursor.at == cursor.end || memchr(end, '\n', (size_t)(cursor.at - end));
    if (!is_sound || !(ends_line || opens_object(cursor))) {
        reader->not_json_until = end;
        return text;
    }
    add_value(reader, value);
    reader->is_json_lines = ends_line && !memchr(value.text.data, '\n', value.text.length);
    return json_rest(cursor);
}

static struct slice take_json(struct lines_reader *reader, struct slice text)
{
    struct json_cursor cursor = json_cursor_of(text);
    if (opens_object(cursor))
        return take_object(reader, text);
    if (!json_take_mark(&cursor, '[') || !opens_object(cursor))
        return text;
    /* A line of text may start with an array. One too long to keep whole is better taken apart. */
    cursor = json_cursor_of(text);
    json_skip_space(&cursor);
    struct slice rest = json_rest(cursor);
    struct slice line = slice_trim(lines_take(&rest));
    reader->not_json_until = line.data + line.length;
    bool is_array =
        line.length > reader->output.limit || strchr("[]{},", line.data[line.length - 1]);
    return is_array ? take_array(reader, text) : text;
}

static struct slice take_some(struct lines_reader *reader, struct slice text)
{
    char first = text.data[0];
    bool may_be_json = (first == '{' || first == '[') && text.data >= reader->not_json_until;
    struct slice rest = text;
    struct slice line = {0};
    /* JSON lines are not parsed here, since the pipeline does that on other cores. */
    if (reader->is_json_lines) {
        line = lines_take(&rest);
        reader->is_json_lines = first == '{' && line.data[line.length - 1] == '}';
    }
    if (!reader->is_json_lines) {
        rest = may_be_json ? take_json(reader, text) : text;
        if (rest.length < text.length)
            return rest;
        line = lines_take(&rest);
    }
    if (line.length)
        trace_joiner_add(&reader->trace, line, TEXT_LF, &reader->output);
    else
        trace_joiner_add_blank(&reader->trace, &reader->output);
    return rest;
}

/*
 * Many log lines start like an array of strings, so such an array counts only if it is the whole
 * body.
 */
static bool is_array_of_lines(struct slice text)
{
    struct json_cursor cursor = json_cursor_of(text);
    if (!json_take_mark(&cursor, '[') ||
        !(json_take_mark(&cursor, '"') || json_take_mark(&cursor, ']') ||
          (json_take_mark(&cursor, '{') && json_take_mark(&cursor, '}'))))
        return false;
    cursor = json_cursor_of(text);
    return json_take_value(&cursor, &(struct json_value){0}) &&
           slice_trim(json_rest(cursor)).length == 0;
}

static bool decode(struct push *push, struct slice *body, bool is_last, struct error *error)
{
    (void)is_last;
    struct slice text = *body;
    if (utf8_looks_like_utf16(text))
        return error_set(error, "the body is in UTF-16; send UTF-8");
    reading_take_bom(&text);
    push_begin_run(push, PAYLOAD_TEXT, LINES_NO_LABELS);
    struct lines_reader reader = {.output = {.batch = &push->records, .limit = push->max_record},
                                  .not_json_until = text.data};
    text = is_array_of_lines(text) ? take_array(&reader, text) : take_json(&reader, text);
    while (text.length)
        text = take_some(&reader, text);
    trace_joiner_close(&reader.trace, &reader.output);
    buffer_free(&reader.scratch);
    push->cut_any |= reader.output.cut_any;
    *body = text;
    return true;
}

static bool claims(struct slice path)
{
    return slice_equals(path, SLICE("/"));
}

static void answer(const struct push *push, struct push_reply *reply)
{
    (void)push;
    reply->status = 200;
}

const struct push_protocol lines_protocol = {
    .claims = claims, .decode = decode, .takes_any_encoding = true, .answer = answer};
