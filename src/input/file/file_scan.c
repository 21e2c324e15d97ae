#include "input/file/file_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "input/file/lost_text.h"
#include "input/file/rotated_file.h"
#include "logfile/owner_mark.h"
#include "logfile/reserved_paths.h"

struct lost_list {
    struct followed_file *file;
    struct lost_list *next;
};

struct series {
    struct name_entry entry;
    const struct followed_file *member; /* one that was known before this scan, or NULL */
    int64_t modified;                   /* the latest among those */
    struct lost_list *lost;
    bool is_moving;
};

struct scan {
    struct file_tracker *tracker;
    const struct file_plan *plan;
    struct file_listing *listing;
    struct own_output own;
    struct file_facts own_streams[2];
    struct name_table series;
    struct lost_list *lost;
    bool is_settled;
};

static struct series *series_of(struct scan *scan, const char *path)
{
    struct name_entry *entry = name_table_find(&scan->series, slice_from_text(path));
    if (entry)
        return CONTAINER_OF(entry, struct series, entry);
    struct series *series = file_listing_keep(scan->listing, memory_zeroed(sizeof *series));
    series->entry.name = slice_from_text(file_listing_keep(scan->listing, memory_strdup(path)));
    name_table_add(&scan->series, &series->entry);
    return series;
}

/* A listing that was made during a rotation may lack a file, so nothing new is concluded from it.
 */
static void put_off(struct scan *scan, const char *series)
{
    series_of(scan, series)->is_moving = true;
    scan->is_settled = false;
}

static bool is_own(struct scan *scan, const struct sighting *sighting)
{
    bool found = own_output_includes(&scan->own, sighting->path);
    for (size_t i = 0; i < COUNT_OF(scan->own_streams); i++)
        found |= scan->own_streams[i].inode == sighting->facts.inode &&
                 scan->own_streams[i].device == sighting->facts.device;
    struct owner_mark mark;
    if (!found && (!sighting->file || sighting->facts.changed != sighting->file->facts.changed))
        found = (sighting->facts.links > 1 && reserved_paths_include(sighting->path)) ||
                (owner_mark_read(-1, sighting->path, &mark) &&
                 reserved_paths_include_checksum(mark.path));
    if (found && sighting->is_match)
        file_listing_complain(scan->listing, sighting->name,
                              "logpond writes it, so each record would go round for ever; narrow "
                              "the pattern, or move the sink");
    return found;
}

static void note_failure(struct scan *scan, const struct sighting *sighting, const char *series)
{
    if (errno == ESTALE)
        put_off(scan, series);
    else if (sighting->input)
        file_listing_complain(scan->listing, sighting->path, NULL);
}

/* Whether its inode still holds its text. One that cannot be read is given the benefit. */
static bool holds_text(struct followed_file *file, const struct file_facts *facts)
{
    if (file->is_packed)
        return facts->size == file->facts.size;
    bool holds = facts->size >= file->position.offset &&
                 (!followed_file_open(file) || fingerprint_fits(&file->print, file->content) ||
                  file->content->failure);
    if (!holds)
        followed_file_note_truncated(file);
    return holds;
}

static void attach(struct scan *scan, struct followed_file *file, struct sighting *sighting)
{
    sighting->file = sighting->first->file = file;
    file->lost_at = 0;
    file->fate = NAME_UNKNOWN;
    file->is_misplaced = false;
    file->failure = file->failure == ESTALE ? 0 : file->failure;
    file->is_gone = false;
    /* A file that has moved to a live name of its own starts another series. */
    if (sighting_is_live(sighting)) {
        followed_file_set(file, &file->series, sighting->series);
        followed_file_set(file, &file->name, sighting->name);
        file->is_rotated = false;
    } else if (sighting->input && !file_plan_find(scan->plan, file->name)) {
        followed_file_set(file, &file->name, sighting->name);
    }
    file->input =
        sighting_is_live(sighting) ? sighting->input : file_plan_find(scan->plan, file->name);
    if (is_own(scan, sighting))
        file->input = NULL;
    if (file->facts.changed != sighting->facts.changed || file->size != sighting->facts.size ||
        file->failure ||
        (file->due == NEVER && file->position.offset < file->size && !file->is_binary &&
         !file->is_packed))
        followed_file_wake(file);
    file->facts = sighting->facts;
    file->size = sighting->facts.size;
    file_watch_add_file(&scan->tracker->watch, sighting->folder, file);
    errno = file->failure;
    if (file->input && file->failure)
        note_failure(scan, sighting, file->series);
    if (file->input && file->is_binary)
        file_listing_complain(scan->listing, file->path,
                              "it is not text in UTF-8 or a like encoding; narrow the pattern");
}

