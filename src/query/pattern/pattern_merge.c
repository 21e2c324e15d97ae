/* A pattern with one of its words blanked is a variant of it. A word varies if several patterns
 * share that variant, or if the variant is a pattern already. Each round blanks one word in each
 * pattern that has such a word. */
#include "query/pattern/pattern_merge.h"

#include <strings.h>

#include "base/hash.h"
#include "base/memory.h"
#include "query/aggregate/key_counts.h"
#include "query/pattern/blanking.h"

enum {
    MOST_ROUNDS = 8,
    MOST_WORDS = 64, /* that may be blanked, in one pattern */
    /* Two or three that differ, like "opened" and "closed", are more likely different events. */
    FEWEST_VALUES = 4,
    FEWEST_NAMES = 2, /* where a name is expected */
    FEWEST_WORDS_KEPT = 2
};

/* The count of a variant that is a pattern, which outweighs any number of others. */
#define IS_PATTERN (UINT64_C(1) << 32)

struct word {
    struct slice text;
    bool is_name;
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
    return is_among(word, starts, COUNT_OF(starts), true);
}

/* "for user ann" and "user=ann" have a name, but "user created" has none. */
static bool expects_name(struct slice earlier, struct slice last, struct slice between)
{
    static const char *const nouns[] = {"user", "username", "ruser", "logname", "account", "host"};
    static const char *const leads[] = {"for", "of", "by", "from", "invalid", "unknown"};
    return is_among(last, nouns, COUNT_OF(nouns), false) &&
           (memchr(between.data, '=', between.length) ||
            is_among(earlier, leads, COUNT_OF(leads), false));
}

static void note_word(struct outline *outline, struct word word)
{
    outline->unblanked++;
    for (struct word *same = outline->words; same < outline->words + outline->count; same++) {
        if (same->hash == word.hash) {
            same->change += word.change;
            same->is_name |= word.is_name;
            same->times++;
            return;
        }
    }
    if (outline->count < MOST_WORDS)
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
            note_word(outline, (struct word){word, expects_name(earlier, last, between), hash,
                                             hash_mix(seed, blank) - hash_mix(seed, hash), 1});
        earlier = last;
        last = word;
    }
}

/* The word that varies most, or NULL. */
static const struct word *choose_word(const struct outline *outline,
                                      const struct key_counts *variants)
{
    const struct word *chosen = NULL;
    uint64_t most = 0;
    for (const struct word *word = outline->words; word < outline->words + outline->count; word++) {
        uint64_t count = key_counts_get(variants, outline->hash + word->change);
        bool is_enough = word->is_name ? count >= FEWEST_NAMES
                                       : count >= FEWEST_VALUES &&
                                             outline->unblanked - word->times >= FEWEST_WORDS_KEPT;
        if (is_enough && count > most && !tells_of_trouble(word->text)) {
            chosen = word;
            most = count;
        }
    }
    return chosen;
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
static bool merge_once(struct groups *patterns)
{
    struct outline outline;
    struct key_counts variants = {0};
    for (size_t i = 0; i < patterns->count; i++) {
        make_outline(patterns->list[i]->entry.name, &outline);
        key_counts_add(&variants, outline.hash, IS_PATTERN);
        for (size_t j = 0; j < outline.count; j++)
            key_counts_add(&variants, outline.hash + outline.words[j].change, 1);
    }
    struct groups merged = {.shape = patterns->shape};
    struct buffer variant = {0};
    bool has_changed = false;
    for (size_t i = 0; i < patterns->count; i++) {
        struct slice pattern = patterns->list[i]->entry.name;
        make_outline(pattern, &outline);
        const struct word *word = choose_word(&outline, &variants);
        variant.length = 0;
        append_variant(pattern, word ? word->text : SLICE(""), &variant);
        groups_merge(&merged, buffer_slice(&variant), patterns->list[i]);
        has_changed |= word != NULL;
    }
    buffer_free(&variant);
    key_counts_free(&variants);
    groups_free(patterns);
    *patterns = merged;
    return has_changed;
}

void pattern_merge(struct groups *patterns)
{
    for (int round = 0; round < MOST_ROUNDS && merge_once(patterns); round++)
        continue;
}
