/* Records that a destination has named as refused, until the sink comes to them again and they are
 * set aside. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct refused_record {
    uint64_t position;
    char *reason;
};

/* In order of position. It starts zeroed, and belongs to one thread. */
struct refused_records {
    struct refused_record *items;
    size_t count;
};

/* Copies the reason. */
void refused_records_add(struct refused_records *records, uint64_t position, const char *reason);

/* NULL if the record is not among them. */
const char *refused_records_reason(const struct refused_records *records, uint64_t position);

/* With UINT64_MAX it frees everything. */
void refused_records_drop_before(struct refused_records *records, uint64_t position);
