/* What a carrier such as OTLP, Loki or the journal says about a line. Its attributes and labels
 * become fields, and those with well-known keys fill in the record: see docs/parsing.md.
 *
 *     carrier_begin, carrier_give_* and the reading of the line, carrier_end
 */
#pragma once

#include "record/parse/field_list.h"

enum carrier_part {
    CARRIER_HOST,
    CARRIER_APP,
    CARRIER_PID,
    CARRIER_MSGID,
    CARRIER_SEVERITY,
    CARRIER_FACILITY,
    CARRIER_RELAY,
    CARRIER_TRACE,
    CARRIER_SPAN,
    CARRIER_PART_COUNT
};

/* The best field for a part. */
struct carrier_choice {
    uint32_t place;
    uint8_t rank;   /* the key's number in the table, from 1, or 0 if there is no such field */
    uint8_t number; /* the severity or the facility that it names */
};

/* A run's labels, read once. It starts zeroed, and the caller frees `fields`. */
struct carrier_labels {
    struct field_list fields;
    struct carrier_choice choices[CARRIER_PART_COUNT];
    bool has_unread_fields;
};

/* Borrows from the text. */
void carrier_read_labels(struct carrier_labels *labels, struct slice json);

struct carrier {
    struct field_list *fields;
    size_t end; /* the fields from here on are the line's own */
    struct carrier_choice choices[CARRIER_PART_COUNT];
};

/* Adds the attributes and then the labels to `fields`. */
void carrier_begin(struct carrier *carrier, const struct carrier_labels *labels,
                   struct slice attributes, struct field_list *fields, struct record *record);

/* Fills in the host, app, pid and msgid that the record lacks. */
void carrier_give_names(const struct carrier *carrier, struct record *record);

/* Sets the facility and the severity, as far as it has them. Gives whether it has a severity. */
bool carrier_give_priority(const struct carrier *carrier, struct record *record);

/* Whether the line comes from another logpond's sink, and so has been read already. */
static inline bool carrier_is_relay(const struct carrier *carrier)
{
    return carrier->choices[CARRIER_RELAY].rank;
}

/* False if the carrier itself names another app. */
bool carrier_allows_app(const struct carrier *carrier, struct slice app);

/* Removes the fields whose values the record has taken, and gives trace ids their one spelling. If
 * the carrier's names `are_defaults`, those that the line overruled go too. A host, app or pid that
 * is still missing is looked for among the line's own fields. */
void carrier_end(const struct carrier *carrier, bool are_defaults, struct record *record);
