/* The `exactly` and `like` stages, which select the records behind a row when no filter can. They
 * compare values in the same way as `stats`, `top` and `patterns` group them. */
#pragma once

#include "query/pattern/pattern_merge.h"
#include "query/stage/stage.h"

extern const struct stage_type exactly_stage, like_stage;

/* Appends any bytes in quotes, as `exactly` reads them. */
void origin_append_text(struct slice text, struct buffer *out);

/* Appends the `like` that passes the leaves that were merged into this pattern, and no others. */
void origin_append_like(const struct pattern_leaf *leaves, size_t count, struct slice pattern,
                        struct buffer *out);
