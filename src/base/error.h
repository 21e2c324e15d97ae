/* A failure as a value: "what went wrong: why; how to fix it", in lower case with no full stop.
 *
 * A function that can fail takes one last, returns false or NULL, and fills it in. It is logged
 * once, by the caller that decides what happens next. The setters return false, so that
 * `return error_set(...)` ends a function. */
#pragma once

#include <stdbool.h>

struct error {
    int code; /* the errno behind it, or 0 */
    char text[1024];
};

bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The formatted text, then ": " and what errno says. */
bool error_from_errno(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds "; " and a remedy to an error that is already set. */
bool error_add_fix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
