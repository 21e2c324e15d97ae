#include "sink/file/writer_turn.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "logfile/reserved_paths.h"
#include "spool/cursor.h"

#define POLL_INTERVAL (10 * MILLISECOND)

/* An ended turn keeps its place in the order this long, since a sink closes and opens again at
 * each reload that its backlog spans. */
#define TIME_TO_RETURN (500 * MILLISECOND)

struct writer_turn {
    LIST_ENTRY(writer_turn) link;
    char *sink_name;
    char *folder;
    uint32_t path_checksum;
    bool is_configured; /* its template was, in that edition of the reserved paths */
    uint64_t edition;
    bool is_exclusive;
    enum { WAITING, TAKEN, ENDED } state;
    const struct cursor *cursor; /* of a place that is only held, whose position it gives */
    uint64_t position;
    int64_t ended; /* on the steady clock */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, writer_turn) turns;

static bool is_over(const struct writer_turn *turn)
{
    return turn->state == ENDED && clock_steady() - turn->ended >= TIME_TO_RETURN;
}

static uint64_t position_of(const struct writer_turn *turn)
{
    return turn->cursor ? cursor_position(turn->cursor) : turn->position;
}

/* Every sink that opens asks this of every other, so the answer is kept. */
static bool is_configured(struct writer_turn *turn)
{
    uint64_t edition = reserved_paths_edition();
    if (turn->edition != edition)
        turn->is_configured = reserved_paths_include_checksum(turn->path_checksum);
    turn->edition = edition;
    return turn->is_configured;
}

/* Two templates that are both configured run side by side, and their marks keep them apart. */
static bool must_wait_for(const struct writer_turn *turn, struct writer_turn *other)
{
    if ((other->state != TAKEN && position_of(other) >= turn->position) ||
        (!turn->is_exclusive && !other->is_exclusive))
        return false;
    return (other->path_checksum == turn->path_checksum ||
            (!is_configured(other) && reserved_paths_are_same(turn->folder, other->folder))) &&
           strcmp(turn->sink_name, other->sink_name) != 0;
}

/* With the lock held. It forgets the turns that are over on its way. */
static const struct writer_turn *find_earlier(const struct writer_turn *turn)
{
    for (struct writer_turn *other = LIST_FIRST(&turns), *next; other; other = next) {
        next = LIST_NEXT(other, link);
        if (is_over(other)) {
            LIST_REMOVE(other, link);
            free(other->sink_name);
            free(other->folder);
            free(other);
        } else if (must_wait_for(turn, other)) {
            return other;
        }
    }
    return NULL;
}

static bool try_to_take(struct writer_turn *turn, struct error *cause)
{
    pthread_mutex_lock(&mutex);
    const struct writer_turn *other = find_earlier(turn);
    if (other) {
        error_set(cause, "it waits for sink \"%s\" to finish with the files in %s",
                  other->sink_name, turn->folder);
        cause->code = position_of(other) > turn->position ? EBUSY : ECANCELED;
    } else {
        turn->state = TAKEN;
    }
    pthread_mutex_unlock(&mutex);
    return !other;
}

static struct writer_turn *join_queue(const char *sink_name, const char *folder,
                                      struct writer_turn values)
{
    struct writer_turn *turn = memory_zeroed(sizeof *turn);
    *turn = values;
    turn->sink_name = memory_strdup(sink_name);
    turn->folder = memory_strdup(folder);
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&turns, turn, link);
    pthread_mutex_unlock(&mutex);
    return turn;
}

struct writer_turn *writer_turn_hold_place(const struct cursor *cursor, const char *folder,
                                           uint32_t path_checksum, bool is_exclusive)
{
    return join_queue(cursor_name(cursor), folder,
                      (struct writer_turn){.path_checksum = path_checksum,
                                           .is_exclusive = is_exclusive,
                                           .cursor = cursor});
}

struct writer_turn *writer_turn_take(const struct sink_setup *setup, const char *folder,
                                     uint32_t path_checksum, bool is_exclusive, struct error *error)
{
    struct writer_turn *turn = join_queue(setup->name, folder,
                                          (struct writer_turn){.path_checksum = path_checksum,
                                                               .is_exclusive = is_exclusive,
                                                               .position = setup->start});
    int64_t stall_time = clock_steady() + SINK_STALL_TIME;
    while (!try_to_take(turn, error)) {
        /* A sink that has missed its turn may never get another, so a long wait shows it as
         * stuck. */
        if ((clock_steady() >= stall_time &&
             (error->code == EBUSY || !sink_stall(setup->link, error))) ||
            (!sink_wait(setup->link, -1, 0, POLL_INTERVAL) && errno != ETIMEDOUT)) {
            writer_turn_end(turn, UINT64_MAX);
            return NULL;
        }
    }
    return turn;
}

void writer_turn_end(struct writer_turn *turn, uint64_t position)
{
    pthread_mutex_lock(&mutex);
    turn->state = ENDED;
    turn->cursor = NULL;
    turn->position = position;
    turn->ended = clock_steady();
    pthread_mutex_unlock(&mutex);
}

bool writer_turn_is_taken(uint32_t path_checksum)
{
    pthread_mutex_lock(&mutex);
    const struct writer_turn *turn = LIST_FIRST(&turns);
    while (turn && !(turn->state == TAKEN && turn->path_checksum == path_checksum))
        turn = LIST_NEXT(turn, link);
    pthread_mutex_unlock(&mutex);
    return turn;
}
