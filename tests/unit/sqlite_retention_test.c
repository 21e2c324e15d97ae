#include "sqlite_rig.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/notice.h"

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

static bool add_line_from(const char *host, int64_t received)
{
    char text[128];
    snprintf(text, sizeof text, "order %u of customer %u was stored in %u ms, as usual",
             unit_random(UINT32_MAX), unit_random(100000), unit_random(900));
    struct record record = rig_record(0, text);
    record.received = received;
    record.host = slice_from_text(host);
    return store_add(record);
}

static bool add_line(int64_t received)
{
    return add_line_from("web1", received);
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

START_TEST(keep_goes_by_receipt_and_does_not_wake_for_an_empty_database)
{
    store_open("keep = 1d");
    ck_assert_int_eq(store_maintain(START), NEVER);
    add_lines(5000, START);
    add_lines(10, START + HOUR);
    ck_assert_int_eq(store_maintain(START + DAY - 1), START + DAY - 1 + MINUTE);
    ck_assert_int_eq(rows(), 5010);

    store_maintain(START + DAY + MINUTE);
    assert_only_the_newest_are_left(10);
    ck_assert_int_eq(rows(), 10);

    int64_t due = START + HOUR + DAY;
    ck_assert_int_eq(store_maintain(due), NEVER);
    ck_assert_int_eq(store_ask("SELECT count(*) FROM sqlite_master WHERE name GLOB 'words*'"), 0);
    ck_assert_int_lt(size_of("db"), 512 * KIB);
    add_lines(1, due);
    assert_only_the_newest_are_left(1);
}
END_TEST

static const int64_t jumps[] = {365 * DAY, -365 * DAY, 2 * DAY, -2 * DAY};

START_TEST(records_expire_in_their_true_order_whatever_the_clock_does)
{
    store_open("keep = 1d");
    add_lines(3000, move_clock(HOUR, 0));
    add_lines(200, move_clock(HOUR, jumps[_i]));
    store_maintain(move_clock(MINUTE, 0));
    add_lines(10, move_clock(HOUR - MINUTE, -jumps[_i]));
    static const int left[] = {3210, 210, 10, 0};
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        store_maintain(move_clock(i ? HOUR : 21 * HOUR + 30 * MINUTE, 0));
        ck_assert_int_eq(rows(), left[i]);
        ck_assert_int_eq(store_count("usual"), left[i]);
    }
}
END_TEST

/* As the first schema's writer left it. */
START_TEST(a_block_that_spans_a_jump_loses_only_what_has_expired)
{
    store_open("keep = 1d");
    add_lines(10, move_clock(HOUR, 0));
    int64_t ahead = move_clock(10 * HOUR, 365 * DAY);
    char sql[128];
    snprintf(sql, sizeof sql,
             "UPDATE entries SET received = %" PRId64 " WHERE id %% 2 RETURNING id", ahead);
    store_ask(sql);
    store_ask("UPDATE blocks SET latest = (SELECT max(received) FROM entries) RETURNING first");
    store_maintain(move_clock(15 * HOUR, 0));
    ck_assert_int_eq(store_ask("SELECT sum(id) FROM entries"), 1 + 3 + 5 + 7 + 9);
    store_maintain(move_clock(10 * HOUR, 0));
    ck_assert_int_eq(rows(), 0);
}
END_TEST

static bool add_line_of_fleet(const char *name, int number, int64_t received)
{
    char host[32];
    snprintf(host, sizeof host, "%s%d", name, number);
    return add_line_from(host, received);
}

