#include "unit.h"

#include "sink/syslog/doubt.h"

static struct doubt doubt = {.time = 10};

static uint64_t review(uint64_t arrived, enum doubt_flow flow, int64_t now)
{
    doubt_review(&doubt, arrived, flow, now);
    return doubt.settled;
}

START_TEST(bytes_count_once_the_connection_has_outlived_them)
{
    ck_assert_uint_eq(review(100, DOUBT_ALL_ARRIVED, 50), 0);
    ck_assert_uint_eq(review(200, DOUBT_ALL_ARRIVED, 59), 0);
    ck_assert_uint_eq(review(200, DOUBT_ALL_ARRIVED, 60), 100);
    ck_assert_uint_eq(review(200, DOUBT_ALL_ARRIVED, 70), 200);
}
END_TEST

START_TEST(what_fills_a_receiver_counts_only_as_it_makes_room)
{
    review(100, DOUBT_ON_THE_WAY, 50);
    review(300, DOUBT_RECEIVER_FULL, 51);
    ck_assert_uint_eq(review(300, DOUBT_RECEIVER_FULL, 1000), 0);
    ck_assert_uint_eq(review(350, DOUBT_RECEIVER_FULL, 2000), 50);
    review(400, DOUBT_ALL_ARRIVED, 3000);
    ck_assert_uint_eq(review(400, DOUBT_ALL_ARRIVED, 3010), 400);
}
END_TEST

START_TEST(no_more_is_doubted_than_a_receiver_could_hold)
{
    ck_assert_uint_eq(review(100 * MIB, DOUBT_ON_THE_WAY, 50), 94 * MIB);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, bytes_count_once_the_connection_has_outlived_them);
    tcase_add_test(tests, what_fills_a_receiver_counts_only_as_it_makes_room);
    tcase_add_test(tests, no_more_is_doubted_than_a_receiver_could_hold);
}
