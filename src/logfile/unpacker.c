#include "logfile/unpacker.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/decompressor.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/wire.h"

#define PIECE (128 * KIB)

enum { GZIP_TIME_AT = 4, HEAD_SIZE = 10 };

struct unpacker {
    int fd;
    pid_t child;         /* a program that unpacks the file into `fd`, or 0 */
    const char *packing; /* its name, or NULL */
    struct decompressor *decompressor;
    struct buffer packed;
    struct slice unused; /* of `packed` */
    bool has_failed;
    struct error failure;
    int64_t original_time;
};

static const char *name_packing(struct slice head)
{
    if (slice_starts_with(head, SLICE("\x1f\x8b")))
        return "gzip";
    /* pzstd starts with a frame that is to be skipped. */
    if (slice_starts_with(head, SLICE("\x28\xb5\x2f\xfd")) ||
        slice_starts_with(head, SLICE("\x50\x2a\x4d\x18")))
        return "zstd";
    if (slice_starts_with(head, SLICE("\xfd\x37zXZ\0")))
        return "xz";
    if (slice_starts_with(head, SLICE("\x04\x22\x4d\x18")) ||
        slice_starts_with(head, SLICE("\x02\x21\x4c\x18")))
        return "lz4";
    if (head.length == HEAD_SIZE && slice_starts_with(head, SLICE("BZh")) &&
        (slice_equals(slice_after(head, 4), SLICE("1AY&SY")) || head.data[4] == '\x17'))
        return "bzip2";
    return NULL;
}

static void fail_as_damaged(struct unpacker *unpacker, const char *how)
{
    unpacker->has_failed = true;
    error_set(&unpacker->failure,
              "its %s data is %s, so only what comes before that was read; import a sound copy "
              "for the rest",
              unpacker->packing, how);
}

static void start_program(struct unpacker *unpacker)
{
    int ends[2] = {-1, -1};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    char *arguments[] = {memory_strdup(unpacker->packing), (char[]){"-dc"}, NULL};
    if (pipe2(ends, O_CLOEXEC) == 0) {
        posix_spawn_file_actions_adddup2(&actions, unpacker->fd, STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
        errno = posix_spawnp(&unpacker->child, arguments[0], &actions, NULL, arguments, environ);
    }
    if (errno) {
        unpacker->has_failed = true;
        unpacker->child = 0;
        error_from_errno(&unpacker->failure, "cannot run %s to unpack it", arguments[0]);
        error_add_fix(&unpacker->failure, "install that program");
        files_close_quietly(ends[0]);
    }
    unpacker->fd = ends[0];
    files_close_quietly(ends[1]);
    posix_spawn_file_actions_destroy(&actions);
    free(arguments[0]);
}

/* Closes the pipe and waits for the program, which ends on the closed pipe if it has more to
 * write. Returns whether it succeeded. */
static bool end_program(struct unpacker *unpacker)
{
    int status = 0;
    files_close_quietly(unpacker->fd);
    unpacker->fd = -1;
    TEMP_FAILURE_RETRY(waitpid(unpacker->child, &status, 0));
    unpacker->child = 0;
    return status == 0;
}

struct unpacker *unpacker_new(int fd)
{
    struct unpacker *unpacker = memory_zeroed(sizeof *unpacker);
    *unpacker = (struct unpacker){.fd = fd, .original_time = NEVER};
    lseek(fd, 0, SEEK_SET);
    /* A failure here is met again, and reported, at the first read. */
    files_read_at(fd, &unpacker->packed, HEAD_SIZE, 0);
    struct slice head = buffer_slice(&unpacker->packed);
    unpacker->packing = name_packing(head);
    if (!unpacker->packing)
        return unpacker;
    if (strcmp(unpacker->packing, "gzip") == 0) {
        unpacker->decompressor = decompressor_new(COMPRESSED_GZIP);
        if (head.length == HEAD_SIZE && wire_load_u32(head.data + GZIP_TIME_AT))
            unpacker->original_time = wire_load_u32(head.data + GZIP_TIME_AT) * SECOND;
    } else if (strcmp(unpacker->packing, "zstd") == 0) {
        unpacker->decompressor = decompressor_new(COMPRESSED_ZSTD);
    } else {
        start_program(unpacker);
    }
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    if (unpacker->child)
        end_program(unpacker);
    decompressor_free(unpacker->decompressor);
    buffer_free(&unpacker->packed);
    free(unpacker);
}

static bool read_piece(struct unpacker *unpacker, struct buffer *into)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(unpacker->fd, buffer_reserve(into, PIECE), PIECE));
    if (count < 0) {
        unpacker->has_failed = true;
        return error_from_errno(&unpacker->failure, "cannot read it to its end");
    }
    into->length += (size_t)count;
    return count > 0;
}

bool unpacker_read(struct unpacker *unpacker, struct buffer *into)
{
    if (unpacker->has_failed || unpacker->fd < 0)
        return false;
    if (!unpacker->decompressor) {
        bool has_more = read_piece(unpacker, into);
        if (!has_more && unpacker->child && !end_program(unpacker))
            fail_as_damaged(unpacker, "cut short or damaged");
        return has_more;
    }
    for (size_t before = into->length;;) {
        struct error damage;
        if (!decompressor_step(unpacker->decompressor, &unpacker->unused, into, &damage))
            fail_as_damaged(unpacker, damage.text);
        if (into->length > before || unpacker->has_failed)
            return into->length > before;
        if (unpacker->unused.length)
            continue;
        unpacker->packed.length = 0;
        if (!read_piece(unpacker, &unpacker->packed))
            break;
        unpacker->unused = buffer_slice(&unpacker->packed);
    }
    if (decompressor_is_within_member(unpacker->decompressor) && !unpacker->has_failed)
        fail_as_damaged(unpacker, "cut short");
    return false;
}

const struct error *unpacker_failure(const struct unpacker *unpacker)
{
    return unpacker->has_failed ? &unpacker->failure : NULL;
}

bool unpacker_is_compressed(const struct unpacker *unpacker)
{
    return unpacker->packing != NULL;
}

int64_t unpacker_original_time(const struct unpacker *unpacker)
{
    return unpacker->original_time;
}
