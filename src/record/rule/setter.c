#include "record/rule/setter.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/memory.h"
#include "record/extract/findings.h"
#include "record/parse/level.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/calendar.h"
#include "record/time/loose_time.h"

enum { LONGEST_NAME = 255 };

/* A value's length is limited relative to the original frame, so rules that feed each other cannot
 * multiply a record's size. */
enum { MOST_GROWTH = 4, SPARE_LENGTH = 1024 };

static bool is_name(enum property_kind kind, struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' || byte == 0x7f || (byte == ' ' && kind == PROPERTY_HOST))
            return false;
    }
    return text.length <= LONGEST_NAME;
}

bool setter_parse_target(struct slice name, struct property *target, struct error *error)
{
    if (!property_parse(name, target, error)) {
        if (!property_is_near(name))
            error_set(error,
                      "a record has no \"%.*s\"; for a field of that name, write fields.%.*s",
                      SLICE_PRINTF(name), SLICE_PRINTF(name));
        return false;
    }
    if (target->kind == PROPERTY_RECEIVED || target->kind == PROPERTY_PEER ||
        target->kind == PROPERTY_INPUT)
        return error_set(error,
                         "%s tells how the record arrived, and cannot be changed; use another "
                         "field, such as %s",
                         property_name(target->kind),
                         target->kind == PROPERTY_RECEIVED ? "time" : "host or fields.NAME");
    const char *bracket = target->key.length ? memrchr(name.data, '[', name.length) : NULL;
    if (bracket && field_list_is_key_or_repeat(name, slice_between(name.data, bracket)))
        return error_set(error, "a field changes together with its repeats; write %.*s",
                         SLICE_PRINTF(slice_between(name.data, bracket)));
    return true;
}

/* Whether the text is a field as a filter, rsyslog or syslog-ng would name it, and if so which. */
static bool lacks_braces(struct slice text, struct slice *name)
{
    bool is_marked = reading_take(&text, '$') || reading_take(&text, '%');
    text.length -= text.length && text.data[text.length - 1] == '%';
    *name = text;
    struct property property;
    struct error unused;
    return property_parse(text, &property, &unused) &&
           (is_marked || property.kind == PROPERTY_FIELD);
}

static bool check_constant(struct setter *setter, struct slice text, struct error *error)
{
    enum property_kind kind = setter->target.kind;
    struct slice name;
    if (lacks_braces(text, &name))
        return error_set(error, "a field's value needs braces; write {%.*s}", SLICE_PRINTF(name));
    if (kind == PROPERTY_SEVERITY)
        return priority_parse_severity(text, &setter->priority, error);
    if (kind == PROPERTY_FACILITY)
        return priority_parse_facility(text, &setter->priority, error);
    if (kind == PROPERTY_TIME)
        return error_set(error, "a time comes from the record; write {received}, or a field like "
                                "{fields.timestamp}");
    return kind == PROPERTY_FIELD || kind == PROPERTY_MESSAGE || is_name(kind, text) ||
           error_set(error, "that is no %s; write up to %d bytes, with no %s", property_name(kind),
                     LONGEST_NAME, kind == PROPERTY_HOST ? "spaces" : "control characters");
}

bool setter_parse(struct setter *setter, const char *name, const char *value, struct error *error)
{
    *setter = (struct setter){.name = memory_strdup(name)};
    const struct template_parts *parts = &setter->value;
    if (!setter_parse_target(slice_from_text(setter->name), &setter->target, error) ||
        !template_parse(slice_from_text(value), &setter->value, error))
        return false;
    for (size_t i = 0; i < parts->count; i++)
        setter->literal_length += parts->parts[i].literal.length;
    setter->is_constant = parts->count == 1 && parts->parts[0].kind == TEMPLATE_LITERAL;
    return !setter->is_constant || check_constant(setter, parts->parts[0].literal, error);
}

void setter_free(struct setter *setter)
{
    template_free(&setter->value);
    free(setter->name);
}

/* The property, if the template is one and nothing more. */
static const struct property *sole_property(const struct setter *setter)
{
    const struct template_part *part = setter->value.parts;
    return setter->value.count == 1 && part->kind == TEMPLATE_PROPERTY && !part->json
               ? &part->property
               : NULL;
}

