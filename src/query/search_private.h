/* What the files behind search.h share. */
#pragma once

#include "base/buffer.h"
#include "query/search.h"

enum { SEARCH_MOST_WORKERS = 32 };

/* What a worker keeps from one pass to the next. It is opened when it is first needed. */
struct search_reader {
    void *source;
    struct filter_scratch *scratch;
};

struct search_deadlines {
    int64_t first;
    int64_t last; /* for finishing the parts that were begun before the first */
};

struct search {
    const struct source_type *type;
    char *location;
    /* The first reader belongs to the calling thread, and does the planning. */
    struct search_reader readers[SEARCH_MOST_WORKERS];
    size_t most_workers;
    bool is_in_background;

    struct search_deadlines deadlines;
    const atomic_bool *cancelled;
    search_progress_callback *on_progress;
    void *progress_context;

    struct place reached;
    struct search_gaps gaps;
    struct buffer known_damage; /* checksums of reported damage, so no pass counts it again */
};

/* Does nothing if the reader is already open. */
bool search_open_reader(const struct search *search, struct search_reader *reader,
                        struct error *error);

/* What a source could not read. */
struct damage {
    uint64_t reports;
    uint64_t records;
    bool is_uncounted; /* the number of records is unknown */
    char *cause;       /* of the first report */
};

/* Adds the damage to the search's gaps, and leaves it zeroed. `where` is the first place of its
 * part. */
void search_take_damage(struct search *search, struct damage *damage, struct place where);
