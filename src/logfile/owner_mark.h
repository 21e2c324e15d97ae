/* A mark says which sink owns a file. It is kept in an extended attribute, so it is the same
 * through every link and spelling of the path, other servers see it, and it outlasts the
 * state-dir. Some file systems cannot store marks.
 *
 * An owner is a path template on one server, and not a sink's name, which may change. Checksums
 * stand in for texts so that a mark fits in the inode. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/slice.h"

/* The numbers are stored. */
enum {
    MARK_EXCLUSIVE = 1, /* the owner rotates its files, and so can share none */
    MARK_FIXED = 2,     /* its path has no field */
    MARK_ADOPTED = 4    /* see LEDGER_ADOPTED */
};

struct owner_mark {
    unsigned flags;
    uint32_t path;  /* the checksum of the whole template */
    uint32_t shape; /* the checksum of the template's part below the folder */
    uint32_t name;  /* the checksum of the file's name below the folder, before any rotation */
    char source[NAME_MAX + 1]; /* see struct ledger_entry */
    char state_dir[PATH_MAX];
};

/* Reads from `fd`, or if that is -1, from `path`. Returns whether there is a mark. */
bool owner_mark_read(int fd, const char *path, struct owner_mark *mark);

/* A failure is ignored, since the ledger and the lock on an open file still do most of the work. */
void owner_mark_write(int fd, const struct owner_mark *mark);
