#include "unit.h"

#include "base/buffer.h"
#include "record/filter/regex_scan.h"

static enum regex_result search(const char *pattern, struct slice text)
{
    struct error error = {0};
    size_t offset = 0;
    struct regex *regex = regex_compile(slice_from_text(pattern), false, &offset, &error);
    ck_assert_msg(regex, "%s: %s", pattern, error.text);
    struct regex_scratch *scratch = regex_scratch_new();
    enum regex_result result = regex_search(regex, text, scratch);
    regex_scratch_free(scratch);
    regex_free(regex);
    return result;
}

static enum regex_result search_filled(const char *pattern, size_t length, const char *filler,
                                       const char *end)
{
    struct buffer text = {0};
    while (text.length < length)
        buffer_append(&text, slice_from_text(filler));
    buffer_append(&text, slice_from_text(end));
    enum regex_result result = search(pattern, buffer_slice(&text));
    buffer_free(&text);
    return result;
}

static enum regex_result search_long(const char *pattern, const char *filler, const char *end)
{
    return search_filled(pattern, MIB, filler, end);
}

START_TEST(metering_keeps_a_patterns_meaning)
{
    static const char *const cases[][2] = {
        {"^a+?b*+c{2}d{1,}?$", "aabccd"},   {"^\\Qa*b+?\\E+$", "a*b+??"},
        {"(?x) ^a + ? b * # c*", "aab"},    {"^a+(?#note)?b$", "aab"},
        {"^\\p{Lu}\\x{e9}+[*+]$", "Ééé*"},  {"^(ab){2}\\1(?<=b{1})$", "ababab"},
        {"^(a)?(?(1)b+|c)$", "abb"},        {"^(\\((?1)*\\))$", "(()())"},
        {"^a\\*{2}b{x}$", "a**b{x}"},       {"^a+\\Q*\\E$", "aa*"},
        {"^(a)(?<n>b)(?1)$", "aba"},        {"", ""},
        {"^\\S+ \\D\\W{2}$", "müller é€😀"}, {"^[\\S][\\s\\S][\\W\\d].\\N\\H\\V$", "ééééééé"},
        {"^\\Q\\S\\E\\\\S$", "\\S\\S"},     {"^(?:\\S\\D){2}(?<=\\W)$", "éééé"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(search(cases[i][0], slice_from_text(cases[i][1])) == REGEX_FOUND, "%s",
                      cases[i][0]);
}
END_TEST

START_TEST(text_round_a_stray_byte_is_searched)
{
    ck_assert_int_eq(search("l+er.x", SLICE("M\xfcller\0x")), REGEX_FOUND);
    ck_assert_int_eq(search("M.ller", SLICE("M\xfcller")), REGEX_NOT_FOUND);
}
END_TEST

START_TEST(ordinary_patterns_search_the_longest_record)
{
    const char *patterns[] = {"timeout$",         ".*timeout",        "^.*?timeout",
                              "\\w+=\\d+",        "(\\w+)=(\\d+)",    "\\S+ status",
                              "x.*timeout",       "(?i)TIME(d )?OUT", "^(.|\\n)*out$",
                              "(error|status)=5", "[a-z]+=503"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        ck_assert_msg(search_long(patterns[i], "x", " status=503 timeout") == REGEX_FOUND, "%s",
                      patterns[i]);
        ck_assert_msg(search_long(patterns[i], "six wörds ", "status=503 timeout") == REGEX_FOUND,
                      "%s", patterns[i]);
    }
    ck_assert_int_eq(search_long(".*timeout", "six words ", ""), REGEX_NOT_FOUND);
}
END_TEST

START_TEST(heavy_backtracking_gives_way_to_one_pass)
{
    /* A pattern, a filler, an end on which it is not found, and one on which it is. */
    static const char *const cases[][4] = {
        {"(a+)+$", "a", "!", "!a"},
        {"user \\w+ .*\\d", "user ann ", "", "\nuser bob 7"},
        {"(?i)user.*token.*password=", "user token ", "pass=", "\nUser token password="},
        {"\\w+?.*b.*c\\d", "abc",
         "\xff"
         "1",
         "\xff"
         "abc1"},
        {"^(?<word>\\S+\\s?)+;$", "ab ", ";!", ";"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const *row = cases[i];
        ck_assert_msg(search_filled(row[0], 64 * KIB, row[1], row[2]) == REGEX_NOT_FOUND, "%s",
                      row[0]);
        ck_assert_msg(search_filled(row[0], 64 * KIB, row[1], row[3]) == REGEX_FOUND, "%s", row[0]);
    }
    ck_assert_int_eq(search_long("a.*b.*c\\d", "abc", ""), REGEX_NOT_FOUND);
}
END_TEST

START_TEST(what_one_pass_cannot_answer_is_given_up)
{
    ck_assert_int_eq(search_long("(\\w+)\\1\\d", "a", "!"), REGEX_GAVE_UP);
    ck_assert_int_eq(search_long("a.*(?>b|bc).*c\\d", "abc", ""), REGEX_GAVE_UP);
    ck_assert_int_eq(search_long("a.{0,900}b.*c\\d", "abc", ""), REGEX_GAVE_UP);
}
END_TEST

static void append_random(struct buffer *out, const char *const *pieces, size_t count)
{
    out->length = 0;
    for (uint32_t left = 1 + unit_random(7); left; left--)
        buffer_append(out, slice_from_text(pieces[unit_random((uint32_t)count)]));
}

START_TEST(one_pass_answers_as_backtracking_does)
{
    static const char *const parts[] = {
        "a", "b", "é",  ".", "\\w", "\\+",  "\\\\",  "[a+]",    "[^a]",
        "+", "+", "+?", "*", "?",   "{2}",  "{1,2}", "(a|b+)",  "(",
        ")", "|", "^",  "$", "\\b", "(?i)", "(?s)",  "\\p{Ll}", "(?>a|ab)"};
    static const char *const letters[] = {"a", "a", "b", "A", "é", "+", "\\", " ", "\n"};
    struct buffer pattern = {0};
    struct buffer text = {0};
    struct regex_scratch *scratch = regex_scratch_new();
    unsigned compared = 0;
    for (int round = 0; round < 3000; round++) {
        append_random(&pattern, parts, COUNT_OF(parts));
        struct error error;
        struct regex *regex = regex_compile(buffer_slice(&pattern), false, &(size_t){0}, &error);
        struct regex_scan *scan = regex ? regex_scan_compile(buffer_slice(&pattern), false) : NULL;
        for (int i = 0; scan && i < 20; i++, compared++) {
            append_random(&text, letters, COUNT_OF(letters));
            if (regex_scan_search(scan, buffer_slice(&text)) !=
                regex_search(regex, buffer_slice(&text), scratch))
                ck_abort_msg("%s on \"%s\"", buffer_text(&pattern), buffer_text(&text));
        }
        regex_scan_free(scan);
        regex_free(regex);
    }
    ck_assert_uint_gt(compared, 10000);
    regex_scratch_free(scratch);
    buffer_free(&text);
    buffer_free(&pattern);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, metering_keeps_a_patterns_meaning);
    tcase_add_test(tests, text_round_a_stray_byte_is_searched);
    tcase_add_test(tests, ordinary_patterns_search_the_longest_record);
    tcase_add_test(tests, heavy_backtracking_gives_way_to_one_pass);
    tcase_add_test(tests, what_one_pass_cannot_answer_is_given_up);
    tcase_add_test(tests, one_pass_answers_as_backtracking_does);
}
