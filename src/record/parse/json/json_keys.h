/* The keys under which logging libraries write a record's message, level, time and sender. */
#pragma once

#include "record/parse/json/json_record.h"
#include "record/property.h"

enum { JSON_MOST_USED_KEYS = 8 };

/* The members whose values the record took, by their places among the fields. */
struct json_used_keys {
    size_t places[JSON_MOST_USED_KEYS];
    size_t count;
    bool has_message;
    bool has_level_name;
    bool has_time;
};

/* The object's members are the fields from `first` to before `end`. Fills in the record from them,
 * as json_record.h describes, and its message only in the setting JSON_ALONE. `is_dated` says that
 * a header or a wrapper gave the record its time. */
void json_keys_apply(const struct timestamp_reader *times, enum json_setting setting, bool is_dated,
                     struct field_list *fields, size_t first, size_t end, struct record *record,
                     struct json_used_keys *used);

/* Whether a member of this name may give the record's severity. */
bool json_keys_is_level(struct slice key);

/* False if JSON text, however broken, surely has no key that gives the property. */
bool json_keys_may_give(struct slice text, const struct property *property);
