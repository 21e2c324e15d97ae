/* The file in which a cursor outlasts a restart. Calls for one file must not overlap, and are made
 * without the spool's monitor. */
#pragma once

#include "spool/cursor.h"
#include "spool/marker.h"

#define CURSOR_FILE_SUFFIX ".cursor"

struct saved_cursor {
    uint64_t position;
    uint64_t born;
    uint64_t until;
    uint64_t offer_limit;
    struct cursor_receipt receipt;
};

/* Set the path and zero the rest. The path is NULL in a temporary spool, where nothing is saved. */
struct cursor_file {
    char *path;
    bool exists;
    struct marker marker; /* what is on stable storage */
};

/* Leaves `saved` as it is if the file is damaged or belongs to another spool, and sets the file
 * aside. */
bool cursor_file_load(struct cursor_file *file, const struct spool_id *id,
                      struct saved_cursor *saved, struct error *error);

/* Both functions return once the values are on stable storage. cursor_file_update writes only if
 * the file exists and holds other values. */
bool cursor_file_create(struct cursor_file *file, const struct spool_id *id,
                        struct saved_cursor saved, struct error *error);
bool cursor_file_update(struct cursor_file *file, const struct spool_id *id,
                        struct saved_cursor saved, struct error *error);

bool cursor_file_remove(struct cursor_file *file, struct error *error);

/* The offer limit that is on stable storage. */
uint64_t cursor_file_offer_limit(const struct cursor_file *file);
