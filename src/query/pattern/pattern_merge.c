/* A pattern with one of its words blanked is a variant of it. A word varies if several patterns
 * share that variant, or if the variant is a pattern already. Each round blanks one word in each
 * pattern that has such a word. */
#include "query/pattern/pattern_merge.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"
#include "query/aggregate/key_counts.h"
#include "query/pattern/blanking.h"

enum {
    MOST_ROUNDS = 8,
    MOST_WORDS = 64,       /* that may be blanked, in one pattern */
    MOST_WORDS_PAIRED = 16 /* that are also tried two at a time */
};

/* The evidence needed to blank a word: how many different values it must take, and how many other
 * words must remain. */
struct proof {
    uint64_t values;
    size_t words_left;
};

/* Two or three plain words, like "opened" and "closed", are more likely different events. */
#define PLAIN_WORD ((struct proof){4, 2})
#define LIKELY_NAME ((struct proof){3, 2})
#define SURE_NAME ((struct proof){2, 1})
#define ANY_WORD ((struct proof){16, 1})

/* The count of a variant that is a pattern, which outweighs any number of others. */
#define IS_PATTERN (UINT64_C(1) << 32)

struct word {
    struct slice text;
    struct proof proof;
    uint64_t hash;
    uint64_t change; /* to the pattern's hash, if it is blanked wherever it stands */
    size_t times;
};

/* A pattern's hash is a sum over its pieces, so that of each variant is one addition away. */
struct outline {
    uint64_t hash;
    struct word words[MOST_WORDS];
    size_t count;
    size_t unblanked;
};

static bool is_among(struct slice word, const char *const *list, size_t count, bool as_prefix)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = strlen(list[i]);
        if ((as_prefix ? word.length >= length : word.length == length) &&
            strncasecmp(word.data, list[i], length) == 0)
            return true;
    }
    return false;
}

/* A rare failure must not vanish in the pattern of many successes. */
static bool tells_of_trouble(struct slice word)
{
    static const char *const starts[] = {"fail",     "error",  "fatal", "panic",   "warn",
                                         "critical", "denied", "refus", "reject",  "invalid",
                                         "timeout",  "abort",  "crash", "corrupt", "killed"};
    return is_among(word, starts, COUNT_OF(starts), true) || blanking_names_exception(word);
}

/* "for user ann" and "user=ann" surely have a name, but "user created" has none. */
static struct proof proof_for(struct slice earlier, struct slice last, struct slice between,
                              struct slice word)
{
    static const char *const nouns[] = {"user", "username", "ruser", "logname", "account", "host"};
    static const char *const leads[] = {"for", "of", "by", "from", "to", "invalid", "unknown"};
    bool follows_noun = is_among(last, nouns, COUNT_OF(nouns), false);
    if (follows_noun && (memchr(between.data, '=', between.length) ||
                         is_among(earlier, leads, COUNT_OF(leads), false)))
        return SURE_NAME;
    if (memchr(word.data, '.', word.length) || memchr(word.data, ':', word.length))
        return (struct proof){LIKELY_NAME.values, SURE_NAME.words_left};
    return follows_noun || is_among(last, leads, COUNT_OF(leads), false) ? LIKELY_NAME : PLAIN_WORD;
}

static void note_word(struct outline *outline, struct word word)
{
    outline->unblanked++;
    for (struct word *same = outline->words; same < outline->words + outline->count; same++) {
        if (same->hash == word.hash) {
            same->change += word.change;
            same->proof = word.proof.values < same->proof.values ? word.proof : same->proof;
            same->times++;
            return;
        }
    }
    if (outline->count < MOST_WORDS && !tells_of_trouble(word.text))
        outline->words[outline->count++] = word;
}

static void make_outline(struct slice pattern, struct outline *outline)
{
    uint64_t blank = hash_slice(0, (struct slice){&(char){BLANK}, 1});
    outline->hash = outline->count = outline->unblanked = 0;
    struct slice earlier = {0};
    struct slice last = {0};
    for (size_t at = 0, place = 0;; place++) {
        size_t from = at;
        struct slice word = blanking_next_word(pattern, &at);
        struct slice between = slice_after(slice_head(pattern, at - word.length), from);
        uint64_t seed = hash_slice(place, between);
        uint64_t hash = hash_slice(0, word);
        outline->hash += hash_mix(seed, hash);
        if (!word.length)
            return;
        if (hash != blank)
            note_word(outline, (struct word){word, proof_for(earlier, last, between, word), hash,
                                             hash_mix(seed, blank) - hash_mix(seed, hash), 1});
        earlier = last;
        last = word;
    }
}

static bool is_proven(struct proof proof, uint64_t values, size_t words_left)
{
    return values >= proof.values && words_left >= proof.words_left;
}

