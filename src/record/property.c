#include "record/property.h"

#include "base/memory.h"
#include "base/short_slice.h"
#include "base/spelling.h"
#include "record/priority.h"

static const char *const names[] = {
    [PROPERTY_TIME] = "time",         [PROPERTY_RECEIVED] = "received",
    [PROPERTY_PEER] = "peer",         [PROPERTY_INPUT] = "input",
    [PROPERTY_HOST] = "host",         [PROPERTY_FACILITY] = "facility",
    [PROPERTY_SEVERITY] = "severity", [PROPERTY_APP] = "app",
    [PROPERTY_PID] = "pid",           [PROPERTY_MSGID] = "msgid",
    [PROPERTY_MESSAGE] = "message",
};

const char *property_name(enum property_kind kind)
{
    return kind == PROPERTY_FIELD ? "fields" : names[kind];
}

static struct spelling spell(struct slice name)
{
    struct spelling spelling = spelling_of(name);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        spelling_offer(&spelling, names[i]);
    spelling_offer(&spelling, "fields.NAME");
    return spelling;
}

bool property_is_near(struct slice name)
{
    return spell(name).nearest != NULL;
}

bool property_parse(struct slice name, struct property *property, struct error *error)
{
    struct slice prefix = SLICE("fields.");
    if (name.length > prefix.length &&
        slice_is_keyword(slice_head(name, prefix.length), prefix.data)) {
        *property = (struct property){PROPERTY_FIELD, slice_after(name, prefix.length)};
        return true;
    }
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        if (slice_is_keyword(name, names[i])) {
            *property = (struct property){.kind = (enum property_kind)i};
            return true;
        }
    }
    struct spelling spelling = spell(name);
    error_set(error, "unknown field \"%.*s\"", SLICE_PRINTF(name));
    return spelling_advise(&spelling, error);
}

static const struct field *find_field(const struct record *record, struct slice key)
{
    for (size_t i = 0; i < record->field_count; i++) {
        if (short_slice_equals(record->fields[i].key, key))
            return &record->fields[i];
    }
    return NULL;
}

struct slice property_text(const struct property *property, const struct record *record)
{
    switch (property->kind) {
    case PROPERTY_PEER:
        return record->peer;
    case PROPERTY_INPUT:
        return record->input;
    case PROPERTY_HOST:
        return record->host;
    case PROPERTY_FACILITY:
        return priority_facility_name(record->facility);
    case PROPERTY_SEVERITY:
        return priority_severity_name(record->severity);
    case PROPERTY_APP:
        return record->app;
    case PROPERTY_PID:
        return record->pid;
    case PROPERTY_MSGID:
        return record->msgid;
    case PROPERTY_MESSAGE:
        return record->message;
    case PROPERTY_FIELD: {
        const struct field *field = find_field(record, property->key);
        return field ? field->value : (struct slice){0};
    }
    case PROPERTY_TIME:
    case PROPERTY_RECEIVED:
        break;
    }
    return (struct slice){0};
}
