#include "sink/retention/eras.h"

#include <sys/param.h>

#include "unit.h"

#define YEAR (365 * DAY)

/* A machine whose true time, and whose clock's error, the test sets. */
static struct eras eras;
static struct buffer saved;
static int64_t truth;
static int64_t wrong_by;
static int64_t booted;
static int64_t slept;

static struct clock_reading reading(void)
{
    return (struct clock_reading){truth + wrong_by, truth - booted - slept, truth - booted};
}

static void save(void)
{
    saved.length = 0;
    eras_encode(&eras, &saved);
}

static void run_for(int64_t time)
{
    truth += time;
    if (eras_advance(&eras, reading()).changed)
        save();
}

static void set_clock(int64_t error)
{
    wrong_by = error;
    run_for(SECOND);
}

static void start_after(int64_t outage, int64_t error)
{
    truth += outage;
    wrong_by = error;
    eras = (struct eras){0};
    ck_assert(eras_decode(&eras, buffer_slice(&saved)) == (saved.length > 0));
    eras_start(&eras, reading(), false);
    save();
}

static void restart(int64_t outage, int64_t error)
{
    save();
    start_after(outage, error);
}

static void reboot(int64_t outage, int64_t error)
{
    booted = truth + outage;
    slept = 0;
    restart(outage, error);
}

struct stamped {
    int64_t stamp;
    int64_t truth;
};

static struct stamped receive(void)
{
    run_for(SECOND);
    return (struct stamped){truth + wrong_by, truth};
}

static int64_t age_of(struct stamped record)
{
    bool changed = false;
    return eras_age(&eras, record.stamp, record.stamp, &changed);
}

#define assert_age(record, expected, shortfall)                                                    \
    do {                                                                                           \
        ck_assert_int_le(age_of(record), (expected));                                              \
        ck_assert_int_ge(age_of(record), (expected) - (shortfall));                                \
    } while (0)
#define assert_true_age(record) assert_age((record), truth - (record).truth, 5 * SECOND)

static void run_for_a_while(void)
{
    truth = 57 * YEAR;
    booted = truth - DAY;
    slept = 0;
    buffer_free(&saved);
    start_after(0, 0);
    run_for(10 * DAY);
}

static const int64_t errors[] = {YEAR, -YEAR, 3 * DAY, -3 * DAY, -50 * YEAR};

START_TEST(a_jump_while_running_ages_nothing_however_long_it_lasts)
{
    struct stamped before = receive();
    run_for(DAY);
    set_clock(errors[_i]);
    struct stamped during = receive();
    run_for(2 * HOUR);
    assert_true_age(before);
    assert_true_age(during);
    set_clock(0);
    run_for(2 * HOUR);
    assert_true_age(before);
    assert_true_age(during);
}
END_TEST

START_TEST(a_clock_that_is_wrong_at_a_start_and_then_set_ages_nothing)
{
    struct stamped before = receive();
    reboot(MINUTE, errors[_i]);
    struct stamped during = receive();
    run_for(10 * MINUTE);
    ck_assert_int_le(age_of(before), 11 * MINUTE);
    set_clock(0);
    run_for(2 * HOUR);
    assert_true_age(before);
    assert_true_age(during);
}
END_TEST

START_TEST(a_clock_that_was_wrong_for_days_may_be_set_during_a_stop)
{
    struct stamped before = receive();
    run_for(4 * DAY);
    set_clock(errors[_i]);
    struct stamped during = receive();
    run_for(2 * DAY);
    restart(MINUTE, errors[_i]);
    run_for(2 * HOUR);
    restart(MINUTE, 0);
    run_for(2 * HOUR);
    assert_age(before, truth - before.truth, 2 * MINUTE);
    assert_age(during, truth - during.truth, 2 * MINUTE);
}
END_TEST

START_TEST(an_outage_counts_after_a_probation_that_adds_up_over_restarts)
{
    struct stamped record = receive();
    reboot(200 * DAY, 0);
    for (int i = 0; i < 5; i++) {
        run_for(10 * MINUTE);
        restart(0, 0);
    }
    assert_age(record, 50 * MINUTE, 0);
    ck_assert_int_eq(eras_doubt(&eras).gap, 200 * DAY);
    ck_assert_int_eq(eras_doubt(&eras).wait, 10 * MINUTE);
    run_for(10 * MINUTE);
    assert_true_age(record);
    ck_assert_int_eq(eras_doubt(&eras).gap, 0);
}
END_TEST

START_TEST(each_gap_serves_its_own_probation)
{
    struct stamped record = receive();
    restart(100 * DAY, 0);
    run_for(59 * MINUTE);
    restart(0, YEAR);
    run_for(2 * MINUTE);
    assert_true_age(record);
}
END_TEST

START_TEST(a_machine_that_keeps_no_time_while_off_catches_up_once_its_clock_is_set)
{
    struct stamped before = receive();
    reboot(100 * DAY, _i ? -100 * DAY + MINUTE : -50 * YEAR);
    struct stamped during = receive();
    set_clock(0);
    run_for(HOUR);
    assert_true_age(before);
    assert_true_age(during);
}
END_TEST

START_TEST(a_jump_soon_after_a_restart_is_no_outage)
{
    struct stamped record = receive();
    restart(SECOND, 0);
    set_clock(YEAR);
    run_for(DAY);
    assert_true_age(record);
}
END_TEST

START_TEST(a_suspension_counts_as_an_outage)
{
    struct stamped record = receive();
    slept += 30 * DAY;
    run_for(30 * DAY);
    assert_age(record, 0, 0);
    run_for(HOUR);
    assert_true_age(record);
}
END_TEST

