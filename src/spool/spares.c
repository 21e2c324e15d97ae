#include "spool/spares.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/delivered.h"
#include "spool/janitor.h"
#include "spool/space.h"

#define LIFETIME SECOND
#define MOST_BYTES (512 * MIB)

/* The spares take at most 1/SHARE of the spool's size, and of the disk's free space. */
enum { SHARE = 4 };

struct spare {
    STAILQ_ENTRY(spare) link;
    char *path;
    uint64_t first; /* of the segment that it was */
    uint64_t size;
    int64_t due;
};

struct spares {
    STAILQ_HEAD(, spare) files; /* the oldest first */
    uint64_t size;
};

struct spares *spares_new(void)
{
    struct spares *spares = memory_zeroed(sizeof *spares);
    STAILQ_INIT(&spares->files);
    return spares;
}

static struct spare *pop(struct spares *spares)
{
    struct spare *oldest = STAILQ_FIRST(&spares->files);
    STAILQ_REMOVE_HEAD(&spares->files, link);
    spares->size -= oldest->size;
    return oldest;
}

static void spare_free(struct spare *spare)
{
    free(spare->path);
    free(spare);
}

/* A file that stays is removed at the next start. */
bool spares_drop_oldest(struct spool *spool)
{
    if (STAILQ_EMPTY(&spool->spares->files))
        return false;
    struct spare *oldest = pop(spool->spares);
    monitor_unlock(&spool->monitor);
    (void)unlink(oldest->path);
    spare_free(oldest);
    monitor_lock(&spool->monitor);
    return true;
}

int64_t spares_due(const struct spool *spool)
{
    const struct spare *oldest = STAILQ_FIRST(&spool->spares->files);
    return oldest ? oldest->due : NEVER;
}

bool spares_trim(struct spool *spool)
{
    return (!space_is_ample(spool) || clock_steady() >= spares_due(spool)) &&
           spares_drop_oldest(spool);
}

bool spares_keep(struct spool *spool, const struct segment *segment)
{
    struct spares *spares = spool->spares;
    /* The batches of an earlier run may be of version 1, which are sound in any segment. */
    if (!spool->folder || !segment->was_filled || segment->is_thinned || spool_is_crowded(spool))
        return false;
    uint64_t room = MIN(spool_usage(spool).limit, space_free_on_disk(spool)) / SHARE;
    monitor_lock(&spool->monitor);
    bool fits = space_is_ample(spool) && spares->size + segment->size <= MIN(room, MOST_BYTES);
    monitor_unlock(&spool->monitor);

    struct spare *spare = memory_zeroed(sizeof *spare);
    *spare = (struct spare){
        .path = memory_printf("%s/%016" PRIx64 SPARE_SUFFIX, spool->folder, segment->first),
        .first = segment->first,
        .size = segment->size,
        .due = clock_steady() + LIFETIME};
    char *path = segment_path(spool->folder, segment->first);
    bool is_kept = fits && rename(path, spare->path) == 0;
    free(path);
    if (!is_kept) {
        spare_free(spare);
        return false;
    }
    monitor_lock(&spool->monitor);
    STAILQ_INSERT_TAIL(&spares->files, spare, link);
    spares->size += spare->size;
    janitor_wake(spool);
    monitor_unlock(&spool->monitor);
    return true;
}

int spares_take(struct spool *spool, const char *path)
{
    monitor_lock(&spool->monitor);
    struct spare *spare = STAILQ_FIRST(&spool->spares->files);
    bool is_ready = spare && !delivered_holds(spool, spare->first) &&
                    spare->size <= space_segment_size(spool, SPACE_ORDINARY);
    if (is_ready)
        pop(spool->spares);
    monitor_unlock(&spool->monitor);
    if (!is_ready)
        return -1;
    int fd = open(spare->path, O_RDWR | O_CLOEXEC);
    if (fd < 0 || rename(spare->path, path) != 0) {
        files_close_quietly(fd);
        fd = -1;
        (void)unlink(spare->path);
    }
    spare_free(spare);
    return fd;
}
