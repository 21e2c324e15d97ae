#include "spool/bookmarks.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/thread.h"
#include "spool/cursor.h"
#include "spool/segment_rewriter.h"
#include "spool/spool_reader.h"
#include "unit.h"

#define LABELS "{\"file\":\"x\"}"
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    usleep(1000)

static struct spool *spool;
static struct cursor *cursor;
static struct error error;
static _Atomic enum { DISK_WORKS, DISK_HANGS, DISK_FAILS } disk;

int test_fdatasync(int fd) __asm__("fdatasync");
int test_fdatasync(int fd)
{
    AWAIT(disk != DISK_HANGS);
    errno = EIO;
    return disk == DISK_FAILS ? -1 : (int)syscall(SYS_fdatasync, fd);
}

static void ignore_change(void *context)
{
    (void)context;
}

static void start_in(const char *folder)
{
    spool = spool_open(&(struct spool_options){folder, 64 * KIB, ignore_change, NULL}, &error);
    ck_assert_msg(spool, "%s", error.text);
    cursor = cursor_claim(spool, "main", &error);
}

static void stop(void)
{
    spool_close(spool);
    spool = NULL;
}

static void restart(void)
{
    stop();
    start_in(unit_folder());
}

/* Each letter is a record. */
static enum spool_append offer(const char *letters, const char *key, const char *value)
{
    struct batch_builder batch = {0};
    batch_begin_run(&batch, &(struct origin){.labels = SLICE(LABELS)});
    for (; *letters; letters++)
        batch_add_frame(&batch, (struct frame){.bytes = {letters, 1}});
    batch_end_run(&batch);
    if (key)
        batch_add_bookmark(&batch, slice_from_text(key), slice_from_text(value));
    enum spool_append result = spool_append(spool, &batch, &error);
    buffer_free(&batch.bytes);
    return result;
}

static void append(const char *letters, const char *key, const char *value)
{
    ck_assert_msg(offer(letters, key, value) == SPOOL_APPENDED, "%s", error.text);
}

static void show_value(void *out, struct slice key, struct slice value)
{
    (void)key;
    buffer_append(out, value);
}

static void expect_values(const char *prefix, const char *expected)
{
    struct buffer values = {0};
    spool_visit_bookmarks(spool, slice_from_text(prefix), show_value, &values);
    assert_slice(buffer_slice(&values), expected);
    buffer_free(&values);
}

/* What a sink gets at once, or once it has waited for all. */
static struct buffer read_records(bool waits)
{
    struct spool_reader *reader = spool_reader_new(spool, cursor_position(cursor));
    struct buffer records = {0};
    for (;;) {
        struct batch batch;
        struct frame frame;
        enum spool_read read = spool_reader_next(reader, &batch, &error);
        ck_assert(read != SPOOL_READ_FAILED);
        while (read == SPOOL_READ_BATCH && batch_has_frame(&batch) &&
               batch_next_frame(&batch, &frame, &(uint64_t){0})) {
            assert_slice(batch.origin.labels, LABELS);
            buffer_append(&records, frame.bytes);
        }
        if (read != SPOOL_READ_CAUGHT_UP)
            continue;
        if (!waits || spool_reader_position(reader) == spool_end(spool))
            break;
        spool_reader_wait(reader, NEVER);
    }
    spool_reader_free(reader);
    return records;
}

static void expect_records(bool waits, const char *expected)
{
    struct buffer records = read_records(waits);
    assert_slice(buffer_slice(&records), expected);
    buffer_free(&records);
}

static const char *path_of(const char *name)
{
    static char path[1024];
    snprintf(path, sizeof path, "%s/%s", unit_folder(), name);
    return path;
}

/* Changes a byte of the text, where a file of the spool has it. */
static void damage(const char *pattern, const char *text)
{
    glob_t found;
    ck_assert(glob(path_of(pattern), 0, NULL, &found) == 0);
    int hits = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buffer file = {0};
        ck_assert(files_read_all(found.gl_pathv[i], &file));
        char *at = memmem(file.data, file.length, text, strlen(text));
        if (at && ++hits) {
            *at = '?';
            ck_assert(files_replace(found.gl_pathv[i], buffer_slice(&file), &error));
        }
        buffer_free(&file);
    }
    globfree(&found);
    ck_assert_int_eq(hits, 1);
}

static void run_and_crash(void (*work)(void))
{
    const char *folder = unit_folder();
    pid_t child = fork();
    if (child == 0) {
        start_in(folder);
        work();
        _exit(0);
    }
    int status = -1;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
}

START_TEST(thousands_of_bookmarks_outlast_their_segments)
{
    start_in(_i ? unit_folder() : NULL);
    append("a", "old:kept", "1");
    append("", "old:gone", "2");
    append("", "old:gone", "");
    char expected[3001] = {0};
    for (size_t i = 0; i + 1 < sizeof expected; i++) {
        char key[32];
        snprintf(key, sizeof key, "file:%zu", i);
        /* Some segments get no record at all. */
        while (offer(i % 500 ? "" : "b", key, "x") != SPOOL_APPENDED)
            cursor_advance(cursor, spool_end(spool));
        expected[i] = 'x';
    }
    if (_i)
        restart();
    expect_values("old:", "1");
    expect_values("file:", expected);
}
END_TEST

