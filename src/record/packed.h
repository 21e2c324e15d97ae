/* Copies of records, packed one after another in a buffer. They take a third of the memory that
 * an array of records would. The layout is never stored, and only packed_append may write it.
 *
 * All of a record is kept but `raw`. A field whose value lies within the message or the structured
 * data still does so afterwards. Packed bytes may be moved, joined, and cut between records. */
#pragma once

#include "base/buffer.h"
#include "record/parse/field_list.h"

/* So many bytes may be read past the end of any text of a packed record. */
enum { PACKED_PADDING = 32 };

void packed_append(struct buffer *packed, const struct record *record);

/* Takes the first record off `packed`, which must have one. The record borrows from those bytes,
 * and from `fields`, which is cleared first. */
void packed_take(struct slice *packed, struct field_list *fields, struct record *record);

/* For a record that packed_take gave: bytes that two records share just if they have the same peer,
 * input, host and app. */
struct slice packed_sender(const struct record *record);
