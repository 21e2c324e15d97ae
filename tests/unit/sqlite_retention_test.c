#include "sqlite_rig.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

static int64_t size_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_size;
}

static int64_t total_size(void)
{
    return size_of("db") + size_of("db-wal");
}

static bool add_line(int64_t received)
{
    char text[128];
    snprintf(text, sizeof text, "order %u of customer %u was stored in %u ms, as usual",
             unit_random(UINT32_MAX), unit_random(100000), unit_random(900));
    struct record record = rig_record(0, text);
    record.received = received;
    return store_add(record);
}

static void add_lines(int count, int64_t received)
{
    bool added = true;
    while (added && count--)
        added = add_line(received);
    assert_done(added);
    store_commit();
}

static int64_t rows(void)
{
    return store_ask("SELECT count(*) FROM records");
}

static void assert_only_the_newest_are_left(int64_t at_least)
{
    ck_assert_int_ge(rows(), at_least);
    ck_assert_int_eq(store_ask("SELECT min(id) - 1 FROM records"), (int64_t)next_position - rows());
    ck_assert_int_eq(store_count("usual"), rows());
    ck_assert(store_ask("SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
}

START_TEST(nothing_is_deleted_or_due_with_no_limit)
{
    store_open("");
    add_lines(100, START);
    ck_assert_int_eq(store_maintain(START + 36500 * DAY), NEVER);
    ck_assert_int_eq(rows(), 100);
}
END_TEST

START_TEST(keep_goes_by_receipt_and_wakes_only_when_records_are_overdue)
{
    store_open("keep = 1d");
    ck_assert_int_eq(store_maintain(START), NEVER);
    add_lines(5000, START);
    add_lines(10, START + HOUR);
    ck_assert_int_eq(store_maintain(START + DAY), START + DAY + MINUTE);
    ck_assert_int_eq(rows(), 5010);

    int64_t due = store_maintain(START + DAY + MINUTE);
    ck_assert_int_eq(due, START + HOUR + DAY + MINUTE);
    assert_only_the_newest_are_left(10);
    ck_assert_int_eq(rows(), 10);

    ck_assert_int_eq(store_maintain(due), NEVER);
    ck_assert_int_eq(store_ask("SELECT count(*) FROM sqlite_master WHERE name GLOB 'words*'"), 0);
    ck_assert_int_lt(size_of("db"), 512 * KIB);
    add_lines(1, due);
    assert_only_the_newest_are_left(1);
}
END_TEST

START_TEST(records_from_a_clock_that_ran_ahead_keep_no_others_alive)
{
    store_open("keep = 1d");
    add_lines(3, START + 365 * DAY);
    add_lines(5000, START);
    add_lines(4, START + DAY);
    store_maintain(START + DAY + HOUR);
    ck_assert_int_eq(rows(), 7);
    ck_assert_int_eq(store_count("usual"), 7);
}
END_TEST

START_TEST(the_files_stay_within_keep_size_whenever_the_runner_commits)
{
    int64_t limit = (int64_t)(_i ? 2 * MIB : 256 * KIB);
    store_open(_i ? "keep-size = 2M" : "keep-size = 256K");
    int64_t largest = 0;
    bool added = true;
    for (int64_t i = 1; added && i <= limit / 40; i++) {
        added = add_line(START + i);
        if (i % 100 == 0 && total_size() > largest)
            largest = total_size();
    }
    assert_done(added);
    ck_assert_int_eq(store_maintain(START + DAY), NEVER);
    ck_assert_int_le(largest, _i ? limit : limit + limit / 4);
    assert_only_the_newest_are_left(limit / 1000);
}
END_TEST

START_TEST(a_lower_limit_shrinks_the_file_and_keeps_the_newest)
{
    store_open("");
    add_lines(40000, START);
    store_open(_i ? "keep-size = 256K" : "keep-size = 1M"); /* alike, with pages this large */
    ck_assert_int_gt(size_of("db"), 5 * MIB);
    ck_assert_int_eq(store_maintain(START), NEVER);
    ck_assert_int_le(total_size(), MIB);
    assert_only_the_newest_are_left(2000);
    add_lines(100, START);
    assert_only_the_newest_are_left(2000);
}
END_TEST

START_TEST(old_records_are_deleted_when_the_file_cannot_grow)
{
    int64_t now = clock_wall();
    store_open("keep = 1d");
    add_lines(20000, now - 2 * DAY);
    assert_done(rig_open());
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit limit = {(rlim_t)size_of("db"), RLIM_INFINITY};
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    bool added = true;
    for (int i = 0; added && i < 1000; i++)
        added = add_line(now);
    ck_assert(!added || !rig_commit(next_position));
    ck_assert_int_eq(rig.error.code, ENOSPC);

    next_position = rig.link.confirmed;
    rig.setup.failures = 1;
    assert_done(rig_open());
    add_lines(100, now);
    store_maintain(now);
    assert_only_the_newest_are_left(100);
    ck_assert_int_lt(size_of("db"), MIB);
}
END_TEST

START_TEST(a_reader_that_stays_holds_up_neither_writing_nor_deleting)
{
    store_open("keep-size = 1M");
    add_lines(10, START);
    sqlite3 *reader = NULL;
    sqlite3_open("db", &reader);
    sqlite3_exec(reader, "BEGIN; SELECT count(*) FROM entries", NULL, NULL, NULL);
    add_lines(10000, START);
    ck_assert_int_lt(rows(), 10000);
    sqlite3_close(reader);
    add_lines(1000, START);
    store_maintain(START);
    ck_assert_int_le(total_size(), MIB);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, NULL, rig_close);
    tcase_add_test(tests, nothing_is_deleted_or_due_with_no_limit);
    tcase_add_test(tests, keep_goes_by_receipt_and_wakes_only_when_records_are_overdue);
    tcase_add_test(tests, records_from_a_clock_that_ran_ahead_keep_no_others_alive);
    tcase_add_loop_test(tests, the_files_stay_within_keep_size_whenever_the_runner_commits, 0, 2);
    tcase_add_loop_test(tests, a_lower_limit_shrinks_the_file_and_keeps_the_newest, 0, 2);
    tcase_add_test(tests, old_records_are_deleted_when_the_file_cannot_grow);
    tcase_add_test(tests, a_reader_that_stays_holds_up_neither_writing_nor_deleting);
}
