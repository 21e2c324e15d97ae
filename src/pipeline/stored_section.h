/* A section's lines as generations and plans store them: keys and values in turn, then an empty
 * key. */
#pragma once

#include "base/wire.h"
#include "config/ini_file.h"

/* Appends the lines whose keys are wanted, or all of them if `wants` is NULL. */
void stored_section_put(struct buffer *out, const struct section *section,
                        bool (*wants)(const char *key));

/* The section borrows `kind`. */
struct section stored_section_take(struct wire_reader *reader, char *kind, struct slice name);
void stored_section_free(struct section *section);
