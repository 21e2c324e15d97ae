#include "record/extract/findings.h"

#include "record/reading.h"

enum { MOST_EXACT_DIGITS = 15 };

bool findings_is_number(struct slice text)
{
    reading_take(&text, '-');
    size_t whole = decimal_span(text);
    if (whole == 0 || whole > MOST_EXACT_DIGITS || (text.data[0] == '0' && whole > 1))
        return false;
    text = slice_after(text, whole);
    return text.length == 0 ||
           (reading_take(&text, '.') && text.length && decimal_span(text) == text.length);
}

static struct field *copy_fields(struct field *to, const struct field *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *to++ = from[i];
    return to;
}

/* Copies the old fields from `first` to before `end` that no new one replaces. */
static struct field *copy_survivors(struct field *to, const struct record *record,
                                    const struct field *numbered, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (numbered[i].key.length == record->fields[i].key.length)
            *to++ = record->fields[i];
    }
    return to;
}

/* Keys like SPT and DPT are too alike for the quick test of field_list_number_repeats. */
static bool may_repeat(const struct field_list *list)
{
    uint64_t seen[8] = {0};
    for (size_t i = 0; i < list->count; i++) {
        struct slice key = list->fields[i].key;
        const unsigned char *bytes = (const unsigned char *)key.data;
        size_t hash = key.length ? bytes[0] * 37U + bytes[key.length / 2] * 11U +
                                       bytes[key.length - 1] * 5U + key.length
                                 : 0;
        uint64_t bit = UINT64_C(1) << hash % 64;
        if (seen[hash / 64 % 8] & bit)
            return true;
        seen[hash / 64 % 8] |= bit;
    }
    return false;
}

void findings_join(struct findings *findings, struct record *record)
{
    struct field_list *list = &findings->list;
    size_t found = list->count;
    if (found > 1 && !findings->has_unique_keys && may_repeat(list))
        field_list_number_repeats(list);
    if (record->field_count == 0) {
        record->fields = field_list_keep(list);
        record->field_count = found;
        record->extracted_field_count = findings->keeps_count ? (uint32_t)found : 0;
        return;
    }
    /* Append the old fields after the new ones and number the repeats. An old field whose key gains
     * a number is one that a new field replaces. */
    for (size_t i = 0; i < record->field_count; i++)
        field_list_add(list, record->fields[i]);
    field_list_number_repeats(list);

    const struct field *numbered = list->fields + found;
    size_t beside = record_fields_beside_message(record);
    struct field *fields = arena_take(list->lasting, list->count * sizeof *fields);
    size_t plain = record_fields_beside_text(record);
    struct field *extracted = copy_survivors(fields, record, numbered, 0, plain);
    struct field *members = copy_survivors(extracted, record, numbered, plain, beside);
    members = copy_fields(members, list->fields, found);
    struct field *end = copy_survivors(members, record, numbered, beside, record->field_count);
    /* If a member of the message's JSON was replaced, the last fields no longer stand for the
     * message. */
    if ((size_t)(end - members) != record->message_field_count)
        record->message_field_count = 0;
    record->extracted_field_count =
        findings->keeps_count ? (uint32_t)((size_t)(end - extracted) - record->message_field_count)
                              : 0;
    record->fields = fields;
    record->field_count = (size_t)(end - fields);
}
