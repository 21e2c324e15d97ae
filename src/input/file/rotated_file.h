/*
 * Interprets the names that logrotate, Docker, the kubelet and logging libraries give to rotated
 * files. A series is a live file with its rotated ones, and is named by the live file's path.
 */
#pragma once

#include "base/slice.h"

/* The path without a compressor's suffix. */
struct slice rotated_file_unpacked(const char *path);

/* "app.log" for "app.log.2.gz", "app.log-20260304" and "app-2026-03-04.log". Any other path is its
 * own series. For the caller to free. */
char *rotated_file_series(const char *path);

/* Orders two files of `series` by their names, the older first. */
int rotated_file_compare(const char *series, const char *a, const char *b);

/* What the name of a file of `series` starts with, after a rotation of any kind. */
struct slice rotated_file_stem(const char *series);

/* Whether a count, and not a date, sets it apart from its series. */
bool rotated_file_is_counted(const char *path);
