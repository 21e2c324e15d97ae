/* The searches of scan.h, for callers to whom a call would cost more than the search. They pass
 * constants for `target`, `copy` and `marks`, so each use compiles to a plain loop of its own. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum scan_target {
    SCAN_LINE_END,    /* LF or NUL */
    SCAN_STRING_END,  /* a quote or a backslash, and nothing else */
    SCAN_UNPRINTABLE, /* anything but printable ASCII; the rest add to this */
    SCAN_QUOTING,     /* a quote or a backslash */
    SCAN_SPACE,
    SCAN_PAIR_SYNTAX, /* a quote, a backslash, a space or an equals sign */
    SCAN_SLASH
};

/* `marks` is a literal, so this compiles to a few comparisons. */
ALWAYS_INLINE bool scan_is_one_of(char byte, const char *marks)
{
    bool is_found = false;
#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(marks); i++)
        is_found |= marks[i] == byte;
    return is_found;
}

ALWAYS_INLINE bool scan_is_target(enum scan_target target, unsigned char byte)
{
    if (target == SCAN_LINE_END)
        return byte == '\n' || byte == '\0';
    if (target == SCAN_STRING_END)
        return byte == '"' || byte == '\\';
    bool is_pair = target == SCAN_PAIR_SYNTAX;
    return byte < ' ' || byte > '~' ||
           ((target == SCAN_QUOTING || is_pair) && (byte == '"' || byte == '\\')) ||
           ((target == SCAN_SPACE || is_pair) && byte == ' ') || (is_pair && byte == '=') ||
           (target == SCAN_SLASH && byte == '/');
}

#ifdef __SSE2__
enum { SCAN_BLOCK = sizeof(__m128i) };

ALWAYS_INLINE __m128i scan_equal(__m128i block, char byte)
{
    return _mm_cmpeq_epi8(block, _mm_set1_epi8(byte));
}

/* A bit for each target in the block. */
ALWAYS_INLINE unsigned scan_block(enum scan_target target, __m128i block)
{
    if (target == SCAN_LINE_END)
        return (unsigned)_mm_movemask_epi8(scan_equal(block, '\n') | scan_equal(block, '\0'));
    if (target == SCAN_STRING_END)
        return (unsigned)_mm_movemask_epi8(scan_equal(block, '"') | scan_equal(block, '\\'));
    /* Adding one turns DEL negative, so one signed comparison finds both ends of the range. */
    char lowest_plain = target == SCAN_SPACE || target == SCAN_PAIR_SYNTAX ? '!' : ' ';
    __m128i hits = _mm_cmplt_epi8(_mm_add_epi8(block, _mm_set1_epi8(1)),
                                  _mm_set1_epi8((char)(lowest_plain + 1)));
    if (target == SCAN_PAIR_SYNTAX)
        hits |= scan_equal(block, '=');
    if (target == SCAN_QUOTING || target == SCAN_PAIR_SYNTAX)
        hits |= scan_equal(block, '"') | scan_equal(block, '\\');
    if (target == SCAN_SLASH)
        hits |= scan_equal(block, '/');
    return (unsigned)_mm_movemask_epi8(hits);
}

/* The same for the `width` bytes at offset `at`, which it also copies if asked to. */
ALWAYS_INLINE unsigned scan_piece(enum scan_target target, const char *from, size_t at,
                                  size_t width, bool copy, char *to)
{
    __m128i block;
    if (width == SCAN_BLOCK) {
        memcpy(&block, from + at, SCAN_BLOCK);
        if (copy)
            memcpy(to + at, &block, SCAN_BLOCK);
        return scan_block(target, block);
    }
    int64_t word = 0;
    width = width < sizeof word ? width : sizeof word; /* for a compiler that does not optimise */
    memcpy(&word, from + at, width);
    if (copy)
        memcpy(to + at, &word, width);
    return scan_block(target, _mm_set_epi64x(0, word)) & ((1U << width) - 1);
}

ALWAYS_INLINE __m128i scan_copy_four(const char *from, size_t at, char *to)
{
    int32_t word;
    memcpy(&word, from + at, sizeof word);
    memcpy(to + at, &word, sizeof word);
    return _mm_cvtsi32_si128(word);
}

/* Scans at least `width` bytes, that many at a time. */
ALWAYS_INLINE size_t scan_pieces(enum scan_target target, struct slice bytes, size_t width,
                                 bool copy, char *to)
{
    size_t last = bytes.length - width;
    for (size_t at = 0; at < last; at += width) {
        unsigned hits = scan_piece(target, bytes.data, at, width, copy, to);
        if (hits)
            return at + (size_t)__builtin_ctz(hits);
    }
    /* The last piece overlaps bytes already found clean, so as not to read past the end. */
    unsigned hits = scan_piece(target, bytes.data, last, width, copy, to);
    return hits ? last + (size_t)__builtin_ctz(hits) : bytes.length;
}
#endif

