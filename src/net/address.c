#include "net/address.h"

#include <arpa/inet.h>

#include "base/decimal.h"

enum { IPV4_OFFSET = 12 };

static const struct address ipv4_prefix = {{[10] = 0xff, [11] = 0xff}};

struct address address_from_ipv4(const void *bytes)
{
    struct address address = ipv4_prefix;
    memcpy(address.bytes + IPV4_OFFSET, bytes, sizeof(struct in_addr));
    return address;
}

struct address address_from_socket(const struct sockaddr_storage *socket_address)
{
    struct address address = {0};
    if (socket_address->ss_family == AF_INET) {
        address = address_from_ipv4(&((const struct sockaddr_in *)socket_address)->sin_addr);
    } else if (socket_address->ss_family == AF_INET6) {
        memcpy(address.bytes, &((const struct sockaddr_in6 *)socket_address)->sin6_addr,
               sizeof address.bytes);
    }
    return address;
}

bool address_parse(struct slice text, struct address *address)
{
    char terminated[ADDRESS_TEXT_SIZE] = "";
    if (text.length == 0 || text.length >= sizeof terminated || memchr(text.data, 0, text.length))
        return false;
    memcpy(terminated, text.data, text.length);
    *address = ipv4_prefix;
    return inet_pton(AF_INET, terminated, address->bytes + IPV4_OFFSET) == 1 ||
           inet_pton(AF_INET6, terminated, address->bytes) == 1;
}

struct slice address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    if (memcmp(address->bytes, ipv4_prefix.bytes, IPV4_OFFSET) != 0)
        return slice_from_text(inet_ntop(AF_INET6, address->bytes, text, ADDRESS_TEXT_SIZE));
    /* Each datagram needs this, and inet_ntop would spend most of its time in sprintf. */
    char *at = text;
    for (size_t i = IPV4_OFFSET; i < sizeof address->bytes; i++) {
        unsigned number = address->bytes[i];
        if (number >= 100)
            *at++ = (char)('0' + number / 100);
        if (number >= 10)
            *at++ = (char)('0' + number / 10 % 10);
        *at++ = (char)('0' + number % 10);
        *at++ = '.';
    }
    *--at = '\0';
    return slice_between(text, at);
}

bool network_parse(struct slice text, struct network *network, struct error *error)
{
    const char *slash = text.length ? memchr(text.data, '/', text.length) : NULL;
    struct slice host = slash ? slice_between(text.data, slash) : text;
    if (!address_parse(host, &network->address))
        return error_set(error,
                         "\"%.*s\" is not an address or a network; write it like 192.0.2.7, "
                         "192.0.2.0/24 or 2001:db8::/32",
                         SLICE_PRINTF(text));

    unsigned width = memchr(host.data, ':', host.length) ? 128 : 32;
    uint64_t bits = width;
    if (slash && !decimal_parse(slice_after(text, host.length + 1), width, &bits))
        return error_set(error, "\"%.*s\" has a bad prefix length; use 0 to %u", SLICE_PRINTF(text),
                         width);
    network->prefix_bits = (unsigned)bits + 128 - width;
    return true;
}

bool network_contains(const struct network *network, const struct address *address)
{
    size_t whole = network->prefix_bits / 8;
    unsigned rest = network->prefix_bits % 8;
    return memcmp(network->address.bytes, address->bytes, whole) == 0 &&
           (rest == 0 ||
            (network->address.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0);
}

int network_list_longest_prefix(const struct network_list *list, const struct address *address)
{
    int longest = -1;
    for (size_t i = 0; i < list->count; i++) {
        if ((int)list->items[i].prefix_bits > longest && network_contains(&list->items[i], address))
            longest = (int)list->items[i].prefix_bits;
    }
    return longest;
}
