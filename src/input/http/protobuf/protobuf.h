/* OTLP and Loki as protobuf. A build without protobuf-c refuses such requests, and says why. */
#pragma once

#include "build_config.h"
#include "input/http/entry_writer.h"
#include "input/http/push_protocol.h"

#ifdef HAVE_PROTOBUF

bool otlp_protobuf_decode(struct entry_writer *writer, struct slice body);
bool loki_protobuf_decode(struct entry_writer *writer, struct slice body);

/* Each sets the reply's body and its type, or gives false if it cannot. */
bool otlp_protobuf_answer(const struct push *push, struct push_reply *reply);
bool otlp_protobuf_refuse(const char *why, struct push_reply *reply);

#else

static inline bool protobuf_is_missing(struct entry_writer *writer)
{
    return error_set(writer->error, "this logpond was built without protobuf; send JSON, with "
                                    "Content-Type: application/json");
}

#define otlp_protobuf_decode(writer, body) protobuf_is_missing(writer)
#define loki_protobuf_decode(writer, body) protobuf_is_missing(writer)
#define otlp_protobuf_answer(push, reply) false
#define otlp_protobuf_refuse(why, reply) false

#endif
