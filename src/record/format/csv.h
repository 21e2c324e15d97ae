/* Comma-separated values as in RFC 4180, in which a sender's text stays text in a spreadsheet. */
#pragma once

#include "base/buffer.h"

/* The names of the columns of the format `csv`. */
#define FORMAT_CSV_HEAD                                                                            \
    "time,received,peer,input,host,facility,severity,app,pid,msgid,message,fields"

/* Escapes control characters as escape.h does, and puts an apostrophe before what could be taken
 * for a formula. */
void csv_append_cell(struct slice text, bool keeps_newlines, struct buffer *out);
