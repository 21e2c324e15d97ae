/* What the rows of the SQLite and PostgreSQL sinks have in common.
 *
 * People read their columns too, so those hold valid UTF-8 and plain JSON. Whatever that form
 * loses of a record goes in a further column, `exact`: see docs/spool-format.md. */
#pragma once

#include "base/buffer.h"
#include "query/query.h"
#include "record/parse/field_list.h"

enum { DATABASE_ROW_TEXTS = 7 };

/* The properties that are stored as the sender's text, by their numbers in `exact`. */
extern const enum property_kind database_row_texts[DATABASE_ROW_TEXTS];

/* Appends one text property to `column`. Returns false if the text had to be escaped, in which
 * case the original is appended to `exact`. */
bool database_row_put_text(const struct record *record, enum property_kind kind,
                           struct buffer *column, struct buffer *exact);

/* Appends to `exact` what is in no text column. `json` is from format_json_fields if the database
 * gives that back unchanged, and otherwise empty. */
void database_row_put_rest(const struct record *record, struct slice json, struct buffer *exact);

void database_row_set_text(struct record *record, enum property_kind kind, struct slice text);

enum row_state {
    ROW_DAMAGED,
    ROW_WHOLE,
    ROW_OLD /* an earlier release wrote it, and did not say which fields are the message's */
};

/* Completes a record whose columns have been read. It borrows from all three arguments. */
enum row_state database_row_restore(struct slice exact, struct slice json,
                                    struct field_list *fields, struct record *record);

/* A mask with a QUERY_FIELD bit for each column that the query reads or tests. */
unsigned database_row_columns(const struct query *query);