/* The offset of the first target, or the length. With `copy`, the bytes before it are copied to
 * `to`, which must have room for all of `bytes`, since some after it may be copied too. */
ALWAYS_INLINE size_t scan_for(enum scan_target target, struct slice bytes, bool copy, char *to)
{
#ifdef __SSE2__
    if (bytes.length >= SCAN_BLOCK)
        return scan_pieces(target, bytes, SCAN_BLOCK, copy, to);
    if (bytes.length >= 8)
        return scan_pieces(target, bytes, 8, copy, to);
    if (bytes.length >= 4)
        return scan_pieces(target, bytes, 4, copy, to);
#endif
    size_t at = 0;
    for (; at < bytes.length && !scan_is_target(target, (unsigned char)bytes.data[at]); at++) {
        if (copy)
            to[at] = bytes.data[at];
    }
    return at;
}

/* Whether there is no target, in which case the bytes have been copied to `to`. It has few branches
 * that depend on the length of a short text, since a processor cannot predict those. */
ALWAYS_INLINE bool scan_copy_if_plain(enum scan_target target, struct slice bytes, char *to)
{
#ifdef __SSE2__
    if (bytes.length > SCAN_BLOCK)
        return scan_pieces(target, bytes, SCAN_BLOCK, true, to) == bytes.length;
    if (bytes.length >= 4) {
        /* Two pieces from each end, which overlap as much as they have to. */
        size_t inward = bytes.length / 8 * 4;
        size_t last = bytes.length - 4;
        __m128i front = _mm_unpacklo_epi32(scan_copy_four(bytes.data, 0, to),
                                           scan_copy_four(bytes.data, inward, to));
        __m128i back = _mm_unpacklo_epi32(scan_copy_four(bytes.data, last - inward, to),
                                          scan_copy_four(bytes.data, last, to));
        return scan_block(target, _mm_unpacklo_epi64(front, back)) == 0;
    }
#endif
    return scan_for(target, bytes, true, to) == bytes.length;
}

/* The same for a text that may lie within `whole`, all of which may be read. A short one then takes
 * one block whatever its length, so `to` needs room for a block. */
ALWAYS_INLINE bool scan_copy_part_if_plain(enum scan_target target, struct slice bytes,
                                           struct slice whole, char *to)
{
#ifdef __SSE2__
    /* An empty text, whose data may be NULL, is read at the start. */
    size_t offset = ((size_t)bytes.data - (size_t)whole.data) & -(size_t)(bytes.length != 0);
    size_t starts = whole.length < SCAN_BLOCK ? 0 : whole.length - SCAN_BLOCK + 1;
    if (__builtin_expect(bytes.length <= SCAN_BLOCK && offset < starts, 1)) {
        unsigned hits = scan_piece(target, whole.data + offset, 0, SCAN_BLOCK, true, to);
        return (size_t)__builtin_ctz(hits | 1U << SCAN_BLOCK) >= bytes.length;
    }
#else
    (void)whole;
#endif
    return scan_copy_if_plain(target, bytes, to);
}

/* The offset of the first of the `marks`, which are a literal, or else the length. With
 * `is_word`, a space or anything but printable ASCII stops the search too. */
ALWAYS_INLINE size_t scan_for_marks(struct slice bytes, const char *marks, bool is_word)
{
    size_t at = 0;
#ifdef __SSE2__
    for (; bytes.length - at >= SCAN_BLOCK; at += SCAN_BLOCK) {
        __m128i block;
        memcpy(&block, bytes.data + at, SCAN_BLOCK);
        __m128i found = _mm_setzero_si128();
#pragma GCC unroll 8
        for (size_t i = 0; i < strlen(marks); i++)
            found |= scan_equal(block, marks[i]);
        unsigned hits =
            (unsigned)_mm_movemask_epi8(found) | (is_word ? scan_block(SCAN_SPACE, block) : 0);
        if (hits)
            return at + (size_t)__builtin_ctz(hits);
    }
#endif
    while (at < bytes.length && !scan_is_one_of(bytes.data[at], marks) &&
           !(is_word && scan_is_target(SCAN_SPACE, (unsigned char)bytes.data[at])))
        at++;
    return at;
}

/* As memchr, for a byte that is likely to be among the first few. */
ALWAYS_INLINE const char *scan_near(struct slice bytes, char byte)
{
#ifdef __SSE2__
    if (bytes.length >= SCAN_BLOCK) {
        __m128i block;
        memcpy(&block, bytes.data, SCAN_BLOCK);
        unsigned hits = (unsigned)_mm_movemask_epi8(scan_equal(block, byte));
        if (hits)
            return bytes.data + __builtin_ctz(hits);
    }
#endif
    return bytes.length ? memchr(bytes.data, byte, bytes.length) : NULL;
}
