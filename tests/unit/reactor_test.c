#include "unit.h"

#include <ev.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "reactor/reactor.h"

/* A handler that counts its calls, and then does what its other members ask. */
struct probe {
    struct event_handler *handler;
    int calls;
    struct probe *removes, *suspends, *resumes;
    bool stops;
};

static unsigned backends[32];
static struct reactor *reactor;

static void on_event(void *context)
{
    struct probe *probe = context;
    probe->calls++;
    if (probe->suspends)
        reactor_suspend(probe->suspends->handler);
    if (probe->resumes)
        reactor_resume(probe->resumes->handler);
    if (probe->removes)
        reactor_remove(&probe->removes->handler);
    if (probe->stops)
        reactor_stop(reactor);
}

static void start(int backend)
{
    struct error error;
    reactor = reactor_new(backends[backend], &error);
    ck_assert_msg(reactor, "%s", error.text);
}

static void finish(void)
{
    reactor_free(reactor);
}

/* Gives a socket that can be written, and read too once `peer` has sent something. */
static int open_socket(int *peer)
{
    int pair[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    *peer = pair[1];
    return pair[0];
}

static int open_readable(void)
{
    int peer;
    int fd = open_socket(&peer);
    ck_assert_int_eq(write(peer, "x", 1), 1);
    return fd;
}

/* Runs long enough for whatever is ready to be called. */
static void run_turns(void)
{
    for (int i = 0; i < 3; i++) {
        struct probe stop = {.stops = true};
        reactor_post(reactor, on_event, &stop);
        reactor_run(reactor);
    }
}

START_TEST(input_is_reported_while_there_is_some)
{
    start(_i);
    int peer;
    int fd = open_socket(&peer);
    struct probe input = {.stops = true};
    input.handler = reactor_on_input(reactor, fd, on_event, &input);
    run_turns();
    ck_assert_int_eq(input.calls, 0);

    ck_assert_int_eq(write(peer, "x", 1), 1);
    reactor_run(reactor);
    reactor_run(reactor);
    ck_assert_int_eq(input.calls, 2);
}
END_TEST

START_TEST(output_is_reported_once_there_is_room)
{
    start(_i);
    int peer;
    int fd = open_socket(&peer);
    char block[4096] = {0};
    while (write(fd, block, sizeof block) > 0)
        continue;
    struct probe output = {.stops = true};
    output.handler = reactor_on_output(reactor, fd, on_event, &output);
    run_turns();
    ck_assert_int_eq(output.calls, 0);

    while (read(peer, block, sizeof block) > 0)
        continue;
    reactor_run(reactor);
    ck_assert_int_eq(output.calls, 1);
}
END_TEST

START_TEST(a_handler_of_any_kind_may_remove_itself)
{
    start(_i);
    struct probe probes[4] = {0};
    probes[0].handler = reactor_on_input(reactor, open_readable(), on_event, &probes[0]);
    probes[1].handler = reactor_before_sleep(reactor, on_event, &probes[1]);
    probes[2].handler = reactor_on_signal(reactor, SIGUSR1, on_event, &probes[2]);
    probes[3].handler = reactor_on_timer(reactor, on_event, &probes[3]);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        probes[i].removes = &probes[i];
    reactor_set_timer(probes[3].handler, 0);
    raise(SIGUSR1);
    run_turns();
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        ck_assert_int_eq(probes[i].calls, 1);
        ck_assert_ptr_null(probes[i].handler);
    }
}
END_TEST

START_TEST(a_removed_handler_misses_the_event_that_was_waiting)
{
    start(_i);
    struct probe inputs[2] = {{.removes = &inputs[1]}, {.removes = &inputs[0]}};
    struct probe flushes[2] = {{.removes = &flushes[1]}, {.removes = &flushes[0]}};
    for (int i = 0; i < 2; i++) {
        inputs[i].handler = reactor_on_input(reactor, open_readable(), on_event, &inputs[i]);
        flushes[i].handler = reactor_before_sleep(reactor, on_event, &flushes[i]);
    }
    run_turns();
    ck_assert((inputs[0].calls == 0) != (inputs[1].calls == 0));
    ck_assert((flushes[0].calls == 0) != (flushes[1].calls == 0));
}
END_TEST

