/* The files that this server writes. To follow one would send each record round for ever. */
#pragma once

#include "base/buffer.h"
#include "record/format/path_template.h"

/* Starts zeroed. */
struct own_output {
    struct buffer patterns; /* each with a NUL; a folder stands for all that is in it */
};

void own_output_add_path(struct own_output *own, const char *path);
void own_output_add_template(struct own_output *own, const struct path_template *path);

/* A copy in which links are followed, as far as the paths exist now. It may block. */
struct own_output own_output_resolve(const struct own_output *own);

/* Whether the server writes this path, or the path is a rotated form of one that it writes. */
bool own_output_includes(const struct own_output *own, const char *path);

/*
 * Whether an input's pattern plainly matches the server's output. A pattern that passes may still
 * match an output file at run time.
 */
bool own_output_meets(const struct own_output *resolved, const char *pattern);
