#include "input/stream/protocol.h"

#include "base/decimal.h"
#include "base/memory.h"
#include "input/stream/binary_framing.h"
#include "input/stream/relp_framing.h"

enum { LONGEST_NUMBER = 9 };

const char *const protocol_names[] = {"auto", "syslog", "json",   "gelf",
                                      "relp", "ace",    "python", NULL};

enum likeness protocol_compare(struct slice bytes, struct slice signature)
{
    if (slice_starts_with(bytes, signature))
        return ALIKE;
    return slice_starts_with(signature, bytes) ? MAYBE : UNLIKE;
}

enum likeness protocol_take_pattern(struct slice *bytes, struct slice pattern)
{
    for (size_t i = 0; i < pattern.length; i++) {
        if (bytes->length == 0)
            return MAYBE;
        char wanted = pattern.data[i];
        size_t length = wanted == '#' ? decimal_span(slice_head(*bytes, LONGEST_NUMBER))
                                      : wanted == '?' || bytes->data[0] == wanted;
        if (length == 0)
            return UNLIKE;
        *bytes = slice_after(*bytes, length);
    }
    return ALIKE;
}

enum protocol protocol_detect(struct slice bytes)
{
    static const struct {
        enum protocol protocol;
        enum likeness (*test)(struct slice bytes);
    } tests[] = {
        {PROTOCOL_RELP, relp_framing_recognise},
        /* ACE is tried first, since the low byte of ACE's length can look like the start of a
           pickle. */
        {PROTOCOL_ACE, binary_framing_recognise_ace},
        {PROTOCOL_PYTHON, binary_framing_recognise_pickle},
    };
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        enum likeness likeness = tests[i].test(bytes);
        if (likeness != UNLIKE)
            return likeness == ALIKE ? tests[i].protocol : PROTOCOL_AUTO;
    }
    return PROTOCOL_SYSLOG;
}