/* Gives the empty slice if there is no value. */
static struct slice fill_in(const struct setter *setter, const struct record *record,
                            struct field_editor *editor)
{
    const struct template_part *part = setter->value.parts;
    const struct property *sole = sole_property(setter);
    if (setter->is_constant)
        return part->literal;
    if (sole && !property_is_time(sole))
        return template_text(part, record);
    size_t longest = setter->literal_length + SPARE_LENGTH +
                     MOST_GROWTH * (record->raw.length + record->carrier_size);
    struct buffer *out = &editor->text;
    struct time_text utc = {0};
    out->length = 0;
    for (; part < setter->value.parts + setter->value.count; part++) {
        if (part->kind == TEMPLATE_LITERAL) {
            buffer_append(out, part->literal);
        } else if (!template_append_time(part, record, &utc, &utc, out)) {
            struct slice text = template_text(part, record);
            if (text.length == 0)
                return text;
            if (part->json)
                escape_json(out, text);
            else
                buffer_append(out, text);
        }
        if (out->length > longest)
            return (struct slice){0};
    }
    return field_list_copy(&editor->list, buffer_slice(out));
}

/* A copy of a field keeps its type. */
static enum field_type type_of(const struct setter *setter, const struct record *record,
                               struct slice text)
{
    const struct property *sole = sole_property(setter);
    for (size_t i = 0; sole && sole->kind == PROPERTY_FIELD && i < record->field_count; i++) {
        const struct field *source = &record->fields[i];
        if (source->value.data == text.data && source->value.length == text.length)
            return source->type == FIELD_JSON ? FIELD_JSON : FIELD_TEXT;
    }
    return findings_is_number(text) ? FIELD_JSON : FIELD_TEXT;
}

static void put_time(struct record *record, struct slice text, const struct zone *zone)
{
    struct timestamp_reader reader = {.zone = zone, .received = record->received};
    struct loose_time found;
    text = slice_trim(text);
    if (text.length && loose_time_take(&reader, &text, &found) && text.length == 0 &&
        calendar_is_in_range(found.time))
        record->time = found.time;
}

/* A bare number is read as a syslog severity, since nothing says that it is on another scale. */
static void put_severity(struct record *record, struct slice text)
{
    struct error unused;
    uint8_t severity = 0;
    if (level_parse_name(text, &severity) || priority_parse_severity(text, &severity, &unused))
        record->severity = severity;
}

void setter_put_text(struct record *record, enum property_kind kind, struct slice text)
{
    if (kind == PROPERTY_MESSAGE) {
        /* The fields stay, but the message no longer shows them. */
        if (!slice_equals(record->message, text))
            record->message_field_count = record->extracted_field_count = 0;
        record->message = text;
    } else if (is_name(kind, text)) {
        *(kind == PROPERTY_HOST  ? &record->host
          : kind == PROPERTY_APP ? &record->app
          : kind == PROPERTY_PID ? &record->pid
                                 : &record->msgid) = text;
    }
}

void setter_apply(const struct setter *setter, struct record *record, const struct zone *zone,
                  struct field_editor *editor)
{
    enum property_kind kind = setter->target.kind;
    const struct property *sole = sole_property(setter);
    if (kind == PROPERTY_TIME && sole && sole->kind == PROPERTY_RECEIVED) {
        record->time = record->received;
        return;
    }
    struct slice text = fill_in(setter, record, editor);
    struct error unused;
    uint8_t facility = setter->priority;
    if (text.length == 0)
        return;
    switch (kind) {
    case PROPERTY_TIME:
        put_time(record, text, zone);
        break;
    case PROPERTY_SEVERITY:
        if (setter->is_constant)
            record->severity = setter->priority;
        else
            put_severity(record, text);
        break;
    case PROPERTY_FACILITY:
        if (setter->is_constant || priority_parse_facility(text, &facility, &unused))
            record->facility = facility;
        break;
    case PROPERTY_FIELD:
        field_edit_set(editor, record,
                       (struct field){setter->target.key, text, type_of(setter, record, text)});
        break;
    default:
        setter_put_text(record, kind, text);
    }
}
