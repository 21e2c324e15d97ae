#include "input/stream/handover.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/stamp.h"
#include "input/stream/carry_over.h"

static const struct stamp stamp = {"LOGPONDC", 1};

/* The kernel's name for a socket, which no other gets before a reboot. 0 for anything else. */
static uint64_t socket_cookie(int fd)
{
    uint64_t cookie = 0;
    socklen_t length = sizeof cookie;
    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &length);
    return cookie;
}

/* Lists the sources that `file` describes in `saved`. With `masks`, their unfinished frames are
 * masked first, for good. */
static void describe_all(struct reactor_pool *pool, bool masks, struct buffer *file,
                         struct buffer *saved)
{
    struct buffer state = {0};
    file->length = saved->length = 0;
    stamp_append(&stamp, file);
    struct intake *intake;
    for (size_t i = 0; (intake = reactor_pool_intake(pool, i)); i++) {
        for (struct source *source = NULL; (source = intake_next_source(intake, source));) {
            state.length = 0;
            if (masks && source->is_connection)
                carry_over_mask(source, intake_masker(intake));
            if (!source->is_connection || !carry_over_save(source, &state))
                continue;
            wire_put_u64(file, socket_cookie(source->fd));
            wire_put_string(file, slice_from_text(source->input->name));
            wire_put_string(file, buffer_slice(&state));
            buffer_append_bytes(saved, &source, sizeof(struct source *));
        }
    }
    stamp_seal(file);
    buffer_free(&state);
}

struct descriptor_list handover_save(struct reactor_pool *pool, const char *path)
{
    struct buffer file = {0};
    struct buffer saved = {0}; /* of source pointers */
    describe_all(pool, false, &file, &saved);
    size_t count = saved.length / sizeof(struct source *);
    struct error error;
    bool is_sound = true;
    int in_memory = -1;
    /* A secret may span the restart, and can be found only in its whole frame. So the frames go on
     * in memory, and the disk gets masked ones, in case their connections do not come back. */
    if (count && intake_masker(reactor_pool_intake(pool, 0))) {
        in_memory = memfd_create("handover", MFD_CLOEXEC);
        is_sound = (in_memory >= 0 && files_write(in_memory, buffer_slice(&file))) ||
                   error_from_errno(&error, "cannot hold their unfinished records in memory");
        describe_all(pool, true, &file, &saved);
    }
    if (count && !(is_sound && files_replace(path, buffer_slice(&file), &error))) {
        diag(DIAG_WARNING, "connections cannot be kept for the next start: %s", error.text);
        count = 0;
    }
    struct descriptor_list fds = {memory_resize(NULL, count + 1, sizeof(int)), 0};
    /* The unmasked copy goes first, since systemd may have no room for the last descriptors. */
    if (count && in_memory >= 0)
        fds.items[fds.count++] = in_memory;
    for (size_t i = 0; i < count; i++) {
        struct source *source = ((struct source **)(void *)saved.data)[i];
        carry_over_forget(source);
        fds.items[fds.count++] = source->fd;
    }
    buffer_free(&saved);
    buffer_free(&file);
    return fds;
}

bool handover_check(const char *path, struct error *error)
{
    return stamp_probe(&stamp, path, error);
}

struct returned {
    uint64_t cookie;
    int fd;
};

static int by_cookie(const void *left, const void *right)
{
    const struct returned *a = left;
    const struct returned *b = right;
    return (a->cookie > b->cookie) - (a->cookie < b->cookie);
}

static struct slice entries_in(struct slice file, const char *path)
{
    struct slice entries;
    if (stamp_unseal(file, &entries))
        return entries;
    files_set_aside(path, "no connection is carried over");
    return (struct slice){0};
}

/* Masks change no length, so a file of another size is not the unmasked copy of this one. */
static void prefer_unmasked(int fd, struct buffer *file)
{
    struct stat status;
    struct buffer unmasked = {0};
    if (fstat(fd, &status) == 0 && (size_t)status.st_size == file->length &&
        files_read_at(fd, &unmasked, file->length, 0) && unmasked.length == file->length)
        memcpy(file->data, unmasked.data, unmasked.length);
    buffer_free(&unmasked);
}

void handover_restore(struct reactor_pool *pool, const char *path,
                      struct descriptor_list connections, const struct input *inputs,
                      size_t input_count)
{
    struct returned *returned = memory_resize(NULL, connections.count, sizeof *returned);
    for (size_t i = 0; i < connections.count; i++)
        returned[i] = (struct returned){socket_cookie(connections.items[i]), connections.items[i]};
    qsort(returned, connections.count, sizeof *returned, by_cookie);

    struct buffer file = {0};
    struct wire_reader reader = {0};
    if (files_read_all(path, &file)) {
        /* The unmasked copy is no socket, so it has no cookie and comes first. */
        if (connections.count && returned[0].cookie == 0)
            prefer_unmasked(returned[0].fd, &file);
        reader.rest = entries_in(buffer_slice(&file), path);
    }
    while (reader.rest.length) {
        struct returned key = {.cookie = wire_take_u64(&reader)};
        struct slice name = wire_take_string(&reader);
        const struct input *input = input_find(inputs, input_count, name);
        struct returned *match =
            bsearch(&key, returned, connections.count, sizeof *returned, by_cookie);
        descriptors_take(DESCRIPTORS_CONNECTIONS, true);
        carry_over_restore(reactor_pool_choose(pool, false), input ? input : inputs, name,
                           match ? match->fd : -1, wire_take_string(&reader));
        if (match)
            match->fd = -1;
    }
    /* The frames are in the spool by now, so a crash here can only repeat them. */
    struct intake *intake;
    for (size_t i = 0; (intake = reactor_pool_intake(pool, i)); i++)
        intake_retry(intake);
    unlink(path);

    /* With nothing known of its framing, a connection is better begun again by its sender. */
    for (size_t i = 0; i < connections.count; i++)
        files_close_quietly(returned[i].fd);
    buffer_free(&file);
    free(returned);
}
