/*
 * A bounded allocator for protobuf-c. The bound is needed since two bytes of a message can unpack
 * to a hundred.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "input/http/entry_writer.h"

#define MESSAGE_POOL_RAN_OUT "a record has too many parts"

struct message_pool {
    struct arena arena;
    size_t left;
    bool ran_out;
    size_t ceiling; /* for writing its messages out: see entry_ceiling */
};

/*
 * Frees the messages in the pool, and renews its allowance. A zeroed pool needs this before its
 * first use.
 */
void message_pool_reset(struct message_pool *pool, const struct push *push);

void message_pool_release(struct message_pool *pool);

/* Gives NULL if the message is malformed, or the pool has run out. */
void *message_pool_unpack(struct message_pool *pool, const ProtobufCMessageDescriptor *type,
                          struct slice bytes);

/* The same for the whole of a request, with the reason. */
void *message_pool_unpack_request(struct message_pool *pool, const ProtobufCMessageDescriptor *type,
                                  struct slice body, struct error *error);

/* Refuses the request if the message's list has a `count` of 0, and an unknown field may hold the
 * records instead. */
void message_check_shape(const ProtobufCMessage *message, size_t count,
                         struct entry_writer *writer);

static inline struct slice message_bytes(ProtobufCBinaryData field)
{
    return (struct slice){(const char *)field.data, field.len};
}
