/* A thread that replaces rotated files with compressed ones. The original goes only once its copy
 * is on stable storage, so after a crash the job is simply done again. */
#pragma once

#include <sys/queue.h>

#include "logfile/rotated_name.h"
#include "sink/file/log_folder.h"

/* The values of the `compress` key, in the order of enum compression. */
extern const char *const compression_names[];

/* The compressor owns a job from compressor_add until it is collected or withdrawn. */
struct compression_job {
    const char *path;
    TAILQ_ENTRY(compression_job) link;
    enum { JOB_WAITING, JOB_RUNNING, JOB_FINISHED } state;
};

struct compressor;

struct compressor *compressor_start(const struct log_folder *folder, enum compression compression,
                                    struct error *error);

/* Abandons the jobs that are left. Accepts NULL. */
void compressor_stop(struct compressor *compressor);

void compressor_add(struct compressor *compressor, struct compression_job *job);

/* Takes a job back, ending it early if it has begun. Afterwards its files are left alone. */
void compressor_withdraw(struct compressor *compressor, struct compression_job *job);

/* A finished job, or NULL. */
struct compression_job *compressor_collect(struct compressor *compressor);
