/* The frames of RELP, for both its ends: "NUMBER COMMAND LENGTH[ DATA]" and a newline. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Transaction numbers wrap around to 1 after this one. */
#define RELP_LAST_NUMBER 999999999U

/* What each end says of itself in the `open` exchange. */
#define RELP_SOFTWARE "\nrelp_software=logpond\n"
#define RELP_OFFERS "relp_version=0" RELP_SOFTWARE "commands=syslog"

struct relp_header {
    uint32_t number;
    struct slice command;
    uint32_t data_length;
    size_t size; /* where the data starts, or with none, the newline */
};

enum relp_parse { RELP_PARSED, RELP_UNFINISHED, RELP_MALFORMED };

/* Reads the header that starts `bytes`. It never needs more than 64 of them. */
enum relp_parse relp_parse_header(struct slice bytes, struct relp_header *header);

void relp_append_frame(struct buffer *out, uint32_t number, struct slice command,
                       struct slice data);
