/* Reads the spool for the sinks, so that each record is parsed once, on any core.
 *
 * A reader makes its own batches, unless the cache has them from another. Only while it is far
 * behind, and short of CPU time, do workers run ahead of it, to read, parse, route and format. At
 * low rates no worker wakes. A reader whose sink or filter is slow is left behind: see pacer.h. */
#pragma once

#include "pipeline/routed_batch.h"
#include "spool/spool_reader.h"

struct pipeline;

/* Borrows its arguments. `cores` is how many threads can usefully work at once. */
struct pipeline *pipeline_new(struct spool *spool, struct generations *generations, size_t cores,
                              struct error *error);

/* Free the pipeline's readers first. Accepts NULL. */
void pipeline_free(struct pipeline *pipeline);

/* One sink's way through the spool. It belongs to one thread. */
struct pipeline_reader;

/* Borrows the sink's name, and its formatter as a model for the workers. That is NULL if the sink
 * makes no lines. */
struct pipeline_reader *pipeline_reader_new(struct pipeline *pipeline, const char *sink,
                                            const struct formatter *formatter, uint64_t position);
void pipeline_reader_free(struct pipeline_reader *reader);

/* Works like spool_reader_next. A batch is valid until the next call. */
enum spool_read pipeline_reader_next(struct pipeline_reader *reader,
                                     const struct routed_batch **batch, struct error *error);

/* Everything before this has been handed out. */
uint64_t pipeline_reader_position(const struct pipeline_reader *reader);

/* See spool_reader_wait. */
void pipeline_reader_wait(struct pipeline_reader *reader, int64_t deadline);
