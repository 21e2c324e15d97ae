#include "input/stream/proxy_header.h"

enum { LONGEST_V1 = 107 };

enum {
    V2_COMMAND_AT = 12,
    V2_FAMILY_AT = 13,
    V2_LENGTH_AT = 14,
    V2_FIXED_SIZE = 16,
    V2_LOCAL = 0x20,
    V2_PROXY = 0x21,
    V2_INET = 1,
    V2_INET6 = 2,
    V2_INET_SIZE = 12,
    V2_INET6_SIZE = 36
};

/* "PROXY TCP4 CLIENT SERVER CLIENT-PORT SERVER-PORT\r\n" */
static enum match parse_v1(struct slice bytes, struct proxy_header *header)
{
    bytes = slice_head(bytes, LONGEST_V1);
    const char *end = memchr(bytes.data, '\n', bytes.length);
    if (!end)
        return bytes.length < LONGEST_V1 ? PARTIAL : MISMATCH;
    struct slice words = slice_between(bytes.data, end);
    header->size = words.length + 1;
    slice_next_item(&words);
    struct slice family = slice_next_item(&words);
    header->names_client =
        slice_equals(family, SLICE("TCP4")) || slice_equals(family, SLICE("TCP6"));
    bool sound = header->names_client ? address_parse(slice_next_item(&words), &header->client)
                                      : slice_equals(family, SLICE("UNKNOWN"));
    return sound ? MATCH : MISMATCH;
}

static enum match parse_v2(struct slice bytes, struct proxy_header *header)
{
    if (bytes.length < V2_FIXED_SIZE)
        return PARTIAL;
    const unsigned char *at = (const unsigned char *)bytes.data;
    if (at[V2_COMMAND_AT] != V2_LOCAL && at[V2_COMMAND_AT] != V2_PROXY)
        return MISMATCH;
    size_t length = (size_t)at[V2_LENGTH_AT] << 8 | at[V2_LENGTH_AT + 1];
    header->size = V2_FIXED_SIZE + length;
    header->is_binary = true;
    if (bytes.length < header->size)
        return PARTIAL;

    int family = at[V2_COMMAND_AT] == V2_PROXY ? at[V2_FAMILY_AT] >> 4 : 0;
    if (family == V2_INET && length >= V2_INET_SIZE)
        header->client = address_from_ipv4(at + V2_FIXED_SIZE);
    else if (family == V2_INET6 && length >= V2_INET6_SIZE)
        memcpy(header->client.bytes, at + V2_FIXED_SIZE, sizeof header->client.bytes);
    else
        return MATCH;
    header->names_client = true;
    return MATCH;
}

enum match proxy_header_parse(struct slice bytes, struct proxy_header *header)
{
    *header = (struct proxy_header){0};
    enum match v1 = protocol_compare(bytes, SLICE("PROXY "));
    if (v1 != MISMATCH)
        return v1 == MATCH ? parse_v1(bytes, header) : PARTIAL;
    enum match v2 = protocol_compare(bytes, SLICE("\r\n\r\n\0\r\nQUIT\n"));
    return v2 == MATCH ? parse_v2(bytes, header) : v2;
}
