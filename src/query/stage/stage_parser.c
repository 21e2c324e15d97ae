#include "query/stage/stage_parser.h"

#include "base/decimal.h"
#include "query/stage/stage_advice.h"

struct filter_token stage_parser_take(struct stage_parser *parser)
{
    struct filter_token token = parser->token;
    parser->token = filter_token_after(token);
    return token;
}

bool stage_parser_take_if(struct stage_parser *parser, const char *word)
{
    if (!filter_token_is(parser->token, word))
        return false;
    stage_parser_take(parser);
    return true;
}

bool stage_parser_blame(struct stage_parser *parser, struct filter_token token)
{
    parser->mistake = token.source.data;
    return false;
}

bool stage_parser_unexpected(struct stage_parser *parser, const char *expected)
{
    stage_advice_unexpected(parser->token, expected, parser->makes_rows, parser->error);
    return stage_parser_blame(parser, parser->token);
}

bool stage_parser_end(struct stage_parser *parser, const char *expected)
{
    return parser->token.kind == TOKEN_END || stage_parser_unexpected(parser, expected);
}

/* An extracted field wins over a property of the same name: after extracting {host}, "by host"
 * means that field. */
struct property stage_parser_resolve(const struct statement *statement, struct slice name)
{
    struct property field = {PROPERTY_FIELD, name};
    for (const struct stage *stage = statement->first; stage; stage = stage->next) {
        if (extract_gives(stage, name))
            return field;
    }
    struct property property;
    struct error ignored;
    return property_parse(name, &property, &ignored) ? property : field;
}

static bool is_name(struct filter_token token)
{
    if (token.kind != TOKEN_BARE)
        return token.kind == TOKEN_QUOTED && token.text.length;
    return !strchr("*-", token.text.data[0]) && !filter_token_is(token, "by") &&
           !filter_token_is(token, "every") && filter_token_after(token).kind != TOKEN_OPERATOR;
}

bool stage_parser_take_field(struct stage_parser *parser, struct filter_token *name,
                             struct property *property)
{
    if (!is_name(parser->token))
        return stage_parser_unexpected(parser, "the name of a field, such as host");
    *name = stage_parser_take(parser);
    *property = stage_parser_resolve(parser->statement, name->text);
    return true;
}

bool stage_parser_add_column(struct stage_parser *parser, struct row_stage *stage,
                             struct filter_token token, struct column column)
{
    for (size_t i = 0; i < stage->column_count; i++) {
        if (!slice_equals(stage->columns[i].name, column.name))
            continue;
        error_set(parser->error, "two columns would be named %.*s; leave one out",
                  SLICE_PRINTF(column.name));
        if (stage->columns[i].role != column.role)
            error_add_fix(parser->error, "a field of that name is written fields.%.*s",
                          SLICE_PRINTF(column.name));
        return stage_parser_blame(parser, token);
    }
    if (stage->column_count == TABLE_MOST_COLUMNS) {
        error_set(parser->error, "there are over %d columns; ask for fewer", TABLE_MOST_COLUMNS);
        return stage_parser_blame(parser, token);
    }
    /* In a row, a field goes by its column's name, which no other has. */
    if (column.property.kind == PROPERTY_FIELD)
        column.property.key = column.name;
    stage->columns[stage->column_count++] = column;
    return true;
}

bool stage_parser_take_groups(struct stage_parser *parser, struct row_stage *stage)
{
    do {
        struct filter_token name = parser->token;
        struct property property = {0};
        if (!stage_parser_take_field(parser, &name, &property))
            return false;
        if (property_is_time(&property) || filter_token_is(name, "_time")) {
            error_set(parser->error, "times are counted by interval; write stats count every 5m");
            return stage_parser_blame(parser, name);
        }
        if (!stage_parser_add_column(parser, stage, name,
                                     (struct column){name.text, COLUMN_GROUP, property}))
            return false;
        stage->by[stage->by_count++] = property;
    } while (stage_parser_take_if(parser, ","));
    return true;
}

struct slice stage_parser_take_duration(struct stage_parser *parser)
{
    struct filter_token first = parser->token;
    struct slice text = stage_parser_take(parser).text;
    /* A number may stand apart from its unit. */
    if (first.kind == TOKEN_BARE && decimal_span(text) == text.length &&
        parser->token.kind == TOKEN_BARE && !filter_token_is(parser->token, "by"))
        text = slice_between(text.data, filter_token_end(stage_parser_take(parser)));
    return text;
}
