/* How a kind of receiver wants its records, and how it answers. */
#pragma once

#include "sink/http/http_post.h"
#include "sink/sink.h"

/* What a protocol keeps while a sink is open. */
struct http_encoder {
    struct sink_link *link;
    struct buffer prefix; /* what every item starts with */
};

struct http_protocol {
    const char *format;       /* the default, or NULL if it takes none */
    const char *content_type; /* or NULL if that follows from the format */
    bool is_single;           /* a request holds one record */
    bool always_takes_gzip;

    /* If set, these go round the items, each of which must end in a comma. */
    const char *head;
    const char *tail;

    /* Optional. Fills in the prefix, and gives what to add to the URL's path, or NULL. */
    const char *(*prepare)(struct http_encoder *encoder, const struct sink_setup *setup);

    void (*append)(struct http_encoder *encoder, const struct record *record, struct buffer *out);

    /* Reads a reply whose status is a success. If this is NULL, such a reply accepts all the
     * items. */
    void (*read_reply)(struct http_post *request);
};

extern const struct http_protocol http_bulk_protocol;
extern const struct http_protocol http_otlp_protocol;