START_TEST(a_descriptor_number_may_be_closed_and_used_again)
{
    start(_i);
    int peer;
    int fd = open_socket(&peer);
    struct probe input = {.stops = true};
    input.handler = reactor_on_input(reactor, fd, on_event, &input);
    run_turns();
    reactor_remove(&input.handler);
    close(fd);

    ck_assert_int_eq(open_readable(), fd);
    input.handler = reactor_on_input(reactor, fd, on_event, &input);
    reactor_run(reactor);
    ck_assert_int_eq(input.calls, 1);
}
END_TEST

START_TEST(suspended_handlers_are_not_called)
{
    start(_i);
    struct probe probes[3] = {0};
    probes[0].handler = reactor_on_input(reactor, open_readable(), on_event, &probes[0]);
    probes[1].handler = reactor_before_sleep(reactor, on_event, &probes[1]);
    probes[2].handler = reactor_on_timer(reactor, on_event, &probes[2]);
    reactor_set_timer(probes[2].handler, 0);
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        reactor_suspend(probes[i].handler);
        reactor_suspend(probes[i].handler);
    }
    run_turns();
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        ck_assert_int_eq(probes[i].calls, 0);
}
END_TEST

START_TEST(a_timer_fires_once_and_counts_from_its_last_setting)
{
    start(_i);
    struct probe timer = {.stops = true};
    timer.handler = reactor_on_timer(reactor, on_event, &timer);
    reactor_set_timer(timer.handler, 0);
    usleep(30 * MILLISECOND); /* slow work, which libev's own idea of the time misses */
    int64_t set_at = clock_steady();
    reactor_set_timer(timer.handler, 20 * MILLISECOND);
    reactor_run(reactor);
    ck_assert_int_ge(clock_steady() - set_at, 20 * MILLISECOND);
    run_turns();
    ck_assert_int_eq(timer.calls, 1);
}
END_TEST

START_TEST(a_signal_arrives_though_it_was_blocked)
{
    start(_i);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    struct probe probe = {.stops = true};
    probe.handler = reactor_on_signal(reactor, SIGUSR1, on_event, &probe);
    raise(SIGUSR1);
    ck_assert_int_eq(probe.calls, 0);
    reactor_run(reactor);
    ck_assert_int_eq(probe.calls, 1);
}
END_TEST

START_TEST(a_signal_waits_for_its_suspended_handler)
{
    start(_i);
    struct probe probe = {.stops = true};
    probe.handler = reactor_on_signal(reactor, SIGUSR1, on_event, &probe);
    reactor_suspend(probe.handler);
    raise(SIGUSR1);
    run_turns();
    ck_assert_int_eq(probe.calls, 0);
    reactor_resume(probe.handler);
    reactor_run(reactor);
    ck_assert_int_eq(probe.calls, 1);
}
END_TEST

START_TEST(before_sleep_follows_the_last_turn)
{
    start(_i);
    struct probe flush = {0};
    flush.handler = reactor_before_sleep(reactor, on_event, &flush);
    reactor_suspend(flush.handler);
    struct probe last = {.resumes = &flush, .stops = true};
    reactor_post(reactor, on_event, &last);
    reactor_run(reactor);
    ck_assert_int_eq(flush.calls, 1);
}
END_TEST

START_TEST(before_sleep_may_resume_input)
{
    start(_i);
    struct probe input = {.stops = true};
    struct probe flush = {.resumes = &input};
    input.handler = reactor_on_input(reactor, open_readable(), on_event, &input);
    reactor_suspend(input.handler);
    flush.handler = reactor_before_sleep(reactor, on_event, &flush);
    reactor_run(reactor);
    ck_assert_int_eq(input.calls, 1);
}
END_TEST

START_TEST(before_sleep_resumed_by_a_later_one_is_called_again)
{
    start(_i);
    struct probe first = {.suspends = &first};
    struct probe second = {.resumes = &first, .stops = true};
    first.handler = reactor_before_sleep(reactor, on_event, &first);
    second.handler = reactor_before_sleep(reactor, on_event, &second);
    reactor_run(reactor);
    ck_assert_int_eq(first.calls, 2);
    ck_assert_int_eq(second.calls, 1);
}
END_TEST

START_TEST(before_sleep_that_resumes_itself_is_called_once_a_turn)
{
    start(_i);
    struct probe flush = {.suspends = &flush, .resumes = &flush, .stops = true};
    flush.handler = reactor_before_sleep(reactor, on_event, &flush);
    reactor_run(reactor);
    reactor_run(reactor);
    ck_assert_int_eq(flush.calls, 2);
}
END_TEST

static void linger_or_stop(void *context)
{
    int *turns = context;
    if (++*turns == 1)
        reactor_linger(reactor, 20 * MILLISECOND);
    else
        reactor_stop(reactor);
}

