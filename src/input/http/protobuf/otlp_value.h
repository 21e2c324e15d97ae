/* OTLP's values, from protobuf to the JSON of entry_writer.h. Each function gives false if the
 * value is malformed or too deep, or if the pool runs out. */
#pragma once

#include "base/buffer.h"
#include "input/http/protobuf/message_pool.h"

/* Appends a KeyValue that is inside `depth` arrays and maps. */
bool otlp_value_write_member(struct message_pool *pool, struct buffer *out, struct slice bytes,
                             int depth);

/* Gives a string as it is, bytes as base64, and any other value as JSON. `scratch` is empty. */
bool otlp_value_as_line(struct message_pool *pool, struct buffer *scratch, struct slice bytes,
                        struct slice *line);
