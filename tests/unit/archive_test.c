#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "sink/file/archive.h"

#define NOON (1772625600 * SECOND) /* 2026-03-04T12:00:00Z */

static struct log_folder folder;
static struct file_set set = {.folder = &folder};
static struct archive archive;

static void open_archive(void)
{
    static const struct file_access access = {0};
    folder = (struct log_folder){.path = unit_folder(), .access = &access};
    struct error error;
    ck_assert(archive_open(&archive, &set, SLICE(""), COMPRESSION_NONE, &error));
}

static void close_archive(void)
{
    archive_close(&archive);
}

/* With a new log_file each time, as after a restart. Gives the name that it gets. */
static const char *rotate(const char *name, int64_t last_received)
{
    struct log_file file = {.path = log_folder_path_of(&folder, slice_from_text(name)),
                            .received = {last_received, last_received}};
    char *rotated = archive_name_for(&archive, &file);
    ck_assert_int_eq(close(open(rotated, O_WRONLY | O_CREAT | O_EXCL, 0600)), 0);
    archive_add(&archive, &(struct ledger_entry){.path = slice_from_text(rotated),
                                                 .received = file.received});
    static char given[NAME_MAX];
    snprintf(given, sizeof given, "%s", rotated + log_folder_prefix_length(&folder));
    free(rotated);
    free(file.path);
    return given;
}

START_TEST(names_sort_in_the_order_written_whatever_the_times_of_receipt)
{
    ck_assert_str_eq(rotate("a.log", NOON), "a.log.20260304T120000.000000Z");
    ck_assert_str_eq(rotate("a.log", NOON), "a.log.20260304T120000.000001Z");
    ck_assert_str_eq(rotate("a.log", NOON - SECOND), "a.log.20260304T120000.000002Z");
    archive_delete(&archive, TAILQ_FIRST(&archive.files));
    ck_assert_str_eq(rotate("a.log", NOON), "a.log.20260304T120000.000003Z");
    buffer_free(&set.entries);
}
END_TEST

START_TEST(another_path_and_a_wrong_clock_move_no_name)
{
    rotate("a.log", NOON + DAY);
    rotate("a.log.log", NOON + SECOND);
    rotate("b.log", NOON + SECOND);
    ck_assert_str_eq(rotate("a.log", NOON), "a.log.20260304T120000.000000Z");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_archive, close_archive);
    tcase_add_test(tests, names_sort_in_the_order_written_whatever_the_times_of_receipt);
    tcase_add_test(tests, another_path_and_a_wrong_clock_move_no_name);
}
