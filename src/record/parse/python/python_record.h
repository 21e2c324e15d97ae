/* The pickled attributes of a LogRecord, as Python's SocketHandler and DatagramHandler send them.
 */
#pragma once

#include "record/parse/field_list.h"

/* Reads a frame into a record that holds the defaults. A frame with no readable message becomes the
 * message. Returns false if it could read only some of the attributes. */
bool python_record_parse(struct slice frame, struct field_list *fields, struct record *record);
