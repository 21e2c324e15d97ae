#include "net/endpoint.h"

#include <stdlib.h>

#include "unit.h"

enum { ANY = SCHEME_BIT(SCHEME_TCP) | SCHEME_BIT(SCHEME_UDP) | SCHEME_BIT(SCHEME_UNIX) };

static struct endpoint endpoint_of(const char *url)
{
    struct endpoint endpoint;
    struct error error;
    ck_assert_msg(endpoint_parse(slice_from_text(url), ANY, &endpoint, &error), "%s", error.text);
    return endpoint;
}

static void expect_spelling(const char *url, const char *expected)
{
    struct endpoint endpoint = endpoint_of(url);
    struct endpoint_text text = endpoint_format(&endpoint);
    ck_assert_str_eq(text.text, expected);
}

static void expect_refusal(const char *url, unsigned schemes, const char *advice)
{
    struct endpoint endpoint;
    struct error error;
    ck_assert_msg(!endpoint_parse(slice_from_text(url), schemes, &endpoint, &error), "%s", url);
    assert_contains(error.text, advice);
}

START_TEST(a_url_is_written_back_in_its_plain_form)
{
    expect_spelling("TCP://127.0.0.1:514/", "tcp://127.0.0.1:514");
    expect_spelling("udp://[::1]:0", "udp://[::1]:0");
    expect_spelling("tcp://logs.example.org:65535", "tcp://logs.example.org:65535");
    expect_spelling("unix:///run/example.sock", "unix:///run/example.sock");
}
END_TEST

START_TEST(each_mistake_gets_its_own_advice)
{
    expect_refusal("127.0.0.1:514", ANY, "has no scheme");
    expect_refusal("tpc://127.0.0.1:514", ANY, "did you mean \"tcp\"?");
    expect_refusal("unix:///a", SCHEME_BIT(SCHEME_TCP), "cannot be used here");
    expect_refusal("tcp://127.0.0.1", ANY, "the port is missing");
    expect_refusal("tls://example.org", SCHEME_BIT(SCHEME_TLS), "tls://example.org:6514");
    expect_refusal("relps://example.org:1", SCHEME_BIT(SCHEME_RELP_TLS), "write relp+tls");
    expect_refusal("tcp://[::1]", ANY, "the port is missing");
    expect_refusal("tcp://", ANY, "the port is missing");
    expect_refusal("tcp://127.0.0.1:65536", ANY, "is not a port");
    expect_refusal("tcp://:514", ANY, "the address is missing");
    expect_refusal("tcp://::1:514", ANY, "write [::1]");
    expect_refusal("tcp://127.0.0.256:514", ANY, "is not an address");
    expect_refusal("unix://", ANY, "has no path");
}
END_TEST

START_TEST(overlong_names_are_refused)
{
    char *path = memory_printf("unix:///%0107d", 0);
    char *host = memory_printf("tcp://h%0255d:514", 0);
    expect_refusal(path, ANY, "at most 107");
    expect_refusal(host, ANY, "at most 255");
    free(path);
    free(host);
}
END_TEST

START_TEST(an_address_resolves_to_what_a_socket_needs)
{
    struct endpoint_address found[ENDPOINT_MOST_ADDRESSES];
    struct error error;
    struct endpoint endpoint = endpoint_of("tcp://127.0.0.1:514");
    ck_assert(!endpoint_is_datagram(&endpoint));
    ck_assert_uint_eq(endpoint_resolve(&endpoint, found, &error), 1);
    ck_assert_int_eq(found[0].type, SOCK_STREAM);
    ck_assert_int_eq(ntohs(((struct sockaddr_in *)&found[0].address)->sin_port), 514);

    endpoint = endpoint_of("unix:///run/example.sock");
    ck_assert(endpoint_is_datagram(&endpoint));
    ck_assert_uint_eq(endpoint_resolve(&endpoint, found, &error), 1);
    ck_assert_str_eq(((struct sockaddr_un *)&found[0].address)->sun_path, "/run/example.sock");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_url_is_written_back_in_its_plain_form);
    tcase_add_test(tests, each_mistake_gets_its_own_advice);
    tcase_add_test(tests, overlong_names_are_refused);
    tcase_add_test(tests, an_address_resolves_to_what_a_socket_needs);
}
