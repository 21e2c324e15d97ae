/* A [rule]: see docs/rules.md. What it does depends on the record alone. */
#pragma once

#include "record/extract/extractor.h"
#include "record/filter/filter.h"
#include "record/rule/setter.h"

/* Starts zeroed. Immutable once it is in use, so threads may share one. */
struct rule {
    char *name;
    struct filter *match; /* NULL for every record */
    bool takes_alerts;    /* its match asks for them */
    struct extractor **extractors;
    size_t extractor_count;
    struct setter *setters;
    size_t setter_count;
    struct property *removals;
    size_t removal_count;
    struct arena memory;
};

/* In the order in which they run. */
struct rule_list {
    struct rule *items;
    size_t count;
};

/* Each adds one line of the section, with a fix in its error. */
bool rule_add_match(struct rule *rule, const char *text, struct error *error);
bool rule_add_extract(struct rule *rule, const char *text, struct error *error);
bool rule_add_set(struct rule *rule, const char *name, const char *text, struct error *error);
bool rule_add_remove(struct rule *rule, const char *text, struct error *error);

void rule_list_free(struct rule_list *rules);

/* Whether one of them sets the time, and so may need to know a record's zone. */
bool rule_list_sets_time(const struct rule_list *rules);

/* The working memory of one thread, for any number of rules. */
struct rule_scratch;

struct rule_scratch *rule_scratch_new(void);
void rule_scratch_free(struct rule_scratch *scratch);

/* Rules change the records and their arrays of fields in place, and keep the index true. */
struct rule_subjects {
    struct record_set set;
    const struct zone *const *zones; /* for each record; NULL will do if no rule sets the time */
    struct arena *memory;            /* what is new lasts as long as this and the rule do */
};

/* Gives the records that matched, and those on which the match or a pattern to extract gave up. A
 * record that may or may not match loses what the rule removes, and gets nothing else. */
struct filter_verdicts rule_apply(const struct rule *rule, struct rule_subjects subjects,
                                  struct rule_scratch *scratch);

/* All the rules, for one record. */
void rule_list_apply(const struct rule_list *rules, struct record *record, const struct zone *zone,
                     struct rule_scratch *scratch, struct arena *memory);
