#include "sink_rig.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

extern const struct sink_type terminal_sink_type;

static void start(int fd, const char *lines)
{
    ck_assert_int_eq(dup2(fd, STDOUT_FILENO), STDOUT_FILENO);
    close(fd);
    rig_configure(&terminal_sink_type, memory_strdup(lines));
    assert_done(rig_open());
}

/* Ends the output, and gives all that was written. */
static const char *finish(int reader)
{
    static struct buffer text;
    rig_close();
    ck_assert(!(fcntl(STDOUT_FILENO, F_GETFL) & O_NONBLOCK));
    close(STDOUT_FILENO);
    ssize_t got = 0;
    while ((got = read(reader, buffer_reserve(&text, 4096), 4096)) > 0)
        text.length += (size_t)got;
    return buffer_text(&text);
}

START_TEST(a_flush_prints_plain_lines_and_confirms_past_skipped_records)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    start(ends[1], "");
    assert_done(rig_write(3, "first\n\x1b[2J"));
    ck_assert_uint_eq(rig.link.confirmed, 0);
    assert_done(rig_flush(9));
    ck_assert_uint_eq(rig.link.confirmed, 9);
    assert_done(rig_flush(12));
    ck_assert_uint_eq(rig.link.confirmed, 12);
    const char *text = finish(ends[0]);
    assert_contains(text, "first\\n\\x1b[2J\n");
    ck_assert_ptr_null(strchr(text, '\x1b'));
}
END_TEST

static const struct {
    bool socket;
    int width;
} blockages[] = {{false, 10}, {false, 4095}, {false, 5000}, {false, 200000}, {true, 10}};

START_TEST(a_stop_while_blocked_confirms_exactly_the_whole_lines_written)
{
    int ends[2];
    ck_assert_int_eq(blockages[_i].socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends),
                     0);
    start(ends[1], "format = {message}");
    rig_write_until_stopped(blockages[_i].width);
    ck_assert_uint_gt(rig.link.confirmed, 0);
    size_t length = strlen(finish(ends[0]));
    ck_assert_uint_eq(length, rig.link.confirmed * (blockages[_i].width + 1));
}
END_TEST

START_TEST(a_terminal_that_is_not_read_does_not_hold_up_a_stop)
{
    int master = -1;
    int slave = -1;
    ck_assert_int_eq(openpty(&master, &slave, NULL, NULL, NULL), 0);
    start(slave, "format = {message}");
    rig_write_until_stopped(98);
    size_t lines = strlen(finish(master)) / 100;
    ck_assert_uint_eq(lines, rig.link.confirmed);
}
END_TEST

START_TEST(a_terminal_gets_colour_unless_no_color_has_a_value)
{
    static const char *const refusals[] = {NULL, "", "1"};
    unsetenv("NO_COLOR");
    if (refusals[_i])
        setenv("NO_COLOR", refusals[_i], 1);
    int master = -1;
    int slave = -1;
    ck_assert_int_eq(openpty(&master, &slave, NULL, NULL, NULL), 0);
    start(slave, "");
    assert_done(rig_write(0, "hello") && rig_flush(1));
    bool coloured = strchr(finish(master), '\x1b');
    ck_assert(coloured == (_i < 2));
}
END_TEST

START_TEST(a_reader_that_has_gone_is_a_failure)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    start(ends[1], "");
    close(ends[0]);
    ck_assert(!(rig_write(0, "hello") && rig_flush(1)));
    assert_contains(rig.error.text, "its reader has gone");
    ck_assert_uint_eq(rig.link.confirmed, 0);
}
END_TEST

START_TEST(a_line_that_a_full_file_cut_short_comes_again_on_its_own_line)
{
    ck_assert_int_eq(chdir(unit_folder()), 0);
    start(open("out", O_WRONLY | O_CREAT, 0600), "format = {message}");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    /* Check keeps its notes in a file too, so the limit is far beyond them. */
    lseek(STDOUT_FILENO, MIB, SEEK_SET);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB + 9, usual.rlim_max});
    ck_assert(!(rig_write(0, "first") && rig_write(1, "second") && rig_flush(2)));
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert_uint_eq(rig.link.confirmed, 1);

    assert_done(rig_open() && rig_write(1, "second") && rig_flush(2));
    int reader = open("out", O_RDONLY);
    lseek(reader, MIB, SEEK_SET);
    ck_assert_str_eq(finish(reader), "first\nsec\nsecond\n");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_flush_prints_plain_lines_and_confirms_past_skipped_records);
    tcase_add_loop_test(tests, a_stop_while_blocked_confirms_exactly_the_whole_lines_written, 0,
                        COUNT_OF(blockages));
    tcase_add_test(tests, a_terminal_that_is_not_read_does_not_hold_up_a_stop);
    tcase_add_loop_test(tests, a_terminal_gets_colour_unless_no_color_has_a_value, 0, 3);
    tcase_add_test(tests, a_reader_that_has_gone_is_a_failure);
    tcase_add_test(tests, a_line_that_a_full_file_cut_short_comes_again_on_its_own_line);
}
