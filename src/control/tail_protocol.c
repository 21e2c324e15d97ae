#include "control/tail_protocol.h"

#include "base/wire.h"
#include "library/openssl.h"

/* The version of both the request and the packets. It is checked because a tail can outlive an
 * upgrade of the server. */
enum { VERSION = 2 };

void tail_request_write(const struct tail_request *request, struct buffer *out)
{
    struct buffer plain = {0};
    buffer_append_byte(&plain, VERSION);
    wire_put_string(&plain, request->query);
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
    request->query = wire_take_string(&reader);
    request->format = wire_take_string(&reader);
    request->colour = wire_take_u8(&reader);
    request->recent = wire_take_u32(&reader);
    request->spool_id = wire_take_string(&reader);
    request->position = wire_take_u64(&reader);
    return (version == VERSION && !reader.failed) ||
           error_set(error, "the server and this command are of different releases; restart the "
                            "older one");
}

void tail_packet_write(const struct tail_packet *packet, struct buffer *out)
{
    wire_put_string(out, packet->spool_id);
    wire_put_u64(out, packet->position);
    wire_put_u64(out, packet->missed);
    wire_put_u64(out, packet->undecided);
    wire_put_u32(out, packet->flags);
    wire_put_string(out, packet->text);
}

bool tail_packet_take(struct slice *bytes, struct tail_packet *packet)
{
    struct wire_reader reader = {.rest = *bytes};
    packet->spool_id = wire_take_string(&reader);
    packet->position = wire_take_u64(&reader);
    packet->missed = wire_take_u64(&reader);
    packet->undecided = wire_take_u64(&reader);
    packet->flags = wire_take_u32(&reader);
    packet->text = wire_take_string(&reader);
    if (!reader.failed)
        *bytes = reader.rest;
    return !reader.failed;
}
