#include "input/stream/protocol.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "input/stream/binary_framing.h"
#include "input/stream/relp_framing.h"

enum { LONGEST_NUMBER = 9 };

const char *const protocol_names[] = {"auto", "syslog", "json",   "gelf",
                                      "relp", "ace",    "python", NULL};

enum match protocol_compare(struct slice bytes, struct slice signature)
{
    if (slice_starts_with(bytes, signature))
        return MATCH;
    return slice_starts_with(signature, bytes) ? PARTIAL : MISMATCH;
}

enum match protocol_take_pattern(struct slice *bytes, struct slice pattern)
{
    for (size_t i = 0; i < pattern.length; i++) {
        if (bytes->length == 0)
            return PARTIAL;
        char wanted = pattern.data[i];
        size_t length = wanted == '#' ? decimal_span(slice_head(*bytes, LONGEST_NUMBER))
                                      : wanted == '?' || bytes->data[0] == wanted;
        if (length == 0)
            return MISMATCH;
        *bytes = slice_after(*bytes, length);
    }
    return MATCH;
}

enum protocol protocol_detect(struct slice bytes)
{
    static const struct {
        enum protocol protocol;
        enum match (*test)(struct slice bytes);
    } tests[] = {
        {PROTOCOL_RELP, relp_framing_recognise},
        /* ACE goes first, since the low byte of its length can look like a pickle's start. */
        {PROTOCOL_ACE, binary_framing_recognise_ace},
        {PROTOCOL_PYTHON, binary_framing_recognise_pickle},
    };
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        enum match match = tests[i].test(bytes);
        if (match != MISMATCH)
            return match == MATCH ? tests[i].protocol : PROTOCOL_AUTO;
    }
    return PROTOCOL_SYSLOG;
}
