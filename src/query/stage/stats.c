/* stats: functions of the records, for each group and interval. */
#include "query/stage/stats.h"

#include "query/stage/group_key.h"
#include "query/stage/stage_advice.h"
#include "query/stage/stats_rows.h"

/* How many different values `distinct` and a percentile tell apart: alone, and in each group. */
enum { MOST_EXACT = 1 << 18, MOST_EXACT_IN_GROUP = 1 << 13 };

struct stats {
    struct row_stage rows;
    struct arena names;
};

/* The functions come first in the query, and last in a row. */
struct result {
    struct filter_token word;
    struct column column;
};

static bool refuse_argument_of_count(struct stage_parser *parser)
{
    struct filter_token open = stage_parser_take(parser);
    struct filter_token inside = parser->token;
    error_set(parser->error, "count takes no parentheses; write count");
    if (filter_token_is(inside, "distinct"))
        error_add_fix(parser->error, "for the number of different values, write distinct(NAME)");
    else if (filter_token_is_value(inside) && !filter_token_is(inside, "*"))
        error_add_fix(parser->error, "for the records with that field, put where %.*s = * first",
                      SLICE_PRINTF(slice_head(inside.source, 200)));
    return stage_parser_blame(parser, open);
}

static bool parse_argument(struct stage_parser *parser, struct filter_token word,
                           struct aggregate *aggregate, struct filter_token *name)
{
    if (!stage_parser_take_if(parser, "(")) {
        error_set(parser->error, "%.*s needs a field in parentheses; write it like %.*s(took)",
                  SLICE_PRINTF(word.text), SLICE_PRINTF(word.text));
        return stage_parser_blame(parser, word);
    }
    if (!stage_parser_take_field(parser, name, &aggregate->property))
        return false;
    enum aggregate_function function = aggregate->function;
    enum property_kind kind = aggregate->property.kind;
    if (property_is_time(&aggregate->property) && function != AGGREGATE_MIN &&
        function != AGGREGATE_MAX) {
        error_set(parser->error,
                  "only min and max take a record's time; for a field of that name, "
                  "write fields.%.*s",
                  SLICE_PRINTF(name->text));
        return stage_parser_blame(parser, *name);
    }
    if ((kind == PROPERTY_SEVERITY || kind == PROPERTY_FACILITY) &&
        function != AGGREGATE_DISTINCT) {
        error_set(parser->error, "%.*s is a name, not a number; write stats count by %.*s",
                  SLICE_PRINTF(name->text), SLICE_PRINTF(name->text));
        return stage_parser_blame(parser, *name);
    }
    return stage_parser_take_if(parser, ")") || stage_parser_unexpected(parser, ")");
}

bool stats_parse_function(struct stage_parser *parser, struct aggregate *aggregate,
                          struct filter_token *field)
{
    struct filter_token word = parser->token;
    if (word.kind != TOKEN_BARE || filter_token_is(word, "by") || filter_token_is(word, "every"))
        return stage_parser_unexpected(parser, "a function, such as count or avg(took)");
    stage_parser_take(parser);
    *aggregate = (struct aggregate){.property.kind = PROPERTY_FIELD};
    if (!aggregate_parse_function(word.text, aggregate, parser->error)) {
        const char *fix = stage_advice_for_function(word);
        if (fix)
            error_set(parser->error, "unknown function \"%.*s\"; %s", SLICE_PRINTF(word.text), fix);
        return stage_parser_blame(parser, word);
    }
    if (aggregate->function != AGGREGATE_COUNT)
        return parse_argument(parser, word, aggregate, field);
    return parser->token.kind != TOKEN_OPEN || refuse_argument_of_count(parser);
}

