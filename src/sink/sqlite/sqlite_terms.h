/* What the full-text indexes hold of a record, and how to ask them for it.
 *
 * A record's terms are the words of its message and of its fields' values, and one each for its
 * host, app and severity. They tell neither the order of the words nor all of a name. So a query
 * finds every record that passes the filter and some that do not, and filter_judge has the last
 * word.
 */
#pragma once

#include "record/filter/filter.h"
#include "record/filter/words.h"

/* The term of a record that has_unread_fields, which its row does not say. */
#define SQLITE_TERM_UNREAD "u=1"

/* Appends the record's terms, with spaces between them. */
void sqlite_terms_of_record(struct words *words, const struct record *record, struct buffer *out);

/* Appends only the terms that an old block lacks, which are those of its fields.
 */
void sqlite_terms_of_fields(struct words *words, const struct record *record, struct buffer *out);

/* Appends an FTS5 query for the records of `host` that may pass `filter`, or nothing if any record
 * may. The host may be empty, and the filter NULL. Returns whether it may ask for words. */
bool sqlite_terms_query(const struct filter *filter, struct slice host, struct buffer *out);
