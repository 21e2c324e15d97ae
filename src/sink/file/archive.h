/* The files that a sink has rotated, by the times in their names. It has them compressed, and
 * deletes them when told to. It belongs to the sink's thread. */
#pragma once

#include "sink/file/compressor.h"
#include "sink/file/file_set.h"

/* How often a busy compressor is looked at. */
#define ARCHIVE_POLL_INTERVAL (200 * MILLISECOND)

struct rotated_file {
    TAILQ_ENTRY(rotated_file) link;
    char *path;   /* without a compressor's suffix */
    char *source; /* or NULL; struct ledger_entry explains this and the next two */
    struct time_range received;
    uint64_t order;
    uint64_t size;
    bool is_plain;
    bool has_job;
    struct compression_job job;
};

struct archive {
    TAILQ_HEAD(rotated_list, rotated_file) files;
    size_t count;
    uint64_t size;    /* of all of them */
    uint64_t pending; /* of those that await compression */

    /* The rest is private. */
    struct file_set *set;
    struct compressor *compressor;
    size_t jobs;
    int64_t retry_due; /* on the steady clock, after a compression has failed */
};

/* Fills in a zeroed archive from the ledger's entries. It is to be closed even if this fails. */
bool archive_open(struct archive *archive, struct file_set *set, struct slice entries,
                  enum compression compression, struct error *error);
void archive_close(struct archive *archive);

/* A free name for the rotation of `file`, for the caller to free: its path and its latest time of
 * receipt. That time is moved on if need be, so that a path's files sort in the order written. */
char *archive_name_for(const struct archive *archive, struct log_file *file);

void archive_add(struct archive *archive, const struct ledger_entry *entry);

/* A failure is reported, and the file is tried again at the next start. */
void archive_delete(struct archive *archive, struct rotated_file *file);

/* Takes note of finished compressions. Returns how long until it should be called again, or NEVER.
 */
int64_t archive_tend(struct archive *archive);
