/* IP addresses and networks. IPv4 is held in its IPv6-mapped form, so a sender is the same address
 * whichever kind of socket it reached. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

struct address {
    uint8_t bytes[16];
};

struct network {
    struct address address;
    unsigned prefix_bits; /* of all 128 */
};

enum { ADDRESS_TEXT_SIZE = INET6_ADDRSTRLEN };

/* All zeros for a socket that is not IP. */
struct address address_from_socket(const struct sockaddr_storage *socket_address);

/* From four bytes in network order. */
struct address address_from_ipv4(const void *bytes);

bool address_parse(struct slice text, struct address *address);

/* Writes into `text`, with a NUL, and returns what it wrote. */
struct slice address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* Reads "192.0.2.0/24", "2001:db8::/32", or a bare address. */
bool network_parse(struct slice text, struct network *network, struct error *error);

bool network_contains(const struct network *network, const struct address *address);

struct network_list {
    struct network *items;
    size_t count;
};

/* The prefix length of the narrowest network that holds the address, or -1 if none does. */
int network_list_longest_prefix(const struct network_list *list, const struct address *address);

static inline bool network_list_contains(const struct network_list *list,
                                         const struct address *address)
{
    return network_list_longest_prefix(list, address) >= 0;
}
