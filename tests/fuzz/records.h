/* For the targets that make records, or use them. */
#pragma once

#include "record/format/format.h"
#include "record/format/path_template.h"
#include "record/parse/parser.h"

/* Parses the second line of the input, and gives the first as text for the caller to free. The
 * record is valid until the next call. */
char *records_split_input(struct slice input, struct record *record);

/* Appends the record, as a new formatter writes it. */
void records_format(const struct format *format, const struct record *record, struct buffer *out);

/* The record's path stays under the template's folder, and is one that the system takes. */
void records_require_safe_path(const struct path_template *path, const struct record *record);
