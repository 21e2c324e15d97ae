#include "base/scan.h"

#include <stdlib.h>

#include "unit.h"

static bool is_line_end(unsigned char byte)
{
    return byte == '\n' || byte == '\0';
}

static bool is_unprintable(unsigned char byte)
{
    return byte < 0x20 || byte >= 0x7f;
}

static bool is_json_special(unsigned char byte)
{
    return is_unprintable(byte) || byte == '"' || byte == '\\';
}

static size_t copy_line(struct slice bytes)
{
    char *copy = memory_zeroed(bytes.length);
    size_t length = scan_copy_line(bytes, copy);
    if (!slice_starts_with(bytes, (struct slice){copy, length}))
        ck_abort_msg("the copy of %zu bytes differs", length);
    free(copy);
    return length;
}

static const struct {
    size_t (*scan)(struct slice bytes);
    bool (*is_target)(unsigned char byte);
} scans[] = {
    {scan_line_end, is_line_end},
    {copy_line, is_line_end},
    {scan_unprintable, is_unprintable},
    {scan_json_special, is_json_special},
};

static void expect_bytewise_answer(size_t which, struct slice bytes)
{
    size_t expected = 0;
    while (expected < bytes.length && !scans[which].is_target((unsigned char)bytes.data[expected]))
        expected++;
    size_t found = scans[which].scan(bytes);
    if (found != expected)
        ck_abort_msg("found %zu, not %zu, in %zu bytes", found, expected, bytes.length);
}

/* The blocks have no spare byte, so a sanitizer sees any read outside them. */
START_TEST(every_byte_is_judged_right_at_every_offset)
{
    expect_bytewise_answer(_i, (struct slice){0});
    for (size_t length = 1; length <= 50; length++) {
        char *bytes = memory_zeroed(length);
        for (size_t at = 0; at < length; at++) {
            memset(bytes, 'a', length);
            for (int byte = 0; byte < 256; byte++) {
                bytes[at] = (char)byte;
                expect_bytewise_answer(_i, (struct slice){bytes, length});
            }
        }
        free(bytes);
    }
}
END_TEST

START_TEST(the_first_of_several_targets_is_found)
{
    static const char targets[] = "\n\0\"\\\x7f\x80\xff\x1f";
    char bytes[400];
    for (int round = 0; round < 10000; round++) {
        size_t length = unit_random(round % 2 ? 20 : sizeof bytes);
        for (size_t i = 0; i < length; i++)
            bytes[i] = (char)(' ' + unit_random(95));
        for (size_t i = length ? unit_random(5) : 0; i > 0; i--)
            bytes[unit_random(length)] = targets[unit_random(sizeof targets - 1)];
        expect_bytewise_answer(
            _i, slice_after((struct slice){bytes, length}, unit_random(length / 4 + 1)));
    }
}
END_TEST

START_TEST(a_word_is_found_in_either_case_where_strcasestr_finds_it)
{
    for (int round = 0; round < 20000; round++) {
        size_t length = unit_random(70);
        char *text = memory_zeroed(length + 1);
        char word[6] = "";
        for (size_t i = 0; i < length; i++)
            text[i] = "abcABC1 "[unit_random(8)];
        for (size_t i = 1 + unit_random(sizeof word - 1); i > 0; i--)
            word[i - 1] = "abc1"[unit_random(4)];
        const char *found = strcasestr(text, word);
        ck_assert_uint_eq(scan_caseless(slice_from_text(text), slice_from_text(word)),
                          found ? (size_t)(found - text) : length);
        free(text);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_word_is_found_in_either_case_where_strcasestr_finds_it);
    tcase_add_loop_test(tests, every_byte_is_judged_right_at_every_offset, 0, COUNT_OF(scans));
    tcase_add_loop_test(tests, the_first_of_several_targets_is_found, 0, COUNT_OF(scans));
}
