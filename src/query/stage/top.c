/* top: the commonest values of some fields. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/decimal.h"
#include "base/spelling.h"
#include "query/stage/group_key.h"
#include "query/stage/stage_parser.h"

#define COUNT_COLUMN                                                                               \
    ((struct column){SLICE("count"), COLUMN_RESULT, {PROPERTY_FIELD, SLICE("count")}})

enum { USUAL_LIMIT = 10, HIGHEST_LIMIT = 1000000000 };

struct top {
    struct row_stage rows;
    size_t limit;
    bool counts_absent;
};

static bool parse_limit(struct top *top, struct stage_parser *parser)
{
    struct filter_token token = parser->token;
    uint64_t limit = USUAL_LIMIT;
    if (token.kind == TOKEN_BARE && decimal_span(token.text)) {
        stage_parser_take(parser);
        if (!decimal_parse(token.text, HIGHEST_LIMIT, &limit))
            limit = 0;
    }
    top->limit = (size_t)limit;
    if (limit && parser->token.kind != TOKEN_OPEN && !filter_token_is(parser->token, "by") &&
        filter_token_after(parser->token).kind != TOKEN_OPERATOR)
        return true;
    error_set(parser->error, "top takes how many, from 1 up, and then fields; write top 10 host");
    return stage_parser_blame(parser, limit ? parser->token : token);
}

static bool parse(struct stage *stage, struct stage_parser *parser)
{
    struct top *top = (struct top *)stage;
    if (!parse_limit(top, parser))
        return false;
    struct filter_token names = parser->token;
    if (!stage_parser_take_groups(parser, &top->rows) ||
        !stage_parser_add_column(parser, &top->rows, names, COUNT_COLUMN))
        return false;
    if (!filter_token_is(parser->token, "by") && !filter_token_is(parser->token, "every"))
        return stage_parser_end(parser, "a comma before a further name, or | before a stage");
    error_set(parser->error,
              "top has no %.*s; list the fields, as in top 10 host, app, or write "
              "stats count by host every 5m",
              SLICE_PRINTF(parser->token.source));
    return stage_parser_blame(parser, parser->token);
}

bool top_count_all(struct stage *stage, struct slice name, struct error *error)
{
    struct top *top = (struct top *)stage;
    struct row_stage *rows = &top->rows;
    top->limit = HIGHEST_LIMIT;
    top->counts_absent = true;
    rows->by_count = 1;
    rows->column_count = 2;
    rows->columns[0] =
        (struct column){SLICE("value"), COLUMN_GROUP, {PROPERTY_FIELD, SLICE("value")}};
    rows->columns[1] = COUNT_COLUMN;
    return group_key_parse_field(name, &rows->by[0], error);
}

/* One more is wanted, since the records with no value may be among the largest groups. */
static bool prepare(const struct row_stage *stage, const struct answer_scope *scope,
                    struct row_pass *pass, struct error *error)
{
    (void)scope;
    (void)error;
    pass->most_wanted = ((const struct top *)stage)->limit + 1;
    return true;
}

static void fill(const struct row_stage *stage, const struct answer_scope *scope,
                 struct grouping *grouping, struct table *table)
{
    (void)scope;
    const struct top *top = (const struct top *)stage;
    struct groups *groups = &grouping->groups;
    groups_rank(groups, top->limit + 1, group_key_compare, stage);
    uint64_t least = 0;
    /* Which of the smaller groups a second pass keeps depends on the order of the records. */
    size_t count = grouping->is_cut ? MIN(groups->count, top->limit + 1) : groups->count;
    for (size_t i = 0; i < count; i++) {
        const struct group *group = groups->list[i];
        if (!top->counts_absent && group_key_is_empty(stage, group->key)) {
            table_add_note(table, NOTE_REMARK, "not counted: %" PRIu64 " record%s with no %.*s%s",
                           group->records, spelling_plural(group->records),
                           SLICE_PRINTF(stage->columns[0].name),
                           stage->by_count > 1 ? ", nor any of the other fields" : "");
        } else if (table->row_count < top->limit) {
            struct cell *cells = table_add_row(table);
            group_key_to_cells(stage, group->key, cells, &table->memory);
            cells[stage->by_count] = table_count_cell(group->records, &table->memory);
            least = group->records;
        }
    }
    /* Mention the cut only if a value that was left out could have been among these rows. */
    if (table->row_count < top->limit || least <= grouping->cut_records)
        stage_note_cut(grouping, "values", table);
}

const struct stage_type top_stage = {
    .word = "top",
    .size = sizeof(struct top),
    .parse = parse,
    .list_needs = group_key_list_needs,
    .prepare = prepare,
    .key_of = group_key_of,
    .fill = fill,
};
