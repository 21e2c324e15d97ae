/* patterns: the kinds of message, with their varying parts blanked. */
#include <errno.h>

#include "base/clock.h"
#include "query/pattern/blanking.h"
#include "query/pattern/pattern_merge.h"
#include "query/stage/group_key.h"
#include "query/stage/stage_parser.h"

enum { EXAMPLE, EARLIEST }; /* the aggregates; only `new` and `compare` have the second */

/* With `compare`, this byte ends the keys of records before the range. No pattern contains it. */
#define BEFORE_RANGE '\0'

struct patterns {
    struct row_stage rows;
    bool only_new;
    bool marks_new;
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
    patterns->marks_new = !patterns->only_new && stage_parser_take_if(parser, "compare");
    if (patterns->marks_new)
        stage_parser_add_column(
            parser, &patterns->rows, parser->token,
            (struct column){SLICE("new"), COLUMN_MARK, {.kind = PROPERTY_FIELD}});
    return stage_parser_end(parser, patterns->only_new || patterns->marks_new
                                        ? "| before a further stage"
                                        : "new, compare, or | before a further stage");
}

/* The day before is read in the same pass, so that its messages get the same patterns. */
static bool prepare(const struct row_stage *stage, const struct answer_scope *scope,
                    struct row_pass *pass, struct error *error)
{
    pass->most_bytes /= 4; /* Merging takes the rest. */
    const struct patterns *patterns = (const struct patterns *)stage;
    if (!patterns->only_new && !patterns->marks_new)
        return true;
    if (scope->range.since == INT64_MIN) {
        error_set(error,
                  "\"patterns %s\" compares a range with the day before it; give the range "
                  "a start, as with --since 1h",
                  patterns->only_new ? "new" : "compare");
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
    if (((const struct patterns *)maker->stage)->marks_new &&
        (maker->scope->by_receipt ? record->received : record->time) < maker->scope->range.since)
        buffer_append_byte(&maker->key, BEFORE_RANGE);
    return buffer_slice(&maker->key);
}

struct history {
    struct pattern_history base;
    const struct group_shape *shape;
    int64_t since;
};

/* If no earlier records were read, all patterns are new. */
static bool is_new(const struct pattern_history *base, struct group *pattern)
{
    const struct history *history = (const struct history *)base;
    const struct group_shape *shape = history->shape;
    return shape->count <= EARLIEST || aggregate_result(&shape->aggregates[EARLIEST],
                                                        group_state(shape, pattern, EARLIEST), NULL)
                                               .time >= history->since;
}

/* The records before the range shape the patterns and date them, but give no count or example. */
static void discount_earlier(struct groups *groups)
{
    const struct group_shape *shape = groups->shape;
    struct groups joined = {.shape = shape};
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = groups->list[i];
        struct slice key = group->key;
        if (key.length && key.data[key.length - 1] == BEFORE_RANGE) {
            key.length--;
            group->records = 0;
            void *example = group_state(shape, group, EXAMPLE);
            aggregate_free_state(&shape->aggregates[EXAMPLE], example);
            memset(example, 0, aggregate_state_size(&shape->aggregates[EXAMPLE]));
        }
        groups_merge(&joined, key, group);
    }
    groups_free(groups);
    *groups = joined;
}

static void list_leaves(struct groups *groups, struct table *table)
{
    groups_rank(groups, SIZE_MAX, grouping_compare_bytes, NULL);
    table->leaves = arena_take(&table->memory, groups->count * sizeof *table->leaves);
    for (size_t i = 0; i < groups->count && groups->list[i]->records; i++) {
        struct slice key = table_text_cell(groups->list[i]->key, &table->memory).text;
        table->leaves[table->leaf_count++] = (struct pattern_leaf){key, key};
    }
}

static const struct pattern_leaf *keep_pattern(struct slice pattern, struct table *table)
{
    struct pattern_leaf *leaf = arena_take(&table->memory, sizeof *leaf);
    leaf->key = leaf->pattern = table_text_cell(pattern, &table->memory).text;
    return leaf;
}

static void fill(const struct row_stage *stage, const struct answer_scope *scope,
                 struct grouping *grouping, struct table *table)
{
    const struct patterns *patterns = (const struct patterns *)stage;
    struct groups *groups = &grouping->groups;
    const struct group_shape *shape = groups->shape;
    struct history history = {{is_new}, shape, scope->range.since};
    if (patterns->marks_new)
        discount_earlier(groups);
    if (scope->keeps_origins)
        list_leaves(groups, table);
    pattern_merge(groups, &history.base, table->leaves, table->leaf_count);
    for (size_t i = 0; i < table->leaf_count; i++)
        table->leaves[i].pattern = table_text_cell(table->leaves[i].pattern, &table->memory).text;
    groups_rank(groups, SIZE_MAX, grouping_compare_bytes, NULL);
    struct buffer text = {0};
    bool has_old = false;
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = groups->list[i];
        bool is_old = !is_new(&history.base, group);
        has_old |= is_old;
        if (patterns->only_new ? is_old : !group->records)
            continue;
        text.length = 0;
        blanking_show(group->key, &text);
        struct cell *cells = table_add_row(table);
        cells[0] = table_count_cell(group->records, &table->memory);
        cells[1] = table_text_cell(buffer_slice(&text), &table->memory);
        cells[2] = aggregate_result(&shape->aggregates[EXAMPLE], group_state(shape, group, EXAMPLE),
                                    &table->memory);
        if (scope->keeps_origins)
            cells[1].leaf = keep_pattern(group->key, table);
        if (patterns->marks_new && !is_old)
            cells[3] = table_text_cell(SLICE("yes"), &table->memory);
    }
    buffer_free(&text);
    if (shape->count > EARLIEST && groups->count && !has_old)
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
