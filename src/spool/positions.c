#include "spool/positions.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/memory.h"
#include "spool/cursor.h"
#include "spool/weak_cursor.h"

/* The one value in the identity file. */
enum { IDENTITY_RESERVED_END };

struct positions {
    struct marker identity; /* guarded by the writer's lock */
    bool has_file;          /* guarded by the writer's lock */
    _Atomic uint64_t reserved_end;
    uint64_t start;       /* the spool's end when it was opened */
    uint64_t earlier_end; /* where the run before ended, as far as its files tell */
    struct buffer skips;  /* a struct spool_range for each spool_skip */
};

struct positions *positions_new(void)
{
    struct positions *positions = memory_zeroed(sizeof *positions);
    positions->reserved_end = UINT64_MAX; /* a temporary spool has no later run to guard */
    return positions;
}

void positions_free(struct positions *positions)
{
    buffer_free(&positions->skips);
    free(positions);
}

static char *identity_path(const struct spool *spool)
{
    return memory_printf("%s/identity", spool->folder);
}

enum marker_state positions_load(struct spool *spool, struct error *error)
{
    struct positions *positions = spool->positions;
    char *path = identity_path(spool);
    enum marker_state state = marker_load(path, &positions->identity, error);
    if (state == MARKER_DAMAGED)
        files_set_aside(path, "it is made anew");
    free(path);
    positions->has_file = state == MARKER_SOUND;
    spool->id = positions->identity.spool_id;
    return state;
}

/* The new positions are used only once the file is synced, so every start begins beyond them. */
static bool save_reservation(struct spool *spool, struct error *error)
{
    struct positions *positions = spool->positions;
    struct marker identity = positions->identity;
    identity.spool_id = spool->id;
    identity.values[IDENTITY_RESERVED_END] = spool->end + POSITIONS_RESERVED;
    char *path = identity_path(spool);
    bool saved = positions->has_file ? marker_save(path, &identity, error)
                                     : marker_create(path, &identity, error);
    free(path);
    if (saved) {
        positions->identity = identity;
        positions->has_file = true;
        positions->reserved_end = identity.values[IDENTITY_RESERVED_END];
    }
    return saved;
}

/* The identity file alone is not trusted, because its newest slot may have been lost, or a
 * backup may have copied the files at different moments. So the segments and the cursors also
 * bound the start. */
bool positions_start(struct spool *spool, uint64_t earlier_end, uint64_t offer_limit,
                     struct error *error)
{
    struct positions *positions = spool->positions;
    uint64_t past_files = earlier_end ? earlier_end + POSITIONS_RESERVED : 0;
    uint64_t past_reserved = positions->identity.values[IDENTITY_RESERVED_END];
    positions->earlier_end = earlier_end;
    positions->start = MAX(MAX(past_files, past_reserved), offer_limit);
    spool->end = positions->start;
    return save_reservation(spool, error);
}

/* This is the one sync on the path of an append, once in four billion records. */
bool positions_reserve(struct spool *spool, uint64_t count, struct error *error)
{
    if (count > POSITIONS_RESERVED)
        return error_set(error, "cannot set aside so many positions at once");
    return spool->end + count <= spool->positions->reserved_end || save_reservation(spool, error);
}

uint64_t positions_reserved_end(const struct spool *spool)
{
    return spool->positions->reserved_end;
}

void positions_note_skip(struct spool *spool, struct spool_range skip)
{
    buffer_append_bytes(&spool->positions->skips, &skip, sizeof skip);
}

bool positions_count_records(const struct spool *spool, struct spool_range range, uint64_t *count)
{
    const struct positions *positions = spool->positions;
    uint64_t earlier = spool_range_overlap(range, (struct spool_range){0, positions->earlier_end});
    bool is_exact = earlier < POSITIONS_RESERVED;
    *count = spool_range_overlap(range, (struct spool_range){positions->start, UINT64_MAX}) +
             (is_exact ? earlier : 0);
    const struct spool_range *skips = (const void *)positions->skips.data;
    for (size_t i = 0; i < positions->skips.length / sizeof *skips; i++)
        *count -= spool_range_overlap(range, skips[i]);
    return is_exact;
}

bool spool_count_records(struct spool *spool, struct spool_range range, uint64_t *count)
{
    monitor_lock(&spool->monitor);
    bool is_exact = positions_count_records(spool, range, count);
    monitor_unlock(&spool->monitor);
    return is_exact;
}

uint64_t spool_start(const struct spool *spool)
{
    return spool->positions->start;
}
