#include "unit.h"

#include "base/clock.h"
#include "record/time/spoken_time.h"
#include "sink/file/period.h"

static const struct {
    const char *zone;
    int64_t length;
    const char *start;
    const char *end;
} cases[] = {
    {"Europe/Berlin", DAY, "2026-01-15T00:00+01:00", "2026-01-16T00:00+01:00"},
    {"Europe/Berlin", DAY, "2026-03-29T00:00+01:00", "2026-03-30T00:00+02:00"},
    {"Europe/Berlin", DAY, "2026-10-25T00:00+02:00", "2026-10-26T00:00+01:00"},
    {"Europe/Berlin", 7 * DAY, "2026-03-23T00:00+01:00", "2026-03-30T00:00+02:00"},
    {"Europe/Berlin", 12 * HOUR, "2026-03-29T00:00+01:00", "2026-03-29T12:00+02:00"},
    {"Europe/Berlin", 2 * HOUR, "2026-10-25T02:00+02:00", "2026-10-25T04:00+01:00"},
    {"Europe/Berlin", HOUR, "2026-10-25T02:00+02:00", "2026-10-25T02:00+01:00"},
    {"Europe/Berlin", HOUR, "2026-10-25T02:00+01:00", "2026-10-25T03:00+01:00"},
    {"Asia/Kolkata", HOUR, "2026-06-01T10:00+05:30", "2026-06-01T11:00+05:30"},
    /* Havana skips one midnight a year, and has another twice. */
    {"America/Havana", DAY, "2023-03-11T00:00-05:00", "2023-03-12T01:00-04:00"},
    {"America/Havana", DAY, "2023-03-12T01:00-04:00", "2023-03-13T00:00-04:00"},
    {"America/Havana", DAY, "2023-11-05T00:00-04:00", "2023-11-06T00:00-05:00"},
};

static int64_t time_of(const char *text)
{
    struct error error;
    int64_t time = 0;
    ck_assert(spoken_time_parse(slice_from_text(text), zone_local(), 0, &time, &error));
    return time;
}

START_TEST(every_moment_of_a_period_finds_the_same_local_bounds)
{
    struct error error;
    const struct zone *zone = zone_find(slice_from_text(cases[_i].zone), &error);
    int64_t start = time_of(cases[_i].start);
    int64_t end = time_of(cases[_i].end);
    for (int64_t time = start; time <= end; time += 10 * MINUTE) {
        struct period period = period_around(time < end ? time : end - 1, cases[_i].length, zone);
        ck_assert_int_eq(period.start, start);
        ck_assert_int_eq(period.end, end);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_moment_of_a_period_finds_the_same_local_bounds, 0,
                        COUNT_OF(cases));
}
