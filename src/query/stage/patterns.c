/* patterns: the kinds of message, with their varying parts blanked. */
#include <errno.h>

#include "base/clock.h"
#include "query/pattern/blanking.h"
#include "query/pattern/pattern_merge.h"
#include "query/stage/group_key.h"
#include "query/stage/stage_parser.h"

enum { EXAMPLE, EARLIEST }; /* the aggregates; only `new` has the second */

struct patterns {
    struct row_stage rows;
    bool only_new;
};

static bool parse(struct stage *stage, struct stage_parser *parser)
{
    struct patterns *patterns = (struct patterns *)stage;
    const struct column columns[] = {
        {SLICE("count"), COLUMN_RESULT, {.kind = PROPERTY_FIELD}},
        {SLICE("pattern"), COLUMN_GROUP, {.kind = PROPERTY_FIELD}},
        {SLICE("example"), COLUMN_EXAMPLE, {.kind = PROPERTY_FIELD}},
    };
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        stage_parser_add_column(parser, &patterns->rows, parser->token, columns[i]);
    group_shape_add(&patterns->rows.shape,
                    (struct aggregate){AGGREGATE_EXAMPLE, .property.kind = PROPERTY_MESSAGE});
    patterns->only_new = stage_parser_take_if(parser, "new");
    return stage_parser_end(parser, patterns->only_new ? "| before a further stage"
                                                       : "new, or | before a further stage");
}

/* The day before is read in the same pass, so that its messages get the same patterns. */
static bool prepare(const struct row_stage *stage, const struct answer_scope *scope,
                    struct row_pass *pass, struct error *error)
{
    pass->most_bytes /= 4; /* Merging takes the rest. */
    if (!((const struct patterns *)stage)->only_new)
        return true;
    if (scope->range.since == INT64_MIN) {
        error_set(error, "\"patterns new\" compares a range with the day before it; give the range "
                         "a start, as with --since 1h");
        error->code = EINVAL;
        return false;
    }
    enum property_kind clock = scope->by_receipt ? PROPERTY_RECEIVED : PROPERTY_TIME;
    (scope->by_receipt ? &pass->query.received : &pass->query.time)->since -= DAY;
    pass->query.fields |= QUERY_FIELD(clock);
    group_shape_add(&pass->shape, (struct aggregate){AGGREGATE_MIN, .property.kind = clock});
    return true;
}

static struct slice key_of(struct key_maker *maker, const struct record *record)
{
    maker->key.length = 0;
    blanking_append(record->message, &maker->key);
    return buffer_slice(&maker->key);
}

struct history {
    struct pattern_history base;
    const struct group_shape *shape;
    int64_t since;
};

/* Without `new` no earlier records are read, so all patterns are. */
static bool is_new(const struct pattern_history *base, struct group *pattern)
{
    const struct history *history = (const struct history *)base;
    const struct group_shape *shape = history->shape;
    return shape->count <= EARLIEST || aggregate_result(&shape->aggregates[EARLIEST],
                                                        group_state(shape, pattern, EARLIEST), NULL)
                                               .time >= history->since;
}

static void fill(const struct row_stage *stage, const struct answer_scope *scope,
                 struct grouping *grouping, struct table *table)
{
    bool only_new = ((const struct patterns *)stage)->only_new;
    struct groups *groups = &grouping->groups;
    const struct group_shape *shape = groups->shape;
    struct history history = {{is_new}, shape, scope->range.since};
    pattern_merge(groups, &history.base);
    groups_rank(groups, SIZE_MAX, grouping_compare_bytes, NULL);
    struct buffer text = {0};
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = groups->list[i];
        if (!is_new(&history.base, group))
            continue;
        text.length = 0;
        blanking_show(group->entry.name, &text);
        struct cell *cells = table_add_row(table);
        cells[0] = table_count_cell(group->records, &table->memory);
        cells[1] = table_text_cell(buffer_slice(&text), &table->memory);
        cells[2] = aggregate_result(&shape->aggregates[EXAMPLE], group_state(shape, group, EXAMPLE),
                                    &table->memory);
    }
    buffer_free(&text);
    if (only_new && groups->count && table->row_count == groups->count)
        table_add_note(table, NOTE_REMARK,
                       "no record matches in the day before the range, so every pattern is new");
    stage_note_cut(grouping, "patterns", table);
}

const struct stage_type patterns_stage = {
    .word = "patterns",
    .size = sizeof(struct patterns),
    .parse = parse,
    .list_needs = group_key_list_needs,
    .prepare = prepare,
    .key_of = key_of,
    .fill = fill,
};
