/* A source that is one block in memory, whose location is the number of its descriptor. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "query/search.h"
#include "record/packed.h"
#include "sink/store/block/block.h"

struct block_source {
    struct block_location location;
    struct block_reader *reader;
};

static inline void *block_source_open(const char *location, struct error *error)
{
    (void)error;
    struct block_source *source = memory_zeroed(sizeof *source);
    *source = (struct block_source){{(int)strtol(location, NULL, 10), 0}, block_reader_new()};
    return source;
}

static inline bool block_source_plan(void *source, const struct query *query, struct scan *scan,
                                     struct error *error)
{
    (void)source, (void)query, (void)error;
    scan_add_part(scan, (struct part){PLACE_START, PLACE_END, 1, NULL});
    return true;
}

static inline bool block_source_read(void *untyped, const struct part *part,
                                     const struct query *query, struct scan *scan,
                                     struct error *error)
{
    (void)part;
    struct block_source *source = untyped;
    return block_search(source->reader, source->location, query, scan, error);
}

static inline void block_source_close(void *untyped)
{
    struct block_source *source = untyped;
    block_reader_free(source->reader);
    free(source);
}

/* The caller closes the descriptor. */
static inline struct block_location block_rig_store(struct slice block)
{
    int fd = memfd_create("block", MFD_CLOEXEC);
    if (!files_write(fd, block))
        abort();
    return (struct block_location){fd, 0};
}

static inline struct search *block_rig_search(struct block_location location)
{
    static const struct source_type type = {.open = block_source_open,
                                            .plan = block_source_plan,
                                            .read = block_source_read,
                                            .close = block_source_close};
    static char number[16];
    snprintf(number, sizeof number, "%d", location.fd);
    struct error error;
    return search_open((struct source_address){&type, number, NULL}, &error);
}

static inline void block_rig_describe_text(struct buffer *out, struct slice text)
{
    buffer_printf(out, " %zu:", text.length);
    buffer_append(out, text);
}

/* Appends every part of the record that a block keeps. */
static inline void block_rig_describe(struct buffer *out, const struct record *record)
{
    buffer_printf(out, "\n%llu %lld %lld %d %d %d %d %zu", (unsigned long long)record->position,
                  (long long)record->time, (long long)record->received, record->facility,
                  record->severity, record->is_local, record->has_unread_fields,
                  record->message_field_count);
    const struct slice texts[] = {
        record->peer, record->input, record->host,    record->app,
        record->pid,  record->msgid, record->message, record->structured_data};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        block_rig_describe_text(out, texts[i]);
    for (size_t i = 0; i < record->field_count; i++) {
        buffer_printf(out, " %d", record->fields[i].type);
        block_rig_describe_text(out, record->fields[i].key);
        block_rig_describe_text(out, record->fields[i].value);
    }
}

static inline void block_rig_describe_all(struct buffer *out, struct slice packed)
{
    struct field_list fields = {0};
    for (struct record record; packed.length; block_rig_describe(out, &record))
        packed_take(&packed, &fields, &record);
    field_list_free(&fields);
}
