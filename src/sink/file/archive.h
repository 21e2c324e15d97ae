/* The files that a sink has rotated, oldest first. It has them compressed, and deletes them when
 * told to. It belongs to the sink's thread. */
#pragma once

#include "sink/file/compressor.h"
#include "sink/file/file_set.h"

struct rotated_file {
    TAILQ_ENTRY(rotated_file) link;
    char *path; /* without a compressor's suffix */
    int64_t last_received;
    uint64_t size;
    bool is_plain;
    bool has_job;
    struct compression_job job;
};

struct archive {
    TAILQ_HEAD(rotated_list, rotated_file) files;
    uint64_t size; /* of all of them */

    /* The rest is private. */
    struct file_set *set;
    struct compressor *compressor;
    size_t jobs;
    int64_t retry_due; /* on the steady clock, after a compression has failed */
};

/* Fills in a zeroed archive from the ledger's facts. It is to be closed even if this fails. */
bool archive_open(struct archive *archive, struct file_set *set, struct slice facts,
                  enum compression compression, struct error *error);
void archive_close(struct archive *archive);

/* The time of a live file's last record, or if need be, just after that of its path's newest
 * rotated file. So a path's files sort in the order written. */
int64_t archive_time_for(const struct archive *archive, const struct log_file *file);

/* A free name for the rotation of `file`, for the caller to free: its path and that time in UTC,
 * which becomes its `last_received`. */
char *archive_name_for(const struct archive *archive, struct log_file *file);

bool archive_is_rotated_name(struct slice name);

/* Takes over `path`. */
void archive_add(struct archive *archive, char *path, int64_t last_received);

/* Deletes the oldest file. A failure is reported, and the file is tried again at the next start. */
void archive_delete_oldest(struct archive *archive);

/* Takes note of finished compressions. Returns how long until it should be called again, or NEVER.
 */
int64_t archive_tend(struct archive *archive);
