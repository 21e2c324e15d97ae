#include "spool/spool.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/loss.h"
#include "spool/cursor.h"
#include "spool/segment.h"
#include "spool/spool_reader.h"
#include "unit.h"

#define SPOOL_SIZE (64 * KIB)

static struct spool *spool;
static struct cursor *cursor;
static struct error error;
static sem_t changes;

static void on_change(void *context)
{
    sem_post(context);
}

static struct spool *try_open(const char *folder)
{
    return spool_open(&(struct spool_options){folder, SPOOL_SIZE, on_change, &changes}, &error);
}

static struct cursor *claim(const char *name)
{
    struct cursor *claimed = cursor_claim(spool, name, &error);
    ck_assert_msg(claimed, "%s", error.text);
    return claimed;
}

static void start_in(const char *folder)
{
    spool = try_open(folder);
    ck_assert_msg(spool, "%s", error.text);
    cursor = claim("main");
}

static void start(void)
{
    start_in(unit_folder());
}

static void stop(void)
{
    spool_close(spool);
    spool = NULL;
}

static void restart(void)
{
    stop();
    start();
}

static void set_up(void)
{
    sem_init(&changes, 0, 0);
}

/* A batch of one record. */
static enum spool_append offer(struct slice text)
{
    struct batch_builder batch = {0};
    batch_begin_run(&batch, &(struct origin){.received = 42, .peer = SLICE("192.0.2.1")});
    batch_add_frame(&batch, (struct frame){.bytes = text});
    batch_end_run(&batch);
    enum spool_append result = spool_append(spool, &batch, &error);
    buffer_free(&batch.bytes);
    return result;
}

static void append(const char *text)
{
    ck_assert_msg(offer(slice_from_text(text)) == SPOOL_APPENDED, "%s", error.text);
}

/* The records from a cursor on, each followed by a space. */
static void expect_records(const struct cursor *from, const char *expected)
{
    struct spool_reader *reader = spool_reader_new(spool, cursor_position(from));
    struct buffer records = {0};
    struct batch batch;
    for (enum spool_read read;
         (read = spool_reader_next(reader, &batch, &error)) != SPOOL_READ_CAUGHT_UP;) {
        ck_assert_msg(read != SPOOL_READ_FAILED, "%s", error.text);
        struct origin origin;
        struct frame frame;
        uint64_t position;
        while (read == SPOOL_READ_BATCH && batch_next_run(&batch, &origin)) {
            ck_assert_int_eq(origin.received, 42);
            assert_slice(origin.peer, "192.0.2.1");
            while (batch_next_frame(&batch, &frame, &position))
                buffer_printf(&records, "%.*s ", SLICE_PRINTF(frame.bytes));
        }
    }
    assert_slice(buffer_slice(&records), expected);
    buffer_free(&records);
    spool_reader_free(reader);
}

