#include "unit.h"

#include "record/time/spoken_time.h"
#include "record/time/time_text.h"

/* 2026-03-29T10:00:00+02:00, on the day that Berlin's clocks go forward. */
#define NOW (INT64_C(1774771200) * 1000000)

static const char *const cases[][2] = {
    {"now", "2026-03-29T08:00:00"},
    {"15m", "2026-03-29T07:45:00"},
    {"-1h30m", "2026-03-29T06:30:00"},
    {" 2 Days Ago ", "2026-03-27T08:00:00"},
    {"today", "2026-03-28T23:00:00"},
    {"Yesterday", "2026-03-27T23:00:00"},
    {"yesterday 3:12", "2026-03-28T02:12:00"},
    {"03:12", "2026-03-29T01:12:00"},
    {"23:59:58", "2026-03-28T22:59:58"},
    {"2026-01-02", "2026-01-01T23:00:00"},
    {"2026-01-02 03:04", "2026-01-02T02:04:00"},
    {"2026-01-02t03:04z", "2026-01-02T03:04:00"},
    {"2026-01-02T03:04:05.25-01:00", "2026-01-02T04:04:05.25"},
    {"", NULL},
    {"15", NULL},
    {"daily", NULL},
    {"25:00", NULL},
    {"3:1", NULL},
    {"2026-02-30", NULL},
    {"2026-03", NULL},
    {"yesterdays", NULL},
};

START_TEST(a_time_is_read_as_people_mean_it_or_refused)
{
    struct error error;
    const struct zone *zone = zone_find(SLICE("Europe/Berlin"), &error);
    int64_t time = 0;
    bool read = spoken_time_parse(slice_from_text(cases[_i][0]), zone, NOW, &time, &error);
    ck_assert_msg(read == (cases[_i][1] != NULL), "\"%s\"", cases[_i][0]);
    if (read) {
        char text[TIME_TEXT_SIZE];
        struct slice utc = time_text_format(&(struct time_text){0}, time, text);
        assert_slice(slice_head(utc, strlen(cases[_i][1])), cases[_i][1]);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_time_is_read_as_people_mean_it_or_refused, 0, COUNT_OF(cases));
}
