/* Decides what a store needs beside new blocks: retention, merges and rewrites. */
#pragma once

#include "sink/sink.h"
#include "sink/store/store_folder.h"
#include "sink/store/store_trim.h"

struct store_upkeep {
    struct store_folder *folder;
    struct retention retention;
    struct store_trim trim;
    int64_t next_sweep;   /* for expired records, on the steady clock */
    uint64_t ceiling;     /* the folder's least size since it was opened */
    uint64_t untrimmable; /* the size at which keep-size last found nothing to take */
};

/* The most pressing piece of work. Each is bounded. */
struct store_task {
    enum { STORE_NO_TASK, STORE_EXPIRE, STORE_TRIM, STORE_MERGE, STORE_TIDY } kind;
    uint32_t number; /* of the file to expire or tidy */
    size_t count;    /* of the frames to merge */
    enum store_pace pace;
};

/* Borrows `folder` and `setup`. */
void store_upkeep_init(struct store_upkeep *upkeep, struct store_folder *folder,
                       const struct sink_setup *setup);
void store_upkeep_free(struct store_upkeep *upkeep);

/* How often store_upkeep_next is to be asked, at the least. */
int64_t store_upkeep_interval(const struct store_upkeep *upkeep);

struct store_task store_upkeep_next(struct store_upkeep *upkeep, enum store_pace pace);
bool store_upkeep_do(struct store_upkeep *upkeep, struct store_task task, struct error *error);

/* Whether new records are to wait for store_upkeep_make_room, so that a flood cannot outrun
 * keep-size once the `coming` bytes are written. A store that is far over a new keep-size only
 * has to shrink. Unlike the other functions, this one may be called while another thread has the
 * folder. */
bool store_upkeep_lacks_room(const struct store_upkeep *upkeep, uint64_t coming);
bool store_upkeep_make_room(struct store_upkeep *upkeep, struct error *error);
