/* What `logpond tail` and the server say to each other on the control socket. The request is the
 * command "tail". Once the answer has said "done", packets follow until either side closes. */
#pragma once

#include "base/buffer.h"
#include "pipeline/follower.h"

/* Its strings are borrowed, and empty where absent. */
struct tail_request {
    struct slice query;
    struct slice format;
    bool colour;
    uint32_t recent;
    struct slice spool_id; /* with `position`, from the last packet of an earlier connection */
    uint64_t position;
};

/* Appends the command's argument, as base64: a query or a template may hold any byte. */
void tail_request_write(const struct tail_request *request, struct buffer *out);

/* The request's strings point into `storage`. */
bool tail_request_read(const char *argument, struct tail_request *request, struct buffer *storage,
                       struct error *error);

enum tail_flag {
    TAIL_MAYBE_MORE = 1, /* more than `missed` records may have been missed */
    TAIL_FAILED = 2      /* the text says why, and nothing follows */
};

/* A client acts on whole packets only, so it knows where to go on when a connection breaks. */
struct tail_packet {
    struct slice spool_id;
    uint64_t position; /* where to go on after this one */
    uint64_t missed;
    uint64_t undecided; /* records left out, since the filter could not decide on them */
    uint32_t flags;
    struct slice text; /* whole lines */
};

void tail_packet_write(const struct tail_packet *packet, struct buffer *out);

/* Takes a packet from the front of `bytes`, if a whole one is there. */
bool tail_packet_take(struct slice *bytes, struct tail_packet *packet);
