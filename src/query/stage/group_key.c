#include "query/stage/group_key.h"

#include "record/time/calendar.h"

static int64_t start_of(struct key_maker *maker, int64_t time)
{
    if (!time_range_holds(maker->moment, time)) {
        int64_t grain = interval_grain(maker->stage->every);
        int64_t since = calendar_floor(time, grain) * grain;
        maker->moment = (struct time_range){since, since + grain};
        maker->start = interval_start(maker->stage->every, maker->scope->zone, time);
    }
    return maker->start;
}

struct slice group_key_of(struct key_maker *maker, const struct record *record)
{
    const struct row_stage *stage = maker->stage;
    if (stage->by_count == 1 && !stage->every.length)
        return property_text(&stage->by[0], record);
    struct buffer *key = &maker->key;
    key->length = 0;
    if (stage->every.length) {
        int64_t start = start_of(maker, maker->scope->by_receipt ? record->received : record->time);
        buffer_append_bytes(key, &start, sizeof start);
    }
    for (size_t i = 0; i < stage->by_count; i++) {
        struct slice value = property_text(&stage->by[i], record);
        uint32_t length = (uint32_t)value.length;
        if (i + 1 < stage->by_count)
            buffer_append_bytes(key, &length, sizeof length);
        buffer_append(key, value);
    }
    return buffer_slice(key);
}

int64_t group_key_take_start(struct slice *key)
{
    int64_t start = 0;
    memcpy(&start, key->data, sizeof start);
    *key = slice_after(*key, sizeof start);
    return start;
}

static struct slice take_value(struct slice *key, bool is_last)
{
    if (is_last)
        return *key;
    uint32_t length = 0;
    memcpy(&length, key->data, sizeof length);
    struct slice value = {key->data + sizeof length, length};
    *key = slice_after(*key, sizeof length + length);
    return value;
}

int group_key_compare(struct slice a, struct slice b, const void *row_stage)
{
    int order = 0;
    for (size_t left = ((const struct row_stage *)row_stage)->by_count; left && !order; left--)
        order = slice_compare(take_value(&a, left == 1), take_value(&b, left == 1));
    return order;
}

void group_key_to_cells(const struct row_stage *stage, struct slice key, struct cell *cells,
                        struct arena *memory)
{
    for (size_t i = 0; i < stage->by_count; i++)
        cells[i] = table_text_cell(take_value(&key, i + 1 == stage->by_count), memory);
}

void group_key_list_needs(const struct stage *stage, struct stage_needs *needs)
{
    const struct row_stage *rows = (const struct row_stage *)stage;
    for (size_t i = 0; i < rows->by_count; i++)
        stage_needs_add(needs, &rows->by[i]);
    for (size_t i = 0; i < rows->shape.count; i++) {
        if (rows->shape.aggregates[i].function != AGGREGATE_COUNT)
            stage_needs_add(needs, &rows->shape.aggregates[i].property);
    }
}

bool group_key_parse_field(struct slice name, struct property *property, struct error *error)
{
    return property_parse(name, property, error) &&
           (!property_is_time(property) ||
            error_set(error, "times cannot be counted; use a field such as host, app or severity"));
}
