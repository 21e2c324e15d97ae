#include "alert/condition.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/memory.h"
#include "query/stage/stage_parser.h"
#include "query/stage/stats.h"
#include "record/filter/filter_sense.h"

/* How many different values a window tells apart before it estimates. */
enum { MOST_EXACT_DISTINCT = 512, MOST_EXACT_PERCENTILE = 4096 };

bool condition_accumulates(const struct condition *condition)
{
    enum aggregate_function function = condition_aggregate(condition)->function;
    return function == AGGREGATE_COUNT || function == AGGREGATE_SUM ||
           function == AGGREGATE_DISTINCT;
}

bool condition_is_absence(const struct condition *condition)
{
    return condition->kind == CONDITION_SILENCE ||
           (condition->is_below && condition_accumulates(condition));
}

static void note_own_input(void *found, const char *name)
{
    *(bool *)found |= strcmp(name, ALERT_OWN_INPUT) == 0;
}

bool condition_names_troubles(const struct condition *condition)
{
    const struct filter *filter = statement_filter(condition->statement);
    bool found = false;
    if (filter)
        filter_sense_list_inputs(filter, note_own_input, &found);
    return found;
}

bool condition_needs_troubles(const struct condition *condition)
{
    const struct filter *filter = statement_filter(condition->statement);
    return filter && filter_sense_needs_input(filter, ALERT_OWN_INPUT);
}

bool condition_holds(const struct condition *condition, double value)
{
    if (value == condition->threshold)
        return condition->takes_equal;
    return (value < condition->threshold) == condition->is_below;
}

static bool expect(struct stage_parser *parser, const char *expected)
{
    struct slice found = slice_head(parser->token.source, 200);
    if (found.length)
        error_set(parser->error, "expected %s, not \"%.*s\"", expected, SLICE_PRINTF(found));
    else
        error_set(parser->error, "%s is missing at the end", expected);
    return error_add_fix(parser->error, "write it like count >= 20 in 5m by ip, p95(took) > 500 "
                                        "in 5m, or silent 10m by host");
}

static bool parse_span(struct condition *condition, struct stage_parser *parser)
{
    if (parser->token.kind != TOKEN_BARE || filter_token_is(parser->token, "by"))
        return expect(parser, "a length of time");
    return duration_parse(stage_parser_take_duration(parser), &condition->span, parser->error) &&
           ((condition->span >= SECOND && condition->span <= 366 * DAY) ||
            error_set(parser->error, "the length of time is out of range; use from 1s to 1y"));
}

static bool parse_comparison(struct condition *condition, struct stage_parser *parser)
{
    struct filter_token sign = parser->token;
    bool is_equals = filter_token_is(sign, "=") || filter_token_is(sign, "==");
    condition->is_below = is_equals || filter_token_is(sign, "<") || filter_token_is(sign, "<=");
    condition->takes_equal = is_equals || sign.source.length == 2;
    if (!condition->is_below && !filter_token_is(sign, ">") && !filter_token_is(sign, ">="))
        return expect(parser, "one of >=, >, <= and <");
    stage_parser_take(parser);
    enum aggregate_function function = condition_aggregate(condition)->function;
    bool counts = function == AGGREGATE_COUNT || function == AGGREGATE_DISTINCT;
    if (parser->token.kind != TOKEN_BARE ||
        !aggregate_read_number(parser->token.text, !counts, &condition->threshold))
        return expect(parser, "a number");
    condition->test =
        slice_between(condition->function.data, filter_token_end(stage_parser_take(parser)));
    if (is_equals && (!counts || condition->threshold != 0))
        return error_set(parser->error, "a value can pass a threshold without being equal to it; "
                                        "use >= or <=");
    if (counts && condition_holds(condition, 0) != condition->is_below)
        return error_set(parser->error, "%.*s is %s true; raise the threshold",
                         SLICE_PRINTF(condition->test), condition->is_below ? "never" : "always");
    return true;
}

static bool parse_threshold(struct condition *condition, struct stage_parser *parser)
{
    struct aggregate *aggregate = &condition->rows.shape.aggregates[0];
    const char *start = parser->token.source.data;
    struct filter_token field;
    if (!stats_parse_function(parser, aggregate, &field))
        return error_add_fix(parser->error, "a whole `when` is like count >= 20 in 5m by ip, or "
                                            "silent 10m by host");
    if (property_is_time(&aggregate->property))
        return error_set(parser->error, "a time is no number; to notice that records stop, write "
                                        "silent 10m");
    aggregate->takes_durations = true;
    aggregate->most_exact =
        aggregate->function == AGGREGATE_DISTINCT ? MOST_EXACT_DISTINCT : MOST_EXACT_PERCENTILE;
    condition->function = slice_trim(slice_between(start, parser->token.source.data));
    return parse_comparison(condition, parser) &&
           (stage_parser_take_if(parser, "in") || expect(parser, "\"in\" with a length of time"));
}

static bool parse_when(struct condition *condition, struct error *error)
{
    struct stage_parser parser = {.statement = condition->statement,
                                  .token = filter_token_first(condition->text),
                                  .error = error};
    bool is_silence = stage_parser_take_if(&parser, "silent");
    condition->kind = is_silence ? CONDITION_SILENCE : CONDITION_THRESHOLD;
    if ((!is_silence && !parse_threshold(condition, &parser)) || !parse_span(condition, &parser))
        return false;
    condition->groups = slice_from_text(parser.token.source.data);
    bool has_groups = stage_parser_take_if(&parser, "by");
    if (has_groups && !stage_parser_take_groups(&parser, &condition->rows))
        return false;
    if (condition->rows.by_count > CONDITION_MOST_NAMES)
        return error_set(error, "over %d names follow by; use fewer", CONDITION_MOST_NAMES);
    return parser.token.kind == TOKEN_END ||
           expect(&parser, has_groups ? "a comma or the end" : "\"by\" or the end");
}

struct condition *condition_new(struct statement *statement, const char *when, int64_t span,
                                struct error *error)
{
    struct condition *condition = memory_zeroed(sizeof *condition);
    condition->statement = statement;
    condition->rows.stage.type = &stats_stage;
    condition->rows.shape.count = 1;
    condition->span = span;
    condition->text = when ? memory_strdup(when) : NULL;
    if (when && !parse_when(condition, error)) {
        condition_free(condition);
        return NULL;
    }
    stage_narrow_to(statement, &condition->rows.stage);
    return condition;
}

void condition_free(struct condition *condition)
{
    if (!condition)
        return;
    statement_free(condition->statement);
    free(condition->text);
    free(condition);
}
