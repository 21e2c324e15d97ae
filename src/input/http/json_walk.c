#include "input/http/json_walk.h"

#include <ctype.h>

#include "base/utf8.h"
#include "record/number.h"
#include "record/reading.h"

enum { NANOSECOND_DIGITS = 3, MOST_TIME_DIGITS = 20, LONGEST_QUOTED_KEY = 64 };

bool json_walk_key_is(struct slice key, const char *name)
{
    for (; *name; name++) {
        if (!reading_take(&key, *name) &&
            !(reading_take(&key, '_') && reading_take(&key, (char)tolower((unsigned char)*name))))
            return false;
    }
    return key.length == 0;
}

bool json_walk_skip(struct json_cursor *cursor)
{
    struct json_value value;
    return json_take_value(cursor, &value);
}

bool json_walk_null(struct json_cursor *cursor)
{
    json_skip_space(cursor);
    struct slice rest = json_rest(*cursor);
    bool is_null = reading_take_text(&rest, SLICE("null"));
    cursor->at = rest.data;
    return is_null;
}

bool json_walk_text(struct json_cursor *cursor, struct buffer *scratch, struct slice *text)
{
    struct json_value value = {.is_plain = true};
    if (!json_walk_null(cursor) && !json_take_string(cursor, &value) &&
        !json_take_word(cursor, &value))
        return false;
    *text = value.text;
    if (!value.is_plain) {
        scratch->length = 0;
        json_unescape(scratch, value.text);
        *text = buffer_slice(scratch);
    }
    return true;
}

bool json_walk_time(struct json_cursor *cursor, int64_t *time)
{
    struct json_value value;
    struct number number;
    if (!json_take_value(cursor, &value))
        return false;
    bool is_time = number_parse(value.text, &number) && number.sign > 0 &&
                   number.exponent > NANOSECOND_DIGITS && number.exponent <= MOST_TIME_DIGITS;
    *time = is_time ? number_leading_digits(&number, (int)number.exponent - NANOSECOND_DIGITS) : 0;
    return true;
}

bool json_walk_array(struct json_cursor *cursor, json_reader *read_item, void *context)
{
    if (!json_take_mark(cursor, '['))
        return json_walk_null(cursor);
    if (json_take_mark(cursor, ']'))
        return true;
    do {
        if (!read_item(cursor, context))
            return false;
    } while (json_take_mark(cursor, ','));
    return json_take_mark(cursor, ']');
}

bool json_walk_object(struct json_cursor *cursor, json_member_reader *read, void *context)
{
    if (!json_take_mark(cursor, '{'))
        return json_walk_null(cursor);
    if (json_take_mark(cursor, '}'))
        return true;
    do {
        struct json_value key;
        if (!json_take_string(cursor, &key) || !json_take_mark(cursor, ':') ||
            !read(cursor, key.text, context))
            return false;
    } while (json_take_mark(cursor, ','));
    return json_take_mark(cursor, '}');
}

struct pair_walk {
    struct json_member first, second;
    void *context;
    bool has_read_first, has_seen_second, has_read_second;
    struct json_cursor put_off; /* the second's value, if it came before the first */
};

static bool read_pair_member(struct json_cursor *cursor, struct slice key, void *context)
{
    struct pair_walk *walk = context;
    if (!walk->has_read_first && json_walk_key_is(key, walk->first.key)) {
        walk->has_read_first = true;
        return walk->first.read(cursor, walk->context);
    }
    if (!json_walk_key_is(key, walk->second.key))
        return json_walk_skip(cursor);
    if (walk->has_seen_second)
        return false;
    walk->has_seen_second = true;
    if (!walk->has_read_first) {
        walk->put_off = *cursor;
        return json_walk_skip(cursor);
    }
    walk->has_read_second = true;
    return walk->second.read(cursor, walk->context);
}

bool json_walk_pair(struct json_cursor *cursor, struct json_member first, struct json_member second,
                    void *context)
{
    struct json_cursor null = json_cursor_of(SLICE("null"));
    struct pair_walk walk = {first, second, context, .has_read_first = !first.key, .put_off = null};
    return json_walk_object(cursor, read_pair_member, &walk) &&
           (walk.has_read_first || first.read(&null, context)) &&
           (walk.has_read_second || second.read(&walk.put_off, context));
}

bool json_walk_record(struct json_cursor *cursor, json_reader *read, void *context,
                      struct entry_writer *writer, const char *why)
{
    struct json_cursor start = *cursor;
    entry_writer_begin(writer);
    if (read(cursor, context))
        return true;
    *cursor = start;
    if (writer->has_failed || !json_walk_skip(cursor))
        return false;
    push_reject(writer->push, why);
    return true;
}

/* What a group holds that no reader took. */
struct group_survey {
    const struct json_group *group;
    bool has_known_key;
    struct slice stray_key; /* one whose value is not empty, and a container if there is such */
    bool is_container;
};

static bool survey_member(struct json_cursor *cursor, struct slice key, void *context)
{
    struct group_survey *survey = context;
    const struct json_group *group = survey->group;
    struct json_value value;
    if (json_walk_key_is(key, group->list.key) || json_walk_key_is(key, "schemaUrl") ||
        (group->labels.key && json_walk_key_is(key, group->labels.key))) {
        survey->has_known_key = true;
        return json_walk_skip(cursor);
    }
    if (json_walk_null(cursor))
        return true;
    bool is_container = json_is_at(*cursor, '[') || json_is_at(*cursor, '{');
    if (!json_take_value(cursor, &value))
        return false;
    bool is_empty = slice_trim(slice_after(value.text, is_container)).length == is_container;
    if (!is_empty && !survey->is_container) {
        survey->stray_key = key;
        survey->is_container = is_container;
    }
    return true;
}

bool json_walk_group(struct json_cursor *cursor, struct json_group group, void *context,
                     struct entry_writer *writer)
{
    struct json_cursor start = *cursor;
    size_t begun = writer->begun;
    if (!json_walk_pair(cursor, group.labels, group.list, context))
        return false;
    struct group_survey survey = {.group = &group};
    if (writer->begun == begun)
        json_walk_object(&start, survey_member, &survey);
    if (!survey.stray_key.data ||
        (group.is_extensible && survey.has_known_key && !survey.is_container))
        return true;
    return entry_writer_refuse(writer, "the body has \"%.*s\" in place of \"%s\"",
                               SLICE_PRINTF(utf8_head(survey.stray_key, LONGEST_QUOTED_KEY)),
                               group.list.key);
}

bool json_walk_request(struct slice body, struct json_group group, void *context,
                       struct entry_writer *writer)
{
    reading_take_bom(&body);
    struct json_cursor cursor = json_cursor_of(body);
    if (body.length == 0 || (json_walk_group(&cursor, group, context, writer) &&
                             slice_trim(json_rest(cursor)).length == 0))
        return true;
    if (!writer->has_failed)
        error_set(writer->error,
                  "the body is not a JSON object with a list of \"%s\": see byte %zu",
                  group.list.key, (size_t)(cursor.at - body.data) + 1);
    return false;
}
