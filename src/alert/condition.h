/* What an alert looks for: its query, and its `when`. See docs/alerts.md. */
#pragma once

#include "query/stage/stage.h"
#include "query/statement.h"

/* The input name of records about the server's own troubles. Only an alert whose query names this
 * input sees them. */
#define ALERT_OWN_INPUT "logpond"

enum { CONDITION_MOST_NAMES = 8 };

enum condition_kind { CONDITION_MATCH, CONDITION_THRESHOLD, CONDITION_SILENCE };

struct condition {
    enum condition_kind kind;
    struct statement *statement;
    char *text;            /* of `when`; the names point into it */
    struct row_stage rows; /* only its `by`, their columns, and one aggregate */
    struct slice function; /* as written, such as p95(took) */
    struct slice test;     /* the same with its threshold */
    struct slice groups;   /* as written, such as by host, app; or empty */
    bool is_below;
    bool takes_equal;
    double threshold;
    int64_t span; /* of the window, or of the silence */
};

/* Takes over the statement. Without a `when`, a match fires and holds for `span`. */
struct condition *condition_new(struct statement *statement, const char *when, int64_t span,
                                struct error *error);
void condition_free(struct condition *condition);

static inline const struct aggregate *condition_aggregate(const struct condition *condition)
{
    return &condition->rows.shape.aggregates[0];
}

static inline bool condition_is_count(const struct condition *condition)
{
    return condition_aggregate(condition)->function == AGGREGATE_COUNT;
}

/* Whether the condition's value grows with the number of records, as an average does not. */
bool condition_accumulates(const struct condition *condition);

/* Whether a lack of records fires the alert. Its groups must then be remembered for good. */
bool condition_is_absence(const struct condition *condition);

/* Whether the query names ALERT_OWN_INPUT, whose records are never stored. */
bool condition_names_troubles(const struct condition *condition);

/* Whether it passes no other records. */
bool condition_needs_troubles(const struct condition *condition);

bool condition_holds(const struct condition *condition, double value);
