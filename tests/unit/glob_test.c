#include "unit.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "record/filter/glob.h"

static bool fits(const char *pattern, const char *text, bool ignores_case)
{
    struct error error;
    ck_assert(glob_check(slice_from_text(pattern), &error));
    return glob_matches((struct glob){slice_from_text(pattern), ignores_case},
                        slice_from_text(text));
}

START_TEST(ascii_globs_agree_with_fnmatch)
{
    static const char *const items[] = {"a",    "b",     "B",    "*",    "*",   "?", "[ab]",
                                        "[!a]", "[a-c]", "[]a]", "[a-]", "\\*", "]"};
    for (int round = 0; round < 50000; round++) {
        char pattern[64] = "";
        char *end = pattern;
        for (uint32_t count = unit_random(6); count; count--)
            end = stpcpy(end, items[unit_random(COUNT_OF(items))]);
        char text[8] = "";
        for (uint32_t count = unit_random(sizeof text); count; count--)
            text[count - 1] = "aabbAB*]-"[unit_random(9)];
        bool fold = unit_random(2);
        ck_assert_msg(fits(pattern, text, fold) == !fnmatch(pattern, text, fold ? FNM_CASEFOLD : 0),
                      "%s on %s", pattern, text);
    }
}
END_TEST

START_TEST(a_wildcard_takes_a_character_or_a_stray_byte)
{
    ck_assert(fits("?[à-ü]?", "€é\xfc", false));
    ck_assert(!fits("*??", "€", false));
    ck_assert(!fits("ü", "\xfc", false));
    ck_assert(!fits("é", "É", true));
}
END_TEST

START_TEST(malformed_sets_are_refused)
{
    const char *patterns[] = {"[", "[]", "[!", "a[b-", "[z-a]", "[[:digit:]]", "[a\\]"};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        ck_assert_msg(!glob_check(slice_from_text(patterns[i]), &error), "%s", patterns[i]);
}
END_TEST

START_TEST(many_stars_finish_on_the_longest_record)
{
    char *text = memset(memory_zeroed(MIB + 1), 'a', MIB);
    ck_assert(!fits("*a*a*a*a*a*a*a*a*a*a*b", text, false));
    text[MIB - 1] = 'b';
    ck_assert(fits("*a*a*a*a*a*a*a*a*a*a*b", text, false));
    free(text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, ascii_globs_agree_with_fnmatch);
    tcase_add_test(tests, a_wildcard_takes_a_character_or_a_stray_byte);
    tcase_add_test(tests, malformed_sets_are_refused);
    tcase_add_test(tests, many_stars_finish_on_the_longest_record);
}
