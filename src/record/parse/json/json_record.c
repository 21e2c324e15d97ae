#include "record/parse/json/json_record.h"

#include "base/memory.h"
#include "record/parse/json/json_fields.h"
#include "record/parse/json/json_keys.h"
#include "record/parse/json/json_text.h"
#include "record/parse/plain_line.h"
#include "record/priority.h"
#include "record/reading.h"

#define NESTED_FIELDS SLICE("fields.")

/* In all that follows, the object's members are the fields from `first` on. */

static void drop(struct field_list *fields, const struct field *member)
{
    if (member) {
        size_t place = (size_t)(member - fields->fields);
        memmove(&fields->fields[place], member + 1, (--fields->count - place) * sizeof *member);
    }
}

static void drop_used(struct field_list *fields, size_t first, const struct json_used_keys *used)
{
    for (size_t i = 0; i < used->count; i++)
        fields->fields[used->places[i]].key.data = NULL;
    size_t kept = first;
    for (size_t i = first; i < fields->count; i++) {
        if (fields->fields[i].key.data)
            fields->fields[kept++] = fields->fields[i];
    }
    fields->count = kept;
}

static bool is_own_time(struct slice text)
{
    struct slice shape = SLICE("0000-00-00T00:00:00.000000Z");
    for (size_t i = 0; i < text.length && i < shape.length; i++) {
        if (shape.data[i] == '0' ? !decimal_is_digit(text.data[i]) : text.data[i] != shape.data[i])
            return false;
    }
    return text.length == shape.length;
}

static bool is_facility(struct slice text)
{
    struct error ignored;
    uint8_t number = 0;
    return priority_parse_facility(text, &number, &ignored) &&
           slice_equals(text, priority_facility_name(number));
}

static bool is_severity(struct slice text)
{
    for (unsigned number = 0; number < SEVERITY_COUNT; number++) {
        if (slice_equals(text, priority_severity_name((uint8_t)number)))
            return true;
    }
    return false;
}

/* Whether the keys, their order and their values are just as the json or the ecs format writes
 * them. */
static bool is_own_format(const struct field_list *fields, size_t first)
{
    static const struct {
        const char *key;
        bool is_optional;
        bool (*fits)(struct slice value);
        const char *ecs_key;
    } members[] = {
        {"time", false, is_own_time, "@timestamp"},
        {"received", false, is_own_time, NULL},
        {"peer", true, NULL, NULL},
        {"input", true, NULL, NULL},
        {"host", true, NULL, "host.name"},
        {"facility", false, is_facility, NULL},
        {"severity", false, is_severity, "log.level"},
        {"app", true, NULL, "service.name"},
        {"pid", true, NULL, NULL},
        {"msgid", true, NULL, NULL},
        {"message", false, NULL, NULL},
    };
    const struct field *next = &fields->fields[first];
    const struct field *end = &fields->fields[fields->count];
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (next < end && next->type == FIELD_TEXT &&
            (slice_equals(next->key, slice_from_text(members[i].key)) ||
             (members[i].ecs_key &&
              slice_equals(next->key, slice_from_text(members[i].ecs_key)))) &&
            (!members[i].fits || members[i].fits(next->value)))
            next++;
        else if (!members[i].is_optional)
            return false;
    }
    while (next < end && slice_starts_with(next->key, NESTED_FIELDS))
        next++;
    return next == end;
}

static bool is_gelf(const struct field_list *fields, size_t first)
{
    if (!field_list_find(fields, first, SLICE("short_message")))
        return false;
    const struct field *version = field_list_find(fields, first, SLICE("version"));
    return !version || slice_equals(version->value, SLICE("1.1")) ||
           slice_equals(version->value, SLICE("1.0"));
}

/* Takes off what only marks a key as one of the sender's own. */
ALWAYS_INLINE void shorten_keys(struct field_list *fields, size_t first, bool as_gelf)
{
    for (size_t i = first; i < fields->count; i++) {
        reading_take_text(&fields->fields[i].key, NESTED_FIELDS);
        if (as_gelf)
            reading_take(&fields->fields[i].key, '_');
    }
}

/* The object was the record itself, so its fields are the members that the record has not used.
 * Gives whether it is in logpond's own format. */