START_TEST(lingering_puts_off_the_next_turn)
{
    int64_t began = clock_steady();
    start(_i);
    int turns = 0;
    reactor_on_input(reactor, open_readable(), linger_or_stop, &turns);
    reactor_run(reactor);
    ck_assert_int_ge(clock_steady() - began, 19 * MILLISECOND);
}
END_TEST

START_TEST(an_idle_reactor_takes_no_turns)
{
    start(_i);
    struct probe turns = {0};
    struct probe timer = {.stops = true};
    turns.handler = reactor_before_sleep(reactor, on_event, &turns);
    timer.handler = reactor_on_timer(reactor, on_event, &timer);
    reactor_set_timer(timer.handler, 100 * MILLISECOND);
    reactor_run(reactor);
    ck_assert_int_le(turns.calls, 4); /* the start, the timer, and a backend's early wake-ups */
}
END_TEST

static char posts[10000];
static size_t posts_run;

static void on_post(void *context)
{
    ck_assert_ptr_eq(context, &posts[posts_run]);
    if (++posts_run == sizeof posts)
        reactor_stop(reactor);
}

static void *post_all(void *unused)
{
    for (size_t i = 0; i < sizeof posts; i++)
        reactor_post(reactor, on_post, &posts[i]);
    return unused;
}

START_TEST(work_from_another_thread_runs_in_order)
{
    start(_i);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, post_all, NULL), 0);
    reactor_run(reactor);
    pthread_join(thread, NULL);
    ck_assert_uint_eq(posts_run, sizeof posts);
}
END_TEST

static void post_again(void *context)
{
    reactor_post(reactor, post_again, context);
}

START_TEST(work_that_posts_itself_starves_nothing)
{
    start(_i);
    struct probe timer = {.stops = true};
    timer.handler = reactor_on_timer(reactor, on_event, &timer);
    reactor_set_timer(timer.handler, MILLISECOND);
    post_again(NULL);
    reactor_run(reactor);
    ck_assert_int_eq(timer.calls, 1);
}
END_TEST

START_TEST(children_are_left_for_their_owner_to_reap)
{
    start(_i);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    siginfo_t ended;
    ck_assert_int_eq(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT), 0);
    run_turns();
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
}
END_TEST

START_TEST(a_lack_of_descriptors_is_an_error_and_no_abort)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max});
    struct error error;
    reactor = reactor_new(0, &error);
    setrlimit(RLIMIT_NOFILE, &usual);
    ck_assert_ptr_null(reactor);
    assert_contains(error.text, "raise the limit on open files");
}
END_TEST

/* A backend that libev was built with may still be refused by the kernel. */
static int find_backends(void)
{
    int count = 0;
    for (unsigned backend = 1; backend & EVBACKEND_MASK; backend <<= 1) {
        struct ev_loop *loop = ev_loop_new(backend | EVFLAG_NOENV);
        if (loop) {
            backends[count++] = backend;
            ev_loop_destroy(loop);
        }
    }
    return count;
}

void unit_add_tests(TCase *tests)
{
    const TTest *on_every_backend[] = {
        input_is_reported_while_there_is_some,
        output_is_reported_once_there_is_room,
        a_handler_of_any_kind_may_remove_itself,
        a_removed_handler_misses_the_event_that_was_waiting,
        a_descriptor_number_may_be_closed_and_used_again,
        suspended_handlers_are_not_called,
        a_timer_fires_once_and_counts_from_its_last_setting,
        a_signal_arrives_though_it_was_blocked,
        a_signal_waits_for_its_suspended_handler,
        before_sleep_follows_the_last_turn,
        before_sleep_may_resume_input,
        before_sleep_resumed_by_a_later_one_is_called_again,
        before_sleep_that_resumes_itself_is_called_once_a_turn,
        lingering_puts_off_the_next_turn,
        an_idle_reactor_takes_no_turns,
        work_from_another_thread_runs_in_order,
        work_that_posts_itself_starves_nothing,
        children_are_left_for_their_owner_to_reap,
    };
    int backend_count = find_backends();
    tcase_add_checked_fixture(tests, NULL, finish);
    for (size_t i = 0; i < COUNT_OF(on_every_backend); i++)
        tcase_add_loop_test(tests, on_every_backend[i], 0, backend_count);
    tcase_add_test(tests, a_lack_of_descriptors_is_an_error_and_no_abort);
}
