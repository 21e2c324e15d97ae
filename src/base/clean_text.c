#include "base/clean_text.h"

#include "base/scan_inline.h"
#include "base/utf8.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

ALWAYS_INLINE size_t copy_portably(struct slice bytes, enum scan_target target, char *to)
{
    size_t at = scan_for(target, bytes, true, to);
    while (at < bytes.length && (unsigned char)bytes.data[at] > 0x7f) {
        uint32_t character = 0;
        size_t length = utf8_decode(slice_after(bytes, at), &character);
        if (length == 0 || utf8_is_control(character))
            break;
        for (; length; length--, at++)
            to[at] = bytes.data[at];
        if (at < bytes.length && (unsigned char)bytes.data[at] <= 0x7f)
            at += scan_for(target, slice_after(bytes, at), true, to + at);
    }
    return at;
}

ALWAYS_INLINE size_t copy_without_avx2(struct slice bytes, bool quoting, char *to)
{
    return quoting ? copy_portably(bytes, SCAN_QUOTING, to)
                   : copy_portably(bytes, SCAN_UNPRINTABLE, to);
}

size_t clean_text_copy_portable(struct slice bytes, bool quoting, char *to)
{
    return copy_without_avx2(bytes, quoting, to);
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2")))

enum { BLOCK = sizeof(__m256i), LONGEST_CHARACTER = 4 };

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

AVX2 static inline uint32_t not_plain_ascii(__m256i block, bool quoting)
{
    /* Adding one turns DEL negative, so one signed comparison finds both ends of the range. */
    __m256i raised = _mm256_add_epi8(block, _mm256_set1_epi8(1));
    __m256i hits = _mm256_cmpgt_epi8(_mm256_set1_epi8(' ' + 1), raised);
    if (quoting)
        hits |= _mm256_cmpeq_epi8(block, _mm256_set1_epi8('"')) |
                _mm256_cmpeq_epi8(block, _mm256_set1_epi8('\\'));
    return (uint32_t)_mm256_movemask_epi8(hits);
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

AVX2 ALWAYS_INLINE size_t copy_blocks(struct slice bytes, bool quoting, char *to)
{
    size_t last = bytes.length - BLOCK;
    for (size_t at = 0;;) {
        /* The last block overlaps bytes already found clean, so as not to read past the end. */
        size_t start = at < last ? at : last;
        __m256i block = _mm256_loadu_si256((const __m256i *)(const void *)(bytes.data + start));
        _mm256_storeu_si256((__m256i *)(void *)(to + start), block);
        uint32_t stops = not_plain_ascii(block, quoting);
        if (stops && _mm256_movemask_epi8(block))
            stops &= ~in_sound_characters(block) & UINT32_MAX << (at - start);
        if (stops == 0 && start == last)
            return bytes.length;
        if (stops == 0) {
            at += BLOCK;
            continue;
        }
        /* A character may go on in the next block. */
        size_t first = (size_t)__builtin_ctz(stops);
        at = start + first;
        if (start == last || first <= BLOCK - LONGEST_CHARACTER)
            return at;
    }
}

AVX2 static size_t copy_with_avx2(struct slice bytes, bool quoting, char *to)
{
    return quoting ? copy_blocks(bytes, true, to) : copy_blocks(bytes, false, to);
}
#endif

size_t clean_text_copy(struct slice bytes, bool quoting, char *to)
{
#ifdef __x86_64__
    if (bytes.length >= BLOCK && __builtin_cpu_supports("avx2"))
        return copy_with_avx2(bytes, quoting, to);
#endif
    return copy_without_avx2(bytes, quoting, to);
}
