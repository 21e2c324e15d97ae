#include "unit.h"

#include "base/clock.h"
#include "base/duration.h"

static const struct {
    const char *text;
    int64_t length;
    const char *written;
} lengths[] = {
    {"0s", 0, "0s"},
    {"250ms", 250 * MILLISECOND, "250ms"},
    {"90s", 90 * SECOND, "1m30s"},
    {"1h30m", 90 * MINUTE, "1h30m"},
    {" 1 Hour 30 MINS ", 90 * MINUTE, "1h30m"},
    {"3d4h5m", 3 * DAY + 4 * HOUR + 5 * MINUTE, "3d4h"},
    {"Daily", DAY, "1d"},
    {"weekly", 7 * DAY, "7d"},
    {"6mo", 180 * DAY, "180d"},
    {"100y", 36500 * DAY, "36500d"},
};

static const char *const mistakes[] = {
    "",    "30",   "d",      "1M",       "-1d",          "1.5h",
    "1h5", "101y", "100y1s", "1h daily", "3 fortnights", "99999999999999999999s",
};

START_TEST(a_length_is_read_as_people_write_it)
{
    struct error error;
    int64_t length = 0;
    ck_assert(duration_parse(slice_from_text(lengths[_i].text), &length, &error));
    ck_assert_int_eq(length, lengths[_i].length);
    struct duration_text written = duration_format(length);
    ck_assert_str_eq(written.text, lengths[_i].written);
}
END_TEST

START_TEST(an_unclear_or_endless_length_is_refused_with_examples)
{
    struct error error;
    int64_t length = 0;
    ck_assert(!duration_parse(slice_from_text(mistakes[_i]), &length, &error));
    assert_contains(error.text, "write it like");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_length_is_read_as_people_write_it, 0, COUNT_OF(lengths));
    tcase_add_loop_test(tests, an_unclear_or_endless_length_is_refused_with_examples, 0,
                        COUNT_OF(mistakes));
}
