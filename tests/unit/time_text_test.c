#include "record/time/time_text.h"

#include "record/time/calendar.h"
#include "unit.h"

static struct time_text in_zone(const char *name)
{
    struct error error;
    const struct zone *zone = zone_find(slice_from_text(name), &error);
    ck_assert_msg(zone, "%s", error.text);
    return (struct time_text){.zone = zone};
}

static void expect(struct time_text *cache, int64_t time, const char *expected)
{
    char text[TIME_TEXT_SIZE];
    assert_slice(time_text_format(cache, time, text), expected);
}

START_TEST(a_time_does_not_depend_on_the_one_before)
{
    struct time_text utc = {0};
    expect(&utc, 123456, "1970-01-01T00:00:00.123456Z");
    expect(&utc, 0, "1970-01-01T00:00:00.000000Z");
    expect(&utc, -1, "1969-12-31T23:59:59.999999Z");
    expect(&utc, 0, "1970-01-01T00:00:00.000000Z");
    expect(&utc, SECOND, "1970-01-01T00:00:01.000000Z");
}
END_TEST

START_TEST(the_offset_follows_the_zone)
{
    struct time_text berlin = in_zone("Europe/Berlin");
    int64_t change = calendar_days(2026, 3, 29) * DAY + HOUR;
    expect(&berlin, change - 1, "2026-03-29T01:59:59.999999+01:00");
    expect(&berlin, change, "2026-03-29T03:00:00.000000+02:00");
    struct time_text west = in_zone("-03:30");
    expect(&west, 0, "1969-12-31T20:30:00.000000-03:30");
}
END_TEST

START_TEST(an_offset_that_cannot_be_written_leaves_the_instant_right)
{
    struct time_text monrovia = in_zone("Africa/Monrovia"); /* -00:44:30 in 1970 */
    expect(&monrovia, 0, "1969-12-31T23:16:00.000000-00:44");
    struct time_text east = in_zone("+02:00");
    expect(&east, CALENDAR_LATEST, "9999-12-31T23:59:59.999999+00:00");
    struct time_text west = in_zone("-02:00");
    expect(&west, CALENDAR_EARLIEST, "0001-01-01T00:00:00.000000+00:00");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_time_does_not_depend_on_the_one_before);
    tcase_add_test(tests, the_offset_follows_the_zone);
    tcase_add_test(tests, an_offset_that_cannot_be_written_leaves_the_instant_right);
}
