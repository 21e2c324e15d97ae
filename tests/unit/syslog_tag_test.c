#include "record/parse/syslog/syslog_tag.h"

#include <stdlib.h>

#include "unit.h"

/* The block has no spare byte, so that a sanitizer sees a read past it. */
static struct slice random_line(void)
{
    static const char *const pieces[] = {
        "app", "a",  "7", "0123456789abc", "CEF", "%", "\u00e9", "[", "[12]", "]", ":",
        ": ",  ": ", " "};
    char line[256] = "";
    size_t length = 0;
    for (size_t least = 30 + unit_random(12); length < least;) {
        const char *piece = pieces[unit_random(COUNT_OF(pieces))];
        length = (size_t)(stpcpy(line + length, piece) - line);
    }
    return (struct slice){memcpy(memory_zeroed(length), line, length), length};
}

START_TEST(the_shortcut_reads_a_tag_as_the_general_way_does)
{
    int taken = 0;
    for (int i = 0; i < 100000; i++) {
        struct slice line = random_line();
        struct slice rests[] = {line, line};
        struct syslog_tag tags[2];
        if (syslog_tag_take_usual(&rests[0], &tags[0])) {
            taken++;
            if (!syslog_tag_take(&rests[1], &tags[1]) || !slice_equals(rests[0], rests[1]) ||
                !slice_equals(tags[0].app, tags[1].app) || !slice_equals(tags[0].pid, tags[1].pid))
                ck_abort_msg("they differ on \"%.*s\"", SLICE_PRINTF(line));
        }
        free((void *)line.data);
    }
    ck_assert_int_gt(taken, 1000);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_shortcut_reads_a_tag_as_the_general_way_does);
}
