#include "base/spelling.h"

#include "unit.h"

static void expect_advice(const char *word, const char *expected)
{
    static const char *const words[] = {"host", "port", "severity"};
    struct spelling spelling = spelling_of(slice_from_text(word));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        spelling_offer(&spelling, words[i]);
    struct error error;
    error_set(&error, "unknown");
    ck_assert(!spelling_advise(&spelling, &error));
    assert_contains(error.text, expected);
}

START_TEST(a_slip_of_the_finger_gets_the_nearest_word)
{
    expect_advice("hsot", "unknown; did you mean \"host\"?");
    expect_advice("PORTS", "did you mean \"port\"?");
    expect_advice("sevrety", "did you mean \"severity\"?");
}
END_TEST

START_TEST(a_longer_or_shorter_form_gets_its_word)
{
    expect_advice("hostname", "did you mean \"host\"?");
    expect_advice("sev", "did you mean \"severity\"?");
}
END_TEST

START_TEST(any_other_word_gets_the_list)
{
    expect_advice("cert", "use one of");
    char long_word[1000] = "";
    memset(long_word, 'x', sizeof long_word - 1);
    expect_advice("banana", "use one of: host, port, severity");
    expect_advice("", "use one of: host, port, severity");
    expect_advice(long_word, "use one of: host, port, severity");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_slip_of_the_finger_gets_the_nearest_word);
    tcase_add_test(tests, a_longer_or_shorter_form_gets_its_word);
    tcase_add_test(tests, any_other_word_gets_the_list);
}
