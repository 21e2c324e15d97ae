#include "sink_rig.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "sink/sqlite/sqlite_sink.h"

static void configure(const char *lines)
{
    ck_assert_int_eq(chdir(unit_folder()), 0);
    rig_configure(&sqlite_sink_type, memory_strdup(lines));
}

static bool prepare(void)
{
    return rig.type->prepare(rig.settings, &rig.error);
}

static bool probe(void)
{
    return rig.type->probe(rig.settings, &rig.error);
}

static int add_row(void *out, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
    return 0;
}

static const char *query(const char *path, const char *sql)
{
    static struct buffer rows;
    rows.length = 0;
    sqlite3 *db = NULL;
    sqlite3_open(path, &db);
    ck_assert_msg(sqlite3_exec(db, sql, add_row, &rows, NULL) == SQLITE_OK, "%s",
                  sqlite3_errmsg(db));
    sqlite3_close(db);
    return buffer_text(&rows);
}

START_TEST(records_become_readable_rows_at_the_commit)
{
    configure("path = db");
    struct field status = {SLICE("status"), SLICE("500"), FIELD_JSON};
    struct record record = rig_record(0, NULL);
    record.message = SLICE("it's\n\xfc\0!");
    record.fields = &status;
    record.field_count = 1;
    assert_done(rig_open() && rig.sink->ops->write(rig.sink, &record, &rig.error) &&
                rig_write(1, ""));
    ck_assert_str_eq(query("db", "SELECT count(*) FROM records"), "0\n");
    ck_assert_uint_eq(rig.link.confirmed, 0);

    assert_done(rig_commit(5));
    ck_assert_uint_eq(rig.link.confirmed, 5);
    ck_assert_str_eq(query("db", "SELECT * FROM records WHERE id = 1"),
                     "1|2026-03-04T05:06:07.000000Z|2026-03-04T05:06:08.000000Z|192.0.2.1|net|web1|"
                     "local0|err|shop|42|NULL|it's\n\\xfc\\x00!|{\"status\":500}\n");
    ck_assert_str_eq(query("db", "SELECT message, fields FROM records WHERE id = 2; "
                                 "PRAGMA journal_mode"),
                     "NULL|NULL\nwal\n");
}
END_TEST

START_TEST(the_stored_cursor_matches_the_rows_and_belongs_to_one_spool_and_sink)
{
    configure("path = db");
    assert_done(rig_open() && rig_write(0, "kept") && rig_commit(1) && rig_write(1, "dropped"));
    rig.link.confirmed = 0;
    assert_done(rig_open());
    ck_assert_uint_eq(rig.link.confirmed, 1);
    ck_assert_str_eq(query("db", "SELECT message FROM records"), "kept\n");

    rig.link.confirmed = 0;
    *(_i ? &rig.setup.name : &rig.setup.spool_id) = "other";
    assert_done(rig_open());
    ck_assert_uint_eq(rig.link.confirmed, 0);
}
END_TEST

static void assert_access(const char *path, mode_t mode, gid_t group)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, mode);
    ck_assert_uint_eq(status.st_gid, group);
}

START_TEST(new_files_and_folders_get_the_mode_and_group_whatever_the_umask)
{
    gid_t group = geteuid() == 0 ? 4242 : getegid();
    char lines[64];
    snprintf(lines, sizeof lines, "path = a/b/db\nmode = 0660\ngroup = %u", group);
    configure(lines);
    umask(077);
    assert_done(prepare());
    assert_access(".", 0700, getegid());
    assert_access("a", 0770, group);
    assert_access("a/b", 0770, group);
    assert_access("a/b/db", 0660, group);
    assert_access("a/b/db-wal", 0660, group);
    assert_access("a/b/db-shm", 0660, group);
}
END_TEST

enum { LATER_VERSION = 2 };

static const char *const strangers[][2] = {
    {"CREATE TABLE records (x)", "another program's database"},
    {"PRAGMA application_id = 7", "another program's database"},
    {"PRAGMA application_id = 0x706f6e64; PRAGMA user_version = 999", "has schema version 999"},
    {NULL, "file is not a database"},
};

START_TEST(a_foreign_or_newer_database_is_refused_untouched)
{
    configure("path = db");
    if (strangers[_i][0])
        query("db", strangers[_i][0]);
    else
        assert_done(files_replace("db", SLICE("a line of some log\n"), &rig.error));
    struct buffer before = {0};
    struct buffer after = {0};
    int fd = open("db", O_RDONLY);
    ck_assert(files_read_at(fd, &before, MIB, 0));
    ck_assert(probe() == (_i != LATER_VERSION));
    ck_assert_int_ne(access("db-wal", F_OK), 0);
    ck_assert(!prepare() && !rig_open());
    assert_contains(rig.error.text, strangers[_i][1]);
    ck_assert(files_read_at(fd, &after, MIB, 0));
    ck_assert(slice_equals(buffer_slice(&before), buffer_slice(&after)));
    buffer_free(&before);
    buffer_free(&after);
}
END_TEST

START_TEST(a_path_that_cannot_work_stops_the_start)
{
    configure(_i ? "path = file/db" : "path = folder");
    ck_assert_int_eq(mkdir("folder", 0700), 0);
    assert_done(files_replace("file", SLICE(""), &rig.error));
    ck_assert(!probe());
    assert_contains(rig.error.text, _i ? "a file is in the way" : "name a file in that folder");
}
END_TEST