static void add_lost(struct scan *scan, struct lost_list **list, struct followed_file *file)
{
    struct lost_list *added = file_listing_keep(scan->listing, memory_zeroed(sizeof *added));
    *added = (struct lost_list){file, *list};
    *list = added;
}

static void find_by_inode(struct scan *scan, struct followed_file *file)
{
    struct sighting *sighting = file_listing_find_path(scan->listing, slice_from_text(file->path));
    struct sighting *first = file_listing_find_inode(scan->listing, &file->facts);
    if (!sighting || sighting->first != first)
        sighting = first;
    if (sighting && !first->file && sighting->facts.born == file->facts.born) {
        if (followed_file_set(file, &file->path, sighting->path)) {
            file->is_rotated = true;
            put_off(scan, file->series);
        }
        if ((sighting->facts.changed == file->facts.changed &&
             sighting->facts.size == file->size) ||
            holds_text(file, &sighting->facts)) {
            attach(scan, file, sighting);
            return;
        }
    }
    file->input = file_plan_find(scan->plan, file->name);
    if (!file->lost_at) {
        file->lost_at = clock_steady();
        put_off(scan, file->series);
    }
    file->is_misplaced = false;
    if (file->content) {
        /* It is read on, so its compressed copy must be known even if nothing was read so far. */
        struct fingerprint head = fingerprint_take(file->content, FINGERPRINT_HEAD);
        if (head.length > file->print.length)
            file->print = head;
        followed_file_wake(file);
    }
    const char *beside = file_listing_keep(scan->listing, rotated_file_series(file->path));
    add_lost(scan, &scan->lost, file);
    add_lost(scan, &series_of(scan, file->series)->lost, file);
    if (strcmp(beside, file->series) != 0)
        add_lost(scan, &series_of(scan, beside)->lost, file);
}

/* A compressor deletes the original once it is done. */
static bool is_being_packed(const struct scan *scan, const struct sighting *sighting)
{
    struct slice unpacked = rotated_file_unpacked(sighting->path);
    return sighting->path[unpacked.length] && file_listing_find_path(scan->listing, unpacked);
}

static void inherit(struct scan *scan, struct followed_file *file, struct sighting *sighting,
                    bool is_packed)
{
    followed_file_close(file);
    if (followed_file_set(file, &file->path, sighting->path))
        file->is_rotated = true;
    file->is_packed = is_packed;
    file->is_unsaved = true;
    file->has_backlog = false;
    file->facts.changed = 0;
    buffer_free(&file->unsent);
    attach(scan, file, sighting);
}

/* A file holds a text of its own series, and not that of another that begins alike. Only one under
 * a name that nothing explains may hold any. */
static const struct lost_list *candidates(struct scan *scan, const struct sighting *sighting)
{
    const struct lost_list *own = series_of(scan, sighting->series)->lost;
    const struct sighting *live =
        file_listing_find_path(scan->listing, slice_from_text(sighting->series));
    return own || (live && live != sighting && sighting_is_live(live)) ? own : scan->lost;
}