static bool parse_function(struct stats *stats, struct stage_parser *parser, struct result *result)
{
    struct filter_token word = parser->token;
    struct filter_token field = word;
    struct aggregate aggregate = {0};
    if (!stats_parse_function(parser, &aggregate, &field))
        return false;

    struct buffer name = {0};
    buffer_append(&name, word.text);
    if (aggregate.function != AGGREGATE_COUNT)
        buffer_printf(&name, "(%.*s)", SLICE_PRINTF(field.source));
    *result = (struct result){word,
                              {table_text_cell(buffer_slice(&name), &stats->names).text,
                               aggregate.function == AGGREGATE_AVG ? COLUMN_AVERAGE : COLUMN_RESULT,
                               {.kind = PROPERTY_FIELD}}};
    buffer_free(&name);
    group_shape_add(&stats->rows.shape, aggregate);
    return true;
}

static bool parse_every(struct row_stage *rows, struct stage_parser *parser)
{
    struct filter_token first = parser->token;
    if (!filter_token_is_value(first))
        return stage_parser_unexpected(parser, "a length of time, such as 5m");
    if (!interval_parse(stage_parser_take_duration(parser), &rows->every, parser->error))
        return stage_parser_blame(parser, first);
    struct column start = {SLICE("time"), COLUMN_INTERVAL, {.kind = PROPERTY_TIME}};
    if (!stage_parser_add_column(parser, rows, first, start))
        return false;
    memmove(rows->columns + 1, rows->columns, (rows->column_count - 1) * sizeof start);
    rows->columns[0] = start;
    return true;
}

static bool parse_groups(struct row_stage *rows, struct stage_parser *parser)
{
    for (bool done = true; done;) {
        if (!rows->by_count && stage_parser_take_if(parser, "by"))
            done = stage_parser_take_groups(parser, rows);
        else if (!rows->every.length && stage_parser_take_if(parser, "every"))
            done = parse_every(rows, parser);
        else
            return stage_parser_end(parser, "a comma, by NAME, every 5m, or | before a stage");
    }
    return false;
}

static bool parse(struct stage *stage, struct stage_parser *parser)
{
    struct row_stage *rows = (struct row_stage *)stage;
    struct result results[TABLE_MOST_COLUMNS] = {0};
    size_t count = 0;
    do {
        if (count == TABLE_MOST_COLUMNS)
            return stage_parser_unexpected(parser, "no more functions");
        if (!parse_function((struct stats *)stage, parser, &results[count++]))
            return false;
    } while (stage_parser_take_if(parser, ","));
    if (!parse_groups(rows, parser))
        return false;

    rows->first_result = rows->column_count;
    rows->has_one_group = rows->column_count == 0;
    /* A record has two times, so `where` can test two columns as times. */
    unsigned free_time = rows->every.length ? PROPERTY_RECEIVED : PROPERTY_TIME;
    for (size_t i = 0; i < count; i++) {
        struct aggregate *aggregate = &rows->shape.aggregates[i];
        aggregate->most_exact = rows->has_one_group ? MOST_EXACT : MOST_EXACT_IN_GROUP;
        if (property_is_time(&aggregate->property) && free_time <= PROPERTY_RECEIVED)
            results[i].column.property.kind = (enum property_kind)free_time++;
        if (!stage_parser_add_column(parser, rows, results[i].word, results[i].column))
            return false;
    }
    return true;
}

static void release(struct stage *stage)
{
    arena_free(&((struct stats *)stage)->names);
}

static bool prepare(const struct row_stage *stage, const struct answer_scope *scope,
                    struct row_pass *pass, struct error *error)
{
    (void)error;
    if (!stage->every.length)
        return true;
    if (!(pass->query.fields & (QUERY_FIELD(PROPERTY_TIME) | QUERY_FIELD(PROPERTY_RECEIVED)))) {
        pass->query.grain = interval_grain(stage->every);
        pass->query.every = &stage->every;
        pass->query.zone = scope->zone;
    }
    pass->query.fields |= QUERY_FIELD(scope->by_receipt ? PROPERTY_RECEIVED : PROPERTY_TIME);
    return true;
}

const struct stage_type stats_stage = {
    .word = "stats",
    .size = sizeof(struct stats),
    .parse = parse,
    .release = release,
    .list_needs = group_key_list_needs,
    .prepare = prepare,
    .key_of = group_key_of,
    .fill = stats_rows_fill,
};