/* Counts the spool's files that match, and gives the first one's path. */
static size_t find_files(const char *pattern, char first[PATH_MAX])
{
    snprintf(first, PATH_MAX, "%s/%s", unit_folder(), pattern);
    glob_t found = {0};
    size_t count = glob(first, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count)
        snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static size_t count_files(const char *pattern)
{
    char path[PATH_MAX];
    return find_files(pattern, path);
}

static struct buffer read_file(const char *pattern)
{
    char path[PATH_MAX];
    struct buffer contents = {0};
    ck_assert(find_files(pattern, path) && files_read_all(path, &contents));
    return contents;
}

static void overwrite(const char *pattern, size_t offset, struct slice bytes)
{
    char path[PATH_MAX];
    ck_assert(find_files(pattern, path));
    int fd = open(path, O_WRONLY);
    ck_assert(fd >= 0 && files_write_at(fd, bytes, offset) && close(fd) == 0);
}

static size_t offset_of(const char *pattern, const char *text)
{
    struct buffer contents = read_file(pattern);
    const char *found = memmem(contents.data, contents.length, text, strlen(text));
    ck_assert_ptr_nonnull(found);
    size_t offset = found - contents.data;
    buffer_free(&contents);
    return offset;
}

/* Another process appends "first", "second" and "third", and is killed. */
static void crash_after_three_records(void)
{
    unit_folder(); /* so that both processes have the same */
    pid_t child = fork();
    if (child == 0) {
        start();
        append("first");
        append("second");
        append("third");
        raise(SIGKILL);
    }
    int status = 0;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

static void append_numbers(int count, struct buffer *expected)
{
    for (int i = 0; i < count; i++) {
        char text[128];
        snprintf(text, sizeof text, "%0100d", i);
        append(text);
        buffer_printf(expected, "%s ", text);
    }
}

START_TEST(records_keep_their_order_across_segments_and_restarts)
{
    struct buffer expected = {0};
    start();
    append_numbers(200, &expected);
    ck_assert_uint_gt(count_files("*.seg"), 2);
    expect_records(cursor, buffer_text(&expected));
    restart();
    ck_assert_uint_eq(cursor_state(cursor).backlog, 200);
    expect_records(cursor, buffer_text(&expected));
    buffer_free(&expected);
}
END_TEST

START_TEST(a_temporary_spool_leaves_no_file)
{
    struct buffer expected = {0};
    setenv("TMPDIR", unit_folder(), 1);
    start_in(NULL);
    append_numbers(200, &expected);
    expect_records(cursor, buffer_text(&expected));
    ck_assert_uint_eq(count_files("*"), 0);
    buffer_free(&expected);
}
END_TEST

START_TEST(a_restart_resumes_at_the_cursor_and_a_new_cursor_at_the_end)
{
    start();
    append("delivered");
    cursor_advance(cursor, spool_end(spool));
    append("waiting");
    restart();
    const struct cursor *late = claim("late");
    append("new");
    expect_records(cursor, "waiting new ");
    expect_records(late, "new ");
}
END_TEST

START_TEST(positions_are_not_reused_when_a_power_cut_takes_the_tail)
{
    crash_after_three_records();
    char path[PATH_MAX];
    ck_assert(find_files("*.seg", path) == 1 && unlink(path) == 0);
    start();
    ck_assert_uint_ge(spool_end(spool), 3);
}
END_TEST

START_TEST(a_full_spool_refuses_until_every_cursor_has_moved)
{
    static const char filler[1000];
    struct slice record = {filler, sizeof filler};
    start();
    struct cursor *slow = claim("slow");
    size_t taken = 0;
    while (offer(record) == SPOOL_APPENDED)
        ck_assert_uint_le(++taken * sizeof filler, SPOOL_SIZE);
    ck_assert_uint_gt(taken * sizeof filler, SPOOL_SIZE / 2);

    cursor_advance(cursor, spool_end(spool));
    ck_assert_int_eq(offer(record), SPOOL_FULL);
    assert_contains(error.text, "\"slow\"");
    ck_assert_uint_eq(cursor_state(slow).backlog, taken);

    cursor_advance(slow, spool_end(spool));
    sem_wait(&changes);
    ck_assert_int_eq(offer(record), SPOOL_APPENDED);
    cursor_advance(cursor, spool_end(spool));
    cursor_advance(slow, spool_end(spool));
    stop();
    ck_assert_uint_eq(count_files("*.seg"), 0);
}
END_TEST

START_TEST(records_given_up_count_as_skipped_unless_the_sink_delivers_them)
{
    static const char filler[1000];
    start();
    cursor_allow_skipping(cursor, true);
    uint64_t first = spool_end(spool);
    uint64_t before = loss_total(LOSS_SKIPPED);
    while (offer((struct slice){filler, sizeof filler}) == SPOOL_APPENDED)
        continue;
    sem_wait(&changes);
    uint64_t given_up = spool_first(spool) - first;
    ck_assert_uint_ge(given_up, 3);
    ck_assert_uint_eq(loss_total(LOSS_SKIPPED) - before, given_up);

    /* The sink had the first two in hand, and then goes on with what the spool still holds. */
    cursor_advance(cursor, spool_end(spool));
    cursor_note_delivered(cursor, (struct spool_range){first, first + 2});
    cursor_note_delivered(cursor, (struct spool_range){first + given_up, spool_end(spool)});
    ck_assert_uint_eq(loss_total(LOSS_SKIPPED) - before, given_up - 2);
}
END_TEST

START_TEST(an_empty_spool_takes_a_batch_larger_than_itself)
{
    static const char filler[2 * SPOOL_SIZE];
    start();
    ck_assert_int_eq(offer((struct slice){filler, sizeof filler}), SPOOL_APPENDED);
    ck_assert_int_eq(offer(SLICE("more")), SPOOL_FULL);
}
END_TEST

START_TEST(a_second_server_is_refused)
{
    start();
    ck_assert_ptr_null(try_open(unit_folder()));
    assert_contains(error.text, "another logpond is using");
    append("unharmed");
    restart();
    expect_records(cursor, "unharmed ");
}
END_TEST

START_TEST(a_kill_loses_nothing)
{
    crash_after_three_records();
    start();
    expect_records(cursor, "first second third ");
    ck_assert_uint_eq(loss_total(LOSS_DAMAGED), 0);
}
END_TEST

/* Delivers records until one starts a segment in a file that holds older ones, and adds "last". */
static uint64_t crash_in_a_reused_file(char path[PATH_MAX])
{
    unit_folder(); /* so that both processes have the same */
    pid_t child = fork();
    if (child == 0) {
        start();
        for (struct stat status = {0}; status.st_size < (off_t)KIB;) {
            uint64_t position = spool_end(spool);
            if (offer(SLICE("stale")) != SPOOL_APPENDED)
                continue; /* the janitor is late */
            cursor_advance(cursor, spool_end(spool));
            snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".seg", unit_folder(), position);
            if (stat(path, &status) != 0)
                status.st_size = 0;
        }
        append("last");
        snprintf(path + strlen(path), sizeof ".mark", ".mark");
        close(creat(path, 0600));
        raise(SIGKILL);
    }
    int status = 0;
    ck_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    ck_assert(find_files("*.mark", path));
    path[strlen(path) - strlen(".mark")] = '\0';
    uint64_t first;
    ck_assert(segment_parse_name(strrchr(path, '/') + 1, &first));
    return first;
}

START_TEST(older_bytes_in_a_reused_file_are_neither_records_nor_damage)
{
    char path[PATH_MAX];
    uint64_t first = crash_in_a_reused_file(path);
    const char *expected = "stale last ";
    if (_i == 1) {
        /* A power cut has left the file its new name, and the header of its earlier use. */
        struct segment earlier = {.first = first - 1, .sealed = true, .fd = open(path, O_WRONLY)};
        ck_assert(segment_write_header(&earlier, &(struct spool_id){0}) && close(earlier.fd) == 0);
    } else if (_i == 2) {
        /* It has left the new bytes under another name. */
        char *other = segment_path(unit_folder(), first + 1);
        ck_assert_int_eq(rename(path, other), 0);
        free(other);
        expected = "";
    }
    start();
    cursor_advance(cursor, first);
    expect_records(cursor, expected);
    ck_assert_uint_eq(loss_total(LOSS_DAMAGED), 0);
    ck_assert_uint_eq(count_files("damaged") + count_files("*.spare"), 0);
}
END_TEST

START_TEST(damage_to_the_last_batch_in_a_reused_file_is_set_aside_without_the_older_bytes)
{
    char path[PATH_MAX];
    uint64_t first = crash_in_a_reused_file(path);
    const char *name = strrchr(path, '/') + 1;
    overwrite(name, offset_of(name, "last"), SLICE("lost"));
    start();
    cursor_advance(cursor, first);
    expect_records(cursor, "stale ");
    ck_assert_uint_eq(loss_total(LOSS_DAMAGED), 1);
    struct buffer kept = read_file("damaged/*");
    ck_assert_uint_eq(kept.length, offset_of("damaged/*", "lost") + strlen("lost"));
    buffer_free(&kept);
}
END_TEST

START_TEST(a_half_overwritten_file_under_its_old_name_counts_as_delivered)
{
    crash_after_three_records();
    overwrite("*.seg", offset_of("*.seg", "first"), SLICE("newer"));
    char path[PATH_MAX];
    find_files("*.seg", path);
    struct segment later = {.first = 1000, .is_reused = true, .fd = open(path, O_WRONLY)};
    ck_assert(segment_write_header(&later, &(struct spool_id){0}) && close(later.fd) == 0);
    start();
    append("fourth");
    expect_records(cursor, "fourth ");
    ck_assert_uint_eq(loss_total(LOSS_DAMAGED) + count_files("damaged"), 0);
}
END_TEST

START_TEST(a_torn_tail_costs_only_its_own_batch)
{
    crash_after_three_records();
    char path[PATH_MAX];
    find_files("*.seg", path);
    ck_assert_int_eq(truncate(path, offset_of("*.seg", "third") + 2), 0);
    start();
    append("fourth");
    restart();
    expect_records(cursor, "first second fourth ");
    ck_assert_uint_eq(loss_total(LOSS_DAMAGED), 1);
}
END_TEST

START_TEST(a_damaged_batch_is_set_aside_once_and_later_ones_are_delivered)
{
    crash_after_three_records();
    bool in_header = _i & 1;
    bool sealed = _i & 2;
    if (sealed) {
        start();
        stop();
    }
    size_t header = offset_of("*.seg", "first") + strlen("first");
    overwrite("*.seg", in_header ? header + 8 : offset_of("*.seg", "second") - 1, SLICE("?"));
    start();
    expect_records(cursor, "first third ");
    expect_records(cursor, "first third ");
    ck_assert_uint_eq(loss_total(LOSS_DAMAGED), 1);
    ck_assert_uint_gt(offset_of("damaged/*", "second"), BATCH_HEADER_SIZE);
}
END_TEST

START_TEST(a_damaged_cursor_repeats_records_and_loses_none)
{
    static const char zeros[8192];
    start();
    append("delivered");
    cursor_advance(cursor, spool_end(spool));
    append("waiting");
    stop();
    overwrite("main.cursor", 0, (struct slice){zeros, sizeof zeros});
    start();
    expect_records(cursor, "delivered waiting ");
    cursor_advance(cursor, spool_end(spool));
    append("new");
    restart();
    expect_records(cursor, "new ");
}
END_TEST

static const struct {
    const char *pattern;
    struct stamp stamp;
} future_files[] = {
    {"*.seg", {"LOGPONDS", 3}}, {"main.cursor", {"LOGPONDM", 3}}, {"identity", {"LOGPONDM", 3}}};

static struct buffer read_all_files(void)
{
    struct buffer all = {0};
    for (size_t i = 0; i < COUNT_OF(future_files); i++) {
        struct buffer contents = read_file(future_files[i].pattern);
        buffer_append(&all, buffer_slice(&contents));
        buffer_free(&contents);
    }
    return all;
}

START_TEST(a_spool_from_a_later_release_is_refused_untouched)
{
    crash_after_three_records();
    struct buffer stamp = {0};
    stamp_append(&future_files[_i].stamp, &stamp);
    overwrite(future_files[_i].pattern, 0, buffer_slice(&stamp));
    struct buffer before = read_all_files();

    ck_assert_ptr_null(try_open(unit_folder()));
    assert_contains(error.text, "and this logpond reads up to");
    struct buffer after = read_all_files();
    ck_assert(slice_equals(buffer_slice(&before), buffer_slice(&after)));
    ck_assert_uint_eq(count_files("*"), COUNT_OF(future_files));
    buffer_free(&after);
    buffer_free(&before);
    buffer_free(&stamp);
}
END_TEST

START_TEST(a_retired_cursor_keeps_its_backlog_and_nothing_newer)
{
    start();
    claim("away");
    append("old");
    claim("idle");
    restart();
    cursor_retire(claim("away"));
    cursor_retire(claim("idle"));
    append("new");
    cursor_advance(cursor, spool_end(spool));
    restart();
    ck_assert_uint_eq(count_files("idle.cursor"), 0);
    expect_records(claim("away"), "old ");
}
END_TEST

START_TEST(deleting_a_retired_cursor_discards_its_backlog)
{
    start();
    claim("away");
    append("old");
    cursor_advance(cursor, spool_end(spool));
    stop();
    char path[PATH_MAX];
    ck_assert(count_files("*.seg") && find_files("away.cursor", path) && unlink(path) == 0);
    start();
    stop();
    ck_assert_uint_eq(count_files("*.seg"), 0);
}
END_TEST

START_TEST(skipped_positions_are_in_no_backlog_and_are_never_used)
{
    start();
    ck_assert_uint_eq(spool_first(spool), spool_end(spool));
    uint64_t oldest = spool_end(spool);
    append("before");
    uint64_t first;
    ck_assert(spool_skip(spool, 1000, &first, &error));
    ck_assert_uint_eq(first, oldest + 1);
    ck_assert_uint_eq(spool_end(spool), first + 1000);
    append("after");
    ck_assert_uint_eq(cursor_state(cursor).backlog, 2);
    ck_assert(spool_skip(spool, 1000, &first, &error));
    restart();
    ck_assert_uint_ge(spool_end(spool), first + 1000);
    ck_assert_uint_eq(spool_first(spool), oldest);
    ck_assert_uint_eq(cursor_state(cursor).backlog, 2);
    expect_records(cursor, "before after ");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, stop);
    tcase_add_test(tests, records_keep_their_order_across_segments_and_restarts);
    tcase_add_test(tests, a_temporary_spool_leaves_no_file);
    tcase_add_test(tests, a_restart_resumes_at_the_cursor_and_a_new_cursor_at_the_end);
    tcase_add_test(tests, positions_are_not_reused_when_a_power_cut_takes_the_tail);
    tcase_add_test(tests, a_full_spool_refuses_until_every_cursor_has_moved);
    tcase_add_test(tests, records_given_up_count_as_skipped_unless_the_sink_delivers_them);
    tcase_add_test(tests, an_empty_spool_takes_a_batch_larger_than_itself);
    tcase_add_test(tests, a_second_server_is_refused);
    tcase_add_test(tests, a_kill_loses_nothing);
    tcase_add_loop_test(tests, older_bytes_in_a_reused_file_are_neither_records_nor_damage, 0, 3);
    tcase_add_test(tests,
                   damage_to_the_last_batch_in_a_reused_file_is_set_aside_without_the_older_bytes);
    tcase_add_test(tests, a_half_overwritten_file_under_its_old_name_counts_as_delivered);
    tcase_add_test(tests, a_torn_tail_costs_only_its_own_batch);
    tcase_add_loop_test(tests, a_damaged_batch_is_set_aside_once_and_later_ones_are_delivered, 0,
                        4);
    tcase_add_test(tests, a_damaged_cursor_repeats_records_and_loses_none);
    tcase_add_loop_test(tests, a_spool_from_a_later_release_is_refused_untouched, 0,
                        COUNT_OF(future_files));
    tcase_add_test(tests, a_retired_cursor_keeps_its_backlog_and_nothing_newer);
    tcase_add_test(tests, deleting_a_retired_cursor_discards_its_backlog);
    tcase_add_test(tests, skipped_positions_are_in_no_backlog_and_are_never_used);
}
