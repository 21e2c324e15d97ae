/* Decides which files a sink may write. A sink that rotates must have its files to itself, or it
 * would compress and delete another writer's lines. Sinks that only append may share.
 *
 * An open file is locked. A closed file is held by its mark for as long as the owner named in
 * the mark is active. A sink of this server is active while its path is configured. A sink of
 * another server is active while it has a claim file in its state-dir. A crash leaves the claim
 * in place, since the replay needs the log files as they were. */
#pragma once

#include <errno.h>

#include "logfile/owner_mark.h"
#include "sink/file/log_folder.h"
#include "sink/sink.h"

/* The error's code when a file is another's. */
enum { OWNER_TAKEN = EEXIST };

struct owner {
    const struct sink_setup *setup;
    const struct log_folder *folder;
    const char *path; /* the whole template */
    bool is_exclusive;

    /* The rest is private, and starts zeroed. */
    uint32_t path_checksum;
    uint32_t shape_checksum;
    struct writer_turn *turn;
};

/* Waits for a sink that has left the configuration to finish with these files. The owner is to be
 * stopped even if this fails. */
bool owner_start(struct owner *owner, struct error *error);

/* `is_clean` says that no file holds a line that a replay would look for. */
void owner_stop(struct owner *owner, bool is_clean);

/* Whether the sink may have the file at `path`, as far as can be told without opening it. To open
 * and close one of this server's databases would drop SQLite's locks. */
bool owner_may_open(const struct owner *owner, const char *path, struct error *error);

/* Takes an open file until log_folder_unlock, unless it is another's. */
bool owner_lock(const struct owner *owner, int fd, const char *path, struct error *error);

/* Whether a mark says that this sink, under any name or state-dir, made the file that was live at
 * `path`, and nobody else has a claim to it. */
bool owner_made_file(const struct owner *owner, const struct owner_mark *mark, struct slice path);

/* Whether a file is that of a server which has stopped and may start again, and this sink would in
 * time compress or delete its lines. If `fd` is -1, looks at `path`. */
bool owner_would_rotate_foreign(const struct owner *owner, int fd, const char *path);

/* Makes the mark of the file that is or was live at `path` name this owner, unless another shares
 * the file. If `fd` is -1, opens `location` where that is needed. */
void owner_sign(const struct owner *owner, int fd, const char *location, struct slice path,
                const char *source, bool is_adopted);
