/* One `set.FIELD = TEMPLATE` of a rule. */
#pragma once

#include "record/format/template.h"
#include "record/rule/field_edit.h"

/* Immutable, so threads may share one. */
struct setter {
    char *name;
    struct property target;
    struct template_parts value;
    size_t literal_length;
    bool is_constant;
    uint8_t priority; /* a constant severity or facility */
};

/* The caller must call setter_free even after a failure. */
bool setter_parse(struct setter *setter, const char *name, const char *value, struct error *error);
void setter_free(struct setter *setter);

/* A property that a rule may name as the one to change. It borrows `name`. */
bool setter_parse_target(struct slice name, struct property *target, struct error *error);

/* Leaves the record alone if a field of the template is absent, or the result does not suit the
 * target. `zone` is for a time that names none. */
void setter_apply(const struct setter *setter, struct record *record, const struct zone *zone,
                  struct field_editor *editor);

/* Sets the message, host, app, pid or msgid. Borrows the text. */
void setter_put_text(struct record *record, enum property_kind kind, struct slice text);
