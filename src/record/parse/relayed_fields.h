/* Carries fields through RFC 5424, from one logpond to the next.
 *
 * That format writes them after the message as key=value, which any receiver can store and anyone
 * can read. One more element of structured data tells logpond how to take them back:
 *
 *     [fields@32473 length="19" types="tj"] paid user=ann status=200
 *
 * `length` counts the bytes of the pairs. `types` has a letter for each, t for text or j for JSON.
 * A last m says that the members of the message, which is JSON, are fields too; they have no pairs.
 * Before those come, percent-encoded, any `host`, `app`, `pid` or `msgid` that the header would cut
 * or escape. With the element, nothing in the message overrules the header.
 */
#pragma once

#include "base/buffer.h"
#include "record/parse/field_list.h"

/* The record's structured data, with that element last if it needs one. May use `scratch`. */
struct slice relayed_fields_describe(const struct record *record, struct buffer *scratch);

/* For a record just read as RFC 5424: if it ends in such an element, and its message in the pairs
 * described, moves those to `fields` and removes the element. Otherwise leaves them, and
 * notes that the fields of a cut record are unread. */
bool relayed_fields_restore(struct field_list *fields, bool is_cut, struct record *record);
