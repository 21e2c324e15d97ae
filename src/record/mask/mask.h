/* Masks, which overwrite secrets with asterisks. No length ever changes, so each count in or around
 * a frame stays true. docs/masks.md says what they find. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "record/filter/regex.h"
#include "record/origin.h"
#include "record/record.h"

enum mask_kind { MASK_CARD = 1, MASK_PASSWORD = 2, MASK_TOKEN = 4 };

struct mask_patterns {
    struct regex **items; /* from regex_compile_with_groups */
    size_t count;
};

/* Threads may share one. */
struct mask {
    char *name;
    unsigned kinds; /* a set of mask_kind */
    struct mask_patterns patterns;
    _Atomic uint64_t hidden;    /* the number of secrets hidden */
    _Atomic uint64_t undecided; /* texts hidden whole, since a pattern gave up */
};

struct mask_list {
    struct mask *items;
    size_t count;
};

/* Applies masks for one thread. */
struct masker;

/* Borrows the masks. Gives NULL if there are none. */
struct masker *masker_new(struct mask_list masks);
void masker_free(struct masker *masker);

/* Returns the length of a prefix of `bytes` in which no secret starts. `bytes` holds whole frames
 * from `origin`, with anything between them, and must not be UTF-16. This is far faster than
 * masking each frame. */
size_t masker_skip(const struct masker *masker, const struct origin *origin, struct slice bytes);

/* Overwrites the frame's bytes where they lie. Of the origin it reads the payload and encoding. */
void masker_hide_frame(struct masker *masker, const struct origin *origin, struct frame frame);

/* Masks a record whose frame is gone, by pointing it at masked copies in `memory`. */
void masker_hide_record(struct masker *masker, struct record *record, struct arena *memory);
