#include "unit.h"

#include "base/buffer.h"
#include "record/filter/regex.h"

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

static enum regex_result search_long(const char *pattern, const char *filler, const char *end)
{
    struct buffer text = {0};
    while (text.length < MIB)
        buffer_append(&text, slice_from_text(filler));
    buffer_append(&text, slice_from_text(end));
    enum regex_result result = search(pattern, buffer_slice(&text));
    buffer_free(&text);
    return result;
}

START_TEST(metering_keeps_a_patterns_meaning)
{
    static const char *const cases[][2] = {
        {"^a+?b*+c{2}d{1,}?$", "aabccd"},  {"^\\Qa*b+?\\E+$", "a*b+??"},
        {"(?x) ^a + ? b * # c*", "aab"},   {"^a+(?#note)?b$", "aab"},
        {"^\\p{Lu}\\x{e9}+[*+]$", "Ééé*"}, {"^(ab){2}\\1(?<=b{1})$", "ababab"},
        {"^(a)?(?(1)b+|c)$", "abb"},       {"^(\\((?1)*\\))$", "(()())"},
        {"^a\\*{2}b{x}$", "a**b{x}"},      {"^a+\\Q*\\E$", "aa*"},
        {"^(a)(?<n>b)(?1)$", "aba"},       {"", ""},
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

START_TEST(heavy_backtracking_is_given_up)
{
    ck_assert_int_eq(search_long("(a+)+$", "a", "!"), REGEX_GAVE_UP);
    ck_assert_int_eq(search_long("(a+)+$", "aaaaaaaaaaaaaaa!", ""), REGEX_GAVE_UP);
    ck_assert_int_eq(search_long("user \\w+ .*\\d", "user ann ", ""), REGEX_GAVE_UP);
    ck_assert_int_eq(search_long("(\\w+)\\1\\d", "a", "!"), REGEX_GAVE_UP);
    ck_assert_int_eq(search_long("a.*b.*c\\d", "abc", ""), REGEX_GAVE_UP);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, metering_keeps_a_patterns_meaning);
    tcase_add_test(tests, text_round_a_stray_byte_is_searched);
    tcase_add_test(tests, ordinary_patterns_search_the_longest_record);
    tcase_add_test(tests, heavy_backtracking_is_given_up);
}
