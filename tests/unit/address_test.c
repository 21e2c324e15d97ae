#include "net/address.h"

#include "unit.h"

static struct address address_of(const char *text)
{
    struct address address;
    ck_assert_msg(address_parse(slice_from_text(text), &address), "%s", text);
    return address;
}

static void expect_text(struct address address, const char *expected)
{
    char text[ADDRESS_TEXT_SIZE];
    assert_slice(address_format(&address, text), expected);
}

static bool contains(const char *network_text, const char *address_text)
{
    struct network network;
    struct error error;
    ck_assert_msg(network_parse(slice_from_text(network_text), &network, &error), "%s", error.text);
    struct address address = address_of(address_text);
    return network_contains(&network, &address);
}

START_TEST(an_address_has_one_spelling)
{
    expect_text(address_of("192.0.2.7"), "192.0.2.7");
    expect_text(address_of("::ffff:192.0.2.7"), "192.0.2.7");
    expect_text(address_of("2001:DB8:0:0::1"), "2001:db8::1");
}
END_TEST

START_TEST(a_socket_gives_its_address)
{
    struct sockaddr_storage storage = {.ss_family = AF_INET};
    ((struct sockaddr_in *)&storage)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    expect_text(address_from_socket(&storage), "127.0.0.1");
    storage.ss_family = AF_INET6;
    ((struct sockaddr_in6 *)&storage)->sin6_addr = in6addr_loopback;
    expect_text(address_from_socket(&storage), "::1");
    storage.ss_family = AF_UNIX;
    expect_text(address_from_socket(&storage), "::");
}
END_TEST

START_TEST(other_text_is_no_address)
{
    struct address address;
    ck_assert(!address_parse((struct slice){0}, &address));
    ck_assert(!address_parse(SLICE("192.0.2"), &address));
    ck_assert(!address_parse(SLICE("192.0.2.256"), &address));
    ck_assert(!address_parse(SLICE("192.0.2.7\0x"), &address));
    ck_assert(!address_parse(SLICE("1111:2222:3333:4444:5555:6666:7777:8888:9999:0000"), &address));
}
END_TEST

START_TEST(a_network_ends_at_its_prefix)
{
    ck_assert(contains("192.0.2.0/25", "192.0.2.127"));
    ck_assert(!contains("192.0.2.0/25", "192.0.2.128"));
    ck_assert(contains("192.0.2.7", "::ffff:192.0.2.7"));
    ck_assert(!contains("192.0.2.7", "192.0.2.6"));
    ck_assert(contains("2001:db8::/33", "2001:db8:7fff::1"));
    ck_assert(!contains("2001:db8::/33", "2001:db8:8000::1"));
    ck_assert(contains("0.0.0.0/0", "203.0.113.1"));
    ck_assert(!contains("0.0.0.0/0", "::1"));
}
END_TEST

START_TEST(a_bad_network_is_explained)
{
    struct network network;
    struct error error;
    ck_assert(!network_parse(SLICE("192.0.2.0/33"), &network, &error));
    assert_contains(error.text, "use 0 to 32");
    ck_assert(!network_parse(SLICE("::/"), &network, &error));
    assert_contains(error.text, "use 0 to 128");
    ck_assert(!network_parse(SLICE("example.org"), &network, &error));
    assert_contains(error.text, "not an address or a network");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, an_address_has_one_spelling);
    tcase_add_test(tests, a_socket_gives_its_address);
    tcase_add_test(tests, other_text_is_no_address);
    tcase_add_test(tests, a_network_ends_at_its_prefix);
    tcase_add_test(tests, a_bad_network_is_explained);
}
