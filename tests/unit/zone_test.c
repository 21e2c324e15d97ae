#include "record/time/zone.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "record/time/calendar.h"
#include "record/time/zone_table.h"
#include "unit.h"

#define BERLIN_FILE "/usr/share/zoneinfo/Europe/Berlin"

static const struct zone *find(const char *name)
{
    struct error error;
    const struct zone *zone = zone_find(slice_from_text(name), &error);
    ck_assert_msg(zone, "%s", error.text);
    return zone;
}

static int64_t at(int year, int month, int day, int hour, int minute)
{
    return calendar_days(year, month, day) * DAY + hour * HOUR + minute * MINUTE;
}

static long libc_offset(time_t second)
{
    struct tm civil;
    return localtime_r(&second, &civil)->tm_gmtoff;
}

static void expect_as_libc(const struct zone *zone, time_t second)
{
    int64_t time = second * SECOND + unit_random(SECOND);
    int32_t offset = zone_offset_at(zone, time);
    if (offset != libc_offset(second))
        ck_abort_msg("%s is %d at %ld", zone_name(zone), offset, (long)second);
    if (zone_local_to_time(zone, time + offset * SECOND, time) != time)
        ck_abort_msg("%s does not come back to %ld", zone_name(zone), (long)second);
}

static const char *const zones[] = {
    "Europe/Berlin",
    "Europe/Dublin",
    "America/New_York",
    "America/Nuuk",
    "America/Santiago",
    "America/St_Johns",
    "Africa/Casablanca",
    "Asia/Jerusalem",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Antarctica/Troll",
    "Etc/GMT+5",
    "CET-1CEST,M3.5.0,M10.5.0/3",
    "<-03>3<-01>1:30,J300/-1:15,J60/26",
    "AAA-5:45:10BBB,59,280/0",
};

START_TEST(offsets_agree_with_the_c_library_to_the_second)
{
    setenv("TZ", zones[_i], 1);
    tzset();
    const struct zone *zone = find(zones[_i]);
    /* The C library applies a bare rule only from 1970. */
    time_t from = at(strchr(zones[_i], ',') ? 1971 : 1850, 1, 1, 0, 0) / SECOND;
    while (from < at(2150, 1, 1, 0, 0) / SECOND) {
        time_t to = from + 1 + unit_random(30 * DAY / SECOND);
        while (libc_offset(from) != libc_offset(to) && to - from > 1) {
            time_t middle = from + (to - from) / 2;
            *(libc_offset(middle) == libc_offset(from) ? &from : &to) = middle;
        }
        expect_as_libc(zone, from);
        expect_as_libc(zone, to);
        from = to;
    }
}
END_TEST

START_TEST(daylight_time_can_last_all_year)
{
    const struct zone *zone = find("EST5EDT,0/0,J365/25");
    for (int hour = -48; hour < 48; hour++)
        ck_assert_int_eq(zone_offset_at(zone, at(2025, 1, 1, hour, 0)), -4 * 3600);
}
END_TEST

START_TEST(a_repeated_time_is_the_nearer_and_a_skipped_one_keeps_the_old_offset)
{
    const struct zone *zone = find("Europe/Berlin");
    int64_t twice = at(2026, 10, 25, 2, 30);
    ck_assert_int_eq(zone_local_to_time(zone, twice, twice - 110 * MINUTE), twice - 2 * HOUR);
    ck_assert_int_eq(zone_local_to_time(zone, twice, twice - 70 * MINUTE), twice - HOUR);
    int64_t never = at(2026, 3, 29, 2, 30);
    ck_assert_int_eq(zone_local_to_time(zone, never, never), never - HOUR);
}
END_TEST

START_TEST(names_ignore_case_and_offsets_need_no_file)
{
    ck_assert_int_eq(zone_offset_at(find("america/NEW_YORK"), 0), -5 * 3600);
    setenv("TZDIR", unit_folder(), 1);
    ck_assert_int_eq(zone_offset_at(find("utc"), 0), 0);
    ck_assert_int_eq(zone_offset_at(find("+02:00"), 0), 7200);
    ck_assert_int_eq(zone_offset_at(find("-0330"), 0), -12600);
    ck_assert_int_eq(zone_offset_at(find("+9"), 0), 9 * 3600);
}
END_TEST

