#include "input/intake.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "input/stream/logging_handler.h"
#include "spool/cursor.h"
#include "unit.h"

#define SPOOL_SIZE (64 * KIB)

static const struct sender_list no_senders;
static const struct input input = {.senders = &no_senders, .name = "test", .max_record = MIB};

static struct reactor *reactor;
static struct spool *spool;
static struct cursor *cursor;
static struct surge_watch *surges;
static struct intake *intake;

static void ignore_change(void *context)
{
    (void)context;
}

static void set_up(void)
{
    struct error error;
    reactor = reactor_new(0, &error);
    spool = spool_open(&(struct spool_options){NULL, SPOOL_SIZE, ignore_change, NULL}, &error);
    ck_assert_msg(reactor && spool, "%s", error.text);
    cursor = cursor_claim(spool, "main", &error);
    surges = surge_watch_new();
    static _Atomic bool awaits_spool;
    intake = intake_new(
        reactor, spool,
        (struct intake_options){.siblings = 1, .surges = surges, .awaits_spool = &awaits_spool});
}

static void tear_down(void)
{
    intake_free(intake);
    surge_watch_free(surges);
    spool_close(spool);
    reactor_free(reactor);
}

static void take_large_record(void)
{
    static const char filler[SPOOL_SIZE];
    struct frame_output output = intake_begin(intake, &input, (struct origin){0});
    frame_output_add(&output, (struct slice){filler, sizeof filler});
    intake_end(intake, &output, &input, SLICE(""));
    intake_retry(intake);
}

static void stop_reactor(void *context)
{
    (void)context;
    reactor_stop(reactor);
}

static void stop_once_both_are_spooled(void *context)
{
    if (spool_end(spool) == 2)
        stop_reactor(context);
}

START_TEST(a_full_disk_is_tried_again_though_the_wait_began_with_a_full_spool)
{
    take_large_record();
    take_large_record();
    /* Timers fire in order, so the intake's own has come and gone before this one. */
    struct event_handler *timer = reactor_on_timer(reactor, stop_reactor, NULL);
    reactor_set_timer(timer, 600 * MILLISECOND);
    reactor_run(reactor);
    reactor_remove(&timer);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){SPOOL_SIZE / 2, usual.rlim_max});
    spool_lift_limit(spool);
    intake_retry(intake);
    setrlimit(RLIMIT_FSIZE, &usual);
    ck_assert_uint_eq(cursor_state(cursor).backlog, 1);

    struct event_handler *watcher = reactor_before_sleep(reactor, stop_once_both_are_spooled, NULL);
    reactor_run(reactor);
    reactor_remove(&watcher);
    ck_assert_uint_eq(cursor_state(cursor).backlog, 2);
}
END_TEST

START_TEST(a_stop_takes_in_what_was_sent_however_late_the_reactor_runs)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    logging_handler_start(intake, &(struct connection_setup){.input = &input, .fd = ends[0]});

    /* More than one read takes. */
    static char lines[150 * KIB];
    for (size_t i = 0; i < sizeof lines; i++)
        lines[i] = i % KIB == KIB - 1 ? '\n' : 'x';
    ck_assert(files_write(ends[1], (struct slice){lines, sizeof lines}));

    spool_lift_limit(spool);
    intake_drain(intake, false, stop_reactor, NULL);
    usleep(100 * MILLISECOND); /* as a busy machine would */
    reactor_run(reactor);
    ck_assert_uint_eq(cursor_state(cursor).backlog, sizeof lines / KIB);
    close(ends[1]);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_full_disk_is_tried_again_though_the_wait_began_with_a_full_spool);
    tcase_add_test(tests, a_stop_takes_in_what_was_sent_however_late_the_reactor_runs);
}
