#include "record/time/calendar.h"
#include "utc.h"

#include "unit.h"

START_TEST(dates_agree_with_the_c_library_in_every_year)
{
    for (int64_t time = CALENDAR_EARLIEST; time <= CALENDAR_LATEST;
         time += unit_random(60) * DAY + unit_random(86400) * SECOND + unit_random(1000000)) {
        time_t seconds = calendar_floor(time, SECOND);
        struct tm expected;
        gmtime_r(&seconds, &expected);
        struct civil_time civil = calendar_from_time(time);
        if (civil.year != expected.tm_year + 1900 || civil.month != expected.tm_mon + 1 ||
            civil.day != expected.tm_mday || civil.hour != expected.tm_hour ||
            civil.minute != expected.tm_min || civil.second != expected.tm_sec ||
            civil.day > calendar_month_length(civil.year, civil.month) ||
            calendar_weekday(calendar_floor(time, DAY)) != expected.tm_wday ||
            utc_time(civil) != time)
            ck_abort_msg("wrong at second %lld", (long long)seconds);
    }
}
END_TEST

START_TEST(the_limits_are_the_years_1_to_9999)
{
    ck_assert_int_eq(calendar_days(1, 1, 1) * DAY, CALENDAR_EARLIEST);
    ck_assert_int_eq(calendar_days(10000, 1, 1) * DAY - 1, CALENDAR_LATEST);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, dates_agree_with_the_c_library_in_every_year);
    tcase_add_test(tests, the_limits_are_the_years_1_to_9999);
}