START_TEST(tzdir_says_where_the_files_are)
{
    setenv("TZDIR", "/usr/share/zoneinfo/Asia", 1);
    ck_assert_int_eq(zone_offset_at(find("Tokyo"), 0), 9 * 3600);
}
END_TEST

START_TEST(a_bad_name_is_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"", "unknown time zone"},
        {"Europe/Atlantis", "unknown time zone"},
        {"Europe", "unknown time zone"},
        {"../zoneinfo/Europe/Berlin", "unknown time zone"},
        {"Asia/../Europe/Berlin", "unknown time zone"},
        {":/usr/share/../share/zoneinfo/Europe/Berlin", "unknown time zone"},
        {BERLIN_FILE, "unknown time zone"},
        {"+25:00", "unknown time zone"},
        {"+02:60", "unknown time zone"},
        {"CET-1CEST,M13.5.0,M10.5.0", "unknown time zone"},
        {"zone.tab", "not a valid time zone file"},
        {"UTC+2", "east or west"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        ck_assert_ptr_null(zone_find(slice_from_text(cases[i][0]), &error));
        assert_contains(error.text, cases[i][1]);
    }
}
END_TEST

static const struct {
    const char *setting;
    const char *name;
    int32_t offset;
} settings[] = {
    {"Asia/Tokyo", "Asia/Tokyo", 32400},
    {":Asia/Tokyo", "Asia/Tokyo", 32400},
    {":" BERLIN_FILE, "Europe/Berlin", 3600},
    {"IST-5:30", "+05:30", 19800},
    {"UTC+2", "-02:00", -7200},
    {"AAA3BBB", "AAA3BBB", -10800},
    {"", "UTC", 0},
    {"Nowhere", "UTC", 0},
};

START_TEST(the_local_zone_follows_tz_and_is_found_again_by_name)
{
    setenv("TZ", settings[_i].setting, 1);
    ck_assert_str_eq(zone_name(zone_local()), settings[_i].name);
    ck_assert_int_eq(zone_offset_at(zone_local(), 0), settings[_i].offset);
    ck_assert_ptr_eq(find(settings[_i].name), zone_local());
}
END_TEST

START_TEST(a_link_is_named_after_the_zone_it_leads_to)
{
    char *link = memory_printf("%s/localtime", unit_folder());
    ck_assert_int_eq(symlink(BERLIN_FILE, link), 0);
    setenv("TZ", link, 1);
    ck_assert_str_eq(zone_name(zone_local()), "Europe/Berlin");
    free(link);
}
END_TEST

START_TEST(a_damaged_file_is_refused_or_gives_sane_offsets)
{
    struct buffer file = {0};
    int fd = open(BERLIN_FILE, O_RDONLY | O_CLOEXEC);
    ck_assert(files_read_at(fd, &file, MIB, 0));
    close(fd);
    for (size_t i = 0; i < file.length; i++) {
        struct zone_table table;
        ck_assert(!zone_table_parse(slice_head(buffer_slice(&file), i), &table));
        char sound = file.data[i];
        file.data[i] = (char)unit_random(256);
        if (zone_table_parse(buffer_slice(&file), &table)) {
            ck_assert_int_lt(abs(zone_table_offset_at(&table, unit_random(40000) * DAY)), 93600);
            free(table.transitions);
        }
        file.data[i] = sound;
    }
    buffer_free(&file);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, offsets_agree_with_the_c_library_to_the_second, 0, COUNT_OF(zones));
    tcase_add_test(tests, daylight_time_can_last_all_year);
    tcase_add_test(tests, a_repeated_time_is_the_nearer_and_a_skipped_one_keeps_the_old_offset);
    tcase_add_test(tests, names_ignore_case_and_offsets_need_no_file);
    tcase_add_test(tests, tzdir_says_where_the_files_are);
    tcase_add_test(tests, a_bad_name_is_refused_with_the_cause);
    tcase_add_loop_test(tests, the_local_zone_follows_tz_and_is_found_again_by_name, 0,
                        COUNT_OF(settings));
    tcase_add_test(tests, a_link_is_named_after_the_zone_it_leads_to);
    tcase_add_test(tests, a_damaged_file_is_refused_or_gives_sane_offsets);
}
