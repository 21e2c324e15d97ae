/* The header of the PROXY protocol, versions 1 and 2, by which a proxy names its client. */
#pragma once

#include "input/stream/protocol.h"
#include "net/address.h"

struct proxy_header {
    size_t size;
    bool is_binary;    /* version 2, which no text can be mistaken for */
    bool names_client; /* not so for the proxy's own health checks */
    struct address client;
};

/* Gives MATCH once all of a well-formed header is there. It takes at most 64 KiB. */
enum match proxy_header_parse(struct slice bytes, struct proxy_header *header);
