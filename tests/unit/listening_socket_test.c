#include "net/listening_socket.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "unit.h"

static int listen_on(const char *host, struct endpoint_address *bound)
{
    struct endpoint endpoint = {.scheme = SCHEME_TCP};
    memcpy(endpoint.host, host, strlen(host) + 1);
    struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES];
    struct error error;
    ck_assert_uint_gt(endpoint_resolve(&endpoint, addresses, &error), 0);
    int fd = listening_socket_open(&endpoint, addresses, (struct socket_options){0});
    ck_assert(fd >= 0 && listening_socket_identify(fd, bound));
    return fd;
}

static int option_of(int fd, int level, int option)
{
    int value = 0;
    socklen_t length = sizeof value;
    ck_assert_int_eq(getsockopt(fd, level, option, &value, &length), 0);
    return value;
}

START_TEST(a_connection_gives_up_a_vanished_peer_whether_idle_or_replying)
{
    struct endpoint_address bound;
    int listener = listen_on("127.0.0.1", &bound);
    listening_socket_tune(listener, SOCK_STREAM);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(client, (struct sockaddr *)&bound.address, bound.length), 0);
    ck_assert_int_eq(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1), 1);
    int accepted = accept(listener, NULL, NULL);
    ck_assert(option_of(accepted, SOL_SOCKET, SO_KEEPALIVE));
    ck_assert_int_eq(option_of(accepted, IPPROTO_TCP, TCP_KEEPIDLE), 120);
    ck_assert_int_eq(option_of(accepted, IPPROTO_TCP, TCP_USER_TIMEOUT), 180000);
    close(accepted);
    close(client);
    close(listener);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_connection_gives_up_a_vanished_peer_whether_idle_or_replying);
}
