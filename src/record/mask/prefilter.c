/* Each stem has one bit of a byte. A table for each of its first four places says which stems allow
 * a given half of a byte there, so a shuffle looks up 32 bytes at once. */
#include "record/mask/prefilter.h"

#include <ctype.h>
#include <stdint.h>

#include "base/memory.h"
#include "base/processor.h"

enum { PLACES = 4, NIBBLES = 16, BLOCK = 32, SHORTEST_CARD = 13 };

/* The digits that a card has, whether it is in one piece, in fours, or in 4, 6 and 5. */
static const char card_shape[SHORTEST_CARD + 1] = "9999_999__9_9";

/* Each name in credential_keys.c has one of these in it. The stems in a row share a bit, so a mix
 * of their letters is a candidate too: "pass" beside "auth" would let every "path" in. */
static const char *const stems[8][3] = {
    {"pw"},           {"key", "jwt"},   {"://", ":\\/", ":\\\\"}, {"eyj", "psk"},
    {"pass", "cook"}, {"secr", "cred"}, {"toke", "auth"},         {"bear", "sig=", "sign"},
};

static uint8_t low_nibbles[PLACES][NIBBLES];
static uint8_t high_nibbles[PLACES][NIBBLES];
/* For each byte, the places that allow it: four bits for each row of stems, and then a card's. */
static uint64_t places_of[UINT8_MAX + 1];

#define CARD_BIT (COUNT_OF(stems) * PLACES)
#define FIRST_PLACES (UINT64_C(0x11111111) | UINT64_C(1) << CARD_BIT)
#define LAST_PLACES (UINT64_C(0x88888888) | UINT64_C(1) << (CARD_BIT + SHORTEST_CARD - 1))

__attribute__((constructor)) static void fill_tables(void)
{
    for (size_t i = 0; i < COUNT_OF(stems) * COUNT_OF(stems[0]) * PLACES; i++) {
        size_t place = i % PLACES;
        size_t row = i / PLACES % COUNT_OF(stems);
        const char *stem = stems[row][i / PLACES / COUNT_OF(stems)];
        bool takes_any = stem && place >= strlen(stem);
        for (int byte = 0; stem && byte <= UINT8_MAX; byte++) {
            if (!takes_any && tolower(byte) != stem[place])
                continue;
            low_nibbles[place][byte % NIBBLES] |= (uint8_t)(1U << row);
            high_nibbles[place][byte / NIBBLES] |= (uint8_t)(1U << row);
            places_of[byte] |= UINT64_C(1) << (row * PLACES + place);
        }
    }
    for (size_t place = 0; place < SHORTEST_CARD; place++) {
        for (int byte = 0; byte <= UINT8_MAX; byte++)
            places_of[byte] |= (uint64_t)(card_shape[place] != '9' || isdigit(byte))
                               << (CARD_BIT + place);
    }
}

/* This is the shift-and search: a bit says that the bytes so far fit up to its place. */
size_t prefilter_next_by_bytes(struct slice text, size_t at)
{
    uint64_t fitting = 0;
#pragma GCC unroll 4
    for (; at < text.length; at++) {
        fitting = (2 * fitting + FIRST_PLACES) & places_of[(uint8_t)text.data[at]];
        if (fitting & LAST_PLACES)
            return at + 1 - ((fitting & LAST_PLACES) >> CARD_BIT ? SHORTEST_CARD : PLACES);
    }
    return text.length;
}

#ifdef __x86_64__
AVX2 ALWAYS_INLINE __m256i load(const char *at)
{
    return _mm256_loadu_si256((const __m256i_u *)at);
}

AVX2 ALWAYS_INLINE __m256i look_up(const uint8_t table[NIBBLES], __m256i nibbles)
{
    __m128i half;
    memcpy(&half, table, sizeof half);
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(half), nibbles);
}

/* The shuffle gives 0 for a byte past ASCII, so only places that take any byte need the mask. */
AVX2 ALWAYS_INLINE __m256i stems_at(const char *at, size_t place)
{
    __m256i block = load(at + place);
    __m256i nibble = _mm256_set1_epi8(NIBBLES - 1);
    return look_up(low_nibbles[place], place < 2 ? block : _mm256_and_si256(block, nibble)) &
           look_up(high_nibbles[place], _mm256_srli_epi16(block, 4) & nibble);
}

AVX2 ALWAYS_INLINE uint64_t digits_at(const char *at)
{
    __m256i moved = _mm256_add_epi8(load(at), _mm256_set1_epi8(INT8_MAX - '9'));
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpgt_epi8(moved, _mm256_set1_epi8(INT8_MAX - 10)));
}

/* A bit for each candidate in a block. It reads the next block too. */
AVX2 ALWAYS_INLINE uint32_t candidates_at(const char *at)
{
    __m256i found = stems_at(at, 0) & stems_at(at, 1) & stems_at(at, 2) & stems_at(at, 3);
    uint64_t digits = digits_at(at) | digits_at(at + BLOCK) << BLOCK;
    uint64_t two = digits & digits >> 1;
    uint64_t four = two & two >> 2;
    /* This is card_shape. */
    uint64_t cards = four & two >> 5 & digits >> 7 & digits >> 10 & digits >> 12;
    return (uint32_t)cards |
           ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(found, _mm256_setzero_si256()));
}

AVX2 static size_t next_by_blocks(struct slice text, size_t at)
{
    for (; at + 2 * BLOCK <= text.length; at += BLOCK) {
        uint32_t hits = candidates_at(text.data + at);
        if (hits)
            return at + (size_t)__builtin_ctz(hits);
    }
    if (at >= text.length)
        return text.length;
    char rest[3 * BLOCK] = {0};
    memcpy(rest, text.data + at, text.length - at);
    uint64_t hits = candidates_at(rest) | (uint64_t)candidates_at(rest + BLOCK) << BLOCK;
    return hits ? at + (size_t)__builtin_ctzll(hits) : text.length;
}
#endif

size_t prefilter_next(struct slice text, size_t at)
{
#ifdef __x86_64__
    if (processor_has_avx2())
        return next_by_blocks(text, at);
#endif
    return prefilter_next_by_bytes(text, at);
}