/* Of the lost texts that the file starts with, the longest is its own. */
static void find_by_content(struct scan *scan, struct sighting *sighting, bool takes_short_copy)
{
    struct file_content *content = NULL;
    struct buffer head = {0};
    struct followed_file *best = NULL;
    uint64_t short_length = 0;
    for (const struct lost_list *lost = candidates(scan, sighting); lost; lost = lost->next) {
        struct followed_file *file = lost->file;
        if (!file->lost_at || (best && best->print.length > file->print.length) ||
            !lost_text_may_be_in(file, sighting))
            continue;
        if (series_of(scan, file->series)->is_moving) {
            put_off(scan, sighting->series);
            continue;
        }
        if (!content) {
            if (is_own(scan, sighting))
                break;
            if (!(content = file_content_open(sighting->path, &sighting->facts))) {
                /* The text may be in there, so it is remembered until the file can be read. */
                file->lost_at = clock_steady();
                if (errno == ESTALE)
                    put_off(scan, file->series);
                break;
            }
            buffer_append(&head, file_content_view(content, 0, FINGERPRINT_HEAD));
        }
        if (!fingerprint_fits_head(&file->print, buffer_slice(&head)))
            continue;
        uint64_t length = takes_short_copy ? lost_text_short_copy(file, sighting, content) : 0;
        if (takes_short_copy ? length
                             : file->is_packed || fingerprint_fits(&file->print, content)) {
            best = file;
            short_length = length;
        }
    }
    if (short_length) {
        best->print = fingerprint_take(content, short_length);
        best->position.offset = MIN(best->position.offset, short_length);
    }
    if (best)
        inherit(scan, best, sighting, content->unpacker);
    file_content_close(content);
    buffer_free(&head);
}

/* Whether it is the copy that copytruncate is making, or has made, of a file that is still whole.
 */
static bool is_copy_of_live(struct scan *scan, const struct sighting *sighting,
                            struct file_content *content, const char *series)
{
    const struct sighting *live = file_listing_find_path(scan->listing, slice_from_text(series));
    /* A file that is older than a new live one only begins like it. */
    if (!live || live == sighting || (!live->file && sighting->facts.born < live->facts.born))
        return false;
    struct fingerprint print =
        fingerprint_take(content, content->unpacker ? 0 : sighting->facts.size);
    struct file_content *original = file_content_open(live->path, &live->facts);
    bool is_copy = original && print.length && fingerprint_fits(&print, original);
    /* The truncation may have come since the live file was checked. */
    if (!original ? errno == ESTALE
                  : !is_copy && live->file && !fingerprint_fits(&live->file->print, original)) {
        if (live->file)
            live->file->facts.changed = 0;
        put_off(scan, series);
        is_copy = true;
    }
    file_content_close(original);
    return is_copy;
}

static void start_at_end(struct followed_file *file, struct file_content *content, uint64_t size)
{
    if (content && content->unpacker) {
        file->print = fingerprint_take(content, FINGERPRINT_HEAD);
        return;
    }
    file->position.offset = size;
    if (!content)
        return;
    file->print = fingerprint_take(content, size);
    /* A line that is half written is read whole, if its start is near. */
    uint64_t from = size - MIN(size, 64 * KIB);
    struct slice last = file_content_view(content, from, size - from);
    const char *end = last.length ? memrchr(last.data, '\n', last.length) : NULL;
    if (end || from == 0)
        file->position.offset = end ? from + (size_t)(end + 1 - last.data) : 0;
    else
        file->position.is_skipping = true;
}

static void take_up(struct scan *scan, struct sighting *sighting)
{
    const struct series *series = series_of(scan, sighting->series);
    const struct followed_file *member = series->member;
    /* In logrotate's olddir, only files since the one that was found there are new. */
    bool is_away = member && strcmp(member->series, sighting->series) != 0;
    const char *home = is_away ? member->series : sighting->series;
    bool is_live = strcmp(sighting->path, sighting->series) == 0;
    if (series->is_moving || series_of(scan, home)->is_moving ||
        (!sighting->input &&
         (!member || !member->input || is_live || sighting->facts.modified < series->modified)) ||
        (!is_live && sighting->facts.size == 0) || is_own(scan, sighting))
        return;
    bool is_old = sighting->is_first_look && !member;
    struct file_content *content = file_content_open(sighting->path, &sighting->facts);
    if (!content && (errno == ESTALE || !is_old)) {
        note_failure(scan, sighting, home);
        return;
    }
    if (content && is_copy_of_live(scan, sighting, content, home)) {
        file_content_close(content);
        return;
    }
    struct followed_file *file = memory_zeroed(sizeof *file);
    *file = (struct followed_file){.id = ++scan->tracker->last_id,
                                   .due = NEVER,
                                   .is_packed = content && content->unpacker,
                                   .is_rotated = !sighting->is_match};
    followed_file_set(file, &file->name, sighting->input ? sighting->name : member->name);
    followed_file_set(file, &file->series, home);
    followed_file_set(file, &file->path, sighting->path);
    file->is_passed_over = is_old && (!sighting->is_match || file->is_packed);
    if (file->is_passed_over || (is_old && sighting->input->starts_at_end))
        start_at_end(file, content, sighting->facts.size);
    static struct diag_limit limit;
    if (file->is_passed_over && sighting->is_match)
        diag_limited(&limit, DIAG_INFO,
                     "%s was compressed before it was followed; `logpond import` reads it",
                     sighting->name);
    file_content_close(content);
    file_tracker_add(scan->tracker, file);
    attach(scan, file, sighting);
    /* While the spool is full its turn may be far off, and the file deleted by then. */
    if (!file->is_packed && !file->is_passed_over)
        followed_file_open(file);
    followed_file_rest(file);
}

