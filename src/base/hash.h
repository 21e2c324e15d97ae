/* A quick hash of bytes, for tables and estimates. Alerts store some of its values for as long as
 * a window, so a change to it needs a new version of their state. */
#pragma once

#include "base/wire.h"

static inline uint64_t hash_mix(uint64_t seed, uint64_t word)
{
    uint64_t hash = (seed ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd1342543de82ef95);
    return hash ^ hash >> 32;
}

static inline uint64_t hash_slice(uint64_t seed, struct slice bytes)
{
    uint64_t hash = seed + bytes.length * UINT64_C(0xd1342543de82ef95);
    for (; bytes.length > sizeof hash; bytes = slice_after(bytes, sizeof hash))
        hash = hash_mix(hash, wire_load_u64(bytes.data));
    /* The pieces of the rest may overlap, which saves a loop. */
    const unsigned char *rest = (const unsigned char *)bytes.data;
    uint64_t tail = 0;
    if (bytes.length >= 4)
        tail = (uint64_t)wire_load_u32(bytes.data + bytes.length - 4) << 32 |
               wire_load_u32(bytes.data);
    else if (bytes.length)
        tail = (uint64_t)rest[0] << 16 | (uint64_t)rest[bytes.length / 2] << 8 |
               rest[bytes.length - 1];
    return hash_mix(hash, tail);
}
