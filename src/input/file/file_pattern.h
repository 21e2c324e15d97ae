/* The patterns of an input's `files`: paths with a shell's wildcards, and ** for any folders. */
#pragma once

#include "base/buffer.h"
#include "config/setting.h"

/* Loops over the NUL-terminated texts in a buffer. */
#define FOR_EACH_TEXT(text, list)                                                                  \
    for (const char *(text) = (list)->data; (text) && (text) < (list)->data + (list)->length;      \
         (text) += strlen(text) + 1)

struct file_patterns {
    struct buffer texts; /* absolute, each with a NUL */
    struct ini_place place;
};

extern const struct setting_type setting_file_patterns;

bool file_pattern_matches(const char *pattern, const char *path);

/*
 * Returns the leading components of a pattern that have no wildcard, as a path for the caller to
 * free. `rest` is set to the remainder, which is empty or starts with a slash.
 */
char *file_pattern_root(const char *pattern, const char **rest);
