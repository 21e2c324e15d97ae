#include "unit.h"

#include "record/number.h"

static int compare(const char *a, const char *b)
{
    struct number left;
    struct number right;
    ck_assert(number_parse(slice_from_text(a), &left) && number_parse(slice_from_text(b), &right));
    int order = number_compare(&left, &right);
    return (order > 0) - (order < 0);
}

START_TEST(order_is_exact)
{
    const char *rising[] = {"-1e400",
                            "-9223372036854775808",
                            "-9223372036854775807",
                            "-10",
                            "-9.5",
                            "-0.01",
                            "0",
                            "1e-400",
                            "0.09",
                            ".1",
                            "0.10000000000000000001",
                            "1",
                            "9",
                            "10",
                            "10.5",
                            "9007199254740992",
                            "9007199254740993",
                            "18446744073709551615",
                            "2e19"};
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        for (size_t j = 0; j < COUNT_OF(rising); j++)
            ck_assert_int_eq(compare(rising[i], rising[j]), (i > j) - (i < j));
    }
}
END_TEST

START_TEST(spelling_does_not_change_a_value)
{
    const char *hundreds[] = {"+100", "00100", "100.", "100.00", "1E2", "0.001e+5", "1000e-1"};
    for (size_t i = 0; i < COUNT_OF(hundreds); i++)
        ck_assert_int_eq(compare(hundreds[i], "100"), 0);
    ck_assert_int_eq(compare("-0.0", "0"), 0);
}
END_TEST

START_TEST(other_text_is_no_number)
{
    const char *texts[] = {"", "-", ".", "e5", "1e", "1.2.3", "0x10", "5ms", " 1", "nan", "--1"};
    struct number number;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!number_parse(slice_from_text(texts[i]), &number), "%s", texts[i]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, order_is_exact);
    tcase_add_test(tests, spelling_does_not_change_a_value);
    tcase_add_test(tests, other_text_is_no_number);
}
