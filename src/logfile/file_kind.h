/* What a file's start and its name tell about it. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

bool file_kind_is_database(struct slice head);

/* If the file is not text, says what it is, and how to import it if there is a way. Else NULL. */
const char *file_kind_of_binary(struct slice head, const char *path);

/* Noon, counted as if it were UTC, of the last date in the path, as in "syslog-20260304.gz" or
 * "2026/03/04/app.log". Gives NEVER if there is none. */
int64_t file_kind_date(const char *path);

/* The program that a file is named for: "dpkg" for "dpkg.log.1.gz", and "nginx" for
 * "nginx/error.log". It is a part of `path`, or empty if the name does not tell. */
struct slice file_kind_app(const char *path);

/* The name of the folder that the file is in, or empty. */
struct slice file_kind_folder(const char *path);
