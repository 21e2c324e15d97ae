#include "query/statement.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "query/stage/origin.h"
#include "query/stage/stage_advice.h"
#include "query/stage/stage_parser.h"
#include "record/filter/filter_quotes.h"

enum { MOST_STAGES = 32 };

static const struct stage_type *const types[] = {&extract_stage, &where_stage,    &stats_stage,
                                                 &top_stage,     &patterns_stage, &like_stage,
                                                 &exactly_stage};

static bool makes_rows(const struct stage_type *type)
{
    return type->fill != NULL;
}

static const struct stage_type *find_type(struct filter_token word)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (filter_token_is(word, types[i]->word))
            return types[i];
    }
    return NULL;
}

const char *statement_stage_word(size_t index)
{
    return index < COUNT_OF(types) ? types[index]->word : NULL;
}

bool statement_starts_rows(const char *stage)
{
    const struct stage_type *type = find_type(filter_token_first(stage));
    return type && makes_rows(type);
}

static struct stage *new_stage(const struct stage_type *type)
{
    struct stage *stage = memory_zeroed(type->size);
    stage->type = type;
    return stage;
}

static void free_stage(struct stage *stage)
{
    if (stage->type->release)
        stage->type->release(stage);
    free(stage);
}

void statement_free(struct statement *statement)
{
    if (!statement)
        return;
    for (struct stage *stage = statement->first, *next; stage; stage = next) {
        next = stage->next;
        free_stage(stage);
    }
    filter_free(statement->filter);
    free(statement->needs.keys);
    free(statement->text);
    free(statement);
}

/* Takes over the stage. */
static void add_stage(struct statement *statement, struct stage *stage)
{
    /* As part of the filter, a test can use the source's indexes. */
    if (stage->type == &where_stage && !statement->first) {
        statement->filter = filter_conjoin(statement->filter, where_take_filter(stage));
        free_stage(stage);
        return;
    }
    *(statement->last ? &statement->last->next : &statement->first) = stage;
    statement->last = stage;
    if (!makes_rows(stage->type))
        return;
    statement->rows = (struct row_stage *)stage;
    for (stage = statement->first; stage; stage = stage->next)
        stage->type->list_needs(stage, &statement->needs);
    for (stage = statement->first; stage; stage = stage->next)
        extract_narrow(stage, &statement->needs);
}

char *statement_cut_at_pipe(char *text)
{
    size_t depth = 0;
    for (struct filter_token token = filter_token_first(text); token.kind != TOKEN_END;
         token = filter_token_after(token)) {
        depth += token.kind == TOKEN_OPEN;
        depth -= token.kind == TOKEN_CLOSE && depth;
        if (!depth && filter_token_is(token, "|")) {
            char *pipe = text + (token.source.data - text);
            *pipe = '\0';
            return pipe + 1;
        }
    }
    return NULL;
}

static bool refuse_word(struct stage_parser *parser, const char *piece, struct filter_token word)
{
    struct spelling spelling = spelling_of(word.source);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        spelling_offer(&spelling, types[i]->word);
    const char *fix = stage_advice_for_stage(word);
    const char *pipe = piece - 1;
    parser->mistake = word.kind == TOKEN_END ? pipe : word.source.data;
    if (word.kind == TOKEN_END)
        return error_set(parser->error, "no stage follows this |; remove it, or add one of: %s",
                         spelling.choices);
    error_set(parser->error, "unknown stage \"%.*s\"", SLICE_PRINTF(slice_head(word.source, 200)));
    bool is_inside_word = word.source.data == piece && pipe > parser->statement->text &&
                          pipe[-1] != ' ' && word.kind != TOKEN_OPERATOR;
    if (fix)
        error_add_fix(parser->error, "%s", fix);
    else if (spelling.nearest || !is_inside_word)
        spelling_advise(&spelling, parser->error);
    if (is_inside_word || (!fix && !spelling.nearest))
        error_add_fix(parser->error, "for either of two terms write \"or\", and put quotes round a "
                                     "pattern or text that has a |");
    return false;
}

static bool check_place(const struct statement *statement, const struct stage_type *type,
                        bool is_live, struct error *error)
{
    if (is_live && makes_rows(type))
        return error_set(error,
                         "%s needs an end, and records that are followed have none; use logpond "
                         "search --since 15m for it, or only extract and where here",
                         type->word);
    if (!statement->rows || type == &where_stage)
        return true;
    error_set(error, "only where can follow %s", statement->rows->stage.type->word);
    return makes_rows(type) ? error_add_fix(error, "keep one of the two, since rows come sorted "
                                                   "already and --limit N gives the first")
                            : error_add_fix(error, "put %s before it", type->word);
}

static bool parse_stage(struct statement *statement, const char *piece, bool is_live,
                        struct stage_parser *parser)
{
    parser->token = filter_token_first(piece);
    struct filter_token word = stage_parser_take(parser);
    parser->rest = filter_token_end(word);
    const struct stage_type *type = find_type(word);
    if (!type)
        return refuse_word(parser, piece, word);
    if (!check_place(statement, type, is_live, parser->error))
        return stage_parser_blame(parser, word);
    parser->makes_rows = makes_rows(type);
    struct stage *stage = new_stage(type);
    if (!type->parse(stage, parser)) {
        free_stage(stage);
        return false;
    }
    add_stage(statement, stage);
    return true;
}

