/* A file's path, with {field}s and {date} in it. A value never adds or climbs a folder. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/record.h"
#include "record/time/zone.h"

/* Immutable, so threads may share one. */
struct path_template;

/* A relative path starts at `base`, an absolute folder whose name is taken literally. */
struct path_template *path_template_parse(const char *text, const char *base, struct error *error);
void path_template_free(struct path_template *path);

/* The absolute folder that every path is under: all that comes before the first name with a field
 * in it, or before the file's name. It ends in a slash only if it is the root. */
const char *path_template_folder(const struct path_template *path);

/* The file's name within that folder if the template has no field, else NULL. */
const char *path_template_fixed_name(const struct path_template *path);

/* The whole template as an absolute path, in one spelling. With no field, it is the file's path. */
const char *path_template_text(const struct path_template *path);

bool path_template_has_date(const struct path_template *path);

/* Whether they have the same text around their fields, once "." and repeated slashes are left out.
 * Which fields does not matter, since a host and an app may have one name. */
bool path_template_is_like(const struct path_template *a, const struct path_template *b);

/* Appends the record's path, relative to the folder. No name in it is empty, "." or "..", or so
 * long that it leaves no room for a rotation's suffix. {date} is that of `received` in `zone`. */
void path_template_append(const struct path_template *path, const struct record *record,
                          const struct zone *zone, struct buffer *out);

/* Appends whose file the record's is, for sharing out space: the value of {host}, or else of
 * {peer}, or else of the first field that is no time. With none of those, it appends the template.
 */
void path_template_append_source(const struct path_template *path, const struct record *record,
                                 struct buffer *out);
