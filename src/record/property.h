/* The parts of a record by the names that filters and templates use. */
#pragma once

#include "base/error.h"
#include "record/record.h"

enum property_kind {
    PROPERTY_TIME,
    PROPERTY_RECEIVED,
    PROPERTY_PEER,
    PROPERTY_INPUT,
    PROPERTY_HOST,
    PROPERTY_FACILITY,
    PROPERTY_SEVERITY,
    PROPERTY_APP,
    PROPERTY_PID,
    PROPERTY_MSGID,
    PROPERTY_MESSAGE,
    PROPERTY_FIELD /* "fields.KEY" */
};

struct property {
    enum property_kind kind;
    struct slice key; /* for PROPERTY_FIELD; points into the name that was parsed */
};

static inline bool property_is_time(const struct property *property)
{
    return property->kind == PROPERTY_TIME || property->kind == PROPERTY_RECEIVED;
}

/* Names ignore case; a field's key does not. */
bool property_parse(struct slice name, struct property *property, struct error *error);

/* The value as unescaped text, or empty if it is absent. The two times have no text of their own,
 * and give the empty slice. */
struct slice property_text(const struct property *property, const struct record *record);

/* The name that property_parse takes, or for PROPERTY_FIELD that of them all, "fields". */
const char *property_name(enum property_kind kind);

/* Whether the name may be a field's, misspelt. */
bool property_is_near(struct slice name);
