#include "record/time/timestamp.h"

#include <ctype.h>
#include <time.h>

#include "record/time/calendar.h"
#include "unit.h"

/* The C library's reading of "yyyy-mm-ddThh:mm:ssZ", which is in the right shape. */
static bool read_with_libc(const char *text, int64_t *time)
{
    struct tm parts = {0};
    const char *end = strptime(text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (!end || *end || parts.tm_sec > 60)
        return false;
    struct tm normal = parts;
    *time = timegm(&normal) * SECOND;
    return normal.tm_mday == parts.tm_mday;
}

START_TEST(any_byte_in_any_place_of_a_time_is_judged_as_libc_does)
{
    struct timestamp_reader reader = {.zone = zone_local()};
    for (size_t at = 0; at < sizeof "yyyy-mm-ddThh:mm:ss" - 1; at++) {
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            char text[] = "2024-02-29T13:45:50Z";
            bool has_shape = isdigit(text[at]) ? isdigit(byte) : toupper(byte) == text[at];
            int64_t expected = 0;
            text[at] = (char)toupper(byte);
            bool is_time = has_shape && read_with_libc(text, &expected);

            int64_t time = 0;
            text[at] = (char)byte;
            size_t length = timestamp_read_rfc3339(&reader, (struct slice){text, 20}, &time);
            ck_assert_msg(length == (is_time ? 20 : 0), "%zu bytes of %s were read", length, text);
            ck_assert_int_eq(time, is_time ? expected : 0);
        }
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, any_byte_in_any_place_of_a_time_is_judged_as_libc_does);
}
