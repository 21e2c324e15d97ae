/* Appends JSON to a buffer, and puts the commas in. A `key` is NULL inside an array, and is
 * otherwise the program's own, so it needs no escaping. */
#pragma once

#include "base/buffer.h"

/* `bracket` is '{' or '[', and for json_close, '}' or ']'. */
void json_open(struct buffer *out, const char *key, char bracket);
void json_close(struct buffer *out, char bracket);

void json_number(struct buffer *out, const char *key, uint64_t number);
void json_boolean(struct buffer *out, const char *key, bool value);
void json_string(struct buffer *out, const char *key, struct slice text);

/* In seconds, to the millisecond. */
void json_duration(struct buffer *out, const char *key, int64_t duration);

/* In UTC, as the `json` format writes times. One outside the years 1 to 9999 is clamped. */
void json_time(struct buffer *out, const char *key, int64_t time);

void json_null(struct buffer *out, const char *key);
