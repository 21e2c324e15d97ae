#include "query/units.h"

#include "base/memory.h"
#include "query/stage/stage.h"

static const struct {
    const char *word;
    enum unit unit;
} words[] = {{"ms", UNIT_MILLISECONDS}, {"millis", UNIT_MILLISECONDS}, {"bytes", UNIT_BYTES}};

/* Like "bytes", "took_ms" and "body.bytes". */
static bool is_named(struct slice key, const char *word)
{
    size_t length = strlen(word);
    return key.length >= length && slice_is_keyword(slice_after(key, key.length - length), word) &&
           (key.length == length || strchr("_.-", key.data[key.length - length - 1]));
}

/* The key points into the statement's text, after the stages that may have made the field. */
static bool was_written(const struct statement *statement, struct slice key, struct slice text)
{
    return memmem(statement->text, (size_t)(key.data - statement->text), text.data, text.length);
}

static enum unit unit_of_field(const struct statement *statement, struct slice key)
{
    enum unit unit = UNIT_UNKNOWN;
    struct buffer hole = {0};
    for (size_t i = 0; i < 2 * COUNT_OF(words); i++) {
        hole.length = 0;
        buffer_printf(&hole, "{%.*s}%s%s", SLICE_PRINTF(key), i % 2 ? " " : "", words[i / 2].word);
        if (is_named(key, words[i / 2].word) || was_written(statement, key, buffer_slice(&hole)))
            unit = words[i / 2].unit;
    }
    buffer_free(&hole);
    bool is_of_haproxy =
        slice_equals(key, SLICE("took")) && was_written(statement, key, SLICE("extract access"));
    return is_of_haproxy ? UNIT_MILLISECONDS : unit;
}

void units_find(const struct statement *statement, const struct group_shape *shape,
                struct table *table)
{
    const struct row_stage *stage = statement->rows;
    for (size_t i = 0; i < table->column_count; i++) {
        if (stage->stage.type != &stats_stage) {
            table->units[i] = table->columns[i].role == COLUMN_RESULT ? UNIT_RECORDS : UNIT_UNKNOWN;
        } else if (i >= stage->first_result) {
            const struct aggregate *aggregate = &shape->aggregates[i - stage->first_result];
            if (aggregate->function == AGGREGATE_COUNT)
                table->units[i] = UNIT_RECORDS;
            else if (aggregate->takes_durations)
                table->units[i] = UNIT_MILLISECONDS;
            else if (aggregate->function != AGGREGATE_DISTINCT &&
                     aggregate->property.kind == PROPERTY_FIELD)
                table->units[i] = unit_of_field(statement, aggregate->property.key);
        }
    }
}
