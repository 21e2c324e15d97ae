#include "base/scan.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Each caller passes a constant, so every public function compiles to its own plain loop. */
enum target { LINE_END, UNPRINTABLE, JSON_SPECIAL };

static inline bool is_target(enum target target, unsigned char byte)
{
    if (target == LINE_END)
        return byte == '\n' || byte == '\0';
    if (target == JSON_SPECIAL && (byte == '"' || byte == '\\'))
        return true;
    return byte < ' ' || byte > '~';
}

#ifdef __SSE2__
enum { BLOCK = sizeof(__m128i) };

static inline __m128i either_of(__m128i block, char one, char other)
{
    return _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8(one)),
                        _mm_cmpeq_epi8(block, _mm_set1_epi8(other)));
}

/* A bit for each target among the BLOCK bytes at `at`. */
static inline unsigned targets_in_block(enum target target, const char *at)
{
    __m128i block = _mm_loadu_si128((const __m128i *)(const void *)at);
    if (target == LINE_END)
        return (unsigned)_mm_movemask_epi8(either_of(block, '\n', '\0'));
    /* Adding one turns DEL negative, so one signed comparison finds both ends of the range. */
    __m128i hits = _mm_cmplt_epi8(_mm_add_epi8(block, _mm_set1_epi8(1)), _mm_set1_epi8(' ' + 1));
    if (target == JSON_SPECIAL)
        hits = _mm_or_si128(hits, either_of(block, '"', '\\'));
    return (unsigned)_mm_movemask_epi8(hits);
}
#endif

static inline __attribute__((always_inline)) size_t scan(enum target target, struct slice bytes)
{
#ifdef __SSE2__
    if (bytes.length >= BLOCK) {
        size_t last = bytes.length - BLOCK;
        for (size_t at = 0; at < last; at += BLOCK) {
            unsigned hits = targets_in_block(target, bytes.data + at);
            if (hits)
                return at + (size_t)__builtin_ctz(hits);
        }
        /* The last block overlaps bytes already found clean, so as not to read past the end. */
        unsigned hits = targets_in_block(target, bytes.data + last);
        return hits ? last + (size_t)__builtin_ctz(hits) : bytes.length;
    }
#endif
    size_t at = 0;
    while (at < bytes.length && !is_target(target, (unsigned char)bytes.data[at]))
        at++;
    return at;
}

size_t scan_line_end(struct slice bytes)
{
    return scan(LINE_END, bytes);
}

size_t scan_unprintable(struct slice bytes)
{
    return scan(UNPRINTABLE, bytes);
}

size_t scan_json_special(struct slice bytes)
{
    return scan(JSON_SPECIAL, bytes);
}
