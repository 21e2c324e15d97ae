#include "sink/store/store_encoder.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/thread.h"

/* The memory that encoding takes. */
struct workspace {
    struct buffer packed;
    struct block_writer *writer;
    bool is_taken;
};

/* The work on one block. Each job has its own thread, which is cheap to start compared with
 * encoding a block. */
struct job {
    struct store_encoder *encoder;
    uint64_t turn;
    pthread_t thread;
    struct workspace *workspace;
    struct block_options options;
    struct buffer notes;
    struct buffer block;
};

struct store_encoder {
    store_committer *commit;
    void *context;
    struct workspace *workspaces;
    size_t workspace_count;
    struct job *jobs; /* a ring */
    size_t job_count;
    uint64_t submitted;
    uint64_t joined;

    struct monitor monitor; /* guards the members below, and `is_taken` */
    uint64_t committed;
    bool has_failed;
    struct error failure;
};

struct store_encoder *store_encoder_new(size_t threads, store_committer *commit, void *context)
{
    struct store_encoder *encoder = memory_zeroed(sizeof *encoder);
    encoder->commit = commit;
    encoder->context = context;
    encoder->workspace_count = threads;
    encoder->workspaces = memory_zeroed(threads * sizeof *encoder->workspaces);
    encoder->job_count = threads * STORE_ENCODER_DEPTH;
    encoder->jobs = memory_zeroed(encoder->job_count * sizeof *encoder->jobs);
    monitor_init(&encoder->monitor);
    return encoder;
}

static void encode(struct job *job)
{
    job->block.length = 0;
    struct workspace *workspace = job->workspace;
    if (workspace->packed.length == 0)
        return;
    if (!workspace->writer)
        workspace->writer = block_writer_new();
    block_write(workspace->writer, buffer_slice(&workspace->packed), job->options, &job->block);
    workspace->packed.length = 0;
}

static void *run_job(void *untyped)
{
    struct job *job = untyped;
    struct store_encoder *encoder = job->encoder;
    encode(job);

    monitor_lock(&encoder->monitor);
    job->workspace->is_taken = false;
    monitor_wake(&encoder->monitor);
    while (encoder->committed != job->turn && !encoder->has_failed)
        monitor_wait(&encoder->monitor, NEVER);
    bool has_failed = encoder->has_failed;
    monitor_unlock(&encoder->monitor);

    has_failed = has_failed || !encoder->commit(encoder->context, buffer_slice(&job->block),
                                                buffer_slice(&job->notes), &encoder->failure);

    monitor_lock(&encoder->monitor);
    encoder->has_failed = has_failed;
    encoder->committed += !has_failed;
    monitor_wake(&encoder->monitor);
    monitor_unlock(&encoder->monitor);
    return NULL;
}

static void join_until(struct store_encoder *encoder, size_t most_left)
{
    while (encoder->submitted - encoder->joined > most_left)
        pthread_join(encoder->jobs[encoder->joined++ % encoder->job_count].thread, NULL);
}

/* Takes the first free workspace, so that light traffic fills the memory of only one. */
static struct workspace *take_workspace(struct store_encoder *encoder, struct error *error)
{
    struct workspace *found = NULL;
    monitor_lock(&encoder->monitor);
    while (!found && !encoder->has_failed) {
        for (size_t i = 0; !found && i < encoder->workspace_count; i++) {
            if (!encoder->workspaces[i].is_taken)
                found = &encoder->workspaces[i];
        }
        if (found)
            found->is_taken = true;
        else
            monitor_wait(&encoder->monitor, NEVER);
    }
    if (!found)
        *error = encoder->failure;
    monitor_unlock(&encoder->monitor);
    return found;
}

bool store_encoder_submit(struct store_encoder *encoder, struct buffer *packed, struct slice notes,
                          struct block_options options, struct error *error)
{
    join_until(encoder, encoder->job_count - 1);
    struct workspace *workspace = take_workspace(encoder, error);
    if (!workspace)
        return false;
    struct buffer emptied = workspace->packed;
    workspace->packed = *packed;
    *packed = emptied;
    /* After one full block another is likely. */
    if (workspace->packed.length >= BLOCK_FULL_SIZE)
        buffer_reserve_large(packed, BLOCK_FULL_SIZE + MIB);

    struct job *job = &encoder->jobs[encoder->submitted % encoder->job_count];
    job->encoder = encoder;
    job->turn = encoder->submitted;
    job->workspace = workspace;
    job->options = options;
    job->notes.length = 0;
    buffer_append(&job->notes, notes);
    if (!thread_start(&job->thread, "store encoder", run_job, job, error))
        return false;
    encoder->submitted++;
    return true;
}

uint64_t store_encoder_committed(struct store_encoder *encoder)
{
    monitor_lock(&encoder->monitor);
    uint64_t committed = encoder->committed;
    monitor_unlock(&encoder->monitor);
    return committed;
}

bool store_encoder_finish(struct store_encoder *encoder, struct error *error)
{
    join_until(encoder, 0);
    if (encoder->has_failed)
        *error = encoder->failure;
    return !encoder->has_failed;
}

void store_encoder_rest(struct store_encoder *encoder)
{
    for (size_t i = 0; i < encoder->job_count; i++)
        buffer_free(&encoder->jobs[i].block);
    for (size_t i = 0; i < encoder->workspace_count; i++) {
        struct workspace *workspace = &encoder->workspaces[i];
        buffer_free(&workspace->packed);
        block_writer_free(workspace->writer);
        workspace->writer = NULL;
    }
}

void store_encoder_free(struct store_encoder *encoder)
{
    if (!encoder)
        return;
    join_until(encoder, 0);
    store_encoder_rest(encoder);
    for (size_t i = 0; i < encoder->job_count; i++)
        buffer_free(&encoder->jobs[i].notes);
    monitor_destroy(&encoder->monitor);
    free(encoder->jobs);
    free(encoder->workspaces);
    free(encoder);
}

bool store_encoder_is_bulky(struct slice packed)
{
    enum { PIECES = 8, PIECE_SIZE = 4096 };
    if (packed.length < BLOCK_FULL_SIZE / 4)
        return false;
    struct buffer sample = {0};
    for (size_t i = 0; i < PIECES; i++)
        buffer_append_bytes(&sample, packed.data + packed.length / PIECES * i, PIECE_SIZE);
    char half[PIECES * PIECE_SIZE / 2];
    bool is_bulky = ZSTD_isError(ZSTD_compress(half, sizeof half, sample.data, sample.length, 1));
    buffer_free(&sample);
    return is_bulky;
}
