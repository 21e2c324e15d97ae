/* The files that an import is given, with those in its folders. */
#pragma once

#include "import/import.h"

struct import_file {
    char *path; /* "-" for standard input */
    uint64_t size;
    int64_t modified;
};

struct import_files {
    struct import_file *items;
    size_t count;
    uint64_t size;
};

/* Lists them oldest first, so that the store gets its records roughly in order. In a folder it
 * passes over hidden names, special files, and the `own_folders`, which end with NULL. Reports what
 * it cannot list, and counts that in the totals. */
struct import_files import_files_list(char *const *paths, const char *const *own_folders,
                                      struct import_totals *totals);
void import_files_free(struct import_files *files);

/* Imports one of them, in the way that its contents call for. */
void import_files_read(struct import *import, const char *path);
