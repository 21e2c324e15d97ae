#include "query/field_sample.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"

enum { MOST_FIELDS = 300, LONGEST_KEY = 256, LONGEST_VALUE = 1000 };

#define MOST_BYTES (8 * MIB)

void field_sample_free(struct field_sample *sample)
{
    for (size_t i = 0; i < sample->count; i++)
        groups_free(&sample->fields[i]->values);
    name_table_free(&sample->table);
    arena_free(&sample->memory);
    buffer_free(&sample->name);
}

static struct sampled_field *find_field(struct field_sample *sample, struct property property)
{
    static const struct group_shape no_aggregates = {.count = 0};
    struct buffer *name = &sample->name;
    name->length = 0;
    buffer_append(name, slice_from_text(property_name(property.kind)));
    if (property.kind == PROPERTY_FIELD) {
        buffer_append_byte(name, '.');
        buffer_append(name, property.key);
    }
    struct name_entry *entry = name_table_find(&sample->table, buffer_slice(name));
    if (entry)
        return CONTAINER_OF(entry, struct sampled_field, entry);
    if (property.kind == PROPERTY_FIELD &&
        (sample->count >= MOST_FIELDS || property.key.length > LONGEST_KEY)) {
        sample->lacks_fields = true;
        return NULL;
    }
    if (!sample->fields)
        sample->fields = (struct sampled_field **)arena_take(
            &sample->memory, (MOST_FIELDS + PROPERTY_FIELD) * sizeof(void *));
    struct slice kept = table_text_cell(buffer_slice(name), &sample->memory).text;
    property.key = slice_after(kept, kept.length - property.key.length);
    struct sampled_field *field = arena_take(&sample->memory, sizeof *field);
    *field = (struct sampled_field){
        .entry.name = kept, .property = property, .values.shape = &no_aggregates};
    name_table_add(&sample->table, &field->entry);
    return sample->fields[sample->count++] = field;
}

static void note_kind(struct sampled_field *field, struct slice value)
{
    /* Try a real sum on the value, so that the answer agrees with `stats`. */
    struct field only = {SLICE("value"), value, FIELD_TEXT};
    struct aggregate sum = {AGGREGATE_SUM, .property = {PROPERTY_FIELD, only.key}};
    void *state = memory_zeroed(aggregate_state_size(&sum));
    enum aggregate_reading reading =
        aggregate_add(&sum, state, &(struct record){.fields = &only, .field_count = 1}, 1);
    free(state);
    field->has_numbers |= reading == AGGREGATE_TAKEN;
    field->has_durations |= reading == AGGREGATE_DURATION;
    field->has_others |= reading == AGGREGATE_NO_NUMBER;
}

static void add_value(struct field_sample *sample, struct property property, struct slice value,
                      const struct record *stored)
{
    struct sampled_field *field = value.length ? find_field(sample, property) : NULL;
    if (!field)
        return;
    field->records++;
    if (stored && !field->is_extracted)
        field->is_extracted = !slice_equals(property_text(&property, stored), value);
    if (!field->has_others)
        note_kind(field, value);
    struct slice prefix = sample->prefix;
    if (value.length > LONGEST_VALUE || value.length < prefix.length ||
        (prefix.length && strncasecmp(value.data, prefix.data, prefix.length) != 0))
        return;
    sample->bytes -= field->values.bytes;
    groups_get(&field->values, value)->records++;
    sample->bytes += field->values.bytes;
}

void field_sample_add(struct field_sample *sample, const struct record *record,
                      const struct record *stored)
{
    const struct record *changed_from = stored->fields == record->fields ? NULL : stored;
    if (sample->only) {
        add_value(sample, *sample->only, property_text(sample->only, record), changed_from);
    } else {
        for (enum property_kind kind = PROPERTY_PEER; kind < PROPERTY_MESSAGE; kind++) {
            struct property property = {.kind = kind};
            add_value(sample, property, property_text(&property, record), NULL);
        }
        for (const struct field *field = record->fields;
             field && field < record->fields + record->field_count; field++)
            add_value(sample, (struct property){PROPERTY_FIELD, field->key}, field->value,
                      changed_from);
    }
    sample->is_full = ++sample->records == FIELD_SAMPLE_MOST_RECORDS || sample->bytes > MOST_BYTES;
}

static int compare_fields(const void *left, const void *right)
{
    const struct sampled_field *a = *(const struct sampled_field *const *)left;
    const struct sampled_field *b = *(const struct sampled_field *const *)right;
    if (a->property.kind != b->property.kind)
        return a->property.kind < b->property.kind ? -1 : 1;
    if (a->records != b->records)
        return a->records > b->records ? -1 : 1;
    return slice_compare(a->entry.name, b->entry.name);
}

void field_sample_sort(struct field_sample *sample)
{
    if (sample->count)
        qsort((void *)sample->fields, sample->count, sizeof(void *), compare_fields);
}
