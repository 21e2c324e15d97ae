#include "base/clean_text.h"

#include <stdalign.h>
#include <sys/param.h>

#include "base/processor.h"
#include "base/scan_inline.h"
#include "base/utf8.h"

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
enum { BLOCK = sizeof(__m256i), LONGEST_CHARACTER = 4, GROUP = 8, STEP = 4 * BLOCK };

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

AVX2 static inline __m256i load(const char *at)
{
    return _mm256_loadu_si256((const __m256i *)(const void *)at);
}

AVX2 static inline __m256i repeat(unsigned byte)
{
    return _mm256_set1_epi8((char)byte);
}

/* Each of these three sets all bits of each byte that passes. */

AVX2 static inline __m256i is(__m256i block, unsigned byte)
{
    return _mm256_cmpeq_epi8(block, repeat(byte));
}

AVX2 static inline __m256i from(__m256i block, unsigned lowest)
{
    return _mm256_cmpeq_epi8(_mm256_max_epu8(block, repeat(lowest)), block);
}

/* From 0x80 up to, but without, `limit`: those bytes are the lowest when taken as signed. */
AVX2 static inline __m256i high_below(__m256i block, unsigned limit)
{
    return _mm256_cmpgt_epi8(repeat(limit), block);
}

/* The top bit of each byte. */
AVX2 static inline uint32_t bits_of(__m256i block)
{
    return (uint32_t)_mm256_movemask_epi8(block);
}

/* Adding one turns DEL negative, so one signed comparison finds all that is not printable. */
AVX2 static inline __m256i raised(__m256i block)
{
    return _mm256_add_epi8(block, repeat(1));
}

AVX2 static inline uint32_t below_printable(__m256i raised_block)
{
    return bits_of(_mm256_cmpgt_epi8(repeat(' ' + 1), raised_block));
}

/* The bytes that are not sound UTF-8 after the three before them, or that are control characters.
 * RFC 3629 limits the byte after E0, ED, F0 and F4. After C2, a low byte makes a C1 control. */