START_TEST(with_no_past_old_records_wait_for_the_probation)
{
    struct stamped record = receive();
    saved.length = 0;
    start_after(100 * DAY, _i ? YEAR : 0);
    ck_assert_int_eq(eras_doubt(&eras).first_age, 0);
    set_clock(0);
    assert_age(record, SECOND, 0);
    run_for(HOUR);
    assert_true_age(record);
}
END_TEST

START_TEST(a_stamp_from_an_unknown_future_ages_from_when_it_is_seen)
{
    struct stamped record = {truth + 20 * YEAR, truth};
    assert_age(record, 0, 0);
    restart(0, 0);
    run_for(90 * DAY);
    assert_true_age(record);
}
END_TEST

START_TEST(what_came_after_the_last_save_keeps_its_age)
{
    save();
    run_for(_i ? 30 * DAY : MINUTE);
    struct stamped record = receive();
    start_after(DAY, 0);
    assert_age(record, 0, 0);
    run_for(HOUR);
    assert_true_age(record);
}
END_TEST

START_TEST(a_range_is_as_young_as_the_latest_time_that_the_clock_was_in_it)
{
    int64_t start = truth;
    run_for(5 * DAY);
    set_clock(-5 * DAY - HOUR);
    set_clock(0);
    run_for(DAY);
    bool changed = false;
    ck_assert_int_eq(eras_age(&eras, start, start + DAY, &changed), truth - start - DAY);
    ck_assert_int_le(eras_age(&eras, start - DAY, start + DAY, &changed), DAY + MINUTE);
    ck_assert_int_eq(eras_age(&eras, truth - HOUR, truth + HOUR, &changed), 0);
}
END_TEST

START_TEST(many_restarts_cost_ages_little)
{
    struct stamped record = receive();
    for (int i = 0; i < 5 * ERAS_MOST; i++) {
        run_for(20 * MINUTE);
        restart(10 * SECOND, 0);
    }
    run_for(HOUR);
    assert_true_age(record);
}
END_TEST

static int64_t random_time(int64_t limit)
{
    return (1 + unit_random((uint32_t)(limit / SECOND))) * SECOND;
}

static int64_t random_error(void)
{
    return (unit_random(2) ? 1 : -1) * (100 * DAY + random_time(20 * YEAR));
}

/* Each leaves the clock right. A wrong one holds for less than the probation after a start. */
static void suffer_something(struct stamped *record)
{
    switch (unit_random(5)) {
    case 0:
        set_clock(random_error());
        run_for(random_time(5 * DAY));
        break;
    case 1:
        reboot(random_time(50 * DAY), random_error());
        run_for(random_time(50 * MINUTE));
        break;
    case 2:
        restart(random_time(50 * DAY), 0);
        break;
    case 3:
        save();
        run_for(random_time(ERAS_SAVE_INTERVAL / 2));
        *record = receive();
        start_after(random_time(DAY), 0);
        return;
    default:
        run_for(random_time(10 * DAY));
    }
    *record = receive();
    set_clock(0);
}

START_TEST(no_history_makes_a_record_older_than_it_is_or_keeps_it_young)
{
    static struct stamped records[600];
    for (size_t count = 0; count < COUNT_OF(records); count++) {
        suffer_something(&records[count]);
        run_for(HOUR + random_time(DAY));
        for (size_t i = count - MIN(count, 20); i <= count; i++)
            ck_assert_int_le(age_of(records[i]), truth - records[i].truth + SECOND);
        struct stamped any = records[unit_random((uint32_t)count + 1)];
        ck_assert_int_le(age_of(any), truth - any.truth + SECOND);
    }
    set_clock(-55 * YEAR);
    run_for(90 * DAY);
    for (size_t i = 0; i < COUNT_OF(records); i++)
        ck_assert_int_ge(age_of(records[i]), 90 * DAY);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, run_for_a_while, NULL);
    tcase_add_loop_test(tests, a_jump_while_running_ages_nothing_however_long_it_lasts, 0,
                        COUNT_OF(errors));
    tcase_add_loop_test(tests, a_clock_that_is_wrong_at_a_start_and_then_set_ages_nothing, 0,
                        COUNT_OF(errors));
    tcase_add_loop_test(tests, a_clock_that_was_wrong_for_days_may_be_set_during_a_stop, 0,
                        COUNT_OF(errors));
    tcase_add_test(tests, an_outage_counts_after_a_probation_that_adds_up_over_restarts);
    tcase_add_test(tests, each_gap_serves_its_own_probation);
    tcase_add_loop_test(
        tests, a_machine_that_keeps_no_time_while_off_catches_up_once_its_clock_is_set, 0, 2);
    tcase_add_test(tests, a_jump_soon_after_a_restart_is_no_outage);
    tcase_add_test(tests, a_suspension_counts_as_an_outage);
    tcase_add_loop_test(tests, with_no_past_old_records_wait_for_the_probation, 0, 2);
    tcase_add_test(tests, a_stamp_from_an_unknown_future_ages_from_when_it_is_seen);
    tcase_add_loop_test(tests, what_came_after_the_last_save_keeps_its_age, 0, 2);
    tcase_add_test(tests, a_range_is_as_young_as_the_latest_time_that_the_clock_was_in_it);
    tcase_add_test(tests, many_restarts_cost_ages_little);
    tcase_add_test(tests, no_history_makes_a_record_older_than_it_is_or_keeps_it_young);
}
