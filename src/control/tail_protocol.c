#include "control/tail_protocol.h"

#include <openssl/evp.h>

#include "base/wire.h"

/* A tail can outlive an upgrade of the server. This covers the parcels too. */
enum { VERSION = 2 };

void tail_request_write(const struct tail_request *request, struct buffer *out)
{
    struct buffer plain = {0};
    buffer_append_byte(&plain, VERSION);
    wire_put_string(&plain, request->filter);
    wire_put_string(&plain, request->format);
    buffer_append_byte(&plain, (char)request->colour);
    wire_put_u32(&plain, request->recent);
    wire_put_string(&plain, request->spool_id);
    wire_put_u64(&plain, request->position);
    unsigned char *room = (unsigned char *)buffer_reserve(out, (plain.length + 2) / 3 * 4);
    out->length += (size_t)EVP_EncodeBlock(room, (unsigned char *)plain.data, (int)plain.length);
    buffer_free(&plain);
}

bool tail_request_read(const char *argument, struct tail_request *request, struct buffer *storage,
                       struct error *error)
{
    size_t length = strlen(argument);
    char *room = buffer_reserve(storage, length);
    int decoded =
        EVP_DecodeBlock((unsigned char *)room, (const unsigned char *)argument, (int)length);
    struct wire_reader reader = {.rest = {room, decoded > 0 ? (size_t)decoded : 0}};
    uint8_t version = wire_take_u8(&reader);
    request->filter = wire_take_string(&reader);
    request->format = wire_take_string(&reader);
    request->colour = wire_take_u8(&reader);
    request->recent = wire_take_u32(&reader);
    request->spool_id = wire_take_string(&reader);
    request->position = wire_take_u64(&reader);
    return (version == VERSION && !reader.failed) ||
           error_set(error, "the server and this command are of different releases; restart the "
                            "older one");
}

void tail_parcel_write(const struct tail_parcel *parcel, struct buffer *out)
{
    wire_put_string(out, parcel->spool_id);
    wire_put_u64(out, parcel->position);
    wire_put_u64(out, parcel->missed);
    wire_put_u64(out, parcel->undecided);
    wire_put_u32(out, parcel->flags);
    wire_put_string(out, parcel->text);
}

bool tail_parcel_take(struct slice *bytes, struct tail_parcel *parcel)
{
    struct wire_reader reader = {.rest = *bytes};
    parcel->spool_id = wire_take_string(&reader);
    parcel->position = wire_take_u64(&reader);
    parcel->missed = wire_take_u64(&reader);
    parcel->undecided = wire_take_u64(&reader);
    parcel->flags = wire_take_u32(&reader);
    parcel->text = wire_take_string(&reader);
    if (!reader.failed)
        *bytes = reader.rest;
    return !reader.failed;
}
