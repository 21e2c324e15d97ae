#include "cli/explain_rules.h"

#include "base/escape.h"

/* NULL stands for a value that is absent. */
static void add_change(struct buffer *out, const char *prefix, struct slice name,
                       const struct slice *before, const struct slice *after)
{
    if (before && after ? slice_equals(*before, *after) : before == after)
        return;
    buffer_printf(out, "  %s %s", after ? "set" : "removed", prefix);
    escape_text(out, name);
    if (after) {
        buffer_append(out, SLICE(" = "));
        escape_text(out, *after);
    }
    if (before) {
        buffer_append(out, SLICE(" (was "));
        escape_text(out, *before);
        buffer_append_byte(out, ')');
    }
    buffer_append_byte(out, '\n');
}

static struct slice header_text(enum property_kind kind, const struct record *record,
                                char room[TIME_TEXT_SIZE])
{
    return kind == PROPERTY_TIME ? time_text_format(&(struct time_text){0}, record->time, room)
                                 : property_text(&(struct property){.kind = kind}, record);
}

static const struct slice *value_of(const struct record *record, struct slice key)
{
    for (size_t i = 0; i < record->field_count; i++) {
        if (slice_equals(record->fields[i].key, key))
            return &record->fields[i].value;
    }
    return NULL;
}

static void add_changes(const struct record *before, const struct record *after, struct buffer *out)
{
    for (enum property_kind kind = PROPERTY_TIME; kind < PROPERTY_FIELD; kind++) {
        char rooms[2][TIME_TEXT_SIZE];
        struct slice old = header_text(kind, before, rooms[0]);
        struct slice fresh = header_text(kind, after, rooms[1]);
        add_change(out, "", slice_from_text(property_name(kind)), old.length ? &old : NULL,
                   fresh.length ? &fresh : NULL);
    }
    for (size_t i = 0; i < after->field_count; i++) {
        const struct field *field = &after->fields[i];
        add_change(out, "fields.", field->key, value_of(before, field->key), &field->value);
    }
    for (size_t i = 0; i < before->field_count; i++) {
        const struct field *field = &before->fields[i];
        if (!value_of(after, field->key))
            add_change(out, "fields.", field->key, &field->value, NULL);
    }
}

static const char *describe(struct filter_verdicts verdicts, bool has_changes)
{
    if (verdicts.undecided)
        return verdicts.passing ? "matches, but a pattern gives up"
                                : "its match cannot decide, so it only removes";
    if (!verdicts.passing)
        return "does not match";
    return has_changes ? "matches" : "matches, and changes nothing";
}

void explain_rules(const struct rule_list *rules, struct rule_subjects subject,
                   struct rule_scratch *scratch, struct buffer *out)
{
    struct buffer changes = {0};
    for (size_t i = 0; i < rules->count; i++) {
        struct record before = *subject.set.records;
        size_t size = before.field_count * sizeof *before.fields;
        if (size)
            before.fields = memcpy(arena_take(subject.memory, size), before.fields, size);
        struct filter_verdicts verdicts = rule_apply(&rules->items[i], subject, scratch);
        changes.length = 0;
        add_changes(&before, subject.set.records, &changes);
        buffer_printf(out, "rule %s: %s\n", rules->items[i].name,
                      describe(verdicts, changes.length));
        buffer_append(out, buffer_slice(&changes));
    }
    buffer_free(&changes);
}
