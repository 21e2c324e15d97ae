/* A pattern like "from {ip} port", which is looked for anywhere in a message, ignoring ASCII case.
 *
 * A hole between two texts takes all up to the first place where the second fits. A hole at either
 * end takes one word, or with dots, as in {rest...}, all that is left. {_} gives no field. */
#pragma once

#include "base/error.h"
#include "record/extract/findings.h"

/* Immutable, so threads may share one. */
struct hole_pattern;

/* Takes the text between the quotes. On failure `offset` is that of the mistake in it. */
struct hole_pattern *hole_pattern_parse(struct slice text, size_t *offset, struct error *error);
void hole_pattern_free(struct hole_pattern *pattern);

const struct slice *hole_pattern_keys(const struct hole_pattern *pattern, size_t *count);

/* After a failure, the findings are to be thrown away. */
bool hole_pattern_match(const struct hole_pattern *pattern, struct slice message,
                        struct findings *findings);
