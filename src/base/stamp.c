#include "base/stamp.h"

#include <errno.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/wire.h"

enum { VERSION_AT = 8, CRC_AT = 12 };

void stamp_append(const struct stamp *stamp, struct buffer *out)
{
    buffer_append_bytes(out, stamp->magic, sizeof stamp->magic);
    wire_put_u32(out, stamp->version);
    wire_put_u32(out, crc32c(0, slice_after(buffer_slice(out), out->length - CRC_AT)));
}

enum stamp_check stamp_check(const struct stamp *stamp, struct slice bytes, const char *path,
                             struct error *error)
{
    if (bytes.length < STAMP_SIZE || memcmp(bytes.data, stamp->magic, sizeof stamp->magic) != 0 ||
        wire_load_u32(bytes.data + CRC_AT) != crc32c(0, slice_head(bytes, CRC_AT)))
        return STAMP_DAMAGED;
    uint32_t version = wire_load_u32(bytes.data + VERSION_AT);
    if (version <= stamp->version)
        return STAMP_CURRENT;
    error_set(error,
              "%s has format version %u, and this logpond reads up to %u; run the newer logpond "
              "that wrote it, or use another state-dir",
              path, version, stamp->version);
    return STAMP_FUTURE;
}

bool stamp_probe(const struct stamp *stamp, const char *path, struct error *error)
{
    struct buffer file = {0};
    bool sound = files_read_all(path, &file)
                     ? stamp_check(stamp, buffer_slice(&file), path, error) != STAMP_FUTURE
                     : errno == ENOENT || files_explain(error, "read", path);
    buffer_free(&file);
    return sound;
}

void stamp_seal(struct buffer *file)
{
    wire_put_u32(file, crc32c(0, slice_after(buffer_slice(file), STAMP_SIZE)));
}

bool stamp_unseal(struct slice file, struct slice *body)
{
    if (file.length < STAMP_SIZE + sizeof(uint32_t))
        return false;
    *body = slice_between(file.data + STAMP_SIZE, file.data + file.length - sizeof(uint32_t));
    return wire_load_u32(body->data + body->length) == crc32c(0, *body);
}

bool stamp_load(const struct stamp *stamp, const char *path,
                bool (*decode)(void *context, struct slice body), void *context,
                const char *consequence, struct error *error)
{
    struct buffer file = {0};
    bool loaded;
    if (files_read_all(path, &file)) {
        struct slice body;
        enum stamp_check check = stamp_check(stamp, buffer_slice(&file), path, error);
        loaded = check != STAMP_FUTURE;
        if (loaded && (check == STAMP_DAMAGED || !stamp_unseal(buffer_slice(&file), &body) ||
                       !decode(context, body)))
            files_set_aside(path, consequence);
    } else {
        loaded = errno == ENOENT || files_explain(error, "read", path);
    }
    buffer_free(&file);
    return loaded;
}
