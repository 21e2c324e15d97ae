/* Reads the words of one stage. A function that fails has set the error and its place. */
#pragma once

#include "query/stage/stage.h"
#include "record/filter/filter_token.h"

struct stage_parser {
    const struct statement *statement; /* with the stages before this one */
    const char *rest;                  /* of the stage, after its word */
    struct filter_token token;         /* the next to be taken */
    bool makes_rows;
    const char *mistake;
    struct error *error;
};

struct filter_token stage_parser_take(struct stage_parser *parser);

/* Takes this word or mark, if it is next. */
bool stage_parser_take_if(struct stage_parser *parser, const char *word);

/* Records the token as the position of the error that was just set, and returns false. */
bool stage_parser_blame(struct stage_parser *parser, struct filter_token token);

/* Refuses the next token, in whose place there should be the `expected` thing. */
bool stage_parser_unexpected(struct stage_parser *parser, const char *expected);

/* Fails unless the stage ends here. */
bool stage_parser_end(struct stage_parser *parser, const char *expected);

/* What a name means in a stage that reads records. */
struct property stage_parser_resolve(const struct statement *statement, struct slice name);

/* Takes the name of a field. */
bool stage_parser_take_field(struct stage_parser *parser, struct filter_token *name,
                             struct property *property);

/* Takes a list of fields to group by, and gives each a column. */
bool stage_parser_take_groups(struct stage_parser *parser, struct row_stage *stage);

/* Adds a column that was written at `token`, unless there is one of that name or no room. */
bool stage_parser_add_column(struct stage_parser *parser, struct row_stage *stage,
                             struct filter_token token, struct column column);

/* Takes the text of a length of time, such as 5m or 5 minutes. */
struct slice stage_parser_take_duration(struct stage_parser *parser);