START_TEST(sinks_get_records_with_bookmarks_only_after_a_sync)
{
    start_in(unit_folder());
    disk = DISK_HANGS;
    append("a", NULL, NULL);
    append("b", "k", "1");
    append("c", NULL, NULL);
    expect_records(false, "a");
    expect_values("k", "1");
    disk = _i ? DISK_FAILS : DISK_WORKS;
    expect_records(true, "abc");
    disk = DISK_WORKS;
    append("d", "k", "2");
    restart();
    expect_records(false, "abcd");
    expect_values("k", "2");
}
END_TEST

static void append_without_sync(void)
{
    append("", "first", "0");
    append("a", "k", "one");
    expect_records(true, "a");
    disk = DISK_HANGS;
    append("b", "k", "two");
    ck_assert(spool_skip(spool, 1, &(uint64_t){0}, &error));
    append("c", "k", "three");
    append("d", NULL, NULL);
}

/* The power cut tears the named batch, if any, and keeps the others. */
static const struct {
    const char *torn, *records, *value;
} cuts[] = {{NULL, "abcd", "three"},
            {"three", "abd", "two"},
            {"two", "ad", "one"},
            {"one", "bcd", "three"}};

START_TEST(after_a_crash_the_bookmarks_match_the_records)
{
    run_and_crash(append_without_sync);
    if (cuts[_i].torn)
        damage("*.seg", cuts[_i].torn);
    for (int round = 0; round < 2; round++) {
        restart();
        expect_records(false, cuts[_i].records);
        expect_values("k", cuts[_i].value);
        expect_values("first", "0");
        append("", "other", "x");
    }
}
END_TEST

static void fill_spool_with_table_unsaved(void)
{
    ck_assert(mkdir(path_of("bookmarks"), 0700) == 0);
    append("a", "first", "1");
    while (offer("a", "k", "taken") == SPOOL_APPENDED)
        cursor_advance(cursor, spool_end(spool));
    ck_assert(offer("a", "k", "refused") == SPOOL_FULL);
    expect_values("k", "taken");
}

START_TEST(segments_stay_while_the_table_cannot_be_saved)
{
    run_and_crash(fill_spool_with_table_unsaved);
    ck_assert(rmdir(path_of("bookmarks")) == 0);
    restart();
    expect_values("first", "1");
    cursor_advance(cursor, spool_end(spool));
    AWAIT(spool_usage(spool).bytes == 0);
    restart();
    expect_values("k", "taken");
}
END_TEST

START_TEST(a_damaged_table_is_rebuilt_from_the_segments_that_are_left)
{
    start_in(unit_folder());
    append("a", "k", "value");
    stop();
    damage("bookmarks", "value");
    restart();
    expect_values("k", "value");
}
END_TEST

static void begin(void *context, struct cursor *const *holders, size_t count)
{
    (void)context, (void)holders, (void)count;
}

static bool keeps_a(void *context, const struct batch *batch)
{
    (void)context;
    return batch->body.rest.data[sizeof(uint32_t)] == 'a';
}

static void *thin(void *unused)
{
    segment_rewriter_run(spool, &(struct rewrite_filter){begin, keeps_a, NULL});
    return unused;
}

START_TEST(thinning_keeps_labels_and_loses_no_bookmark)
{
    start_in(unit_folder());
    append("", "first", "1");
    for (size_t i = 0; i < 150; i++)
        append("abab", "k", "2");
    ck_assert(spool_skip(spool, 1, &(uint64_t){0}, &error));
    uint64_t before = spool_usage(spool).bytes;
    cursor_mark_stuck(cursor, true);
    pthread_t thread;
    ck_assert(thread_start(&thread, "thinner", thin, NULL, &error));
    AWAIT(spool_usage(spool).bytes < before * 2 / 3);
    spool_finish(spool);
    pthread_join(thread, NULL);
    restart();
    struct buffer records = read_records(false);
    size_t kept = 0;
    for (size_t i = 0; i < records.length; i++)
        kept += records.data[i] == 'a';
    ck_assert(kept == 300 && records.length < 600);
    buffer_free(&records);
    expect_values("first", "1");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_add_loop_test(tests, thousands_of_bookmarks_outlast_their_segments, 0, 2);
    tcase_add_loop_test(tests, sinks_get_records_with_bookmarks_only_after_a_sync, 0, 2);
    tcase_add_loop_test(tests, after_a_crash_the_bookmarks_match_the_records, 0, COUNT_OF(cuts));
    tcase_add_test(tests, segments_stay_while_the_table_cannot_be_saved);
    tcase_add_test(tests, a_damaged_table_is_rebuilt_from_the_segments_that_are_left);
    tcase_add_test(tests, thinning_keeps_labels_and_loses_no_bookmark);
}
