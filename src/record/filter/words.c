#include "record/filter/words.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <locale.h>
#include <pcre2.h>
#include <stdlib.h>
#include <wctype.h>

#include "base/escape.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "record/parse/json/json_text.h"

enum { DOTTED_CAPITAL_I = 0x130, DOTLESS_SMALL_I = 0x131 };

/* Group 1 holds the combining accents of Latin letters, which continue a word but start none. */
static const char word_character[] =
    "[\\p{L}\\p{N}\\p{Co}]|([\\x{300}-\\x{304}\\x{306}-\\x{30c}\\x{30f}\\x{311}\\x{31b}"
    "\\x{323}-\\x{328}\\x{32d}\\x{32e}\\x{330}\\x{331}])";

/* What pcre2_match returns for that pattern. */
enum { MATCHED_LETTER = 1, MATCHED_ACCENT = 2 };

struct words {
    char ascii[0x80]; /* each character folded, or a space if it parts words */
    locale_t locale;
    pcre2_code *classifier;
    pcre2_match_data *match;
    struct buffer unescaped;
    struct buffer stored; /* the text as a database holds it, which is valid UTF-8 */
    struct buffer folded;
};

static char fold_ascii(char byte)
{
    return words_is_alphanumeric(byte) ? (char)(byte | 0x20) : ' ';
}

struct words *words_new(struct error *error)
{
    locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!locale) {
        error_from_errno(error, "cannot load the C.UTF-8 locale, which a search for words needs");
        error_add_fix(error, "install it with the C library's locales");
        return NULL;
    }
    struct words *words = memory_zeroed(sizeof *words);
    words->locale = locale;
    for (size_t i = 0; i < sizeof words->ascii; i++)
        words->ascii[i] = fold_ascii((char)i);
    return words;
}

struct words *words_on_first_use(struct words **words)
{
    if (!*words) {
        struct error ignored;
        *words = memory_checked(words_new(&ignored));
    }
    return *words;
}

void words_free(struct words *words)
{
    if (!words)
        return;
    buffer_free(&words->folded);
    buffer_free(&words->unescaped);
    buffer_free(&words->stored);
    pcre2_match_data_free(words->match);
    pcre2_code_free(words->classifier);
    freelocale(words->locale);
    free(words);
}

static bool in_word(const struct words *words)
{
    return words->folded.data[words->folded.length - 1] != ' ';
}

static void end_word(struct words *words)
{
    if (in_word(words))
        buffer_append_byte(&words->folded, ' ');
}

/* Appends the ASCII that starts `text`, and gives its length. Every byte is written, and a space
 * after a space is then written over, which spares a branch that could not be predicted. */
static size_t append_ascii(struct words *words, struct slice text)
{
    bool after_letter = in_word(words);
    char *out = buffer_reserve(&words->folded, text.length);
    size_t count = 0;
    for (; count < text.length && (unsigned char)text.data[count] < 0x80; count++) {
        char folded = words->ascii[(unsigned char)text.data[count]];
        bool letter = folded != ' ';
        *out = folded;
        out += letter | after_letter;
        after_letter = letter;
    }
    words->folded.length = (size_t)(out - words->folded.data);
    return count;
}

/* The way through upper case joins letters that have two small forms, such as sigma. Unicode folds
 * the Turkish forms of i only for Turkish. */
static uint32_t fold_case(const struct words *words, uint32_t character)
{
    if (character == DOTTED_CAPITAL_I || character == DOTLESS_SMALL_I)
        return character;
    return towlower_l(towupper_l(character, words->locale), words->locale);
}

/* Most searches meet only ASCII, and are spared this work. */
static void compile_classifier(struct words *words)
{
    int code = 0;
    size_t offset = 0;
    words->classifier =
        memory_checked(pcre2_compile((PCRE2_SPTR)word_character, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_ANCHORED, &code, &offset, NULL));
    pcre2_jit_compile(words->classifier, PCRE2_JIT_COMPLETE);
    words->match = memory_checked(pcre2_match_data_create_from_pattern(words->classifier, NULL));
}

/* Appends the one character, not ASCII, that starts `text`, and gives its length. */
static size_t append_other(struct words *words, struct slice text)
{
    if (!words->classifier)
        compile_classifier(words);
    uint32_t character = 0;
    size_t length = utf8_decode(text, &character);
    int matched = pcre2_match(words->classifier, (PCRE2_SPTR)text.data, length, 0,
                              PCRE2_NO_UTF_CHECK, words->match, NULL);
    if (matched == MATCHED_LETTER || (matched == MATCHED_ACCENT && in_word(words)))
        utf8_append(&words->folded, fold_case(words, character));
    else
        end_word(words);
    return length;
}

struct slice words_fold(struct words *words, struct slice text)
{
    return words_fold_piece(words, json_readable(text, &words->unescaped));
}

struct slice words_fold_piece(struct words *words, struct slice text)
{
    buffer_clear(&words->stored);
    escape_binary(&words->stored, text);
    text = buffer_slice(&words->stored);

    buffer_clear(&words->folded);
    buffer_append_byte(&words->folded, ' ');
    while (text.length) {
        text = slice_after(text, append_ascii(words, text));
        if (text.length)
            text = slice_after(text, append_other(words, text));
    }
    end_word(words);
    return buffer_slice(&words->folded);
}

struct slice words_take(struct slice *folded)
{
    size_t end = 1;
    while (end < folded->length && folded->data[end] != ' ')
        end++;
    if (end >= folded->length)
        return (struct slice){0};
    struct slice word = {folded->data + 1, end - 1};
    *folded = slice_after(*folded, end);
    return word;
}

/* Folding costs far more than looking, and changes nothing in plain ASCII but its case. */
static bool surely_lacks(struct slice text, struct slice phrase)
{
    for (struct slice word; (word = words_take(&phrase)).length;) {
        if (scan_caseless(text, word) == text.length)
            return scan_unprintable(text) == text.length;
    }
    return false;
}

bool words_hold(struct words *words, struct slice text, struct slice phrase)
{
    text = json_readable(text, &words->unescaped);
    if (surely_lacks(text, phrase))
        return false;
    struct slice folded = words_fold_piece(words, text);
    return memmem(folded.data, folded.length, phrase.data, phrase.length) != NULL;
}
