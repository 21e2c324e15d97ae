#include "query/search_private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/crc32c.h"
#include "base/memory.h"
#include "base/thread.h"
#include "query/turns.h"

enum { MOST_KNOWN_DAMAGE = 4096 };

bool search_open_reader(const struct search *search, struct search_reader *reader,
                        struct error *error)
{
    if (!reader->source)
        reader->source = search->type->open(search->location, error);
    if (reader->source && !reader->scratch)
        reader->scratch = filter_scratch_new();
    return reader->source != NULL;
}

struct search *search_open(struct source_address address, struct error *error)
{
    struct search *search = memory_zeroed(sizeof *search);
    search->type = address.type;
    search->location = memory_strdup(address.location);
    search->most_workers = MIN(thread_cores_allowed(), SEARCH_MOST_WORKERS);
    search_set_timeout(search, NEVER);
    if (search_open_reader(search, &search->readers[0], error))
        return search;
    search_close(search);
    return NULL;
}

void search_close(struct search *search)
{
    if (!search)
        return;
    for (size_t i = SEARCH_MOST_WORKERS; i-- > 0;) {
        if (search->readers[i].source) {
            search->type->close(search->readers[i].source);
            filter_scratch_free(search->readers[i].scratch);
        }
    }
    buffer_free(&search->known_damage);
    free(search->location);
    free(search);
}

void search_run_in_background(struct search *search)
{
    search->is_in_background = true;
    search->most_workers = turns_at_once();
    thread_lower_priority();
}

void search_watch_cancellation(struct search *search, const atomic_bool *cancelled)
{
    search->cancelled = cancelled;
}

void search_set_timeout(struct search *search, int64_t timeout)
{
    search->deadlines.first = timeout == NEVER ? NEVER : clock_steady() + timeout;
    search->deadlines.last = timeout == NEVER ? NEVER : search->deadlines.first + timeout;
}

void search_watch_progress(struct search *search, search_progress_callback *callback, void *context)
{
    search->on_progress = callback;
    search->progress_context = context;
}

struct place search_reached(const struct search *search)
{
    return search->reached;
}

bool search_find(struct search *search, int64_t id, struct place *place, struct error *error)
{
    return search->type->find(search->readers[0].source, id, place, error);
}

bool search_find_last_id(struct search *search, int64_t *id, struct error *error)
{
    return !search->type->find_last_id ||
           search->type->find_last_id(search->readers[0].source, id, error);
}

static bool is_new_damage(struct search *search, const char *cause, struct place where)
{
    uint32_t key =
        crc32c(crc32c(0, (struct slice){(char *)&where, sizeof where}), slice_from_text(cause));
    struct buffer *known = &search->known_damage;
    for (size_t at = 0; at < known->length; at += sizeof key) {
        if (memcmp(known->data + at, &key, sizeof key) == 0)
            return false;
    }
    if (known->length < MOST_KNOWN_DAMAGE * sizeof key)
        buffer_append_bytes(known, &key, sizeof key);
    return true;
}

void search_take_damage(struct search *search, struct damage *damage, struct place where)
{
    struct search_gaps *gaps = &search->gaps;
    if (damage->reports && is_new_damage(search, damage->cause, where)) {
        if (!gaps->damaged_parts)
            error_set(&gaps->damage, "%s", damage->cause);
        bool is_uncounted = damage->is_uncounted || (gaps->damaged_parts && !gaps->damaged_records);
        gaps->damaged_records = is_uncounted ? 0 : gaps->damaged_records + damage->records;
        gaps->damaged_parts += damage->reports;
    }
    free(damage->cause);
    *damage = (struct damage){0};
}

const struct search_gaps *search_gaps(const struct search *search)
{
    return &search->gaps;
}

void search_forget_undecided(struct search *search)
{
    search->gaps.undecided = 0;
}

bool search_describe_damage(const struct search *search, struct error *note)
{
    const struct search_gaps *gaps = &search->gaps;
    if (!gaps->damaged_parts)
        return false;
    struct buffer what = {0};
    if (gaps->damaged_records)
        buffer_printf(&what, "up to %" PRIu64 " record%s", gaps->damaged_records,
                      gaps->damaged_records == 1 ? "" : "s");
    else
        buffer_printf(&what, "some records");
    if (gaps->damaged_parts > 1)
        buffer_printf(&what, " in %" PRIu64 " places", gaps->damaged_parts);
    error_set(note, "the answer is incomplete, since %s could not be read: %s", buffer_text(&what),
              gaps->damage.text);
    buffer_free(&what);
    return true;
}
