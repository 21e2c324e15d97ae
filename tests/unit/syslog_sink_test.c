#include "sink_rig.h"

#include <arpa/inet.h>
#include <sys/un.h>
#include <unistd.h>

extern const struct sink_type syslog_sink_type;

#define HEADER "<131>1 2026-03-04T05:06:07.000000Z web1 shop 42 - - "

static struct sockaddr_in address;

/* These tests leave stalls to the end-to-end ones. */
bool sink_stall(struct sink_link *link, const struct error *cause)
{
    (void)link;
    ck_abort_msg("%s", cause->text);
}

void sink_expect_delay(struct sink_link *link, int64_t delay)
{
    (void)link;
    (void)delay;
}

/* On a free loopback port the first time, and on the same one afterwards. */
static int bind_loopback(int type)
{
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, type, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *)&address, length), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *)&address, &length), 0);
    return fd;
}

static void configure(const char *scheme, const char *lines)
{
    rig_configure(&syslog_sink_type, memory_printf("to = %s://127.0.0.1:%u\n%s", scheme,
                                                   ntohs(address.sin_port), lines));
}

static int start_tcp(const char *lines)
{
    int listener = bind_loopback(SOCK_STREAM);
    ck_assert_int_eq(listen(listener, 1), 0);
    configure("tcp", lines);
    assert_done(rig_open());
    return accept(listener, NULL, NULL);
}

static int start_udp(const char *lines)
{
    int receiver = bind_loopback(SOCK_DGRAM);
    configure("udp", lines);
    assert_done(rig_open());
    return receiver;
}

static int start_unix(const char *lines)
{
    ck_assert_int_eq(chdir(unit_folder()), 0);
    struct sockaddr_un path = {AF_UNIX, "log"};
    int receiver = socket(AF_UNIX, SOCK_DGRAM, 0);
    ck_assert_int_eq(bind(receiver, (struct sockaddr *)&path, sizeof path), 0);
    rig_configure(&syslog_sink_type, memory_printf("to = unix://log\n%s", lines));
    assert_done(rig_open());
    return receiver;
}

static const char *receive(int fd)
{
    static char text[2 * MIB];
    ssize_t got = recv(fd, text, sizeof text - 1, 0);
    text[got > 0 ? got : 0] = '\0';
    return text;
}

START_TEST(newline_framing_gives_a_line_for_each_record)
{
    int peer = start_tcp("framing = newline");
    assert_done(rig_write(0, "one\ntwo") && rig_write(4, "three") && rig_commit(7));
    ck_assert_str_eq(receive(peer), HEADER "one\\ntwo\n" HEADER "three\n");
    ck_assert_uint_eq(rig.link.confirmed, 7);
}
END_TEST

START_TEST(tcp_is_counted_by_default_and_keeps_newlines)
{
    int peer = start_tcp("");
    assert_done(rig_write(0, "one\ntwo") && rig_commit(1));
    char *expected = memory_printf("%zu %s", strlen(HEADER) + 7, HEADER "one\ntwo");
    ck_assert_str_eq(receive(peer), expected);
    free(expected);
}
END_TEST

START_TEST(a_closed_peer_is_noticed_before_a_record_is_lost_to_it)
{
    int peer = start_tcp("format = {message}");
    assert_done(rig_write(0, "one") && rig_commit(1));
    ck_assert_str_eq(receive(peer), "one\n");
    close(peer);
    ck_assert(!(rig_write(1, "two") && rig_commit(2)));
    ck_assert_uint_eq(rig.link.confirmed, 1);
}
END_TEST

START_TEST(a_record_that_a_peer_reads_and_hangs_up_on_is_not_confirmed)
{
    int peer = start_tcp("format = {message}");
    assert_done(rig_write(0, "one") && rig_flush(1));
    ck_assert_str_eq(receive(peer), "one\n");
    close(peer);
    ck_assert(!rig_commit(1));
    ck_assert_uint_eq(rig.link.confirmed, 0);
}
END_TEST

START_TEST(a_stop_confirms_only_what_a_stalled_tcp_peer_has)
{
    int peer = start_tcp("format = {message}");
    /* Nothing counts until the connection has outlived its first bytes. */
    assert_done(rig_write(0, "first") && rig_commit(1));
    ck_assert_str_eq(receive(peer), "first\n");
    rig_write_until_stopped(99);
    rig_close();
    size_t length = 0;
    for (size_t got = 1; got > 0; length += got)
        got = strlen(receive(peer));
    ck_assert_uint_ge(rig.link.confirmed, 1);
    ck_assert_uint_le(rig.link.confirmed, 1 + length / 100);
}
END_TEST

