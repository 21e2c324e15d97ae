#include "sink/postgresql/pg_words.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "record/filter/words.h"

/* Unicode has letters with case only in its first two planes, and about 1,500 that fold. */
enum { LAST_WITH_CASE = 0x1ffff, MOST_FOLDS = 4096, LONGEST_PHRASE = 100 };

static struct fold {
    uint32_t from;
    uint32_t to;
} folds[MOST_FOLDS];
static size_t fold_count;

static void find_folds(void)
{
    /* Parsing the phrase needed the same locale, so only memory can be lacking now. */
    struct error ignored;
    struct words *words = memory_checked(words_new(&ignored));
    struct buffer text = {0};
    for (uint32_t from = 'A'; from <= LAST_WITH_CASE && fold_count < MOST_FOLDS; from++) {
        if (from >= 0xd800 && from <= 0xdfff) /* surrogates are no characters */
            continue;
        text.length = 0;
        utf8_append(&text, from);
        struct slice folded = slice_after(words_fold(words, buffer_slice(&text)), 1);
        uint32_t to = from;
        if (folded.length && utf8_decode(folded, &to) && to != from)
            folds[fold_count++] = (struct fold){from, to};
    }
    buffer_free(&text);
    words_free(words);
}

/* Each letter becomes the set of those that fold to it. Any of them may also be hidden in an escape
 * of JSON's, so all text with such an escape is taken. */
void pg_words_pattern(struct slice phrase, struct buffer *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_folds);
    buffer_append(out, SLICE("\\\\u|"));
    phrase = slice_trim(phrase);
    for (unsigned count = 0; phrase.length && count < LONGEST_PHRASE; count++) {
        uint32_t letter = 0;
        phrase = slice_after(phrase, utf8_decode(phrase, &letter));
        if (letter == ' ') {
            buffer_append(out, SLICE(".+"));
            continue;
        }
        buffer_append_byte(out, '[');
        utf8_append(out, letter);
        for (size_t i = 0; i < fold_count; i++) {
            if (folds[i].to == letter)
                utf8_append(out, folds[i].from);
        }
        buffer_append_byte(out, ']');
    }
}
