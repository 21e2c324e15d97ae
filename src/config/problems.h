/* The mistakes found in a configuration, gathered so that one pass reports them all. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

struct ini_place {
    const char *file;
    unsigned line; /* 0 for the file as a whole */
};

/* Starts zeroed. */
struct problems {
    struct problem *list;
    size_t count;
};

/* The text is "what is wrong; how to fix it". Copies all that it is given. */
void problems_add(struct problems *problems, struct ini_place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Moves those whose text holds `words`, in any case, to `into`. */
void problems_move(struct problems *problems, const char *words, struct problems *into);

/* Writes a warning for each, and frees the problems. */
void problems_warn(struct problems *problems);

/* Appends a "FILE:LINE: text" line for each, escaped, with each file's in line order. */
void problems_describe(const struct problems *problems, struct buffer *out);

/* Writes those lines on standard error, and frees the problems. */
void problems_report(struct problems *problems);

void problems_free(struct problems *problems);
