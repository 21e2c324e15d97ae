/* A marker is a few numbers in a small file, such as a cursor or the spool's identity. The file
 * has two slots that are overwritten in turn. So saving needs no free space, and a torn write
 * leaves the previous values in the other slot. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct spool_id {
    uint8_t bytes[16];
};

enum { MARKER_VALUES = 6 };

struct marker {
    struct spool_id spool_id;
    uint64_t sequence;              /* counts the saves */
    uint64_t values[MARKER_VALUES]; /* 0 for those that the file's version lacks */
};

enum marker_state { MARKER_SOUND, MARKER_MISSING, MARKER_DAMAGED, MARKER_FAILED };

/* Sets the error for MARKER_FAILED: a file that cannot be read, or is from a later release. */
enum marker_state marker_load(const char *path, struct marker *marker, struct error *error);

/* Makes the file afresh. Both of these return once the marker is on stable storage. */
bool marker_create(const char *path, struct marker *marker, struct error *error);
bool marker_save(const char *path, struct marker *marker, struct error *error);