static bool keep_other_members(struct field_list *fields, size_t first,
                               const struct json_used_keys *used, struct record *record)
{
    bool is_own = is_own_format(fields, first);
    bool as_gelf = is_gelf(fields, first);
    drop_used(fields, first, used);
    /* Another logpond's receipt gives way to this one's, as when syslog carries the record. */
    while (is_own && first < fields->count &&
           !slice_starts_with(fields->fields[first].key, NESTED_FIELDS))
        drop(fields, &fields->fields[first]);
    if (as_gelf) {
        const struct field *full = field_list_find(fields, first, SLICE("full_message"));
        if (full && slice_equals(full->value, record->message))
            drop(fields, full);
        drop(fields, field_list_find(fields, first, SLICE("version")));
    }
    shorten_keys(fields, first, as_gelf);
    record->message = slice_without_line_end(record->message);
    if (is_own)
        json_record_recognize(fields, record);
    return is_own;
}

static void keep_all_members(struct field_list *fields, size_t first, struct record *record)
{
    shorten_keys(fields, first, is_gelf(fields, first));
    record->message_field_count = fields->count - first;
}

ALWAYS_INLINE struct json_outcome add_members(struct field_list *fields, struct record *record)
{
    size_t first = fields->count;
    struct slice object = json_find_object(record->message);
    if (object.length == 0)
        return (struct json_outcome){0};
    struct json_outcome outcome = json_fields_parse(object, fields);
    /* Without one member, it is only text that starts with a brace. */
    if (fields->count == first)
        return outcome;
    const struct field *cut = outcome.is_whole ? NULL : field_list_find(fields, 0, FIELD_TRUNCATED);
    if (outcome.skipped_members || (cut && cut < &fields->fields[first]))
        record->has_unread_fields = true;
    return outcome;
}

/* Docker and Fluent Bit wrap each line that a program writes. If the line is a record in JSON, it
 * has the last word, as it does under a syslog header. */
static void unwrap(const struct timestamp_reader *times, bool is_dated, struct field_list *fields,
                   struct record *record)
{
    size_t first = fields->count;
    struct record inner = *record;
    struct json_outcome outcome = add_members(fields, &inner);
    struct json_used_keys used = {0};
    if (outcome.is_whole && !outcome.skipped_members)
        json_keys_apply(times, JSON_ALONE, is_dated, fields, first, fields->count, &inner, &used);
    if (used.has_message) {
        *record = inner;
        keep_other_members(fields, first, &used, record);
    } else {
        record->severity = inner.severity;
        fields->count = first;
    }
}

void json_record_parse(const struct timestamp_reader *times, enum json_setting setting,
                       struct field_list *fields, struct record *record)
{
    size_t first = fields->count;
    struct json_outcome outcome = add_members(fields, record);
    if (fields->count == first)
        return;
    /* In an import, the receipt is the time of the line before, which the header may share. */
    bool is_dated = record->time != record->received || setting == JSON_AFTER_HEADER ||
                    (record->peer.length == 0 && record->host.length);
    /* The message must then go on holding what the fields lack. */
    if (setting == JSON_ALONE && (!outcome.is_whole || outcome.skipped_members))
        setting = JSON_AFTER_HEADER;
    struct json_used_keys used;
    json_keys_apply(times, setting, is_dated, fields, first,
                    fields->count - outcome.ends_in_cut_value, record, &used);
    if (!used.has_message) {
        keep_all_members(fields, first, record);
        return;
    }
    if (keep_other_members(fields, first, &used, record) || used.has_level_name)
        return;
    if (json_may_be_object(record->message))
        unwrap(times, is_dated || used.has_time, fields, record);
    else
        plain_line_read_wrapped(times, record);
}

void json_record_add_fields(struct field_list *fields, struct record *record)
{
    size_t first = fields->count;
    add_members(fields, record);
    keep_all_members(fields, first, record);
}

void json_record_recognize(struct field_list *fields, struct record *record)
{
    size_t stored = fields->count;
    if (stored == 0 || !json_may_be_object(record->message))
        return;
    struct record again = *record;
    json_record_add_fields(fields, &again);
    size_t count = again.message_field_count;
    bool same = count <= stored;
    /* A stored key that was a repeat has a number after it. */
    for (size_t i = stored; same && i < fields->count; i++) {
        const struct field *kept = &fields->fields[i - count];
        same = slice_starts_with(kept->key, fields->fields[i].key) &&
               slice_equals(kept->value, fields->fields[i].value);
    }
    fields->count = stored;
    if (same)
        *record = again;
}
