#include "sink/store/block/word_filter.h"

#include <sys/param.h>

#include "base/crc32c.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "sink/store/block/padded.h"

/* Of searches for a word that is not there, one in a hundred passes all the same, or with the
 * fewest bits one in ten. */
enum { BITS_FOR_A_WORD = 11, FEWEST_BITS = 6, PROBES = 2 };

enum { SECTOR_BYTES = WORD_FILTER_SECTOR - sizeof(uint32_t), SECTOR_BITS = 8 * SECTOR_BYTES };

#define HASH_SEED UINT64_C(0xd1342543de82ef95)
#define CASE_BITS UINT64_C(0x2020202020202020)

uint64_t word_filter_hash(struct slice word)
{
    return padded_hash(word, HASH_SEED, CASE_BITS);
}

/* The upper half chooses the sector, and so is the same for both homes. */
static uint64_t at_home(uint64_t hash, enum word_home home)
{
    return home == WORD_IN_COLUMN ? hash ^ UINT32_MAX : hash;
}

/* `run` has a quarter of the hash of each of the last four words. */
static uint64_t extend_run(uint64_t run, uint64_t hash)
{
    return run << 64 / WORD_FILTER_RUN | (uint16_t)hash;
}

static uint64_t hash_run(uint64_t run)
{
    return padded_mix(run, HASH_SEED);
}

uint64_t word_filter_hash_run(const struct slice numbers[WORD_FILTER_RUN])
{
    uint64_t run = 0;
    for (int i = 0; i < WORD_FILTER_RUN; i++)
        run = extend_run(run, word_filter_hash(numbers[i]));
    return hash_run(run);
}

static uint32_t scale(uint64_t fraction, uint32_t limit)
{
    return (uint32_t)((fraction >> 32) * limit >> 32);
}

/* A word sets a few bits in each of two places of its sector, which is quicker than one in many. */
struct probe {
    size_t offset;
    uint64_t bits;
};

/* `state` starts as the word's hash. */
ALWAYS_INLINE struct probe next_probe(uint64_t *state)
{
    uint64_t chance = *state *= HASH_SEED;
    return (struct probe){scale(chance, SECTOR_BYTES / 4 - 1) * (size_t)4,
                          UINT64_C(1) << (chance >> 14 & 63) | UINT64_C(1) << (chance >> 20 & 63) |
                              UINT64_C(1) << (chance >> 26 & 63)};
}

bool word_filter_takes(struct slice word)
{
    return word.length > WORD_FILTER_LONGEST_SKIPPED || decimal_span(word) < word.length;
}

uint32_t word_filter_sector_of(uint64_t hash, uint16_t sectors)
{
    return scale(hash, sectors);
}

static uint32_t checksum(const char *sector)
{
    return crc32c(0, (struct slice){sector, SECTOR_BYTES});
}

bool word_filter_may_have(const char sector[WORD_FILTER_SECTOR], uint64_t hash, enum word_home home)
{
    uint64_t state = at_home(hash, home);
    for (int i = 0; i < PROBES; i++) {
        struct probe probe = next_probe(&state);
        if (probe.bits & ~wire_load_u64(sector + probe.offset))
            return wire_load_u32(sector + SECTOR_BYTES) != checksum(sector);
    }
    return true;
}

void word_list_free(struct word_list *list)
{
    buffer_free(&list->hashes);
    buffer_free(&list->folded);
    words_free(list->words);
}

void word_list_reset(struct word_list *list, bool is_wanted)
{
    list->is_wanted = is_wanted;
    list->hashes.length = 0;
    buffer_clear(&list->folded);
}

void word_list_add(struct word_list *list, struct slice word, enum word_home home)
{
    if (list->is_wanted && word_filter_takes(word))
        wire_put_u64(&list->hashes, at_home(word_filter_hash(word), home));
}

/* A bit for each of 64 bytes. Any that is not ASCII is a letter, as it is in folded text. */
struct word_bits {
    uint64_t in_word;
    uint64_t letters;
    uint64_t newlines;
};

ALWAYS_INLINE struct word_bits classify(struct slice text)
{
    struct word_bits bits = {0};
#pragma GCC unroll 4
    for (size_t at = 0; at < 64; at += PADDING) {
        if (at >= text.length)
            break;
        padded_lanes bytes = padded_load(text.data + at);
        padded_lanes letters = padded_between(bytes | 0x20, 'a', 'z') | bytes;
        bits.letters |= padded_bits(letters) << at;
        bits.in_word |= padded_bits(letters | padded_between(bytes, '0', '9')) << at;
        bits.newlines |= padded_bits(bytes == '\n') << at;
    }
    bits.in_word &= padded_low_bits(text.length);
    return bits;
}

/* The run of short numbers that ends at the latest word. */
struct number_run {
    uint64_t hashes;
    uint64_t length;
};

/* Adds the words that start at `starts`. It writes a hash for each, and then keeps it or not, since
 * a branch on the kind of a word could not be predicted. */