START_TEST(a_refused_connection_names_the_address)
{
    bind_loopback(SOCK_STREAM);
    configure("tcp", "");
    ck_assert(!rig_open());
    assert_contains(rig.error.text, "cannot connect to tcp://127.0.0.1:");
    ck_assert_int_eq(rig.error.code, ECONNREFUSED);
}
END_TEST

START_TEST(a_refused_datagram_is_not_confirmed)
{
    int receiver = start_udp("");
    assert_done(rig_write(0, "one") && rig_write(1, "two") && rig_commit(2));
    ck_assert_str_eq(receive(receiver), HEADER "one");
    ck_assert_str_eq(receive(receiver), HEADER "two");
    /* Still bound, so the port stays ours, but it now refuses everyone but itself. */
    ck_assert_int_eq(connect(receiver, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert(!(rig_write(2, "three") && rig_commit(3)));
    ck_assert_int_eq(rig.error.code, ECONNREFUSED);
    ck_assert_uint_eq(rig.link.confirmed, 2);
}
END_TEST

START_TEST(a_record_too_long_for_a_datagram_is_split_between_characters)
{
    int receiver = start_udp("format = {message}");
    struct buffer message = {0};
    while (message.length < 70000)
        buffer_append(&message, SLICE("€"));
    assert_done(rig_write(5, buffer_text(&message)) && rig_write(6, "next") && rig_commit(7));
    const char *marks[] = {"[part 1/2 of record 5] €", "[part 2/2 of record 5] €"};
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *part = receive(receiver);
        ck_assert_mem_eq(part, marks[i], strlen(marks[i]));
        length += strlen(strstr(part, "€"));
    }
    ck_assert_uint_eq(length, message.length);
    ck_assert_str_eq(receive(receiver), "next");
    ck_assert_uint_eq(rig.link.confirmed, 7);
    buffer_free(&message);
}
END_TEST

START_TEST(a_record_is_not_confirmed_before_its_last_part)
{
    start_unix("max-record = 1K");
    rig.link.stopping = true;
    char *message = memory_printf("%0*d", 4000000, 0);
    ck_assert(!rig_write(3, message));
    free(message);
    ck_assert_uint_eq(rig.link.confirmed, 3);
}
END_TEST

START_TEST(a_unix_socket_gets_the_local_form_with_the_host_in_the_message)
{
    int receiver = start_unix("");
    struct record nameless = rig_record(1, "two");
    nameless.app = nameless.pid = SLICE("");
    assert_done(rig_write(0, "one") && rig.sink->ops->write(rig.sink, &nameless, &rig.error));
    assert_done(rig_flush(2));
    ck_assert_str_eq(receive(receiver), "<131>Mar  4 05:06:07 shop[42]: host=web1 one");
    ck_assert_str_eq(receive(receiver), "<131>Mar  4 05:06:07 logpond: host=web1 two");
    ck_assert_uint_eq(rig.link.confirmed, 2);
}
END_TEST

START_TEST(a_stop_confirms_exactly_what_a_full_unix_socket_took)
{
    int receiver = start_unix("");
    rig_write_until_stopped(10);
    uint64_t queued = 0;
    char byte = 0;
    while (recv(receiver, &byte, 1, MSG_DONTWAIT) > 0)
        queued++;
    ck_assert_uint_gt(queued, 0);
    ck_assert_uint_eq(rig.link.confirmed, queued);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, rig_close);
    tcase_add_test(tests, newline_framing_gives_a_line_for_each_record);
    tcase_add_test(tests, tcp_is_counted_by_default_and_keeps_newlines);
    tcase_add_test(tests, a_closed_peer_is_noticed_before_a_record_is_lost_to_it);
    tcase_add_test(tests, a_record_that_a_peer_reads_and_hangs_up_on_is_not_confirmed);
    tcase_add_test(tests, a_stop_confirms_only_what_a_stalled_tcp_peer_has);
    tcase_add_test(tests, a_refused_connection_names_the_address);
    tcase_add_test(tests, a_refused_datagram_is_not_confirmed);
    tcase_add_test(tests, a_record_too_long_for_a_datagram_is_split_between_characters);
    tcase_add_test(tests, a_record_is_not_confirmed_before_its_last_part);
    tcase_add_test(tests, a_unix_socket_gets_the_local_form_with_the_host_in_the_message);
    tcase_add_test(tests, a_stop_confirms_exactly_what_a_full_unix_socket_took);
}
