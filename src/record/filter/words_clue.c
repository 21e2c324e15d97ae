#include "record/filter/words_clue.h"

#include "base/processor.h"
#include "base/scan.h"

static bool may_hold_plainly(struct slice text, struct slice clue)
{
    return scan_json_special(text) < text.length || scan_caseless(text, clue) < text.length;
}

ALWAYS_INLINE void add_prospect(struct word_prospects *prospects, const struct record *record,
                                uint64_t bit, bool by_message)
{
    bool by_fields = (record_fields_beside_message(record) | record->has_unread_fields) != 0;
    prospects->by_message |= bit & -(uint64_t)by_message;
    prospects->by_fields |= bit & -(uint64_t)by_fields;
}

#ifdef __x86_64__
enum { CASE_BIT = 0x20, BLOCK = sizeof(__m256i) };

/* The clue's first, middle and last bytes, each in every lane. */
struct probe {
    __m256i bytes[3];
    struct slice clue;
};

AVX2 ALWAYS_INLINE struct probe probe_for(struct slice clue)
{
    size_t last = clue.length - 1;
    return (struct probe){{_mm256_set1_epi8(clue.data[0]), _mm256_set1_epi8(clue.data[last / 2]),
                           _mm256_set1_epi8(clue.data[last])},
                          clue};
}

AVX2 ALWAYS_INLINE __m256i load(const char *at)
{
    return _mm256_loadu_si256((const __m256i_u *)at);
}

/* Zero for a NUL, a backslash or what is not ASCII, which folding may change in more than case. */
AVX2 ALWAYS_INLINE __m256i zero_if_special(__m256i block)
{
    return _mm256_max_epi8(_mm256_min_epi8(block, block ^ _mm256_set1_epi8('\\')),
                           _mm256_setzero_si256());
}

/* Zero where the clue may start, and where a special byte is in the place of its end. */
AVX2 ALWAYS_INLINE __m256i zero_if_found(const char *at, const struct probe *probe)
{
    size_t last = probe->clue.length - 1;
    __m256i ends = load(at + last);
    __m256i differences = (load(at) ^ probe->bytes[0]) | (load(at + last / 2) ^ probe->bytes[1]) |
                          (ends ^ probe->bytes[2]);
    return _mm256_min_epu8(differences & _mm256_set1_epi8(~CASE_BIT), zero_if_special(ends));
}

/* No branch depends on what it finds. The last block overlaps the one before. */
AVX2 ALWAYS_INLINE bool may_hold_by_blocks(struct slice text, const struct probe *probe)
{
    if (text.length < probe->clue.length + BLOCK)
        return may_hold_plainly(text, probe->clue);
    const char *final = text.data + text.length - (probe->clue.length - 1) - BLOCK;
    __m256i least = _mm256_min_epu8(zero_if_special(load(text.data)), zero_if_found(final, probe));
    for (const char *at = text.data; at < final; at += BLOCK)
        least = _mm256_min_epu8(least, zero_if_found(at, probe));
    return _mm256_movemask_epi8(_mm256_cmpeq_epi8(least, _mm256_setzero_si256()));
}

AVX2 static bool may_hold_with_avx2(struct slice text, struct slice clue)
{
    struct probe probe = probe_for(clue);
    return may_hold_by_blocks(text, &probe);
}

AVX2 static struct word_prospects find_with_avx2(const struct record *records, uint64_t candidates,
                                                 struct slice clue)
{
    struct probe probe = probe_for(clue);
    struct word_prospects prospects = {0};
    for (; candidates; candidates &= candidates - 1) {
        const struct record *record = &records[__builtin_ctzll(candidates)];
        add_prospect(&prospects, record, candidates & -candidates,
                     may_hold_by_blocks(record->message, &probe));
    }
    return prospects;
}
#endif

bool words_may_hold(struct slice text, const struct phrase *phrase)
{
#ifdef __x86_64__
    if (text.length >= BLOCK && processor_has_avx2())
        return may_hold_with_avx2(text, phrase->clue);
#endif
    return may_hold_plainly(text, phrase->clue);
}

struct word_prospects words_find_prospects(const struct record *records, uint64_t candidates,
                                           const struct phrase *phrase)
{
#ifdef __x86_64__
    if (processor_has_avx2())
        return find_with_avx2(records, candidates, phrase->clue);
#endif
    struct word_prospects prospects = {0};
    for (; candidates; candidates &= candidates - 1) {
        const struct record *record = &records[__builtin_ctzll(candidates)];
        add_prospect(&prospects, record, candidates & -candidates,
                     may_hold_plainly(record->message, phrase->clue));
    }
    return prospects;
}