ALWAYS_INLINE void add_words_at(struct word_list *list, const char *text, struct word_bits bits,
                                uint64_t starts, enum word_home home, struct number_run *run)
{
    char *out = buffer_reserve(&list->hashes, 33 * sizeof(uint64_t));
    uint64_t runs = 0;
    for (; starts; starts &= starts - 1) {
        int start = __builtin_ctzll(starts);
        int length = __builtin_ctzll(~bits.in_word >> start);
        uint64_t before = (starts & -starts) - 1;
        uint64_t hash =
            padded_hash((struct slice){text + start, (size_t)length}, HASH_SEED, CASE_BITS);
        uint64_t is_skipped =
            (length <= WORD_FILTER_LONGEST_SKIPPED) & !(bits.letters >> start << (64 - length));
        run->length = ((run->length & -(uint64_t) !(bits.newlines & before)) + 1) & -is_skipped;
        run->hashes = extend_run(run->hashes, hash);
        bits.newlines &= ~before;
        uint64_t is_run = run->length >= WORD_FILTER_RUN;
        wire_store_u64(out, (at_home(hash_run(run->hashes), WORD_IN_COLUMN) & -is_skipped) |
                                (at_home(hash, home) & ~-is_skipped));
        out += sizeof hash * (is_run | !is_skipped);
        runs += is_run;
    }
    run->length = bits.newlines ? 0 : run->length;
    list->runs += runs;
    buffer_end_at(&list->hashes, out);
}

static void add_words(struct word_list *list, struct slice text, enum word_home home,
                      bool has_lines)
{
    struct number_run run = {0};
    while (list->is_wanted && text.length) {
        struct word_bits bits = classify(text);
        size_t used = 64;
        if (bits.in_word == UINT64_MAX) {
            while (used < text.length && !words_is_parting(text.data[used]))
                used++;
            word_list_add(list, slice_head(text, used), home);
            run.length = 0;
        } else {
            /* A word that touches the end is left for the next round. */
            used -= (size_t)__builtin_clzll(~bits.in_word);
            bits.newlines = has_lines ? bits.newlines : 0;
            add_words_at(list, text.data, bits,
                         bits.in_word & ~(bits.in_word << 1) & padded_low_bits(used), home, &run);
        }
        text = slice_after(text, MIN(used, text.length));
    }
}

static bool needs_folding(struct slice text)
{
    for (size_t at = 0; at < text.length; at += PADDING) {
        if (padded_bits(padded_load(text.data + at) <= 0) & padded_low_bits(text.length - at))
            return true;
    }
    return false;
}

static struct slice fold(struct word_list *list, struct slice text,
                         struct slice (*how)(struct words *, struct slice))
{
    list->folded.length = 0;
    buffer_append(&list->folded, how(words_on_first_use(&list->words), text));
    buffer_reserve(&list->folded, PADDING);
    return buffer_slice(&list->folded);
}

struct slice word_list_add_piece(struct word_list *list, struct slice text, enum word_home home,
                                 bool has_lines)
{
    if (needs_folding(text)) {
        text = fold(list, text, words_fold_piece);
        home = WORD_IN_COLUMN;
    }
    add_words(list, text, home, has_lines);
    return text;
}

void word_list_add_whole(struct word_list *list, struct slice text)
{
    if (list->is_wanted)
        add_words(list, fold(list, text, words_fold), WORD_IN_COLUMN, false);
}

/* Counts a sample that the hash chooses, so that all the repeats of a word are in it or none. */
static size_t estimate_distinct(struct slice hashes)
{
    enum { SEEN_BITS = 1 << 17, LARGEST_SAMPLE = SEEN_BITS / 16 };
    uint8_t seen[SEEN_BITS / 8] = {0};
    size_t step = 1;
    while (hashes.length / sizeof(uint64_t) / step > LARGEST_SAMPLE)
        step *= 2;
    size_t distinct = 0;
    for (size_t at = 0; at < hashes.length; at += sizeof(uint64_t)) {
        uint64_t hash = wire_load_u64(hashes.data + at);
        size_t bit = hash % SEEN_BITS;
        if ((hash / SEEN_BITS & (step - 1)) == 0) {
            distinct += !(seen[bit / 8] >> bit % 8 & 1);
            seen[bit / 8] |= (uint8_t)(1U << bit % 8);
        }
    }
    return distinct * step;
}

uint16_t word_list_write_filter(struct word_list *list, size_t budget, struct buffer *out)
{
    if (!list->is_wanted)
        return 0;
    struct slice hashes = buffer_slice(&list->hashes);
    size_t words = estimate_distinct(hashes);
    size_t wanted =
        MAX(words * FEWEST_BITS, MIN(words * BITS_FOR_A_WORD, 8 * budget)) / SECTOR_BITS + 1;
    uint16_t sectors = (uint16_t)MIN(wanted, UINT16_MAX);
    size_t size = (size_t)sectors * WORD_FILTER_SECTOR;
    char *filter = memset(buffer_reserve(out, size), 0, size);
    out->length += size;
    for (size_t at = 0; at < hashes.length; at += sizeof(uint64_t)) {
        uint64_t state = wire_load_u64(hashes.data + at);
        char *sector = filter + (size_t)scale(state, sectors) * WORD_FILTER_SECTOR;
#pragma GCC unroll 2
        for (int i = 0; i < PROBES; i++) {
            struct probe probe = next_probe(&state);
            wire_store_u64(sector + probe.offset,
                           wire_load_u64(sector + probe.offset) | probe.bits);
        }
    }
    for (char *sector = filter; sector < filter + size; sector += WORD_FILTER_SECTOR)
        wire_store_u32(sector + SECTOR_BYTES, checksum(sector));
    return sectors;
}
