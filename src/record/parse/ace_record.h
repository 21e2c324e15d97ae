/* The logging record of the ACE framework. Numbers are in the order that the first byte names.
 *
 *     u8 little-endian?, 3 bytes of padding, u32 length of the rest
 *     u32 priority, u32 pid, i64 seconds, u32 microseconds, u32 length of the text, text, NUL */
#pragma once

#include "record/parse/field_list.h"

/* Reads a frame, which may be cut, into a record that holds the defaults. The message keeps its
 * NUL. A frame that ends before its text starts becomes the message. */
void ace_record_parse(struct slice frame, struct field_list *fields, struct record *record);