static int compare_sightings(const void *untyped_a, const void *untyped_b)
{
    const struct sighting *a = *(const struct sighting *const *)untyped_a;
    const struct sighting *b = *(const struct sighting *const *)untyped_b;
    int order = strcmp(a->series, b->series);
    return order ? order : rotated_file_compare(a->series, a->path, b->path);
}

static bool is_free(const struct scan *scan, const struct sighting *sighting)
{
    return !sighting->first->file && !is_being_packed(scan, sighting);
}

/* A listing takes time, and so may show a text both before and after a rotation. */
static void put_off_moving_series(struct scan *scan)
{
    struct sighting **sightings = scan->listing->sightings;
    for (size_t first = 0, end = 0; first < scan->listing->count; first = end) {
        const char *series = sightings[first]->series;
        bool has_news = false;
        for (; end < scan->listing->count && strcmp(sightings[end]->series, series) == 0; end++)
            has_news |= sightings[end]->input && is_free(scan, sightings[end]);
        for (size_t i = first; has_news && end - first > 1 && i < end; i++) {
            struct file_facts now;
            if (!file_facts_read(AT_FDCWD, sightings[i]->path, &now) ||
                now.inode != sightings[i]->facts.inode || now.born != sightings[i]->facts.born)
                put_off(scan, series);
        }
    }
}

static void join_series(struct scan *scan, const char *name, const struct followed_file *file)
{
    struct series *series = series_of(scan, name);
    series->member = file;
    series->modified = MAX(series->modified, file->facts.modified);
}

bool file_scan_match(struct file_tracker *tracker, const struct file_plan *plan,
                     struct file_listing *listing)
{
    struct scan scan = {.tracker = tracker,
                        .plan = plan,
                        .listing = listing,
                        .own = own_output_resolve(&plan->own),
                        .is_settled = true};
    file_facts_read(STDOUT_FILENO, "", &scan.own_streams[0]);
    file_facts_read(STDERR_FILENO, "", &scan.own_streams[1]);
    for (size_t i = 0; i < tracker->count; i++)
        file_watch_remove_file(&tracker->watch, tracker->files[i]);
    for (size_t i = 0; i < tracker->count; i++) {
        if (!tracker->files[i]->is_finished)
            find_by_inode(&scan, tracker->files[i]);
        followed_file_rest(tracker->files[i]);
    }
    if (listing->count)
        qsort((void *)listing->sightings, listing->count, sizeof(struct sighting *),
              compare_sightings);
    put_off_moving_series(&scan);
    for (size_t i = 0; scan.lost && i < 2 * listing->count; i++) {
        struct sighting *sighting = listing->sightings[i % listing->count];
        if (is_free(&scan, sighting))
            find_by_content(&scan, sighting, i >= listing->count);
    }
    for (size_t i = 0; i < tracker->count; i++) {
        const struct followed_file *file = tracker->files[i];
        join_series(&scan, file->series, file);
        if (file->is_rotated && !file->lost_at)
            join_series(&scan, file_listing_keep(listing, rotated_file_series(file->path)), file);
    }
    for (size_t i = 0; i < listing->count; i++) {
        if (is_free(&scan, listing->sightings[i]))
            take_up(&scan, listing->sightings[i]);
    }
    name_table_free(&scan.series);
    buffer_free(&scan.own.patterns);
    return scan.is_settled;
}
