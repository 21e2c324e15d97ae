/* A frame of PAYLOAD_ENTRY: a line, and what its carrier said about it. OTLP, Loki, the journal and
 * container logs all come to this, so that the spool can be read without their libraries. What a
 * carrier says once for many lines is in the origin's `labels`. docs/spool-format.md has the
 * layout. */
#pragma once

#include "base/wire.h"

enum { ENTRY_NO_SEVERITY = 0xff, ENTRY_HEADER_SIZE = 13 };

struct entry {
    int64_t time;            /* microseconds since the epoch, or 0 if the carrier gave none */
    uint8_t severity;        /* syslog's number, or ENTRY_NO_SEVERITY */
    struct slice attributes; /* a JSON object, or empty */
    struct slice line;
};

static inline size_t entry_size(const struct entry *entry)
{
    return ENTRY_HEADER_SIZE + entry->attributes.length + entry->line.length;
}

/* Writes entry_size bytes. */
static inline void entry_store(const struct entry *entry, char *at)
{
    wire_store_u64(at, (uint64_t)entry->time);
    at[8] = (char)entry->severity;
    wire_store_u32(at + 9, (uint32_t)entry->attributes.length);
    at += ENTRY_HEADER_SIZE;
    if (entry->attributes.length)
        memcpy(at, entry->attributes.data, entry->attributes.length);
    if (entry->line.length)
        memcpy(at + entry->attributes.length, entry->line.data, entry->line.length);
}

/* Borrows from the frame. One that is too short for its header and attributes is all line. */
static inline struct entry entry_load(struct slice frame)
{
    struct wire_reader reader = {.rest = frame};
    struct entry entry;
    entry.time = (int64_t)wire_take_u64(&reader);
    entry.severity = wire_take_u8(&reader);
    entry.attributes = wire_take_string(&reader);
    entry.line = reader.rest;
    return reader.failed ? (struct entry){.severity = ENTRY_NO_SEVERITY, .line = frame} : entry;
}
