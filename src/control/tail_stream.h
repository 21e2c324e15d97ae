/* The server's side of one `logpond tail`: formats what a follower finds, and sends it. */
#pragma once

#include "pipeline/generations.h"

struct tail_stream;

/* `argument` is the request's. Borrows the socket. */
struct tail_stream *tail_stream_new(struct spool *spool, struct generations *generations, int fd,
                                    const char *argument, struct error *error);

/* Accepts NULL. */
void tail_stream_free(struct tail_stream *stream);

/* Answers the request, and sends until the spool is finished, the client has left, or it is
 * stopped. It blocks while the client does not read. */
void tail_stream_run(struct tail_stream *stream);

/* These two are for any thread. The first makes tail_stream_run return soon. */
void tail_stream_stop(struct tail_stream *stream);

/* When the stream began to wait for the client to read, on the steady clock. NEVER if it is not
 * waiting. */
int64_t tail_stream_blocked_since(const struct tail_stream *stream);
