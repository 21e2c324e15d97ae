#include "base/scan.h"

#include "base/processor.h"
#include "base/scan_inline.h"

size_t scan_line_end(struct slice bytes)
{
    return scan_for(SCAN_LINE_END, bytes, false, NULL);
}

#ifdef __x86_64__
enum { WORD_BITS = 64, LINE_STEP = 2 * WORD_BITS };

/* Copies as many bytes as a word has bits, and sets the bit of each line end among them. */
AVX2 static inline uint64_t copy_seeking_ends(const char *from, char *to)
{
    uint64_t ends = 0;
#pragma GCC unroll 2
    for (size_t at = 0; at < WORD_BITS; at += sizeof(__m256i)) {
        __m256i block = _mm256_loadu_si256((const __m256i *)(const void *)(from + at));
        _mm256_storeu_si256((__m256i *)(void *)(to + at), block);
        __m256i hits = _mm256_cmpeq_epi8(block, _mm256_set1_epi8('\n')) |
                       _mm256_cmpeq_epi8(block, _mm256_setzero_si256());
        ends |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << at;
    }
    return ends;
}

/* The steps are long, since a processor cannot predict which of them finds the end. */
AVX2 static size_t copy_line_with_avx2(struct slice bytes, char *to)
{
    size_t at = 0;
    for (; bytes.length - at >= LINE_STEP; at += LINE_STEP) {
        uint64_t front = copy_seeking_ends(bytes.data + at, to + at);
        uint64_t back = copy_seeking_ends(bytes.data + at + WORD_BITS, to + at + WORD_BITS);
        if (front | back)
            return at + _tzcnt_u64(front) + (_tzcnt_u64(back) & -(uint64_t)(front == 0));
    }
    return at + scan_for(SCAN_LINE_END, slice_after(bytes, at), true, to + at);
}
#endif

size_t scan_copy_line(struct slice bytes, char *to)
{
#ifdef __x86_64__
    if (processor_has_avx2())
        return copy_line_with_avx2(bytes, to);
#endif
    return scan_for(SCAN_LINE_END, bytes, true, to);
}

size_t scan_unprintable(struct slice bytes)
{
    return scan_for(SCAN_UNPRINTABLE, bytes, false, NULL);
}

size_t scan_json_special(struct slice bytes)
{
    return scan_for(SCAN_QUOTING, bytes, false, NULL);
}

enum { CASE_BIT = 0x20 };

static bool starts_caseless(const char *at, struct slice needle)
{
    for (size_t i = 0; i < needle.length; i++) {
        if ((at[i] ^ needle.data[i]) & ~CASE_BIT)
            return false;
    }
    return true;
}

#ifdef __SSE2__
ALWAYS_INLINE __m128i equal_caseless(const char *at, char byte)
{
    __m128i block;
    memcpy(&block, at, sizeof block);
    return scan_equal(block | _mm_set1_epi8(CASE_BIT), (char)(byte | CASE_BIT));
}
#endif

size_t scan_caseless(struct slice bytes, struct slice needle)
{
    if (bytes.length < needle.length)
        return bytes.length;
    size_t last = needle.length - 1;
    size_t starts = bytes.length - last;
    size_t at = 0;
#ifdef __SSE2__
    for (; starts >= SCAN_BLOCK && at < starts; at += SCAN_BLOCK) {
        /* The last block overlaps the one before, so as not to read past the end. */
        const char *block = bytes.data + (starts - at < SCAN_BLOCK ? starts - SCAN_BLOCK : at);
        unsigned hits =
            (unsigned)_mm_movemask_epi8(equal_caseless(block, needle.data[0]) &
                                        equal_caseless(block + last / 2, needle.data[last / 2]) &
                                        equal_caseless(block + last, needle.data[last]));
        for (; hits; hits &= hits - 1) {
            if (starts_caseless(block + __builtin_ctz(hits), needle))
                return (size_t)(block - bytes.data) + (size_t)__builtin_ctz(hits);
        }
    }
#endif
    for (; at < starts; at++) {
        if (starts_caseless(bytes.data + at, needle))
            return at;
    }
    return bytes.length;
}
