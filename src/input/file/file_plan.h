/* What a configuration says about following files. It is a copy, so that a reload need not wait
 * until the follower's thread, which a bad disk may hold up, has let go of the one before. */
#pragma once

#include "input/file/own_output.h"
#include "input/input.h"

struct file_input {
    char *name;
    struct buffer patterns; /* each with a NUL */
    char *zone;
    char *encoding;
    size_t max_record;
    struct quota quota;
    bool starts_at_end;
};

struct file_plan {
    struct file_input *inputs;
    size_t count;
    struct own_output own;
};

/* Copies those of the inputs that have `files`, and takes over `own`. */
struct file_plan *file_plan_new(const struct input *inputs, size_t count, struct own_output own);

/* Accepts NULL. */
void file_plan_free(struct file_plan *plan);

/* The first input with a pattern that matches the path, or NULL. */
const struct file_input *file_plan_find(const struct file_plan *plan, const char *path);
