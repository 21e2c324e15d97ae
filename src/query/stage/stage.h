/* What each kind of stage implements. Adding one takes a file and a row in statement.c. */
#pragma once

#include "query/aggregate/grouping.h"
#include "query/aggregate/interval.h"
#include "query/answer.h"
#include "record/extract/extractor.h"

struct stage_parser;
struct key_maker;

/* The first member of each kind's own struct. It is immutable once the statement is parsed. */
struct stage {
    const struct stage_type *type;
    struct stage *next;
};

/* The parts of a record that stages read. */
struct stage_needs {
    unsigned fields; /* as in a query */
    bool has_all_keys;
    struct slice *keys;
    size_t key_count;
};

void stage_needs_add(struct stage_needs *needs, const struct property *property);

/* One thread's working memory for `apply`. The scratches are made when first needed. */
struct stage_scratch {
    struct filter_scratch *filter;
    struct extractor_scratch *extractor;
    struct arena memory; /* cleared before each record */
};

void stage_scratch_free(struct stage_scratch *scratch);

/* A stage that puts records in groups, and makes rows of those. */
struct row_stage {
    struct stage stage;
    struct column columns[TABLE_MOST_COLUMNS];
    size_t column_count;
    struct property by[TABLE_MOST_COLUMNS]; /* the fields whose values make a group */
    size_t by_count;
    struct interval every;
    bool has_one_group; /* so its records need no key */
    struct group_shape shape;
    size_t first_result; /* the column of the shape's first aggregate */
};

/* How the records for a row_stage are read and grouped. */
struct row_pass {
    struct query query;
    struct group_shape shape;
    size_t most_bytes;
    size_t most_wanted; /* see grouping_init */
};

struct stage_type {
    const char *word;
    size_t size; /* of its own struct */

    /* Reads all that follows the word into a zeroed stage. */
    bool (*parse)(struct stage *stage, struct stage_parser *parser);
    /* Frees what the stage points to, also after `parse` failed. Optional. */
    void (*release)(struct stage *stage);
    void (*list_needs)(const struct stage *stage, struct stage_needs *needs);

    /* Only for a stage that gives records. */
    enum filter_verdict (*apply)(const struct stage *stage, struct record *record,
                                 struct stage_scratch *scratch);

    /* Only for a row_stage. `prepare` is optional, and fits the pass to the scope. */
    bool (*prepare)(const struct row_stage *stage, const struct answer_scope *scope,
                    struct row_pass *pass, struct error *error);
    struct slice (*key_of)(struct key_maker *maker, const struct record *record);
    void (*fill)(const struct row_stage *stage, const struct answer_scope *scope,
                 struct grouping *grouping, struct table *table);
};

extern const struct stage_type extract_stage, where_stage, stats_stage, top_stage, patterns_stage;

struct statement {
    char *text; /* with a NUL for each | that parts stages; their names point into it */
    struct filter *filter;
    struct stage *first;
    struct stage *last;
    struct row_stage *rows; /* or NULL; only `where` follows it */
    struct stage_needs needs;
};

/* Whether the stage is an `extract` that names this key itself. */
bool extract_gives(const struct stage *stage, struct slice key);

/* Tells an `extract` what the stages up to the rows read. */
void extract_narrow(struct stage *stage, const struct stage_needs *needs);

/* Makes each `extract` give only the fields that are read by the statement's stages, or by `last`,
 * a stage that is not part of the statement. */
void stage_narrow_to(struct statement *statement, const struct stage *last);

/* Takes the filter out of a `where`. */
struct filter *where_take_filter(struct stage *stage);

/* If the stage is a `where` that has passed none of its records for want of a field or a number,
 * gives a sentence that says so and returns true. */
bool where_explain(const struct stage *stage, struct error *note);

/* Drops the rows that fail a `where`, and gives how many of those were undecided. */
size_t where_filter_rows(const struct stage *stage, struct table *table);

/* Makes a zeroed `top` count all the values of a field, the absent one too. */
bool top_count_all(struct stage *stage, struct slice name, struct error *error);

/* Notes that groups are missing, if they are. */
void stage_note_cut(const struct grouping *grouping, const char *noun, struct table *table);