START_TEST(another_writers_lock_holds_up_neither_a_start_nor_a_stop)
{
    configure("path = db");
    assert_done(prepare());
    sqlite3 *other = NULL;
    sqlite3_open("db", &other);
    ck_assert_int_eq(sqlite3_exec(other, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
    rig.link.stopping = true;
    assert_done(probe());
    ck_assert(!rig_open());
    assert_contains(rig.error.text, "database is locked");

    ck_assert_int_eq(sqlite3_exec(other, "ROLLBACK", NULL, NULL, NULL), SQLITE_OK);
    assert_done(rig_open());
    ck_assert_int_eq(sqlite3_exec(other, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
    ck_assert(!rig_write(0, "one"));
    assert_contains(rig.error.text, "database is locked");
    sqlite3_close(other);
    assert_done(rig_open() && rig_write(0, "one") && rig_commit(1));
}
END_TEST

START_TEST(a_moved_database_keeps_its_rows_and_a_new_one_follows)
{
    configure("path = db");
    assert_done(rig_open() && rig_write(0, "one") && rig_commit(1));
    ck_assert_int_eq(rename("db", "old"), 0);
    ck_assert(!rig_write(1, "two"));
    assert_done(rig_open() && rig_write(1, "two") && rig_commit(2));
    ck_assert_str_eq(query("old", "SELECT message FROM records"), "one\n");
    ck_assert_str_eq(query("db", "SELECT message FROM records"), "two\n");
}
END_TEST

static const char *const refusers[] = {
    "CREATE UNIQUE INDEX once ON entries (message)",
    "CREATE INDEX numbers ON entries (json_extract(iif(id > 1 AND message = 'bad', '{', '1'), "
    "'$'))",
    "CREATE TRIGGER guard BEFORE INSERT ON entries WHEN new.message = 'bad' BEGIN "
    "SELECT raise(ROLLBACK, 'no'); END",
    "ALTER TABLE entries ADD COLUMN note CHECK (id = 1 OR message <> 'bad')",
};

START_TEST(a_refused_row_rolls_back_and_leaves_the_sink_usable)
{
    configure("path = db");
    assert_done(rig_open() && rig_write(0, "bad") && rig_commit(1));
    query("db", refusers[_i]);
    for (uint64_t count = 2; count < 100; count *= 40) {
        bool taken = rig_write(1, "bad");
        for (uint64_t position = 2; taken && position <= count; position++) {
            char message[32];
            snprintf(message, sizeof message, "dropped %d", (int)position);
            taken = rig_write(position, message);
        }
        ck_assert(!taken || !rig_commit(count + 1));
        ck_assert_int_eq(rig.error.code, SINK_REFUSED);
        ck_assert_uint_eq(rig.link.confirmed, 1);
    }
    assert_done(rig_commit(2) && rig_write(2, "good") && rig_commit(3));
    ck_assert_str_eq(query("db", "SELECT id, message FROM records; SELECT position FROM cursors; "
                                 "SELECT rowid FROM words_1('good OR dropped')"),
                     "1|bad\n2|good\n3\n2\n");
}
END_TEST

START_TEST(a_record_larger_than_keep_size_is_refused_and_evicts_nothing)
{
    configure("path = db\nkeep-size = 256K");
    char *huge = memory_printf("%0*d", 300000, 0);
    assert_done(rig_open() && rig_write(0, "one") && rig_commit(1));
    ck_assert(!rig_write(1, huge));
    ck_assert_int_eq(rig.error.code, SINK_REFUSED);
    assert_done(rig_write(2, "two") && rig_commit(3));
    ck_assert_str_eq(query("db", "SELECT message FROM records"), "one\ntwo\n");
    free(huge);
}
END_TEST

START_TEST(a_trial_leaves_no_row_and_no_position)
{
    configure("path = db");
    assert_done(rig_open() && rig_write(0, "one") && rig_commit(1));
    rig.link.is_on_trial = true;
    assert_done(rig_open() && rig_write(7, "witness") && rig_commit(8));
    ck_assert_str_eq(query("db", "SELECT message FROM records; SELECT position FROM cursors"),
                     "one\n1\n");
}
END_TEST

START_TEST(a_database_of_the_first_version_goes_on_from_its_position)
{
    configure("path = db");
    assert_done(rig_open() && rig_write(0, "one") && rig_commit(1));
    rig_close();
    query(
        "db",
        "ALTER TABLE cursors DROP COLUMN serial; DROP TABLE block_times; PRAGMA user_version = 1");
    rig.link.confirmed = 0;
    assert_done(probe() && rig_open());
    ck_assert_uint_eq(rig.link.confirmed, 1);
    assert_done(rig_write(1, "two") && rig_commit(2));
    ck_assert_str_eq(query("db", "SELECT message FROM records; PRAGMA user_version"),
                     "one\ntwo\n3\n");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, rig_close);
    tcase_add_test(tests, records_become_readable_rows_at_the_commit);
    tcase_add_loop_test(tests, the_stored_cursor_matches_the_rows_and_belongs_to_one_spool_and_sink,
                        0, 2);
    tcase_add_test(tests, new_files_and_folders_get_the_mode_and_group_whatever_the_umask);
    tcase_add_loop_test(tests, a_foreign_or_newer_database_is_refused_untouched, 0,
                        COUNT_OF(strangers));
    tcase_add_loop_test(tests, a_path_that_cannot_work_stops_the_start, 0, 2);
    tcase_add_test(tests, another_writers_lock_holds_up_neither_a_start_nor_a_stop);
    tcase_add_loop_test(tests, a_refused_row_rolls_back_and_leaves_the_sink_usable, 0,
                        COUNT_OF(refusers));
    tcase_add_test(tests, a_record_larger_than_keep_size_is_refused_and_evicts_nothing);
    tcase_add_test(tests, a_trial_leaves_no_row_and_no_position);
    tcase_add_test(tests, a_database_of_the_first_version_goes_on_from_its_position);
    tcase_add_test(tests, a_moved_database_keeps_its_rows_and_a_new_one_follows);
}
