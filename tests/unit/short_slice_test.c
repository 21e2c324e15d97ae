#include "base/short_slice.h"

#include <stdlib.h>

#include "base/scan_inline.h"
#include "unit.h"

enum { LONGEST = 50 };

/* A block with no spare byte, so that a sanitizer sees any use of one outside it. */
static char *letters(size_t length)
{
    char *text = memory_zeroed(length);
    for (size_t i = 0; i < length; i++)
        text[i] = 'a' + i % 26;
    return text;
}

START_TEST(a_copy_has_every_byte)
{
    for (size_t length = 0; length <= LONGEST; length++) {
        char *text = letters(length);
        char *copy = memory_zeroed(length);
        ck_assert_ptr_eq(short_slice_copy((struct slice){text, length}, copy), copy + length);
        ck_assert_mem_eq(copy, text, length);
        memset(copy, 0, length);
        ck_assert(scan_copy_if_plain(SCAN_QUOTING, (struct slice){text, length}, copy));
        ck_assert_mem_eq(copy, text, length);
        free(copy);
        free(text);
    }
}
END_TEST

START_TEST(one_odd_byte_is_seen_in_every_place)
{
    char room[LONGEST];
    for (size_t length = 1; length <= LONGEST; length++) {
        char *text = letters(length);
        char *other = letters(length);
        struct slice plain = {text, length};
        struct slice changed = {other, length};
        ck_assert(short_slice_equals(plain, changed));
        ck_assert(!short_slice_equals(plain, slice_head(changed, length - 1)));
        for (size_t at = 0; at < length; at++) {
            other[at] = '"';
            ck_assert(!short_slice_equals(plain, changed));
            ck_assert(!scan_copy_if_plain(SCAN_QUOTING, changed, room));
            other[at] = text[at];
        }
        free(other);
        free(text);
    }
}
END_TEST

START_TEST(a_part_is_judged_by_its_own_bytes_wherever_it_lies)
{
    enum { ODD_PLACE = 20 };
    char *text = letters(LONGEST);
    text[ODD_PLACE] = '=';
    for (size_t start = 0; start <= LONGEST; start++) {
        for (size_t end = start; end <= LONGEST; end++) {
            char room[LONGEST];
            struct slice part = slice_between(text + start, text + end);
            bool is_plain = scan_copy_part_if_plain(SCAN_PAIR_SYNTAX, part,
                                                    (struct slice){text, LONGEST}, room);
            ck_assert(is_plain == (start > ODD_PLACE || end <= ODD_PLACE));
            ck_assert(!is_plain || slice_equals((struct slice){room, part.length}, part));
        }
    }
    free(text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_part_is_judged_by_its_own_bytes_wherever_it_lies);
    tcase_add_test(tests, a_copy_has_every_byte);
    tcase_add_test(tests, one_odd_byte_is_seen_in_every_place);
}
