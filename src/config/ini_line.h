/*
 * Handles the parts of an INI line that inih does not: quotes, the comments outside them, and the
 * characters that come along when text is pasted from a web page.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends the line without its comment. Outside quotes, Unicode's other spaces become plain ones
 * and invisible characters go. Fails on a NUL, and on a curly quote that stands for a real one. */
bool ini_line_clean(struct slice line, struct buffer *out, struct error *error);

/* The length of the quotation that starts `text`, with both quotes, or 0 if none does or it never
 * ends. Within it a backslash guards the next character, as in a filter. */
size_t ini_line_quotation(struct slice text);

/* A copy for the caller to free. If all of `text` is one quotation, its quotes are taken off, and
 * so is the backslash before each such quote within. Other backslashes stay. */
char *ini_line_unquote(struct slice text);
