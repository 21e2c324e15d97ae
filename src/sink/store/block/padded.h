/* Operations on padded text, which has PADDING readable bytes after its end. The padding avoids
 * branches on the text's length, which a processor cannot predict. */
#pragma once

#include "base/arena.h"
#include "base/scan_inline.h"
#include "base/wire.h"

enum { PADDING = 16 };

/* A copy that is padded. */
static inline struct slice padded_keep(struct arena *arena, struct slice text)
{
    char *copy = arena_take(arena, text.length + PADDING);
    if (text.length)
        memcpy(copy, text.data, text.length);
    return (struct slice){copy, text.length};
}

/* May write PADDING bytes more. Gives the end of the copy. */
ALWAYS_INLINE char *padded_copy(char *to, struct slice text)
{
    memcpy(to, text.data, PADDING);
    for (size_t at = PADDING; __builtin_expect(at < text.length, 0); at += PADDING)
        memcpy(to + at, text.data + at, PADDING);
    return to + text.length;
}

/* Up to the first 16 bytes, with zeros for those that the text lacks. */
struct padded_head {
    uint64_t low;
    uint64_t high;
};

ALWAYS_INLINE struct padded_head padded_head(struct slice text)
{
    static const unsigned char masks[2 * PADDING] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
                                                     0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
                                                     0xff, 0xff, 0xff, 0xff};
    const char *mask =
        (const char *)masks + PADDING - (text.length < PADDING ? text.length : PADDING);
    return (struct padded_head){wire_load_u64(text.data) & wire_load_u64(mask),
                                wire_load_u64(text.data + 8) & wire_load_u64(mask + 8)};
}

ALWAYS_INLINE bool padded_equals(struct slice a, struct slice b)
{
    if (a.length != b.length)
        return false;
    uint64_t difference = 0;
    for (; a.length > PADDING; a = slice_after(a, PADDING), b = slice_after(b, PADDING))
        difference |= (wire_load_u64(a.data) ^ wire_load_u64(b.data)) |
                      (wire_load_u64(a.data + 8) ^ wire_load_u64(b.data + 8));
    struct padded_head x = padded_head(a);
    struct padded_head y = padded_head(b);
    return (difference | (x.low ^ y.low) | (x.high ^ y.high)) == 0;
}

/* The two halves of the 128-bit product, combined by exclusive or. */
ALWAYS_INLINE uint64_t padded_mix(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#else
    uint64_t middle = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    uint64_t other = (b >> 32) * (uint32_t)a + (uint32_t)middle;
    return a * b ^ ((a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32));
#endif
}

/* The bits of `ignored` are set in every eight bytes first. Filters of words store this hash. */
ALWAYS_INLINE uint64_t padded_hash(struct slice text, uint64_t seed, uint64_t ignored)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = seed + text.length;
    for (; text.length > PADDING; text = slice_after(text, PADDING))
        hash = padded_mix((wire_load_u64(text.data) | ignored) ^ seed ^ odd,
                          (wire_load_u64(text.data + 8) | ignored) ^ hash);
    struct padded_head head = padded_head(text);
    return padded_mix(padded_mix((head.low | ignored) ^ seed ^ odd, (head.high | ignored) ^ hash),
                      odd);
}

/* Sixteen bytes side by side. A comparison gives -1 where it holds, and 0 elsewhere. */
typedef signed char padded_lanes __attribute__((vector_size(PADDING)));

ALWAYS_INLINE padded_lanes padded_load(const char *at)
{
    padded_lanes lanes;
    memcpy(&lanes, at, sizeof lanes);
    return lanes;
}

/* Which bytes lie from `least` to `most`, which are ASCII. */
ALWAYS_INLINE padded_lanes padded_between(padded_lanes lanes, signed char least, signed char most)
{
    typedef unsigned char wrapping __attribute__((vector_size(PADDING)));
    return (padded_lanes)((wrapping)lanes + (unsigned char)(0x80 - least)) <
           (signed char)(most - least - 0x7f);
}

/* A bit for each byte that is negative. */
ALWAYS_INLINE uint64_t padded_bits(padded_lanes lanes)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)lanes);
#else
    uint64_t bits = 0;
    for (unsigned i = 0; i < PADDING; i++)
        bits |= (uint64_t)(lanes[i] < 0) << i;
    return bits;
#endif
}

/* The lowest `count` bits, or all 64. */
ALWAYS_INLINE uint64_t padded_low_bits(size_t count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}
