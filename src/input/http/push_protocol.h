/* A way of sending records over HTTP. Adding one takes a file and a row in push_protocols.c. */
#pragma once

#include "input/http/push.h"

struct push_reply {
    unsigned status;
    const char *media_type; /* NULL with no body */
    struct buffer body;
};

/* A request that brings no records. */
struct push_probe {
    struct slice method;
    struct slice path;
    const char *elasticsearch_version; /* the one to claim, or NULL for the default */
};

#define PUSH_ELASTICSEARCH_VERSION "8.19.0"

struct push_protocol {
    /* Whether records that are sent to this path are its own. */
    bool (*claims)(struct slice path);

    /* Adds the body's records to the push. If it `streams`, it is called as the body arrives: it
     * takes the whole records off the front of `body`, and is given the rest again with what
     * follows. Otherwise it is called once, with `is_last` set. */
    bool (*decode)(struct push *push, struct slice *body, bool is_last, struct error *error);

    /* Its bodies have no bound, so their records are stored as they come. Its senders are made to
     * wait where others are told to try again. */
    bool streams;

    /* Its text may be in the sender's `encoding`. Other protocols define theirs as UTF-8. */
    bool takes_any_encoding;

    /* Optional. The batch has just got the last of the request's first `count` records. */
    void (*add_bookmark)(const struct push *push, uint64_t count, struct batch_builder *batch);

    /* Optional. The first `count` records of the request are on stable storage. */
    void (*note_safe)(const struct push *push, uint64_t count);

    /* The reply once the records are on stable storage. */
    void (*answer)(const struct push *push, struct push_reply *reply);

    /*
     * Optional. Writes the body of a refusal, whose status is already set, in the form that the
     * clients expect. Without it the body is plain text.
     */
    void (*refuse)(const struct push *push, const char *why, struct push_reply *reply);

    /*
     * Optional. Answers what clients ask before they send, or returns false if the probe is not for
     * this protocol. The answer must reveal nothing about any record.
     */
    bool (*answer_probe)(const struct push_probe *probe, struct push_reply *reply);
};

extern const struct push_protocol lines_protocol;
extern const struct push_protocol bulk_protocol;
extern const struct push_protocol journal_protocol;
extern const struct push_protocol otlp_protocol;
extern const struct push_protocol loki_protocol;

/* Gives NULL if no protocol takes records at that path. */
const struct push_protocol *push_protocol_find(struct slice path);

/* Gives false if no protocol knows the probe. */
bool push_protocols_answer_probe(const struct push_probe *probe, struct push_reply *reply);
