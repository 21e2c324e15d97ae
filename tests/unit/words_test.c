#include "unit.h"

#include <sqlite3.h>
#include <stdlib.h>

#include "base/escape.h"
#include "record/filter/words_clue.h"

START_TEST(case_is_folded_and_accents_are_kept)
{
    struct error error;
    struct words *words = words_new(&error);
    assert_slice(words_fold(words, SLICE("--ÉCOLE_42, ΟΔΟΣ οδος—日本")),
                 " école 42 οδοσ οδοσ 日本 ");
    assert_slice(words_fold(words, SLICE("M\xfcller\0x")), " m xfcller x00x ");
    assert_slice(words_fold(words, SLICE("...")), " ");
    assert_slice(words_fold(words, (struct slice){0}), " ");
    words_free(words);
}
END_TEST

static int append_term(void *terms, int count, char **values, char **names)
{
    (void)count, (void)names;
    buffer_printf(terms, "%s ", values[0]);
    return 0;
}

static void index_with_sqlite(sqlite3 *database, struct slice message, struct buffer *terms)
{
    struct buffer stored = {0};
    escape_binary(&stored, message);
    char *sql = sqlite3_mprintf("BEGIN; INSERT INTO t VALUES (%Q); "
                                "SELECT term FROM v ORDER BY offset; ROLLBACK",
                                buffer_text(&stored));
    buffer_append_byte(terms, ' ');
    ck_assert_int_eq(sqlite3_exec(database, sql, append_term, terms, NULL), SQLITE_OK);
    sqlite3_free(sql);
    buffer_free(&stored);
}

START_TEST(words_agree_with_fts5)
{
    static const char *const pieces[] = {
        "a",        "Z",      "7",      " ",      "_",      "-",     "\n", "\x7f", "\xfc",
        "\xe2\x82", "É",      "é",      "ß",      "ẞ",      "İ",     "ı",  "µ",    "ſ",
        "Σ",        "ς",      "Ж",      "Ⱥ",      "ǅ",      "²",     "½",  "٣",    "Ⅷ",
        "ⓐ",        "€",      "—",      "日",     "ि",      "क",     "𐐀",  "😀",    "\u0301",
        "\u0305",   "\u0345", "\u00a0", "\u200d", "\ue000", "\ufeff"};
    sqlite3 *database = NULL;
    ck_assert_int_eq(sqlite3_open(":memory:", &database), SQLITE_OK);
    const char *schema = "CREATE VIRTUAL TABLE t USING fts5(m, "
                         "tokenize='unicode61 remove_diacritics 0');"
                         "CREATE VIRTUAL TABLE v USING fts5vocab(t, 'instance')";
    ck_assert_int_eq(sqlite3_exec(database, schema, NULL, NULL, NULL), SQLITE_OK);
    struct error error;
    struct words *words = words_new(&error);

    for (int round = 0; round < 2000; round++) {
        struct buffer message = {0};
        struct buffer terms = {0};
        for (uint32_t count = unit_random(12); count; count--)
            buffer_append(&message, slice_from_text(pieces[unit_random(COUNT_OF(pieces))]));
        index_with_sqlite(database, buffer_slice(&message), &terms);
        assert_slice(words_fold(words, buffer_slice(&message)), buffer_text(&terms));
        buffer_free(&terms);
        buffer_free(&message);
    }
    words_free(words);
    sqlite3_close(database);
}
END_TEST

static void append_pieces(struct buffer *text, uint32_t count, bool is_ascii)
{
    static const char *const pieces[] = {
        "a", "A",      "k",     "s",   "x",    "00", "fc",   "0123456789abcdefg",
        " ", " ",      " - ",   "\\n", "\x10", "\t", "\xfc", "é",
        "ſ", "\u212a", "\u0301"};
    while (count--)
        buffer_printf(text, "%s", pieces[unit_random(is_ascii ? 12 : COUNT_OF(pieces))]);
}

START_TEST(the_shortcuts_find_just_what_folding_does)
{
    struct words *words = words_new(&(struct error){0});
    struct buffer text = {0};
    unsigned found = 0;
    for (int round = 0; round < 50000; round++) {
        text.length = 0;
        append_pieces(&text, 1 + unit_random(3), round % 4);
        char *folded = slice_to_text(words_fold(words, buffer_slice(&text)));
        struct phrase phrase = words_phrase(slice_from_text(folded));
        text.length = 0;
        buffer_printf(&text, "%s", round % 5 ? "" : "{\"");
        append_pieces(&text, unit_random(30), round % 3);
        struct slice all = words_fold(words, buffer_slice(&text));
        bool holds = memmem(all.data, all.length, folded, strlen(folded));
        if (phrase.clue.length && holds != (words_may_hold(buffer_slice(&text), &phrase) &&
                                            words_hold(words, buffer_slice(&text), &phrase)))
            ck_abort_msg("\"%s\" in \"%s\"", folded, buffer_text(&text));
        struct record record = {.message = buffer_slice(&text)};
        if (phrase.clue.length && words_find_prospects(&record, 1, &phrase).by_message !=
                                      words_may_hold(record.message, &phrase))
            ck_abort_msg("the prospects of \"%s\" in \"%s\"", folded, buffer_text(&text));
        found += holds && phrase.clue.length;
        free(folded);
    }
    ck_assert_uint_gt(found, 1000);
    buffer_free(&text);
    words_free(words);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, case_is_folded_and_accents_are_kept);
    tcase_add_test(tests, words_agree_with_fts5);
    tcase_add_test(tests, the_shortcuts_find_just_what_folding_does);
}
