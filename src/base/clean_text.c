#include "base/clean_text.h"

#include <stdalign.h>

#include "base/scan_inline.h"
#include "base/utf8.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Room for the text if every byte of it is a quote. */
ALWAYS_INLINE char *reserve(struct buffer *out, struct slice bytes, bool quoting)
{
    return buffer_reserve(out, quoting ? 2 * bytes.length : bytes.length);
}

ALWAYS_INLINE size_t append_portably(struct buffer *out, struct slice bytes, bool quoting)
{
    char *to = reserve(out, bytes, quoting);
    struct slice rest = bytes;
    while (rest.length) {
        uint32_t character = 0;
        size_t length = utf8_decode(rest, &character);
        if (length == 0 || utf8_is_control(character))
            break;
        if (length > 1) {
            for (size_t i = 0; i < length; i++)
                to[i] = rest.data[i];
        } else if (quoting && scan_is_target(SCAN_STRING_END, (unsigned char)character)) {
            *to++ = '\\';
            *to = (char)character;
        } else {
            length = scan_for(quoting ? SCAN_QUOTING : SCAN_UNPRINTABLE, rest, true, to);
        }
        to += length;
        rest = slice_after(rest, length);
    }
    buffer_end_at(out, to);
    return bytes.length - rest.length;
}

size_t clean_text_append_portable(struct buffer *out, struct slice bytes, bool quoting)
{
    return quoting ? append_portably(out, bytes, true) : append_portably(out, bytes, false);
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,popcnt")))

enum { BLOCK = sizeof(__m256i), LONGEST_CHARACTER = 4, GROUP = 8 };

/* For each way in which a group of bytes can hold quotes, the place in the group that each byte of
 * its escaped form comes from. The place after the group holds a backslash. */
static alignas(__m128i) uint8_t shuffles[1 << GROUP][2 * GROUP];

static __attribute__((constructor)) void fill_shuffles(void)
{
    for (unsigned quotes = 0; quotes < 1 << GROUP; quotes++) {
        uint8_t *next = shuffles[quotes];
        for (unsigned place = 0; place < GROUP; place++) {
            if (quotes >> place & 1)
                *next++ = GROUP;
            *next++ = (uint8_t)place;
        }
    }
}

/* Each of these gives a bit for each byte of the block. */

AVX2 static inline uint32_t equal_to(__m256i block, unsigned byte)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(block, _mm256_set1_epi8((char)byte)));
}

/* From 0x80 up to, but without, `limit`: those bytes are the lowest when taken as signed. */
AVX2 static inline uint32_t high_below(__m256i block, unsigned limit)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8((char)limit), block));
}

AVX2 static inline uint32_t unprintable(__m256i block)
{
    /* Adding one turns DEL negative, so one signed comparison finds both ends of the range. */
    __m256i raised = _mm256_add_epi8(block, _mm256_set1_epi8(1));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(' ' + 1), raised));
}

/* The bytes of the valid characters of several bytes that lie wholly in the block, but for the C1
 * controls. RFC 3629 narrows the second byte after four of the first ones, and so does C1 after
 * one. */
AVX2 static inline uint32_t in_sound_characters(__m256i block)
{
    uint32_t trailing = high_below(block, 0xc0);
    uint32_t next_below_90 = high_below(block, 0x90) >> 1;
    uint32_t next_below_a0 = high_below(block, 0xa0) >> 1;
    uint32_t forbidden = ((equal_to(block, 0xc2) | equal_to(block, 0xe0)) & next_below_a0) |
                         (equal_to(block, 0xed) & ~next_below_a0) |
                         (equal_to(block, 0xf0) & next_below_90) |
                         (equal_to(block, 0xf4) & ~next_below_90);

    uint32_t below_e0 = high_below(block, 0xe0);
    uint32_t below_f0 = high_below(block, 0xf0);
    uint32_t leading = trailing >> 1 & ~high_below(block, 0xc2) & ~forbidden;
    uint32_t four = leading & high_below(block, 0xf5) & ~below_f0 & trailing >> 2 & trailing >> 3;
    uint32_t three_or_more = (leading & below_f0 & ~below_e0 & trailing >> 2) | four;
    uint32_t any = (leading & below_e0) | three_or_more;
    return any | any << 1 | three_or_more << 2 | four << 3;
}

/* The length of a block's first `count` bytes once its quotes are escaped. */
AVX2 static inline size_t escaped_length(uint32_t quotes, size_t count)
{
    return count + (size_t)__builtin_popcountll(quotes & ((UINT64_C(1) << count) - 1));
}

/* Has no branch, since a processor cannot predict where the quotes are. */
AVX2 static inline void copy_with_backslashes(const char *block, uint32_t quotes, char *to)
{
#pragma GCC unroll 4
    for (size_t at = 0; at < BLOCK; at += GROUP) {
        __m128i group = _mm_loadl_epi64((const __m128i *)(const void *)(block + at));
        const void *shuffle = shuffles[(uint8_t)(quotes >> at)];
        group = _mm_shuffle_epi8(group | _mm_set_epi64x('\\', 0), _mm_load_si128(shuffle));
        memcpy(to + escaped_length(quotes, at), &group, sizeof group);
    }
}

AVX2 ALWAYS_INLINE size_t append_blocks(struct buffer *out, struct slice bytes, bool quoting)
{
    char *to = reserve(out, bytes, quoting);
    size_t last = bytes.length - BLOCK;
    size_t at = 0;
    uint32_t any_quotes = 0;
    for (bool goes_on = true; goes_on;) {
        /* The last block overlaps bytes already copied, so as not to read past the end. */
        size_t start = at < last ? at : last;
        __m256i block = _mm256_loadu_si256((const __m256i *)(const void *)(bytes.data + start));
        uint32_t quotes = quoting ? equal_to(block, '"') | equal_to(block, '\\') : 0;
        to -= escaped_length(quotes, at - start);
        /* One quote foretells more, and a choice for each block would often be mispredicted. */
        any_quotes |= quotes;
        if (any_quotes)
            copy_with_backslashes(bytes.data + start, quotes, to);
        else
            _mm256_storeu_si256((__m256i *)(void *)to, block);

        uint32_t stops = unprintable(block);
        if (stops && _mm256_movemask_epi8(block))
            stops &= ~in_sound_characters(block) & UINT32_MAX << (at - start);
        if (__builtin_expect(stops == 0, 1)) {
            to += escaped_length(quotes, BLOCK);
            at = start + BLOCK;
            goes_on = start < last;
            continue;
        }
        size_t clean = (size_t)__builtin_ctz(stops);
        to += escaped_length(quotes, clean);
        at = start + clean;
        /* A character may go on in the next block. */
        goes_on = start < last && clean > BLOCK - LONGEST_CHARACTER;
    }
    buffer_end_at(out, to);
    return at;
}

AVX2 static size_t append_with_avx2(struct buffer *out, struct slice bytes, bool quoting)
{
    return quoting ? append_blocks(out, bytes, true) : append_blocks(out, bytes, false);
}
#endif

size_t clean_text_append(struct buffer *out, struct slice bytes, bool quoting)
{
#ifdef __x86_64__
    if (bytes.length >= BLOCK && __builtin_cpu_supports("avx2"))
        return append_with_avx2(out, bytes, quoting);
#endif
    return clean_text_append_portable(out, bytes, quoting);
}
