/* Turns the text of senders that do not use UTF-8 into UTF-8, through iconv. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Refuses a name that iconv does not know, and an encoding such as UTF-16 that does not write
 * digits, letters and line ends as ASCII does, since frames are cut before they are converted. */
bool encoding_check(const char *name, struct error *error);

/* Keeps the conversions that it used last. It belongs to one thread. */
struct encoding_converter;

struct encoding_converter *encoding_converter_new(void);
void encoding_converter_free(struct encoding_converter *converter);

/* The result is valid while `text` is, until the next call. A byte that the encoding does not allow
 * is written like \xfc. Text comes back as it is if iconv no longer knows the name, or if a word
 * starts with UTF-8's byte order mark, by which RFC 5424 declares UTF-8. */
struct slice encoding_convert(struct encoding_converter *converter, struct slice name,
                              struct slice text);