START_TEST(a_flood_takes_nothing_from_quiet_hosts_and_is_named)
{
    int flooders = _i ? 30 : 1;
    int64_t now = clock_wall();
    store_open("keep = 30d\nkeep-size = 2M");
    move_clock(now - START, 0);
    bool added = true;
    for (int i = 0; added && i < 400; i++)
        added = add_line_of_fleet("quiet", i % 20, now);
    for (int i = 0; added && i < 50000; i++)
        added = add_line_of_fleet("noisy", i % flooders, now) &&
                (i % 100 || add_line_of_fleet("quiet", i / 100 % 20, now));
    assert_done(added);
    store_commit();
    store_maintain(now);

    ck_assert_int_le(total_size(), 2 * MIB);
    ck_assert_int_eq(store_count("host=quiet* usual"), 900);
    ck_assert_int_eq(store_count("usual"), rows());
    ck_assert_int_gt(rows(), 3500);
    ck_assert_int_gt(store_ask("SELECT min(id) FROM entries WHERE host GLOB 'noisy*'"), 40000);
    ck_assert_int_eq(store_ask("SELECT count(*) FROM entries WHERE NOT EXISTS "
                               "(SELECT 1 FROM volumes WHERE id BETWEEN first AND last)"),
                     0);
    ck_assert_int_lt(store_ask("SELECT count(*) FROM volumes"), 10);

    struct notice_list notices = notice_list_take();
    ck_assert_uint_eq(notices.count, 1);
    assert_contains(notices.items[0].text, "keep-size");
    assert_contains(notices.items[0].text, "\"noisy");
    notice_list_free(&notices);
}
END_TEST

START_TEST(the_keep_size_alarm_goes_by_the_true_age_whatever_the_clock_does)
{
    store_open("keep = 1d\nkeep-size = 256K");
    add_lines(5000, move_clock(HOUR, jumps[_i]));
    store_maintain(move_clock(0, 0));
    struct notice_list notices = notice_list_take();
    ck_assert_uint_eq(notices.count, 1);
    assert_contains(notices.items[0].text, "only 1s old");
    notice_list_free(&notices);
}
END_TEST

START_TEST(a_host_loses_its_history_only_while_it_uses_about_the_most)
{
    store_open("keep-size = 2M");
    bool added = true;
    for (int i = 0; added && i < 30000; i++)
        added = add_line_from(i < 6000 ? "former" : "noisy", START);
    assert_done(added);
    store_commit();
    int64_t former = store_count("host=former");
    ck_assert_int_gt(former, rows() / 4);
    ck_assert_int_lt(former, rows() * 2 / 3);
    ck_assert_int_eq(store_ask("SELECT min(id) FROM entries"), 6001 - former);
}
END_TEST

START_TEST(senders_with_ever_new_names_lose_the_oldest_and_stay_within_the_limit)
{
    store_open("keep-size = 1M");
    bool added = true;
    for (int i = 0; added && i < 20000; i++)
        added = add_line_of_fleet("guest", _i ? i / 10 : i, START);
    assert_done(added);
    store_commit();
    store_maintain(START);
    ck_assert_int_le(total_size(), MIB);
    ck_assert_int_gt(rows(), 1000);
    ck_assert_int_gt(store_ask("SELECT min(id) FROM entries"), 10000);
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
    move_clock(now - START, 0);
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
    tcase_add_test(tests, keep_goes_by_receipt_and_does_not_wake_for_an_empty_database);
    tcase_add_loop_test(tests, records_expire_in_their_true_order_whatever_the_clock_does, 0,
                        COUNT_OF(jumps));
    tcase_add_test(tests, a_block_that_spans_a_jump_loses_only_what_has_expired);
    tcase_add_loop_test(tests, a_flood_takes_nothing_from_quiet_hosts_and_is_named, 0, 2);
    tcase_add_loop_test(tests, the_keep_size_alarm_goes_by_the_true_age_whatever_the_clock_does, 0,
                        COUNT_OF(jumps));
    tcase_add_test(tests, a_host_loses_its_history_only_while_it_uses_about_the_most);
    tcase_add_loop_test(
        tests, senders_with_ever_new_names_lose_the_oldest_and_stay_within_the_limit, 0, 2);
    tcase_add_loop_test(tests, the_files_stay_within_keep_size_whenever_the_runner_commits, 0, 2);
    tcase_add_loop_test(tests, a_lower_limit_shrinks_the_file_and_keeps_the_newest, 0, 2);
    tcase_add_test(tests, old_records_are_deleted_when_the_file_cannot_grow);
    tcase_add_test(tests, a_reader_that_stays_holds_up_neither_writing_nor_deleting);
}
