/* The spool's unit of writing: frames as they arrived, in runs that share an origin.
 * docs/spool-format.md has the layout. */
#pragma once

#include "base/buffer.h"
#include "base/wire.h"
#include "record/mask/mask.h"
#include "record/origin.h"

enum { BATCH_HEADER_SIZE = 36 };

#define BATCH_MAGIC "\xf7LPB"
#define BATCH_FRAME_CUT 0x80000000U

/* How a body is stored. One with bookmarks is plain, and is followed by its serials. */
enum batch_codec { BATCH_PLAIN = 0, BATCH_ZSTD = 1, BATCH_BOOKMARKED = 2 };

enum { BATCH_SERIALS_SIZE = 16 };

struct batch_header {
    uint64_t first; /* the position that the body counts from */
    uint32_t span;  /* positions covered; more than `count` if there are gaps */
    uint32_t count;
    uint32_t codec;
    uint32_t body_length;
    uint32_t body_crc;
};

/* `salt` comes from the spool's identity, which senders do not know, and from the segment. So a
 * search for the next header cannot be fooled by a header that a sender put inside a record, or
 * that is left from the file's earlier use. */
void batch_header_store(const struct batch_header *header, uint32_t salt, char *at);
bool batch_header_load(const char *at, uint32_t salt, struct batch_header *header);

/* A batch being built. It starts zeroed. */
struct batch_builder {
    struct buffer bytes; /* room for the header, then the body */
    size_t run_start;
    size_t frames_start;
    uint32_t run_count;
    uint32_t count;
    uint64_t first;  /* set by the spool, once it has taken the batch */
    uint64_t serial; /* likewise: see spool_bookmarks_are_safe */
    bool has_bookmarks;
    bool is_of_alerts; /* even a full spool takes such a batch: see spool_append */
    bool cannot_wait;  /* it holds datagrams: see spool_append */
    bool is_urgent;    /* any longer wait for room would lose some datagrams */
};

/* Whether it has nothing for the spool. */
static inline bool batch_is_empty(const struct batch_builder *batch)
{
    return batch->count == 0 && !batch->has_bookmarks;
}

/* The frames added next come from `origin`. Its strings, except the labels, are cut at 255
 * bytes. */
void batch_begin_run(struct batch_builder *batch, const struct origin *origin);

/* Ends a run that has frames, and begins another from the same origin, which shares its labels. */
void batch_split_run(struct batch_builder *batch, const struct origin *origin);

/* Corrects the payload of the run that has been begun. */
void batch_set_payload(struct batch_builder *batch, enum payload payload);

/* Ends the run, and begins one that differs only in its payload. */
void batch_switch_payload(struct batch_builder *batch, enum payload payload);

/* Records that `gap` positions are left out before the run that has been begun. */
void batch_set_gap(struct batch_builder *batch, uint32_t gap);

/* Where the next frame's bytes go, with room for `most`. */
static inline char *batch_frame_room(struct batch_builder *batch, size_t most)
{
    return buffer_reserve(&batch->bytes, sizeof(uint32_t) + most) + sizeof(uint32_t);
}

/* Adds the frame that has been put in that room. */
static inline void batch_add_placed_frame(struct batch_builder *batch, size_t length, bool cut)
{
    char *at = batch->bytes.data + batch->bytes.length;
    batch->bytes.length += sizeof(uint32_t) + length;
    batch->run_count++;
    wire_store_u32(at, (uint32_t)length | (cut ? BATCH_FRAME_CUT : 0));
}

static inline void batch_add_frame(struct batch_builder *batch, struct frame frame)
{
    memcpy(batch_frame_room(batch, frame.bytes.length), frame.bytes.data, frame.bytes.length);
    batch_add_placed_frame(batch, frame.bytes.length, frame.cut);
}

/* The bytes in the frames of the run that has been begun. */
static inline size_t batch_run_size(const struct batch_builder *batch)
{
    return batch->bytes.length - batch->frames_start - batch->run_count * sizeof(uint32_t);
}

/* Ends the run. If the run has no frames, its header is removed from the batch. */
void batch_end_run(struct batch_builder *batch);

/* Adds a bookmark between two runs: see bookmarks.h. An empty value forgets the key. */
void batch_add_bookmark(struct batch_builder *batch, struct slice key, struct slice value);

typedef void bookmark_visitor(void *context, struct slice key, struct slice value);

/* Visits the bookmarks among the runs of a body, in order. */
void batch_visit_bookmarks(struct slice runs, bookmark_visitor *visit, void *context);

/* Masks the runs that have been added, and ended, since `bytes` had the length `from`. */
void batch_mask(struct batch_builder *batch, size_t from, struct masker *masker);

void batch_clear(struct batch_builder *batch);

/* A stored batch being read:
 *
 *     while (batch_next_run(&batch, &origin))
 *         while (batch_next_frame(&batch, &frame, &position))
 */
struct batch {
    struct wire_reader body;
    uint64_t next_position;
    uint32_t left_in_run;
    struct origin origin; /* of the current run, if batch_has_frame came to it */
    struct slice labels;  /* of the current run, which the next may share */
};

bool batch_next_run(struct batch *batch, struct origin *origin);

/* Goes on to the next run if need be. The next frame's position is then `next_position`. */
static inline bool batch_has_frame(struct batch *batch)
{
    while (batch->left_in_run == 0 && batch_next_run(batch, &batch->origin))
        continue;
    return batch->left_in_run && !batch->body.failed;
}

/* Adds frames of the current run to the run that `to` has begun: at most `most_frames`, and no more
 * once it has added `enough_bytes`. */
void batch_move_frames(struct batch *from, struct batch_builder *to, uint32_t most_frames,
                       size_t enough_bytes);

static inline bool batch_next_frame(struct batch *batch, struct frame *frame, uint64_t *position)
{
    if (batch->left_in_run == 0)
        return false;
    batch->left_in_run--;
    uint32_t word = wire_take_u32(&batch->body);
    frame->bytes = wire_take(&batch->body, word & ~BATCH_FRAME_CUT);
    frame->cut = word & BATCH_FRAME_CUT;
    *position = batch->next_position++;
    return !batch->body.failed;
}
