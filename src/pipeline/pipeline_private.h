/* What the pipeline's own files share.
 *
 * Each reader has a short ring of slots, one for each of its next batches. A slot is first claimed,
 * which finds the batch in the cache or reads it, and then prepared. Workers and the reader's own
 * thread take those steps alike, so the reader never idles while there is work to do for it.
 *
 * The pipeline's lock guards everything here, and is held for each call. It is dropped for reading,
 * parsing, routing and formatting, and no other lock is taken under it. */
#pragma once

#include "base/thread.h"
#include "pipeline/batch_cache.h"
#include "pipeline/demand.h"
#include "pipeline/pacer.h"
#include "pipeline/pipeline.h"
#include "pipeline/rule_runner.h"
#include "spool/headway.h"

enum { MOST_CORES = 8 };

struct slot {
    enum { SLOT_CLAIMED, SLOT_PREPARING, SLOT_READY } state;
    struct cached_batch *cached; /* NULL marks the end of a segment */
    struct spool_range range;
    struct routed_batch routed;
    struct route_finder routes;
    struct formatter *formatter; /* made when first needed */
};

/* What a thread needs to prepare a slot. */
struct tools {
    struct parser *parser;
    struct rule_runner *rules;
    struct filter_scratch *scratch;
};

struct pipeline_reader {
    TAILQ_ENTRY(pipeline_reader) link;
    struct pipeline *pipeline;
    const struct formatter *formatter;
    struct tools tools;
    struct headway headway; /* everything before its position has been handed out */
    pthread_cond_t progress;
    TAILQ_ENTRY(pipeline_reader) waiting_link;
    bool is_waiting;

    struct spool_reader *source; /* for the thread that set `is_claiming` */
    LIST_ENTRY(pipeline_reader) claiming_link;
    bool is_claiming;
    struct pace claimed; /* the slots cover everything before its position */
    bool is_behind;
    struct demand demand;
    bool is_closing;

    struct slot *slots;
    size_t first; /* the slots in use are these, counted without wrapping */
    size_t end;
    bool lends_first; /* that slot's batch has been handed out */
    unsigned helpers; /* workers that are in a step for it */
};

struct pipeline {
    struct spool *spool;
    struct generations *generations;
    size_t slot_count;
    pthread_t workers[MOST_CORES - 1];
    size_t worker_count;

    struct monitor monitor; /* wakes the workers */
    TAILQ_HEAD(, pipeline_reader) readers;
    TAILQ_HEAD(, pipeline_reader) waiting; /* the one that has waited longest comes first */
    size_t waiting_count;
    LIST_HEAD(, pipeline_reader) claiming;
    struct batch_cache cache;
    struct pacer pacer;
    bool is_flooded; /* the last read of the spool gave many records */
    size_t idle_workers;
    bool is_closing;
};

static inline struct tools tools_new(const struct pipeline *pipeline)
{
    return (struct tools){parser_new(), rule_runner_new(pipeline->generations, true),
                          filter_scratch_new()};
}

static inline void tools_free(struct tools tools)
{
    parser_free(tools.parser);
    rule_runner_free(tools.rules);
    filter_scratch_free(tools.scratch);
}

static inline struct slot *slot_at(const struct pipeline_reader *reader, size_t number)
{
    return &reader->slots[number % reader->pipeline->slot_count];
}

/* pipeline_reader.c */
void pipeline_wake_reader(struct pipeline_reader *reader);

/* Says that a batch has been read or parsed, which any reader may have been waiting for. */
void pipeline_wake_readers(struct pipeline *pipeline);

/* pipeline.c */
void pipeline_call_worker(struct pipeline *pipeline);

/* slots.c */
bool slots_can_claim(const struct pipeline_reader *reader);

/* Adds a slot for the next batch or for the end of a segment. If there is neither, the result
 * says why. */
enum spool_read slots_claim(struct pipeline_reader *reader, struct error *error);

bool slots_can_prepare(const struct slot *slot);
void slots_prepare(struct pipeline_reader *reader, struct slot *slot, struct tools tools,
                   bool makes_lines);

/* Takes one step ahead of the batch in hand. Returns false if there is none to take. */
bool slots_work_ahead(struct pipeline_reader *reader, struct tools tools);
