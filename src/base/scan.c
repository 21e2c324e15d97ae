#include "base/scan.h"

#include "base/scan_inline.h"

size_t scan_line_end(struct slice bytes)
{
    return scan_for(SCAN_LINE_END, bytes, false, NULL);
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
