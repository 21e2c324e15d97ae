#include "base/crc32c.h"

#include "base/wire.h"

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

#define POLYNOMIAL 0x82f63b78U

/* The instruction takes three cycles but can start every cycle, so three lanes run at once. */
#define LANE ((size_t)1024)

static uint32_t byte_table[256];
static uint32_t lane_table[4][256]; /* what LANE zero bytes make of each byte of a CRC */

static uint32_t add_byte(uint32_t crc, unsigned char byte)
{
    return byte_table[(crc ^ byte) & 0xff] ^ crc >> 8;
}

__attribute__((constructor)) static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
        byte_table[byte] = crc;
    }
    for (unsigned bit = 0; bit < 32; bit++) {
        uint32_t shifted = 1U << bit;
        for (size_t i = 0; i < LANE; i++)
            shifted = add_byte(shifted, 0);
        for (unsigned byte = 0; byte < 256; byte++)
            lane_table[bit / 8][byte] ^= byte >> bit % 8 & 1 ? shifted : 0;
    }
}

uint32_t crc32c_portable(uint32_t crc, struct slice bytes)
{
    crc = ~crc;
    for (size_t i = 0; i < bytes.length; i++)
        crc = add_byte(crc, (unsigned char)bytes.data[i]);
    return ~crc;
}

#ifdef __x86_64__
static uint64_t skip_lane(uint64_t crc)
{
    return lane_table[0][crc & 0xff] ^ lane_table[1][crc >> 8 & 0xff] ^
           lane_table[2][crc >> 16 & 0xff] ^ lane_table[3][crc >> 24 & 0xff];
}

__attribute__((target("sse4.2"))) static uint32_t crc32c_sse42(uint32_t start, struct slice bytes)
{
    uint64_t crc = ~start;
    for (; bytes.length >= 3 * LANE; bytes = slice_after(bytes, 3 * LANE)) {
        uint64_t second = 0;
        uint64_t third = 0;
        for (const char *at = bytes.data; at < bytes.data + LANE; at += 8) {
            crc = _mm_crc32_u64(crc, wire_load_u64(at));
            second = _mm_crc32_u64(second, wire_load_u64(at + LANE));
            third = _mm_crc32_u64(third, wire_load_u64(at + 2 * LANE));
        }
        crc = skip_lane(skip_lane(crc) ^ second) ^ third;
    }
    for (; bytes.length >= 8; bytes = slice_after(bytes, 8))
        crc = _mm_crc32_u64(crc, wire_load_u64(bytes.data));
    return crc32c_portable(~(uint32_t)crc, bytes);
}
#endif

uint32_t crc32c(uint32_t crc, struct slice bytes)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return crc32c_sse42(crc, bytes);
#endif
    return crc32c_portable(crc, bytes);
}
