/* The fields that an extractor has found in one message, before they join the record. */
#pragma once

#include "base/short_slice.h"
#include "record/parse/field_list.h"

struct findings {
    struct field_list list;
    const struct slice *wanted; /* NULL if every key is wanted */
    size_t wanted_count;
    bool has_unique_keys; /* the extractor never gives a key twice */
    bool is_verbatim;     /* the values of pairs keep their quotes and escapes */
    bool keeps_count;     /* see extractor_keep_count */
};

ALWAYS_INLINE bool findings_wants(const struct findings *findings, struct slice key)
{
    for (size_t i = 0; i < findings->wanted_count; i++) {
        if (short_slice_equals(findings->wanted[i], key))
            return true;
    }
    return !findings->wanted;
}

/* Whether the text is a plain decimal number. One like 007 or 12e34 is more likely a name, and one
 * of over 15 digits would be rounded by most readers of JSON. */
bool findings_is_number(struct slice text);

/* These two borrow the key and the value, and do nothing if the key is not wanted. */
ALWAYS_INLINE void findings_add_text(struct findings *findings, struct slice key,
                                     struct slice value)
{
    if (findings_wants(findings, key))
        field_list_add(&findings->list, (struct field){key, value, FIELD_TEXT});
}

ALWAYS_INLINE void findings_add(struct findings *findings, struct slice key, struct slice value)
{
    if (!findings_wants(findings, key))
        return;
    bool is_number = value.length && value.data[0] <= '9' && findings_is_number(value);
    field_list_add(&findings->list,
                   (struct field){key, value, is_number ? FIELD_JSON : FIELD_TEXT});
}

/* Gives the record a new array of fields, in the list's lasting arena. */
void findings_join(struct findings *findings, struct record *record);
