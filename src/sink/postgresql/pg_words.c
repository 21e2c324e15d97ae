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
    struct words *words = words_on_first_use(&(struct words *){NULL});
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

/* Gives the next letter of a phrase or a space, and appends the letters that fold to it. */
static uint32_t take_letter(struct slice *phrase, struct buffer *others)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_folds);
    uint32_t letter = 0;
    *phrase = slice_after(*phrase, utf8_decode(*phrase, &letter));
    for (size_t i = 0; i < fold_count; i++) {
        if (folds[i].to == letter)
            utf8_append(others, folds[i].from);
    }
    return letter;
}

/* Each letter becomes the set of those that fold to it. Any of them may also be hidden in an escape
 * of JSON's, so all text with such an escape is taken. */
void pg_words_pattern(struct slice phrase, struct buffer *out)
{
    buffer_append(out, SLICE("\\\\u|"));
    phrase = slice_trim(phrase);
    for (unsigned count = 0; phrase.length && count < LONGEST_PHRASE; count++) {
        if (phrase.data[0] == ' ') {
            buffer_append(out, SLICE(".+"));
            phrase = slice_after(phrase, 1);
            continue;
        }
        buffer_append_byte(out, '[');
        utf8_append(out, take_letter(&phrase, out));
        buffer_append_byte(out, ']');
    }
}

void pg_words_like(struct slice phrase, struct buffer *out)
{
    struct buffer others = {0};
    for (unsigned count = 0; phrase.length && count < LONGEST_PHRASE; count++) {
        others.length = 0;
        uint32_t letter = take_letter(&phrase, &others);
        /* The capital of an ASCII letter takes one byte, and any other form takes more. */
        if (others.length > 1)
            buffer_append_byte(out, '_');
        else
            utf8_append(out, letter == ' ' ? '%' : letter);
    }
    buffer_append_byte(out, '%');
    buffer_free(&others);
}
