/* A query as the user wrote it: a filter, which may be empty, and then stages. See docs/search.md.
 *
 * `extract`, `where`, `like` and `exactly` give records: test the filter, and then use a
 * stage_runner. `stats`, `top` and `patterns` give rows: see answer.h. */
#pragma once

#include "query/query.h"

/* Threads may share one that is in use. */
struct statement;

/* The text may be NULL or blank. A failure names the column of the mistake, counted in characters
 * from 1, and also gives it in `column`, which may be NULL. */
struct statement *statement_parse(const char *text, size_t *column, struct error *error);

/* The same for records that are followed as they arrive, so it refuses a stage that makes rows. */
struct statement *statement_parse_live(const char *text, size_t *column, struct error *error);

void statement_free(struct statement *statement);

/* The word of each kind of stage, and then NULL. */
const char *statement_stage_word(size_t index);

/* Ends the text at its first | outside quotes and parentheses. Gives what follows, or NULL. */
char *statement_cut_at_pipe(char *text);

/* Whether the text after a | starts with a stage that makes rows. */
bool statement_starts_rows(const char *stage);

/* Ends a statement that gives records with a `top` of all the values of a field, in which the
 * absent value counts too. Borrows the name. */
bool statement_count_by(struct statement *statement, const char *name, struct error *error);

/* NULL if every record passes. It includes each `where` that follows it directly. */
const struct filter *statement_filter(const struct statement *statement);

/* Whether the records that pass the filter need a stage_runner. */
bool statement_has_record_stages(const struct statement *statement);

bool statement_makes_rows(const struct statement *statement);

/* After all records have been through the stages: if a `where` passed none because a field that it
 * tests was never there, or never a number, gives a sentence for the user and returns true. */
bool statement_explain_emptiness(const struct statement *statement, struct error *note);

/* Sets a query's `fields` and `keys` to what the stages read. */
void statement_ask(const struct statement *statement, struct query *query);

/* Takes records through the stages that come before any rows. It belongs to one thread, and borrows
 * the statement. */
struct stage_runner;

struct stage_runner *stage_runner_new(const struct statement *statement);
void stage_runner_free(struct stage_runner *runner);

/* Changes the caller's copy of a record that has passed the filter. What is added to it lasts until
 * the next call. A record is undecided if the pattern of an `extract` gave up on it, too. */
enum filter_verdict stage_runner_apply(struct stage_runner *runner, struct record *record);

/* The same, but what was added to earlier records stays, until the next stage_runner_apply. */
enum filter_verdict stage_runner_apply_more(struct stage_runner *runner, struct record *record);

/* stage_runner_apply with a void pointer, for a callback such as search_refiner's `refine`. */
enum filter_verdict stage_runner_refine(void *runner, struct record *record);