/* How many patterns share each variant, by its hash. */
struct variants {
    struct key_counts of_old;
    struct key_counts of_new;
};

static uint64_t count_sharers(const struct variants *variants, uint64_t hash, bool is_new,
                              bool is_name)
{
    uint64_t of_old = key_counts_get(&variants->of_old, hash);
    uint64_t of_new = is_new || is_name ? key_counts_get(&variants->of_new, hash) : 0;
    return is_name ? of_old + of_new : MAX(of_old, of_new);
}

/* A pattern shares no variant with similar patterns that have already had two words blanked. If
 * blanking two of its words gives such a pattern, this returns the first of them, and otherwise
 * NULL. */
static const struct word *choose_of_pair(const struct outline *outline,
                                         const struct variants *variants, bool is_new)
{
    const struct word *end = outline->words + MIN(outline->count, (size_t)MOST_WORDS_PAIRED);
    for (const struct word *a = outline->words; a < end; a++) {
        for (const struct word *b = a + 1; b < end; b++) {
            if (outline->unblanked - a->times - b->times >= PLAIN_WORD.words_left &&
                count_sharers(variants, outline->hash + a->change + b->change, is_new, false) >=
                    IS_PATTERN)
                return a;
        }
    }
    return NULL;
}

/* The word that varies most, or NULL. */
static const struct word *choose_word(const struct outline *outline,
                                      const struct variants *variants, bool is_new)
{
    const struct word *chosen = NULL;
    uint64_t most = 0;
    for (const struct word *word = outline->words; word < outline->words + outline->count; word++) {
        bool is_name = word->proof.values < PLAIN_WORD.values;
        uint64_t count = count_sharers(variants, outline->hash + word->change, is_new, is_name);
        size_t left = outline->unblanked - word->times;
        if (count > most && (is_proven(word->proof, count, left) ||
                             is_proven(ANY_WORD, count % IS_PATTERN, left))) {
            chosen = word;
            most = count;
        }
    }
    return chosen ? chosen : choose_of_pair(outline, variants, is_new);
}

static void append_variant(struct slice pattern, struct slice blanked, struct buffer *out)
{
    size_t copied = 0;
    size_t at = 0;
    for (struct slice word; (word = blanking_next_word(pattern, &at)).length;) {
        if (slice_equals(word, blanked)) {
            buffer_append(out, slice_between(pattern.data + copied, word.data));
            buffer_append_byte(out, BLANK);
            copied = at;
        }
    }
    buffer_append(out, slice_after(pattern, copied));
}

/* Returns whether any pattern changed. */
static bool merge_once(struct groups *patterns, const struct pattern_history *history,
                       struct pattern_leaf *leaves, size_t leaf_count)
{
    struct outline outline;
    struct variants variants = {0};
    for (size_t i = 0; i < patterns->count; i++) {
        make_outline(patterns->list[i]->key, &outline);
        struct key_counts *counts =
            history->is_new(history, patterns->list[i]) ? &variants.of_new : &variants.of_old;
        key_counts_add(counts, outline.hash, IS_PATTERN);
        for (size_t j = 0; j < outline.count; j++)
            key_counts_add(counts, outline.hash + outline.words[j].change, 1);
    }
    struct groups merged = {.shape = patterns->shape};
    struct buffer variant = {0};
    struct slice *successors = memory_resize(NULL, patterns->count + 1, sizeof *successors);
    bool has_changed = false;
    for (size_t i = 0; i < patterns->count; i++) {
        struct slice pattern = patterns->list[i]->key;
        make_outline(pattern, &outline);
        const struct word *word =
            choose_word(&outline, &variants, history->is_new(history, patterns->list[i]));
        variant.length = 0;
        append_variant(pattern, word ? word->text : SLICE(""), &variant);
        groups_merge(&merged, buffer_slice(&variant), patterns->list[i]);
        has_changed |= word != NULL;
        if (leaf_count) {
            successors[i] = groups_get(&merged, buffer_slice(&variant))->key;
            /* The count is now in `merged`, so reuse it as an index into `successors`. */
            patterns->list[i]->records = i;
        }
    }
    for (size_t i = 0; i < leaf_count; i++)
        leaves[i].pattern = successors[groups_get(patterns, leaves[i].pattern)->records];
    free(successors);
    buffer_free(&variant);
    key_counts_free(&variants.of_old);
    key_counts_free(&variants.of_new);
    groups_free(patterns);
    *patterns = merged;
    return has_changed;
}

void pattern_merge(struct groups *patterns, const struct pattern_history *history,
                   struct pattern_leaf *leaves, size_t leaf_count)
{
    for (int round = 0; round < MOST_ROUNDS && merge_once(patterns, history, leaves, leaf_count);
         round++)
        continue;
}
