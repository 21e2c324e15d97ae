/* Finds where a host or a tag ends. Their lengths vary from record to record, so a loop over bytes
 * would mispredict its exit each time; a block of sixteen usually holds the whole word.
 *
 * Neither has quotes, "{" or "=", so the start of JSON or of key=value pairs is not taken for one.
 */
#pragma once

#include "base/decimal.h"
#include "base/scan_inline.h"

enum { HEADER_WORD_MOST_LENGTH = 255 };

enum header_word_kind { HEADER_WORD_HOST, HEADER_WORD_TAG };

static inline bool header_word_allows(enum header_word_kind kind, char byte)
{
    if (kind == HEADER_WORD_TAG)
        return (unsigned char)byte > ' ' && byte != '[' && byte != ']' && byte != '{' &&
               byte != '"' && byte != '=';
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || decimal_is_digit(byte) ||
           byte == ':' || byte == '-' || byte == '.' || byte == '_';
}

#ifdef __SSE2__
static inline __m128i header_word_is_between(__m128i block, char first, char last)
{
    __m128i above = _mm_sub_epi8(block, _mm_set1_epi8(first));
    return scan_equal(_mm_subs_epu8(above, _mm_set1_epi8((char)(last - first))), 0);
}

/* A bit for each of the sixteen bytes at `at` that header_word_allows refuses. */
static inline unsigned header_word_stops(enum header_word_kind kind, const char *at)
{
    __m128i block = _mm_loadu_si128((const __m128i *)(const void *)at);
    if (kind == HEADER_WORD_TAG)
        return (unsigned)_mm_movemask_epi8(header_word_is_between(block, '\0', ' ') |
                                           scan_equal(block, '[') | scan_equal(block, ']') |
                                           scan_equal(block, '{') | scan_equal(block, '"') |
                                           scan_equal(block, '='));
    return UINT16_MAX ^ (unsigned)_mm_movemask_epi8(header_word_is_between(block, 'a', 'z') |
                                                    header_word_is_between(block, 'A', 'Z') |
                                                    header_word_is_between(block, '0', ':') |
                                                    header_word_is_between(block, '-', '.') |
                                                    scan_equal(block, '_'));
}
#endif

/* The word of that kind that starts `text`, which may be empty. Reads only inside `text`. */
ALWAYS_INLINE struct slice header_word(enum header_word_kind kind, struct slice text)
{
    text = slice_head(text, HEADER_WORD_MOST_LENGTH);
    size_t length = 0;
#ifdef __SSE2__
    for (; text.length - length >= sizeof(__m128i); length += sizeof(__m128i)) {
        unsigned stops = header_word_stops(kind, text.data + length);
        if (stops)
            return (struct slice){text.data, length + (size_t)__builtin_ctz(stops)};
    }
#endif
    while (length < text.length && header_word_allows(kind, text.data[length]))
        length++;
    return (struct slice){text.data, length};
}
