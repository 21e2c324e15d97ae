#include "spool/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/stamp.h"
#include "base/wire.h"

/* The slots are a page apart, so that no torn write reaches both. */
#define SLOT_SIZE ((size_t)4096)

static const struct stamp stamp = {"LOGPONDM", 2};

enum { VALUES_IN_VERSION_1 = 4 };

static void append_slot(const struct marker *marker, struct buffer *out)
{
    size_t start = out->length;
    stamp_append(&stamp, out);
    buffer_append_bytes(out, &marker->spool_id, sizeof marker->spool_id);
    wire_put_u64(out, marker->sequence);
    for (size_t i = 0; i < MARKER_VALUES; i++)
        wire_put_u64(out, marker->values[i]);
    wire_put_u32(out, crc32c(0, slice_after(buffer_slice(out), start)));
}

static bool read_slot(struct slice slot, struct marker *marker)
{
    uint32_t version = wire_load_u32(slot.data + sizeof stamp.magic);
    size_t count = version == 1 ? VALUES_IN_VERSION_1 : MARKER_VALUES;
    struct wire_reader reader = {.rest = slice_after(slot, STAMP_SIZE)};
    struct slice id = wire_take(&reader, sizeof marker->spool_id);
    marker->sequence = wire_take_u64(&reader);
    for (size_t i = 0; i < MARKER_VALUES; i++)
        marker->values[i] = i < count ? wire_take_u64(&reader) : 0;
    struct slice checked = slice_head(slot, slot.length - reader.rest.length);
    if (wire_take_u32(&reader) != crc32c(0, checked) || reader.failed)
        return false;
    memcpy(&marker->spool_id, id.data, sizeof marker->spool_id);
    return true;
}

static enum marker_state newest_slot(struct slice file, const char *path, struct marker *marker,
                                     struct error *error)
{
    enum marker_state state = MARKER_DAMAGED;
    for (size_t at = 0; at < file.length; at += SLOT_SIZE) {
        struct slice slot = slice_after(file, at);
        enum stamp_check check = stamp_check(&stamp, slot, path, error);
        if (check == STAMP_FUTURE)
            return MARKER_FAILED;
        struct marker found;
        if (check == STAMP_CURRENT && read_slot(slot, &found) &&
            (state != MARKER_SOUND || found.sequence > marker->sequence)) {
            *marker = found;
            state = MARKER_SOUND;
        }
    }
    return state;
}

enum marker_state marker_load(const char *path, struct marker *marker, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return MARKER_MISSING;
    struct buffer file = {0};
    enum marker_state state = MARKER_FAILED;
    if (fd >= 0 && files_read_at(fd, &file, 2 * SLOT_SIZE, 0))
        state = newest_slot(buffer_slice(&file), path, marker, error);
    else
        files_explain(error, "read", path);
    files_close_quietly(fd);
    buffer_free(&file);
    return state;
}

bool marker_create(const char *path, struct marker *marker, struct error *error)
{
    struct buffer file = {0};
    memset(buffer_reserve(&file, 2 * SLOT_SIZE), 0, 2 * SLOT_SIZE);
    marker->sequence = 0;
    append_slot(marker, &file);
    file.length = SLOT_SIZE;
    append_slot(marker, &file);
    file.length = 2 * SLOT_SIZE;
    bool created = files_replace(path, buffer_slice(&file), error);
    buffer_free(&file);
    return created;
}

bool marker_save(const char *path, struct marker *marker, struct error *error)
{
    struct marker next = *marker;
    next.sequence++;
    struct buffer slot = {0};
    append_slot(&next, &slot);

    /* After a failure the sequence stays, so the next try writes the same slot anew and the other
     * one stays sound. */
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool saved = fd >= 0 &&
                 files_write_at(fd, buffer_slice(&slot), next.sequence % 2 * SLOT_SIZE) &&
                 fdatasync(fd) == 0;
    if (saved)
        marker->sequence = next.sequence;
    else
        files_explain(error, "save", path);
    files_close_quietly(fd);
    buffer_free(&slot);
    return saved;
}
