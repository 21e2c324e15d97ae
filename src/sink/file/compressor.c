#include "sink/file/compressor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/thread.h"
#include "logfile/owner_mark.h"

#define CHUNK (128 * KIB)

const char *const compression_names[] = {"none", "gzip", "zstd", NULL};

struct compressor {
    const struct log_folder *folder;
    enum compression compression;
    pthread_t thread;
    struct monitor monitor;
    TAILQ_HEAD(, compression_job) waiting;
    TAILQ_HEAD(, compression_job) finished;
    bool stopping;
    atomic_bool interrupted; /* the running job is not wanted */
    struct diag_limit reports;
};

/* One file that is being compressed. The functions that take it set errno. */
struct copy {
    const atomic_bool *interrupted;
    int from;
    int to;
    uint64_t offset;
    struct buffer in;
    char out[CHUNK];
};

/* Leaves `in` empty at the end of the file. */
static bool read_chunk(struct copy *copy)
{
    copy->offset += copy->in.length;
    copy->in.length = 0;
    errno = ECANCELED;
    return !*copy->interrupted && files_read_at(copy->from, &copy->in, CHUNK, copy->offset);
}

static bool copy_with_gzip(struct copy *copy)
{
    enum { WITH_GZIP_HEADER = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    z_stream stream = {0};
    bool sound = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WITH_GZIP_HEADER,
                              MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    for (bool last = false; sound && !last && (sound = read_chunk(copy));) {
        last = copy->in.length == 0;
        stream.next_in = (const Bytef *)copy->in.data;
        stream.avail_in = (uInt)copy->in.length;
        do {
            stream.next_out = (Bytef *)copy->out;
            stream.avail_out = CHUNK;
            sound = deflate(&stream, last ? Z_FINISH : Z_NO_FLUSH) != Z_STREAM_ERROR &&
                    files_write(copy->to, (struct slice){copy->out, CHUNK - stream.avail_out});
        } while (sound && stream.avail_out == 0);
    }
    deflateEnd(&stream);
    return sound;
}

static bool copy_with_zstd(struct copy *copy)
{
    ZSTD_CCtx *context = memory_checked(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    bool sound = true;
    for (bool last = false; sound && !last && (sound = read_chunk(copy));) {
        last = copy->in.length == 0;
        ZSTD_inBuffer in = {copy->in.data, copy->in.length, 0};
        size_t left = 0;
        do {
            ZSTD_outBuffer out = {copy->out, CHUNK, 0};
            left = ZSTD_compressStream2(context, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
            sound =
                !ZSTD_isError(left) && files_write(copy->to, (struct slice){copy->out, out.pos});
        } while (sound && (last ? left > 0 : in.pos < in.size));
    }
    ZSTD_freeCCtx(context);
    return sound;
}

static bool fill(const struct compressor *compressor, int from, int to)
{
    struct copy *copy = memory_zeroed(sizeof *copy);
    copy->interrupted = &compressor->interrupted;
    copy->from = from;
    copy->to = to;
    struct owner_mark mark;
    if (owner_mark_read(from, NULL, &mark))
        owner_mark_write(to, &mark);
    struct stat original;
    bool filled = fstat(from, &original) == 0 &&
                  file_access_apply(compressor->folder->access, to, false) &&
                  (compressor->compression == COMPRESSION_GZIP ? copy_with_gzip(copy)
                                                               : copy_with_zstd(copy)) &&
                  futimens(to, (struct timespec[]){original.st_atim, original.st_mtim}) == 0 &&
                  fdatasync(to) == 0;
    buffer_free(&copy->in);
    free(copy);
    return filled;
}

/* The copy has no name until it is whole, so the folder never shows half of one. On a file
 * system without O_TMPFILE it is named at once, and counts as unfinished while the original
 * still exists. */
static bool write_copy(const struct compressor *compressor, int from, int parent, const char *name)
{
    int to = openat(parent, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    bool is_unnamed = to >= 0;
    if (!is_unnamed && errno == EOPNOTSUPP)
        to = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", to);
    bool written = to >= 0 && fill(compressor, from, to) &&
                   (!is_unnamed || linkat(AT_FDCWD, self, parent, name, AT_SYMLINK_FOLLOW) == 0);
    files_close_quietly(to);
    return written;
}

/* Opens and locks the file to be compressed. Two sinks may both have it in their ledgers, and
 * without the lock the second would delete the copy that the first had made. */
static int open_original(const struct log_folder *folder, const char *path, struct error *error)
{
    int fd = log_folder_open(folder, path, O_RDWR | O_APPEND, error);
    struct stat status;
    if (fd < 0 && error->code == EACCES)
        return log_folder_open(folder, path, O_RDONLY, error);
    if (fd < 0 || (log_folder_lock(fd, true) && log_folder_stat(folder, path, &status)))
        return fd;
    files_explain(error, "compress", path);
    log_folder_unlock(fd);
    return -1;
}

static bool compress_file(struct compressor *compressor, const char *path, struct error *error)
{
    const struct log_folder *folder = compressor->folder;
    int from = open_original(folder, path, error);
    if (from < 0)
        return false;
    char *target = memory_printf("%s%s", path, compression_suffixes[compressor->compression]);
    int parent = log_folder_open_parent(folder, path);
    bool copied = parent >= 0 && log_folder_delete(folder, target) &&
                  write_copy(compressor, from, parent, basename(target)) &&
                  files_sync_parent(target);
    bool done = copied && log_folder_delete(folder, path);
    if (!done) {
        files_explain(error, "compress", path);
        log_folder_delete(folder, target);
    }
    files_close_quietly(parent);
    log_folder_unlock(from);
    free(target);
    return done;
}

static void *run(void *argument)
{
    struct compressor *compressor = argument;
    thread_lower_priority();
    monitor_lock(&compressor->monitor);
    while (!compressor->stopping) {
        struct compression_job *job = TAILQ_FIRST(&compressor->waiting);
        if (!job) {
            monitor_wait(&compressor->monitor, NEVER);
            continue;
        }
        TAILQ_REMOVE(&compressor->waiting, job, link);
        job->state = JOB_RUNNING;
        compressor->interrupted = false;
        monitor_unlock(&compressor->monitor);

        struct error error;
        if (!compress_file(compressor, job->path, &error) && error.code != ECANCELED &&
            error.code != ENOENT)
            diag_limited(&compressor->reports, DIAG_WARNING, "%s", error.text);

        monitor_lock(&compressor->monitor);
        job->state = JOB_FINISHED;
        TAILQ_INSERT_TAIL(&compressor->finished, job, link);
        monitor_wake(&compressor->monitor);
    }
    monitor_unlock(&compressor->monitor);
    return NULL;
}

struct compressor *compressor_start(const struct log_folder *folder, enum compression compression,
                                    struct error *error)
{
    struct compressor *compressor = memory_zeroed(sizeof *compressor);
    compressor->folder = folder;
    compressor->compression = compression;
    TAILQ_INIT(&compressor->waiting);
    TAILQ_INIT(&compressor->finished);
    monitor_init(&compressor->monitor);
    if (thread_start(&compressor->thread, "compressor", run, compressor, error))
        return compressor;
    monitor_destroy(&compressor->monitor);
    free(compressor);
    return NULL;
}

void compressor_stop(struct compressor *compressor)
{
    if (!compressor)
        return;
    monitor_lock(&compressor->monitor);
    compressor->stopping = true;
    compressor->interrupted = true;
    monitor_wake(&compressor->monitor);
    monitor_unlock(&compressor->monitor);
    pthread_join(compressor->thread, NULL);
    monitor_destroy(&compressor->monitor);
    free(compressor);
}

void compressor_add(struct compressor *compressor, struct compression_job *job)
{
    monitor_lock(&compressor->monitor);
    job->state = JOB_WAITING;
    TAILQ_INSERT_TAIL(&compressor->waiting, job, link);
    monitor_wake(&compressor->monitor);
    monitor_unlock(&compressor->monitor);
}

void compressor_withdraw(struct compressor *compressor, struct compression_job *job)
{
    monitor_lock(&compressor->monitor);
    while (job->state == JOB_RUNNING) {
        compressor->interrupted = true;
        monitor_wait(&compressor->monitor, NEVER);
    }
    if (job->state == JOB_WAITING)
        TAILQ_REMOVE(&compressor->waiting, job, link);
    else
        TAILQ_REMOVE(&compressor->finished, job, link);
    monitor_unlock(&compressor->monitor);
}

struct compression_job *compressor_collect(struct compressor *compressor)
{
    monitor_lock(&compressor->monitor);
    struct compression_job *job = TAILQ_FIRST(&compressor->finished);
    if (job)
        TAILQ_REMOVE(&compressor->finished, job, link);
    monitor_unlock(&compressor->monitor);
    return job;
}
