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

/* Whether a path is one of them, or is one's rotated file. */
bool own_output_includes(const struct own_output *own, const char *path);

/* Whether a pattern is plainly aimed at one. Others may still match one as the server runs. */
bool own_output_meets(const struct own_output *resolved, const char *pattern);