AVX2 ALWAYS_INLINE uint32_t faults_in(__m256i block, __m256i earlier)
{
    __m256i straddling = _mm256_permute2x128_si256(earlier, block, 0x21);
    __m256i one_back = _mm256_alignr_epi8(block, straddling, 15);
    __m256i is_due = from(one_back, 0xc0) | from(_mm256_alignr_epi8(block, straddling, 14), 0xe0) |
                     from(_mm256_alignr_epi8(block, straddling, 13), 0xf0);
    __m256i below_90 = high_below(block, 0x90);
    __m256i below_a0 = high_below(block, 0xa0);
    __m256i faults = (is_due ^ high_below(block, 0xc0)) | is(block | repeat(1), 0xc1) |
                     from(block, 0xf5) | ((is(one_back, 0xc2) | is(one_back, 0xe0)) & below_a0) |
                     (is(one_back, 0xed) & ~below_a0) | (is(one_back, 0xf0) & below_90) |
                     (is(one_back, 0xf4) & ~below_90);
    return bits_of(faults) | (below_printable(raised(block)) & ~bits_of(block));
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

/* Copies the block at `start`, whose first `overlap` bytes are just before `*to` already. Moves
 * `*to` past the bytes before the first fault, and gives their count. */
AVX2 ALWAYS_INLINE size_t copy_block(const char *start, size_t overlap, uint32_t faults, char **to,
                                     bool quoting)
{
    __m256i block = load(start);
    uint32_t quotes = quoting ? bits_of(is(block, '"') | is(block, '\\')) : 0;
    char *place = *to - escaped_length(quotes, overlap);
    if (quoting)
        copy_with_backslashes(start, quotes, place);
    else
        memcpy(place, start, BLOCK);
    size_t count = _tzcnt_u32(faults >> overlap << overlap);
    *to = place + escaped_length(quotes, count);
    return count;
}

/* Appends the bytes before the first fault, and gives their count. Only printable ASCII has none,
 * unless it `reads_utf8`, in which case they may end inside a character. */
AVX2 ALWAYS_INLINE size_t append_blocks(struct buffer *out, struct slice bytes, bool quoting,
                                        bool reads_utf8)
{
    char *to = reserve(out, bytes, quoting);
    size_t last = bytes.length - BLOCK;
    size_t at = 0;
    __m256i earlier = _mm256_setzero_si256();
    for (; at < last; at += BLOCK) {
        __m256i block = load(bytes.data + at);
        if (reads_utf8 ? faults_in(block, earlier) : below_printable(raised(block)))
            break;
        copy_block(bytes.data + at, 0, 0, &to, quoting);
        earlier = block;
    }
    /* The last block overlaps bytes already copied, so as not to read past the end. */
    size_t start = MIN(at, last);
    __m256i block = load(bytes.data + start);
    uint32_t faults = below_printable(raised(block));
    if (reads_utf8) {
        uint32_t before = 0;
        for (size_t back = 1; back < LONGEST_CHARACTER && back <= start; back++)
            before |= (uint32_t)(uint8_t)bytes.data[start - back] << (32 - 8 * back);
        faults = faults_in(block, _mm256_set1_epi32((int)before));
    }
    size_t count = copy_block(bytes.data + start, at - start, faults, &to, quoting);
    buffer_end_at(out, to);
    return start + count;
}

/* Looks at four blocks at a time, with no branch for each, since a processor cannot predict the
 * length of a message. The last blocks overlap, so as not to read past the end. */
AVX2 ALWAYS_INLINE bool copy_blocks_if_plain(struct slice bytes, char *to, bool quoting)
{
    size_t last = bytes.length - BLOCK;
    for (size_t at = 0; at < bytes.length; at += STEP) {
        __m256i lowest = repeat(INT8_MAX);
#pragma GCC unroll 4
        for (size_t offset = 0; offset < STEP; offset += BLOCK) {
            size_t start = MIN(at + offset, last);
            __m256i block = load(bytes.data + start);
            memcpy(to + start, &block, BLOCK);
            lowest = _mm256_min_epi8(lowest, raised(block));
            if (quoting)
                lowest |= is(block, '"') | is(block, '\\');
        }
        if (below_printable(lowest))
            return false;
    }
    return true;
}

AVX2 static bool copy_with_avx2(struct slice bytes, char *to, bool quoting)
{
    return quoting ? copy_blocks_if_plain(bytes, to, true) : copy_blocks_if_plain(bytes, to, false);
}

/* `bytes` starts at the start of a character. A last one that is cut or unsound is taken back. */
AVX2 static __attribute__((noinline)) size_t append_utf8(struct buffer *out, struct slice bytes,
                                                         bool quoting)
{
    if (bytes.length < BLOCK)
        return clean_text_append_portable(out, bytes, quoting);
    size_t count =
        quoting ? append_blocks(out, bytes, true, true) : append_blocks(out, bytes, false, true);
    if (count == 0 || (signed char)bytes.data[count - 1] >= 0)
        return count;
    size_t start = count - 1;
    while ((bytes.data[start] & 0xc0) == 0x80)
        start--;
    if (utf8_decode(slice_between(bytes.data + start, bytes.data + count), &(uint32_t){0}))
        return count;
    out->length -= count - start;
    return start;
}

AVX2 static size_t append_with_avx2(struct buffer *out, struct slice bytes, bool quoting)
{
    size_t count =
        quoting ? append_blocks(out, bytes, true, false) : append_blocks(out, bytes, false, false);
    if (count == bytes.length || (signed char)bytes.data[count] >= 0)
        return count;
    return count + append_utf8(out, slice_after(bytes, count), quoting);
}
#endif

bool clean_text_copy_if_plain(struct slice bytes, char *to, bool quoting)
{
#ifdef __x86_64__
    if (bytes.length >= BLOCK && processor_has_avx2())
        return copy_with_avx2(bytes, to, quoting);
#endif
    return quoting ? scan_copy_if_plain(SCAN_QUOTING, bytes, to)
                   : scan_copy_if_plain(SCAN_UNPRINTABLE, bytes, to);
}

size_t clean_text_append(struct buffer *out, struct slice bytes, bool quoting)
{
#ifdef __x86_64__
    if (bytes.length >= BLOCK && processor_has_avx2())
        return append_with_avx2(out, bytes, quoting);
#endif
    return clean_text_append_portable(out, bytes, quoting);
}
