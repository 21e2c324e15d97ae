#include "base/clock.h"
#include "input/rate/rate_limiter.h"
#include "input/rate/surge_watch.h"
#include "unit.h"

#define START HOUR

static struct quota quota_of(uint32_t number, uint64_t count, int64_t period)
{
    return (struct quota){{.peer = address_from_ipv4(&number)}, {count, period, true}};
}

START_TEST(a_burst_is_allowed_and_then_the_rate)
{
    struct rate_limiter *limiter = rate_limiter_new();
    struct quota quota = quota_of(1, 60, MINUTE);
    ck_assert_uint_eq(rate_limiter_take(limiter, &quota, START, 1000), 61);
    ck_assert_uint_eq(rate_limiter_take(limiter, &quota, START + 10500 * MILLISECOND, 1000), 10);
    ck_assert_uint_eq(rate_limiter_take(limiter, &quota, DAY, 1000), 61);

    int64_t wait;
    rate_limiter_charge(limiter, &quota, DAY, 9);
    ck_assert_uint_eq(rate_limiter_allowance(limiter, &quota, DAY, &wait), 0);
    ck_assert_int_eq((wait + MILLISECOND) / SECOND, 10);
    ck_assert_uint_eq(rate_limiter_allowance(limiter, &quota, DAY + 2 * wait, &wait), 11);
    rate_limiter_free(limiter);
}
END_TEST

START_TEST(a_crowd_frees_no_flooder_and_holds_back_no_newcomer)
{
    struct rate_limiter *limiter = rate_limiter_new();
    struct quota flooder = quota_of(0, 2, HOUR);
    ck_assert_uint_eq(rate_limiter_take(limiter, &flooder, START, 1000), 2);
    uint64_t taken = 0;
    for (uint32_t i = 1; i <= 300000; i++) {
        struct quota forged = quota_of(i, 2, HOUR);
        taken += rate_limiter_take(limiter, &forged, START + i, 2);
    }
    ck_assert_uint_eq(taken, 600000);
    ck_assert_uint_eq(rate_limiter_take(limiter, &flooder, START + SECOND, 1000), 0);
    rate_limiter_free(limiter);
}
END_TEST

static int64_t now;

/* Returns whether the sender is named afterwards. */
static bool send_for(struct trend *trend, int64_t duration, uint64_t records_a_second)
{
    if (!trend->slot_start)
        trend->slot_start = now = START;
    for (int64_t end = now + duration; now < end; now += SECOND)
        trend_add(trend, records_a_second, now);
    return trend_find_surge(trend, now, &(struct surge){0});
}

START_TEST(a_flood_is_named_while_it_lasts)
{
    struct trend trend = {0};
    ck_assert(!send_for(&trend, 20 * SECOND, 20));
    ck_assert(send_for(&trend, SECOND, 5000));
    ck_assert(send_for(&trend, HOUR, 5000));
    ck_assert(!send_for(&trend, 2 * MINUTE, 20));
    ck_assert(send_for(&trend, SECOND, 5000));
    ck_assert(!send_for(&trend, DAY, 5000));
}
END_TEST

START_TEST(a_start_a_tiny_sender_and_a_regular_batch_raise_no_alarm)
{
    struct trend busy = {0};
    ck_assert(!send_for(&busy, 5 * SECOND, 1));
    for (int i = 0; i < 60; i++)
        ck_assert(!send_for(&busy, SECOND, 100000));

    struct trend tiny = {0};
    ck_assert(!send_for(&tiny, HOUR, 0));
    ck_assert(!send_for(&tiny, MINUTE, 100));

    struct trend hourly = {0};
    for (int i = 0; i < 200; i++) {
        send_for(&hourly, HOUR - SECOND, 1);
        ck_assert(send_for(&hourly, SECOND, 50000) == (i < 2));
    }
}
END_TEST

START_TEST(a_sender_keeps_its_trend_on_another_reactor)
{
    struct surge_watch *watch = surge_watch_new();
    struct activity reactors[2] = {0};
    for (int second = 0; second <= 30; second++) {
        struct traffic *sender = activity_count(&reactors[second / 30], SLICE("main"),
                                                SLICE("192.0.2.7"), second < 30 ? 10 : 5000, 0, 0);
        surge_watch_update(watch, sender, START + second * SECOND);
    }
    struct notice_list warnings = {0};
    surge_watch_warn(watch, START + 31 * SECOND, &warnings);
    ck_assert_uint_eq(warnings.count, 1);
    ck_assert_str_eq(warnings.items[0].subject, "192.0.2.7");
    ck_assert_ptr_nonnull(strstr(warnings.items[0].text, "1000 records a second against 10;"));
    notice_list_free(&warnings);
    activity_free(&reactors[0]);
    activity_free(&reactors[1]);
    surge_watch_free(watch);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_burst_is_allowed_and_then_the_rate);
    tcase_add_test(tests, a_crowd_frees_no_flooder_and_holds_back_no_newcomer);
    tcase_add_test(tests, a_flood_is_named_while_it_lasts);
    tcase_add_test(tests, a_start_a_tiny_sender_and_a_regular_batch_raise_no_alarm);
    tcase_add_test(tests, a_sender_keeps_its_trend_on_another_reactor);
}
