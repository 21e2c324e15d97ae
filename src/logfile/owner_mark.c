#include "logfile/owner_mark.h"

#include <stdio.h>
#include <sys/xattr.h>

#include "base/wire.h"

#define ATTRIBUTE "user.logpond"

enum { VERSION = 1 };

bool owner_mark_read(int fd, const char *path, struct owner_mark *mark)
{
    char bytes[sizeof *mark];
    ssize_t length = fd >= 0 ? fgetxattr(fd, ATTRIBUTE, bytes, sizeof bytes)
                             : getxattr(path, ATTRIBUTE, bytes, sizeof bytes);
    if (length <= 0)
        return false;
    struct wire_reader reader = {.rest = {bytes, (size_t)length}};
    unsigned version = wire_take_u8(&reader);
    mark->flags = wire_take_u8(&reader);
    mark->path = wire_take_u32(&reader);
    mark->shape = wire_take_u32(&reader);
    mark->name = wire_take_u32(&reader);
    struct slice source = wire_take(&reader, wire_take_u8(&reader));
    if (reader.failed || version != VERSION)
        return false;
    snprintf(mark->source, sizeof mark->source, "%.*s", SLICE_PRINTF(source));
    snprintf(mark->state_dir, sizeof mark->state_dir, "%.*s", SLICE_PRINTF(reader.rest));
    return true;
}

void owner_mark_write(int fd, const struct owner_mark *mark)
{
    struct buffer bytes = {0};
    buffer_append_byte(&bytes, VERSION);
    buffer_append_byte(&bytes, (char)mark->flags);
    wire_put_u32(&bytes, mark->path);
    wire_put_u32(&bytes, mark->shape);
    wire_put_u32(&bytes, mark->name);
    buffer_append_byte(&bytes, (char)strlen(mark->source));
    buffer_append(&bytes, slice_from_text(mark->source));
    buffer_append(&bytes, slice_from_text(mark->state_dir));
    (void)fsetxattr(fd, ATTRIBUTE, bytes.data, bytes.length, 0);
    buffer_free(&bytes);
}