/* Whether the text is one phrase with a stage in it, which would quietly match nothing. */
static bool is_quoted_query(const char *text)
{
    struct filter_token phrase = filter_token_first(text);
    if (phrase.kind != TOKEN_QUOTED || filter_token_after(phrase).kind != TOKEN_END)
        return false;
    char *inside = slice_to_text(phrase.text);
    const char *stage = strchr(inside, '|');
    while (stage && !find_type(filter_token_first(stage + 1)))
        stage = strchr(stage + 1, '|');
    bool has_stage = stage != NULL;
    free(inside);
    return has_stage;
}

static bool parse_filter(struct statement *statement, struct stage_parser *parser)
{
    struct filter_token token = filter_token_first(statement->text);
    if (token.kind == TOKEN_END)
        return true;
    if (is_quoted_query(statement->text)) {
        error_set(parser->error, "quotes make this a phrase to find in the message; for a query, "
                                 "take them off; for a phrase, leave out the |, which it ignores");
        return stage_parser_blame(parser, token);
    }
    if (!stage_advice_check_filter(&token, parser->error))
        return stage_parser_blame(parser, token);
    size_t offset = 0;
    statement->filter = filter_parse_piece(statement->text, NULL, &offset, parser->error);
    parser->mistake = statement->text + offset;
    return statement->filter != NULL;
}

static struct statement *parse(const char *text, bool is_live, size_t *column, struct error *error)
{
    struct statement *statement = memory_zeroed(sizeof *statement);
    char *unquoted = filter_quotes_remove(text);
    statement->text = unquoted ? unquoted : memory_strdup(text);
    struct error cause;
    struct stage_parser parser = {.statement = statement, .error = &cause};
    char *rest = statement_cut_at_pipe(statement->text);
    bool has_stages = rest != NULL;
    bool done = parse_filter(statement, &parser);
    for (int count = 0; done && rest; count++) {
        char *piece = rest;
        rest = statement_cut_at_pipe(piece);
        parser.mistake = piece - 1;
        done = count < MOST_STAGES
                   ? parse_stage(statement, piece, is_live, &parser)
                   : error_set(&cause, "there are over %d stages; use fewer", MOST_STAGES);
    }
    if (done)
        return statement;
    size_t offset = filter_quotes_locate(text, (size_t)(parser.mistake - statement->text));
    size_t place = filter_token_column(text, offset);
    error_set(error, "column %zu of the %s: %s", place, has_stages ? "query" : "filter",
              cause.text);
    if (column)
        *column = place;
    statement_free(statement);
    return NULL;
}

struct statement *statement_parse(const char *text, size_t *column, struct error *error)
{
    return parse(text ? text : "", false, column, error);
}

struct statement *statement_parse_live(const char *text, size_t *column, struct error *error)
{
    return parse(text ? text : "", true, column, error);
}

bool statement_count_by(struct statement *statement, const char *name, struct error *error)
{
    struct stage *stage = new_stage(&top_stage);
    if (!top_count_all(stage, slice_from_text(name), error)) {
        free_stage(stage);
        return false;
    }
    add_stage(statement, stage);
    return true;
}

const struct filter *statement_filter(const struct statement *statement)
{
    return statement->filter;
}

bool statement_has_record_stages(const struct statement *statement)
{
    return statement->first && !makes_rows(statement->first->type);
}

bool statement_makes_rows(const struct statement *statement)
{
    return statement->rows != NULL;
}

bool statement_explain_emptiness(const struct statement *statement, struct error *note)
{
    const struct stage *stage = statement->first;
    while (stage && !where_explain(stage, note))
        stage = stage->next;
    return stage != NULL;
}

void statement_ask(const struct statement *statement, struct query *query)
{
    const struct stage_needs *needs = &statement->needs;
    query->fields = statement->rows ? needs->fields : QUERY_ALL_FIELDS;
    query->keys = needs->keys;
    query->key_count = needs->has_all_keys ? 0 : needs->key_count;
}

struct stage_runner {
    const struct stage *first;
    struct stage_scratch scratch;
};

struct stage_runner *stage_runner_new(const struct statement *statement)
{
    struct stage_runner *runner = memory_zeroed(sizeof *runner);
    runner->first = statement->first;
    return runner;
}

void stage_runner_free(struct stage_runner *runner)
{
    if (runner)
        stage_scratch_free(&runner->scratch);
    free(runner);
}

enum filter_verdict stage_runner_apply(struct stage_runner *runner, struct record *record)
{
    arena_clear(&runner->scratch.memory);
    return stage_runner_apply_more(runner, record);
}

enum filter_verdict stage_runner_apply_more(struct stage_runner *runner, struct record *record)
{
    enum filter_verdict verdict = FILTER_PASSES;
    for (const struct stage *stage = runner->first;
         verdict == FILTER_PASSES && stage && !makes_rows(stage->type); stage = stage->next)
        verdict = stage->type->apply(stage, record, &runner->scratch);
    return verdict;
}

enum filter_verdict stage_runner_refine(void *runner, struct record *record)
{
    return stage_runner_apply(runner, record);
}
