#include "record/filter/words.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <locale.h>
#include <pcre2.h>
#include <stdlib.h>
#include <sys/param.h>
#include <wctype.h>

#include "base/escape.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "record/parse/json/json_text.h"

enum {
    DOTTED_CAPITAL_I = 0x130,
    DOTLESS_SMALL_I = 0x131,
    LONG_SMALL_S = 0x17f,
    KELVIN_SIGN = 0x212a
};
enum { CASE_BIT = 0x20, LONGEST_CLUE = 32 };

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
    return words_is_alphanumeric(byte) ? (char)(byte | CASE_BIT) : ' ';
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

/* Converting to upper case first joins letters that have two small forms, such as sigma. Unicode
 * folds the Turkish forms of i only for Turkish. */
static uint32_t fold_case(const struct words *words, uint32_t character)
{
    if (character == DOTTED_CAPITAL_I || character == DOTLESS_SMALL_I)
        return character;
    return towlower_l(towupper_l(character, words->locale), words->locale);
}

/* Called on the first character that is not ASCII, so most searches never compile the pattern. */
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

struct phrase words_phrase(struct slice folded)
{
    struct phrase phrase = {.folded = folded};
    for (struct slice word; (word = words_take(&folded)).length;) {
        if (!phrase.first.length)
            phrase.first = word;
        if (word.length > phrase.clue.length)
            phrase.clue = slice_head(word, LONGEST_CLUE);
    }
    return phrase;
}

/* Whether ASCII text starts with the words of `folded`, less its first space. */
static bool starts_with_words(const struct words *words, struct slice text, struct slice folded)
{
    size_t at = 0;
    for (size_t i = 1; i < folded.length; i++) {
        if ((at < text.length ? words->ascii[(size_t)text.data[at++]] : ' ') != folded.data[i])
            return false;
        while (folded.data[i] == ' ' && at < text.length && !words_is_alphanumeric(text.data[at]))
            at++;
    }
    return true;
}

static bool ascii_holds(const struct words *words, struct slice text, const struct phrase *phrase)
{
    for (size_t at = 0; (at += scan_caseless(slice_after(text, at), phrase->first)) < text.length;
         at++) {
        if ((at == 0 || !words_is_alphanumeric(text.data[at - 1])) &&
            starts_with_words(words, slice_after(text, at), phrase->folded))
            return true;
    }
    return false;
}

/* Whether folding makes ASCII letters or digits of anything that is not ASCII. */
static bool folds_into_ascii(struct slice text)
{
    while ((text = slice_after(text, scan_unprintable(text))).length) {
        uint32_t character = 0;
        text = slice_after(text, utf8_decode(text, &character));
        if (character == 0 || character == LONG_SMALL_S || character == KELVIN_SIGN)
            return true;
    }
    return false;
}

/* Folding costs far more than looking, so it is the last resort. */
bool words_hold(struct words *words, struct slice text, const struct phrase *phrase)
{
    text = json_readable(text, &words->unescaped);
    if (scan_unprintable(text) == text.length)
        return text.length && ascii_holds(words, text, phrase);
    struct slice clue = phrase->clue;
    if (scan_unprintable(clue) == clue.length && scan_caseless(text, clue) == text.length &&
        !folds_into_ascii(text))
        return false;
    struct slice folded = words_fold_piece(words, text);
    return memmem(folded.data, folded.length, phrase->folded.data, phrase->folded.length) != NULL;
}
