/* What a sink that keeps records tells `status` about them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sink_storage {
    bool is_known; /* false for a sink that has reported nothing */
    uint64_t bytes;
    uint64_t records;
    int64_t oldest; /* when that record was received, if there is any */
    int64_t reach;  /* how far back the records will go at today's rate, or 0 if that is unknown */
};

struct sink_link;

/* The report stands until the next one, or until the sink is opened again. Any thread may call. */
void sink_report_storage(struct sink_link *link, struct sink_storage storage);
