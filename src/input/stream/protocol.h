/* What a connection speaks, and how its first bytes tell. */
#pragma once

#include "base/slice.h"

/* In the order of protocol_names, and stored by number. Syslog, JSON and GELF are all text, and are
 * framed alike. */
enum protocol {
    PROTOCOL_AUTO,
    PROTOCOL_SYSLOG,
    PROTOCOL_JSON,
    PROTOCOL_GELF,
    PROTOCOL_RELP,
    PROTOCOL_ACE,
    PROTOCOL_PYTHON,
};

extern const char *const protocol_names[];

static inline bool protocol_is_binary(enum protocol protocol)
{
    return protocol == PROTOCOL_ACE || protocol == PROTOCOL_PYTHON;
}

/* The answer of a test on the bytes that have arrived. With PARTIAL, it takes more to tell. */
enum match { MISMATCH, PARTIAL, MATCH };

enum match protocol_compare(struct slice bytes, struct slice signature);

/* Takes a pattern off the front, in which "?" is any byte and "#" a number. */
enum match protocol_take_pattern(struct slice *bytes, struct slice pattern);

/* Gives PROTOCOL_AUTO if it takes more bytes to tell. */
enum protocol protocol_detect(struct slice bytes);
