#include "query/stage/stage_advice.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "record/filter/filter_advice.h"
#include "record/property.h"

#define SORT_FIX "rows come sorted, the largest first; for the commonest values write top 10 NAME"
#define LIMIT_FIX "use --limit N, or top N NAME for the commonest values"
#define EVERY_FIX "write stats count every 5m"
#define WHERE_FIX "write | where, as in stats count by ip | where count > 20"

static const struct filter_habit stages[] = {
    {"sort order orderby sort_by sort_desc reverse", SORT_FIX},
    {"head tail limit take first last", LIMIT_FIX},
    {"grep egrep fgrep rg search filter match = != ~ !~",
     "write where WORD, where not WORD or where message ~ \"PATTERN\""},
    {"having", WHERE_FIX},
    {"rex regex regexp extract_regexp sed", "write extract ~ \"from (?<ip>\\S+)\""},
    {"parse grok dissect awk cut", "write extract \"from {ip} port\""},
    {"pattern", "write extract \"from {ip} port\" for fields, or patterns for kinds of message"},
    {"json unpack unpack_json spath jq", "write extract json"},
    {"logfmt unpack_logfmt kv pairs", "write extract pairs"},
    {"access", "write extract access"},
    {"count wc", "write stats count"},
    {"sum min max avg distinct p50 p90 p95 p99", "write it after stats, as in stats avg(took)"},
    {"uniq dedup group groupby by summarize rare",
     "write stats count by NAME, or top 10 NAME for the commonest values"},
    {"topk", "write top 10 NAME"},
    {"timechart chart bin bucket timeslice rate count_over_time every", EVERY_FIX},
    {"table fields select project keep display line_format",
     "choose what is printed with --format, as in --format '{time} {fields.ip}'"},
    {"eval rename label_format", "fields cannot be computed or renamed; extract makes new ones"},
    {"cluster logreduce", "write patterns"},
    {"less more cat tee xargs", "for a pipe of the shell, end the query's quotes before the |"},
};

static const struct filter_habit functions[] = {
    {"dc estdc distinct_count count_distinct count_uniq uniq dcount cardinality",
     "write distinct(NAME)"},
    {"mean average", "write avg(NAME)"},
    {"median", "write p50(NAME)"},
    {"perc perc50 perc90 perc95 perc99 percentile quantile quantile_over_time pct",
     "write a percentile like p95(NAME)"},
    {"rate count_over_time", EVERY_FIX},
    {"earliest first", "write min(time)"},
    {"latest last", "write max(time)"},
    {"values list", "write stats count by NAME"},
};

/* In a stage that makes rows. */
static const struct filter_habit clauses[] = {
    {"as", "a column is named as it is written, also in where: where p95(took) > 500"},
    {"group", "write by NAME"},
    {"order sort desc asc", SORT_FIX},
    {"limit", LIMIT_FIX},
    {"having where", WHERE_FIX},
    {"span bin per", EVERY_FIX},
    {"and", "part the names with commas"},
};

const char *stage_advice_for_stage(struct filter_token word)
{
    return filter_advice_find_fix(stages, COUNT_OF(stages), word);
}

const char *stage_advice_for_function(struct filter_token word)
{
    return filter_advice_find_fix(functions, COUNT_OF(functions), word);
}

bool stage_advice_unexpected(struct filter_token token, const char *expected, bool makes_rows,
                             struct error *error)
{
    if (token.kind == TOKEN_END)
        return error_set(error, "the stage ends too soon; add %s", expected);
    if (token.kind == TOKEN_UNCLOSED ||
        (token.kind == TOKEN_FOREIGN && (unsigned char)token.source.data[0] >= 0x80))
        return filter_advice_unexpected(token, expected, error);
    error_set(error, "unexpected %.*s", SLICE_PRINTF(slice_head(token.source, 200)));
    const char *fix = makes_rows ? filter_advice_find_fix(clauses, COUNT_OF(clauses), token) : NULL;
    return fix ? error_add_fix(error, "%s", fix)
               : error_add_fix(error, "in its place put %s", expected);
}

/* Each of these is a fair word to search for, unless what follows is just what its stage takes. */
static bool looks_like_stage(struct filter_token word)
{
    struct filter_token next = filter_token_after(word);
    struct filter_token third = filter_token_after(next);
    if (filter_token_is(word, "stats"))
        return filter_token_is(next, "count") ||
               (third.kind == TOKEN_OPEN && third.source.data == filter_token_end(next));
    if (filter_token_is(word, "top"))
        return next.kind == TOKEN_BARE && decimal_span(next.text) == next.text.length &&
               third.kind == TOKEN_BARE;
    if (filter_token_is(word, "extract"))
        return filter_token_is(next, "~") ||
               (next.kind == TOKEN_QUOTED && memchr(next.text.data, '{', next.text.length));
    if (filter_token_is(word, "like"))
        return next.kind == TOKEN_QUOTED && memmem(next.text.data, next.text.length, "<*>", 3);
    if (filter_token_is(word, "exactly"))
        return next.kind == TOKEN_BARE && third.kind == TOKEN_QUOTED &&
               property_parse(next.text, &(struct property){0}, &(struct error){0});
    return filter_token_is(word, "where") && next.kind == TOKEN_BARE &&
           third.kind == TOKEN_OPERATOR;
}

static bool looks_like_sql(struct filter_token word)
{
    struct filter_token next = filter_token_after(word);
    enum filter_token_kind third = filter_token_after(next).kind;
    return filter_token_is(word, "select") &&
           (filter_token_is(next, "*") || third == TOKEN_COMMA ||
            (filter_token_is(next, "count") && third == TOKEN_OPEN));
}

bool stage_advice_check_filter(struct filter_token *token, struct error *error)
{
    if (looks_like_sql(*token))
        return error_set(error, "this looks like SQL; write a filter and then stages, as in app = "
                                "sshd | stats count by host, or quote the words to search for");
    for (bool is_value = false; token->kind != TOKEN_END; *token = filter_token_after(*token)) {
        if (!is_value && looks_like_stage(*token))
            return error_set(error,
                             "%.*s looks like a stage; put | before it, or quote it to search for "
                             "the word",
                             SLICE_PRINTF(token->source));
        is_value = token->kind == TOKEN_OPERATOR || filter_token_is(*token, "|");
    }
    return true;
}

void stage_advice_for_absent_field(struct slice key, struct error *note)
{
    struct error advice;
    bool is_near = !property_parse(key, &(struct property){0}, &advice) && property_is_near(key);
    error_set(note, "none of the records has fields.%.*s; %s", SLICE_PRINTF(slice_head(key, 200)),
              is_near ? strrchr(advice.text, ';') + 2
                      : "check its name, or extract it from the message first");
}
