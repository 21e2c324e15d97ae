#include "base/crc32c.h"

#include "unit.h"

/* Long enough for several rounds of the three-lane loop. */
static char noise[10000];

static void fill_noise(void)
{
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)unit_random(256);
}

START_TEST(gives_the_published_values)
{
    static const char zeros[32]; /* RFC 3720, B.4 */
    ck_assert_uint_eq(crc32c(0, SLICE("")), 0);
    ck_assert_uint_eq(crc32c(0, SLICE("123456789")), 0xe3069283);
    ck_assert_uint_eq(crc32c_portable(0, SLICE("123456789")), 0xe3069283);
    ck_assert_uint_eq(crc32c(0, (struct slice){zeros, sizeof zeros}), 0x8a9136aa);
}
END_TEST

START_TEST(the_instruction_and_the_table_agree)
{
    fill_noise();
    for (size_t length = 0; length + 8 <= sizeof noise; length += length < 64 ? 1 : 47) {
        struct slice bytes = {noise + unit_random(8), length};
        uint32_t start = unit_random(UINT32_MAX);
        ck_assert_uint_eq(crc32c(start, bytes), crc32c_portable(start, bytes));
    }
}
END_TEST

START_TEST(a_message_may_come_in_parts)
{
    fill_noise();
    struct slice whole = {noise, sizeof noise};
    for (int round = 0; round < 200; round++) {
        size_t split = unit_random(sizeof noise + 1);
        ck_assert_uint_eq(crc32c(crc32c(0, slice_head(whole, split)), slice_after(whole, split)),
                          crc32c(0, whole));
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, gives_the_published_values);
    tcase_add_test(tests, the_instruction_and_the_table_agree);
    tcase_add_test(tests, a_message_may_come_in_parts);
}
