#include "sink/runner/set_aside_file.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/wire.h"

enum { HEAD_SIZE = 2 * sizeof(uint32_t) }; /* the length of the rest, and its checksum */

static const struct stamp stamp = {"LOGPONDA", 2};

char *aside_file_path(const char *folder, const char *sink)
{
    return memory_printf("%s/%s.aside", folder, sink);
}

bool aside_file_probe(const char *folder, const char *sink, struct error *error)
{
    char *path = aside_file_path(folder, sink);
    bool sound = stamp_probe(&stamp, path, error);
    free(path);
    return sound;
}

void aside_file_append_stamp(struct buffer *out)
{
    stamp_append(&stamp, out);
}

void aside_file_append_entry(const struct aside_entry *entry, struct buffer *out)
{
    size_t start = out->length;
    wire_put_u64(out, 0);
    buffer_append_byte(out, (char)entry->kind);
    wire_put_string(out, entry->spool_id);
    wire_put_u64(out, entry->position);
    wire_put_string(out, entry->reason);
    wire_put_string(out, entry->run);
    struct slice rest = slice_after(buffer_slice(out), start + HEAD_SIZE);
    wire_store_u32(out->data + start, (uint32_t)rest.length);
    wire_store_u32(out->data + start + sizeof(uint32_t), crc32c(0, rest));
}

/* Gives fewer bytes if the file ends first. */
static bool fill(struct aside_reader *reader, uint64_t offset, size_t count, struct error *error)
{
    reader->bytes.length = 0;
    return files_read_at(reader->fd, &reader->bytes, count, offset) ||
           files_explain(error, "read", reader->path);
}

static enum aside_read pass_stamp(struct aside_reader *reader, struct error *error)
{
    if (!fill(reader, 0, STAMP_SIZE, error))
        return ASIDE_READ_FAILED;
    if (reader->bytes.length < STAMP_SIZE)
        return ASIDE_READ_END;
    enum stamp_check check = stamp_check(&stamp, buffer_slice(&reader->bytes), reader->path, error);
    if (check != STAMP_CURRENT)
        return check == STAMP_FUTURE ? ASIDE_READ_FAILED : ASIDE_READ_DAMAGED;
    reader->offset = STAMP_SIZE;
    return ASIDE_READ_ENTRY;
}

enum aside_read aside_file_read(struct aside_reader *reader, struct aside_entry *entry,
                                struct error *error)
{
    enum aside_read read = reader->offset ? ASIDE_READ_ENTRY : pass_stamp(reader, error);
    if (read != ASIDE_READ_ENTRY)
        return read;
    if (!fill(reader, reader->offset, HEAD_SIZE, error))
        return ASIDE_READ_FAILED;
    if (reader->bytes.length < HEAD_SIZE)
        return reader->bytes.length ? ASIDE_READ_DAMAGED : ASIDE_READ_END;
    uint32_t length = wire_load_u32(reader->bytes.data);
    uint32_t checksum = wire_load_u32(reader->bytes.data + sizeof length);
    uint64_t end = reader->offset + HEAD_SIZE + length;
    /* The file's size is read only now, since the entry may have been appended a moment ago. */
    struct stat status;
    if (fstat(reader->fd, &status) != 0) {
        files_explain(error, "read", reader->path);
        return ASIDE_READ_FAILED;
    }
    if (end > (uint64_t)status.st_size)
        return ASIDE_READ_DAMAGED;
    if (!fill(reader, reader->offset + HEAD_SIZE, length, error))
        return ASIDE_READ_FAILED;

    struct wire_reader rest = {.rest = buffer_slice(&reader->bytes)};
    entry->kind = (enum aside_kind)wire_take_u8(&rest);
    entry->spool_id = wire_take_string(&rest);
    entry->position = wire_take_u64(&rest);
    entry->reason = wire_take_string(&rest);
    entry->run = wire_take_string(&rest);
    if (rest.failed || crc32c(0, buffer_slice(&reader->bytes)) != checksum)
        return ASIDE_READ_DAMAGED;
    reader->offset = end;
    return ASIDE_READ_ENTRY;
}
