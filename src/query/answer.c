#include "query/answer.h"

#include "query/row_builder.h"
#include "query/search_private.h"
#include "record/time/time_text.h"

bool answer_check(const struct statement *statement, const struct answer_scope *scope,
                  struct error *error)
{
    if (!statement_makes_rows(statement))
        return true;
    struct query query = answer_query(statement, scope);
    struct row_builder *builder = row_builder_new(statement, scope, &query, error);
    if (builder)
        row_builder_free(builder);
    return builder != NULL;
}

struct query answer_query(const struct statement *statement, const struct answer_scope *scope)
{
    struct query query = QUERY_ALL;
    query.filter = statement_filter(statement);
    *(scope->by_receipt ? &query.received : &query.time) = scope->range;
    query.last_id = scope->last_id;
    if (scope->before)
        query.before = *scope->before;
    return query;
}

void answer_describe_lag(const struct answer_scope *scope, const char *sink, int64_t behind_since,
                         struct buffer *out)
{
    if (scope->range.until <= behind_since)
        return;
    buffer_printf(out, "sink \"%s\" has not yet stored the records received since ", sink);
    time_text_append_bsd(&(struct time_text){.zone = scope->zone}, behind_since, out);
    buffer_append(out, SLICE(", so this answer may lack some"));
}

bool answer_rows(struct search *search, const struct statement *statement,
                 const struct answer_scope *scope, struct table *table, struct error *error)
{
    struct query query = answer_query(statement, scope);
    struct row_builder *builder = row_builder_new(statement, scope, &query, error);
    if (!builder)
        return false;
    struct search_gatherer gatherer = {row_builder_add_worker, row_builder_add, builder};
    /* Partial rows are of no use, so allow no extra time to finish parts after the deadline. */
    search->deadlines.last = search->deadlines.first;
    bool done = true;
    do {
        search_forget_undecided(search);
        done = search_gather(search, &query, &gatherer, error);
    } while (done && row_builder_end_pass(builder));
    if (done)
        row_builder_finish(builder, table);
    struct error note;
    if (done && statement_explain_emptiness(statement, &note))
        table_add_note(table, NOTE_REMARK, "%s", note.text);
    row_builder_free(builder);
    return done;
}
