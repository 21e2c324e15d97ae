/* The count before a frame of RFC 6587. A line may start with a number too, and senders miscount,
 * so a count is checked against where it leads. Nothing here keeps state. */
#pragma once

#include "base/decimal.h"
#include "input/stream/frame_output.h"
#include "input/stream/protocol.h"

enum { OCTET_COUNT_DIGITS = 9 }; /* so seconds since 1970 are never a count */

struct octet_count {
    uint64_t length;
    struct slice body; /* all that has arrived after the space */
};

/* Only digits, a space and "<" or "{" can be a count: "25 parcels left" is a line. */
static inline enum match octet_count_read(struct slice bytes, struct octet_count *count)
{
    size_t at = 0;
    uint64_t length = 0;
    for (; at < bytes.length && at < OCTET_COUNT_DIGITS && decimal_is_digit(bytes.data[at]); at++)
        length = length * 10 + (unsigned)(bytes.data[at] - '0');
    if (at == bytes.length)
        return PARTIAL;
    if (length == 0 || bytes.data[at++] != ' ')
        return MISMATCH;
    if (at == bytes.length)
        return PARTIAL;
    *count = (struct octet_count){length, slice_after(bytes, at)};
    return bytes.data[at] == '<' || bytes.data[at] == '{' ? MATCH : MISMATCH;
}

/* A quicker test, which is false only where octet_count_read gives MISMATCH. */
static inline bool octet_count_is_possible(struct slice bytes)
{
    if (!decimal_is_digit(bytes.data[0]))
        return false;
    if (bytes.length < OCTET_COUNT_DIGITS + 2)
        return true;
    /* The top bit ends up set in the first of eight bytes that is no digit. */
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t values = wire_load_u64(bytes.data) ^ (ones * '0');
    uint64_t others = ((values + ones * (0x80 - 10)) | values) & (ones * 0x80);
    size_t at = others ? (size_t)__builtin_ctzll(others) / 8 : 8U + decimal_is_digit(bytes.data[8]);
    return bytes.data[at] == ' ' && (bytes.data[at + 1] == '<' || bytes.data[at + 1] == '{');
}

/* Whether the bytes start with a priority such as "<14>", with or without a count before it. */
enum match octet_count_or_priority(struct slice bytes);

/* What a stream's latest frames say of its counts. */
enum count_trust {
    COUNTS_UNLIKELY, /* it sends lines */
    COUNTS_DOUBTED,  /* it has sent a line */
    COUNTS_UNKNOWN,
    COUNTS_TRUSTED
};

/* Whether the count is right. With PARTIAL, more must arrive. */
enum match octet_count_check(struct octet_count count, enum count_trust trust,
                             const struct frame_output *output);

/* Whether a counted record starts among the digits at the front of `bytes`, which lie in the middle
 * of a frame that has lost its count. The first `*spare` of them still belong to the frame before.
 */
enum match octet_count_find(struct slice bytes, const struct frame_output *output, size_t *spare);
