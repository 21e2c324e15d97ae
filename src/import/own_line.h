/* Reads back the lines of logpond's `json` and `pretty` formats, of which an input would keep less.
 * Each fills in all of the record but its position, or returns false. */
#pragma once

#include "record/parse/field_list.h"
#include "record/time/timestamp.h"

/* Adds to `fields`, which the caller is to put in the record. */
bool own_line_read_json(struct slice line, const struct timestamp_reader *times,
                        struct field_list *fields, struct record *record);

bool own_line_read_pretty(struct slice line, struct timestamp_reader *times, struct record *record);
