#include "input/http/protobuf/message_pool.h"

#include "base/memory.h"

/* There is room for a copy of the largest request, and for as much again in bookkeeping. That is
 * enough for a quarter of a million records under the default limit. */
void message_pool_reset(struct message_pool *pool, const struct push *push)
{
    arena_clear(&pool->arena);
    pool->left = 2 * push->max_request + MIB;
    pool->ran_out = false;
    pool->ceiling = entry_ceiling(push);
}

void message_pool_release(struct message_pool *pool)
{
    arena_free(&pool->arena);
}

static void *take(void *context, size_t size)
{
    struct message_pool *pool = context;
    size_t padded = size + alignof(void *);
    if (padded > pool->left) {
        pool->ran_out = true;
        return NULL;
    }
    pool->left -= padded;
    return arena_take(&pool->arena, size);
}

static void keep(void *pool, void *memory)
{
    (void)pool;
    (void)memory;
}

void *message_pool_unpack(struct message_pool *pool, const ProtobufCMessageDescriptor *type,
                          struct slice bytes)
{
    ProtobufCAllocator allocator = {take, keep, pool};
    return protobuf_c_message_unpack(type, &allocator, bytes.length, (const uint8_t *)bytes.data);
}

void *message_pool_unpack_request(struct message_pool *pool, const ProtobufCMessageDescriptor *type,
                                  struct slice body, struct error *error)
{
    void *request = message_pool_unpack(pool, type, body);
    if (!request && pool->ran_out) {
        error_set(error, "the request has too many parts; send fewer records at a time");
        error->code = PUSH_TOO_LARGE;
    } else if (!request) {
        error_set(error, "the body is not this protocol's protobuf; if it is JSON, send "
                         "Content-Type: application/json");
    }
    return request;
}

void message_check_shape(const ProtobufCMessage *message, size_t count, struct entry_writer *writer)
{
    for (unsigned i = 0; count == 0 && i < message->n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *field = &message->unknown_fields[i];
        /* Its `len` includes the byte that gives the length. */
        if (field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED && field->len > 1)
            entry_writer_refuse(writer, "the body has protobuf field %u in place of records",
                                field->tag);
    }
}
