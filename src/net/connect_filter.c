#include "net/connect_filter.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>

enum { TCP_FLAGS_AT = 13, WORD = 4, ADDRESS_WORDS = 4, STEPS_AN_ADDRESS = 4 + 2 * ADDRESS_WORDS };

#define STEP(code, value) ((struct sock_filter)BPF_STMT(code, (uint32_t)(value)))
#define SKIP_UNLESS(value, steps)                                                                  \
    ((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, (uint8_t)(steps)))
#define KEEP_PACKET STEP(BPF_RET | BPF_K, UINT32_MAX)

/* Adds the steps that drop a packet from `peer`, and returns their end. */
static struct sock_filter *add_address(struct sock_filter *step, const struct address *peer)
{
    struct in6_addr address;
    memcpy(&address, peer->bytes, sizeof address);
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    int words = is_ipv4 ? 1 : ADDRESS_WORDS;
    int source = is_ipv4 ? offsetof(struct ip, ip_src) : offsetof(struct ip6_hdr, ip6_src);
    *step++ = STEP(BPF_LD | BPF_B | BPF_ABS, SKF_NET_OFF);
    *step++ = STEP(BPF_ALU | BPF_RSH | BPF_K, 4);
    *step++ = SKIP_UNLESS(is_ipv4 ? 4 : 6, 2 * words + 1);
    for (int i = 0; i < words; i++) {
        *step++ = STEP(BPF_LD | BPF_W | BPF_ABS, SKF_NET_OFF + source + i * WORD);
        *step++ =
            SKIP_UNLESS(ntohl(address.s6_addr32[ADDRESS_WORDS - words + i]), 2 * (words - i) - 1);
    }
    *step++ = STEP(BPF_RET | BPF_K, 0);
    return step;
}

void connect_filter_set(int fd, const struct address *ignored, size_t count)
{
    if (count == 0) {
        setsockopt(fd, SOL_SOCKET, SO_DETACH_FILTER, &(int){0}, sizeof(int));
        return;
    }
    /* Accepted sockets inherit the filter, so it must keep all but a first SYN. */
    struct sock_filter steps[(CONNECT_FILTER_MOST + 1) * STEPS_AN_ADDRESS];
    struct sock_filter *step = steps;
    *step++ = STEP(BPF_LD | BPF_B | BPF_ABS, TCP_FLAGS_AT);
    *step++ = STEP(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK);
    *step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 1, 0);
    *step++ = KEEP_PACKET;
    for (size_t i = 0; i < count; i++)
        step = add_address(step, &ignored[i]);
    *step++ = KEEP_PACKET;
    struct sock_fprog program = {.len = (unsigned short)(step - steps), .filter = steps};
    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}
