#include "input/file/container_line.h"

#include "record/format/json_writer.h"
#include "record/parse/json/json_text.h"
#include "record/time/timestamp.h"

enum { ID_LENGTH = 64, SHORT_ID_LENGTH = 12, LONGEST_TIME = 40 };

static bool read_stream(struct slice word, struct container_line *line)
{
    line->stream = slice_equals(word, SLICE("stderr"));
    return line->stream || slice_equals(word, SLICE("stdout"));
}

static bool read_time(struct slice word, struct container_line *line)
{
    char text[LONGEST_TIME + 1];
    if (word.length == 0 || word.length > LONGEST_TIME)
        return false;
    memcpy(text, word.data, word.length);
    text[word.length] = ' ';
    return timestamp_read_rfc3339(&(struct timestamp_reader){.zone = zone_local()},
                                  (struct slice){text, word.length + 1}, &line->time) > word.length;
}

/* Takes what comes before the first `mark`, or all, and the mark too. */
static struct slice take_until(struct slice *text, char mark)
{
    const char *end = text->length ? memchr(text->data, mark, text->length) : NULL;
    struct slice word = end ? slice_between(text->data, end) : *text;
    *text = slice_after(*text, word.length + (end != NULL));
    return word;
}

/* "2026-03-04T05:06:07.123456789Z stdout F text" */
static bool parse_cri(struct slice raw, struct container_line *line)
{
    struct slice time = take_until(&raw, ' ');
    if (!read_stream(take_until(&raw, ' '), line) || !read_time(time, line))
        return false;
    struct slice tags = take_until(&raw, ' ');
    struct slice tag = take_until(&tags, ':');
    line->is_partial = slice_equals(tag, SLICE("P"));
    line->text = raw;
    return line->is_partial || slice_equals(tag, SLICE("F"));
}

static bool take_escaped_end(struct slice *text, char letter)
{
    if (text->length < 2 || text->data[text->length - 1] != letter)
        return false;
    size_t slashes = 0;
    while (slashes + 1 < text->length && text->data[text->length - 2 - slashes] == '\\')
        slashes++;
    text->length -= slashes % 2 * 2;
    return slashes % 2;
}

/* {"log":"text\n","stream":"stdout","time":"2026-03-04T05:06:07.123456789Z"} */
static bool parse_docker(struct slice raw, struct container_line *line)
{
    struct json_cursor cursor = json_cursor_of(slice_after(raw, 1));
    bool has_stream = false;
    bool has_time = false;
    do {
        struct json_value key;
        struct json_value value;
        if (!json_take_member(&cursor, &key, &value))
            return false;
        if (slice_equals(key.text, SLICE("log")) && value.kind == JSON_STRING)
            line->text = value.text;
        else if (slice_equals(key.text, SLICE("stream")))
            has_stream = read_stream(value.text, line);
        else if (slice_equals(key.text, SLICE("time")))
            has_time = read_time(value.text, line);
        else if (slice_equals(key.text, SLICE("attrs")) && value.kind == JSON_CONTAINER &&
                 value.text.data[0] == '{')
            line->attributes = value.text;
        else
            return false;
    } while (json_take_mark(&cursor, ','));
    line->is_escaped = true;
    line->is_partial = !take_escaped_end(&line->text, 'n');
    return json_take_mark(&cursor, '}') && cursor.at == cursor.end && line->text.data &&
           has_stream && has_time;
}

bool container_line_parse(struct slice raw, struct container_line *line)
{
    *line = (struct container_line){0};
    return raw.length && (raw.data[0] == '{' ? parse_docker(raw, line) : parse_cri(raw, line));
}

static bool is_id(const char *text)
{
    return strspn(text, "0123456789abcdef") == ID_LENGTH;
}

static struct slice take_last_name(struct slice *path)
{
    const char *slash = memrchr(path->data, '/', path->length);
    struct slice name = slash ? slice_between(slash + 1, path->data + path->length) : *path;
    path->length -= name.length + (slash != NULL);
    return name;
}

struct slice container_line_add_labels(const char *path, struct buffer *labels)
{
    struct slice above = slice_from_text(path);
    struct slice name = take_last_name(&above);
    if (is_id(name.data) && slice_starts_with(slice_after(name, ID_LENGTH), SLICE("-json.log"))) {
        json_string(labels, "container", slice_head(name, SHORT_ID_LENGTH));
        return slice_head(name, SHORT_ID_LENGTH);
    }
    struct slice pod;
    struct slice space;
    struct slice container = {0};
    const char *dash = strrchr(name.data, '-');
    if (dash && is_id(dash + 1)) { /* POD_NAMESPACE_CONTAINER-ID.log */
        container = slice_between(name.data, dash);
        pod = take_until(&container, '_');
        space = take_until(&container, '_');
    } else { /* NAMESPACE_POD_UID/CONTAINER/0.log */
        struct slice folder = take_last_name(&above);
        struct slice uid = take_last_name(&above);
        space = take_until(&uid, '_');
        pod = take_until(&uid, '_');
        if (uid.length && decimal_span(name))
            container = folder;
    }
    if (container.length) {
        json_string(labels, "namespace", space);
        json_string(labels, "pod", pod);
        json_string(labels, "container", container);
    }
    return container;
}
