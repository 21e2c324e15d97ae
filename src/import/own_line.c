#include "import/own_line.h"

#include "record/parse/json/json_record.h"
#include "record/parse/json/json_text.h"
#include "record/priority.h"
#include "record/reading.h"

enum {
    PRETTY_FRACTION_AT = sizeof "Mmm dd hh:mm:ss" - 1,
    PRETTY_TIME_LENGTH = sizeof "Mmm dd hh:mm:ss.000 " - 1,
    PRETTY_SEVERITY_WIDTH = 8,
    PRETTY_HOST_WIDTH = 16
};

static struct slice text_of(struct json_value value, struct field_list *fields)
{
    if (value.is_plain)
        return value.text;
    fields->draft.length = 0;
    (value.kind == JSON_STRING ? json_unescape : json_append_compact)(&fields->draft, value.text);
    return field_list_copy(fields, buffer_slice(&fields->draft));
}

/* Takes a member whose value is a string, if `opening` is next. */
static bool take_member(struct slice *line, struct slice opening, struct field_list *fields,
                        struct slice *text)
{
    if (!slice_starts_with(*line, opening))
        return false;
    struct json_cursor cursor = json_cursor_of(slice_after(*line, opening.length));
    struct json_value value;
    if (!json_take_string(&cursor, &value))
        return false;
    *text = text_of(value, fields);
    *line = json_rest(cursor);
    return true;
}

static bool take_fields(struct slice *line, struct field_list *fields)
{
    struct json_cursor cursor = json_cursor_of(*line);
    do {
        struct json_value key;
        struct json_value value;
        if (!json_take_member(&cursor, &key, &value))
            return false;
        bool is_json = value.kind == JSON_LITERAL || value.kind == JSON_CONTAINER;
        field_list_add(fields, (struct field){text_of(key, fields), text_of(value, fields),
                                              is_json ? FIELD_JSON : FIELD_TEXT});
    } while (json_take_mark(&cursor, ','));
    *line = json_rest(cursor);
    return reading_take(line, '}');
}

static bool is_time(const struct timestamp_reader *times, struct slice text, int64_t *time)
{
    return text.length && timestamp_read_rfc3339(times, text, time) == text.length;
}

bool own_line_read_json(struct slice line, const struct timestamp_reader *times,
                        struct field_list *fields, struct record *record)
{
    struct slice time;
    struct slice received;
    if (!take_member(&line, SLICE("{\"time\":"), fields, &time) ||
        !take_member(&line, SLICE(",\"received\":"), fields, &received))
        return false;
    *record = (struct record){0};
    struct slice facility = {0};
    struct slice severity = {0};
    take_member(&line, SLICE(",\"peer\":"), fields, &record->peer);
    take_member(&line, SLICE(",\"input\":"), fields, &record->input);
    take_member(&line, SLICE(",\"host\":"), fields, &record->host);
    take_member(&line, SLICE(",\"facility\":"), fields, &facility);
    take_member(&line, SLICE(",\"severity\":"), fields, &severity);
    take_member(&line, SLICE(",\"app\":"), fields, &record->app);
    take_member(&line, SLICE(",\"pid\":"), fields, &record->pid);
    take_member(&line, SLICE(",\"msgid\":"), fields, &record->msgid);
    struct error ignored;
    if (!take_member(&line, SLICE(",\"message\":"), fields, &record->message) ||
        (reading_take_text(&line, SLICE(",\"fields\":{")) && !take_fields(&line, fields)) ||
        !slice_equals(line, SLICE("}")) || !is_time(times, time, &record->time) ||
        !is_time(times, received, &record->received) ||
        !priority_parse_facility(facility, &record->facility, &ignored) ||
        !priority_parse_severity(severity, &record->severity, &ignored))
        return false;
    json_record_recognize(fields, record);
    return true;
}

/* Takes a word, and the spaces that fill its column. Gives nothing for "-". */
static bool take_column(struct slice *line, size_t width, struct slice *word)
{
    const char *gap = line->length ? memchr(line->data, ' ', line->length) : NULL;
    if (!gap || gap == line->data)
        return false;
    *word = slice_between(line->data, gap);
    size_t characters = 0;
    for (size_t i = 0; i < word->length; i++)
        characters += ((unsigned char)word->data[i] & 0xc0) != 0x80;
    *line = slice_after(*line, word->length);
    do {
        if (!reading_take(line, ' '))
            return false;
    } while (++characters < width);
    if (slice_equals(*word, SLICE("-")))
        word->length = 0;
    return true;
}

bool own_line_read_pretty(struct slice line, struct timestamp_reader *times, struct record *record)
{
    enum { TAG_WIDTH = 19 };
    if (line.length < PRETTY_TIME_LENGTH || line.data[PRETTY_FRACTION_AT] != '.')
        return false;
    *record = (struct record){.facility = FACILITY_USER};
    struct slice rest = slice_after(line, PRETTY_TIME_LENGTH);
    struct slice severity;
    struct error ignored;
    if (timestamp_read_rfc3164(times, line, &record->time) != PRETTY_TIME_LENGTH ||
        !take_column(&rest, PRETTY_SEVERITY_WIDTH, &severity) ||
        !take_column(&rest, PRETTY_HOST_WIDTH, &record->host) ||
        !take_column(&rest, TAG_WIDTH, &record->app) ||
        !priority_parse_severity(severity, &record->severity, &ignored))
        return false;
    struct slice tag = record->app;
    const char *bracket = memrchr(tag.data, '[', tag.length);
    if (bracket && bracket != tag.data && tag.data[tag.length - 1] == ']') {
        record->app = slice_between(tag.data, bracket);
        record->pid = slice_between(bracket + 1, tag.data + tag.length - 1);
    }
    record->message = rest;
    return true;
}
