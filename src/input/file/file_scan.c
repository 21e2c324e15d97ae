#include "input/file/file_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "input/file/file_scan_parts.h"
#include "input/file/lost_text.h"
#include "input/file/rotated_file.h"
#include "logfile/owner_mark.h"
#include "logfile/reserved_paths.h"

struct series *file_scan_series(struct scan *scan, const char *path)
{
    struct name_entry *entry = name_table_find(&scan->series, slice_from_text(path));
    if (entry)
        return CONTAINER_OF(entry, struct series, entry);
    struct series *series = file_listing_keep(scan->listing, memory_zeroed(sizeof *series));
    series->entry.name = slice_from_text(file_listing_keep(scan->listing, memory_strdup(path)));
    name_table_add(&scan->series, &series->entry);
    return series;
}

void file_scan_put_off(struct scan *scan, const char *series)
{
    file_scan_series(scan, series)->is_moving = true;
    scan->is_settled = false;
}

bool file_scan_is_own(struct scan *scan, const struct listed_file *listed)
{
    bool found = own_output_includes(&scan->own, listed->path);
    for (size_t i = 0; i < COUNT_OF(scan->own_streams); i++)
        found |= scan->own_streams[i].inode == listed->metadata.inode &&
                 scan->own_streams[i].device == listed->metadata.device;
    struct owner_mark mark;
    if (!found && (!listed->file || listed->metadata.changed != listed->file->metadata.changed))
        found = (listed->metadata.links > 1 && reserved_paths_include(listed->path)) ||
                (owner_mark_read(-1, listed->path, &mark) &&
                 reserved_paths_include_checksum(mark.path));
    if (found && listed->is_match)
        file_listing_complain(scan->listing, listed->name,
                              "logpond writes it, so each record would go round for ever; narrow "
                              "the pattern, or move the sink");
    return found;
}

void file_scan_note_failure(struct scan *scan, const struct listed_file *listed, const char *series)
{
    if (errno == ESTALE)
        file_scan_put_off(scan, series);
    else if (listed->input)
        file_listing_complain(scan->listing, listed->path, NULL);
}

/* Whether the open file has another text now. One that cannot be read is assumed not to. */
static bool is_overwritten(const struct followed_file *file)
{
    return !fingerprint_fits(&file->print, file->content) && !file->content->failure;
}

/* Whether the file's inode still holds the followed text, as far as can be told. */
static bool holds_text(struct followed_file *file, const struct file_metadata *metadata)
{
    if (file->is_packed)
        return metadata->size == file->metadata.size;
    bool holds = metadata->size >= file->position.offset &&
                 (!followed_file_open(file) || !is_overwritten(file));
    if (!holds)
        followed_file_note_truncated(file);
    return holds;
}

void file_scan_attach(struct scan *scan, struct followed_file *file, struct listed_file *listed)
{
    listed->file = listed->first->file = file;
    file->lost_at = 0;
    file->fate = NAME_UNKNOWN;
    file->is_misplaced = false;
    file->failure = file->failure == ESTALE ? 0 : file->failure;
    file->is_gone = false;
    /* A file that has moved to a live name of its own starts another series. */
    if (listed_file_is_live(listed)) {
        followed_file_set(file, &file->series, listed->series);
        followed_file_set(file, &file->name, listed->name);
        file->is_rotated = false;
    } else if (listed->input && !file_plan_find(scan->plan, file->name)) {
        followed_file_set(file, &file->name, listed->name);
    }
    file->input =
        listed_file_is_live(listed) ? listed->input : file_plan_find(scan->plan, file->name);
    if (file_scan_is_own(scan, listed))
        file->input = NULL;
    if (file->metadata.changed != listed->metadata.changed || file->size != listed->metadata.size ||
        file->failure ||
        (file->due == NEVER && file->position.offset < file->size && !file->is_binary &&
         !file->is_packed))
        followed_file_wake(file);
    file->metadata = listed->metadata;
    file->size = listed->metadata.size;
    file_watch_add_file(&scan->tracker->watch, listed->folder, file);
    errno = file->failure;
    if (file->input && file->failure)
        file_scan_note_failure(scan, listed, file->series);
    if (file->input && file->is_binary)
        file_listing_complain(scan->listing, file->path,
                              "it is not text in UTF-8 or a like encoding; narrow the pattern");
}

static void add_text(struct scan *scan, struct text_list **list, struct followed_file *file)
{
    struct text_list *added = file_listing_keep(scan->listing, memory_zeroed(sizeof *added));
    *added = (struct text_list){file, *list};
    *list = added;
}

static void add_lost(struct scan *scan, struct series *series, struct followed_file *file)
{
    add_text(scan, &series->lost, file);
    series->has_lost = true;
}

/* The lost texts that had this number as their inode, for example. */
static struct series *lost_with(struct scan *scan, const char *name, uint64_t number)
{
    char key[sizeof "modified/18446744073709551615"];
    snprintf(key, sizeof key, "%s/%" PRIu64, name, number);
    return file_scan_series(scan, key);
}

static void find_by_inode(struct scan *scan, struct followed_file *file)
{
    struct listed_file *listed = file_listing_find_path(scan->listing, slice_from_text(file->path));
    struct listed_file *first = file_listing_find_inode(scan->listing, &file->metadata);
    if (!listed || listed->first != first)
        listed = first;
    if (listed && !first->file && listed->metadata.born == file->metadata.born) {
        /* A copy that is written to may cease to be one, and so is judged anew. */
        if (file->is_copy &&
            (listed->metadata.size != file->metadata.size ||
             listed->metadata.modified != file->metadata.modified || listed_file_is_live(listed))) {
            file->is_finished = true;
            return;
        }
        if (followed_file_set(file, &file->path, listed->path)) {
            file->is_rotated = true;
            file_scan_put_off(scan, file->series);
        }
        if ((listed->metadata.changed == file->metadata.changed &&
             listed->metadata.size == file->size) ||
            holds_text(file, &listed->metadata)) {
            file_scan_attach(scan, file, listed);
            return;
        }
    }
    file->input = file_plan_find(scan->plan, file->name);
    if (!file->lost_at) {
        file->lost_at = clock_steady();
        file_scan_put_off(scan, file->series);
    }
    file->is_misplaced = false;
    if (file->content && !file->is_packed && is_overwritten(file))
        followed_file_note_truncated(file);
    if (file->content) {
        /*
         * The file is still read through its open descriptor. Its fingerprint must cover the head
         * even if nothing has been read yet, so that a compressed copy is recognized.
         */
        struct fingerprint head = fingerprint_take(file->content, FINGERPRINT_HEAD);
        if (head.length > file->print.length)
            file->print = head;
        followed_file_wake(file);
    }
    const char *beside = file_listing_keep(scan->listing, rotated_file_series(file->path));
    const char *stem =
        file_listing_keep(scan->listing, slice_to_text(rotated_file_stem(file->series)));
    scan->has_lost = true;
    /* A disk may get another number at a boot, so the device is left out. */
    add_lost(scan, lost_with(scan, "inode", file->metadata.inode), file);
    add_lost(scan,
             file->is_packed ? lost_with(scan, "size", file->metadata.size)
                             : lost_with(scan, "modified", (uint64_t)file->metadata.modified),
             file);
    add_lost(scan, file_scan_series(scan, stem), file);
    add_lost(scan, file_scan_series(scan, file->series), file);
    if (strcmp(beside, file->series) != 0)
        add_lost(scan, file_scan_series(scan, beside), file);
}

/*
 * A compressed file is incomplete while its original exists, since a compressor deletes the
 * original when it is done.
 */
static bool is_being_packed(const struct scan *scan, const struct listed_file *listed)
{
    struct slice unpacked = rotated_file_unpacked(listed->path);
    return listed->path[unpacked.length] && file_listing_find_path(scan->listing, unpacked);
}

/* A finished text may go on after all: once it is unpacked, or if its compressor had paused for so
 * long that it was taken to be cut short. */
static void resume_packed(struct followed_file *file, const struct listed_file *listed,
                          struct file_content *content)
{
    if (!content->unpacker) {
        file->print = fingerprint_take(content, listed->metadata.size);
        file->position.offset = file->print.length;
        file->is_passed_over = false;
    } else if (file->position.offset && file->metadata.inode == listed->metadata.inode &&
               listed->metadata.size > file->metadata.size) {
        file->is_passed_over = false;
    }
}

static void inherit(struct scan *scan, struct followed_file *file, struct listed_file *listed,
                    struct file_content *content)
{
    struct followed_file *copy = listed->first->file;
    if (copy) {
        file_watch_remove_file(&scan->tracker->watch, copy);
        copy->is_finished = true;
    }
    if (file->is_packed && file->is_passed_over && !file->is_copy)
        resume_packed(file, listed, content);
    followed_file_close(file);
    if (followed_file_set(file, &file->path, listed->path))
        file->is_rotated = true;
    file->is_packed = content->unpacker;
    file->is_unsaved = true;
    file->has_backlog = false;
    file->metadata.changed = 0;
    buffer_free(&file->unsent);
    file_scan_attach(scan, file, listed);
}

/* Unlinks the texts that have been found meanwhile, so that a long list shrinks. */
static void append_lost(struct buffer *files, struct series *series)
{
    for (struct text_list **list = &series->lost, *lost; (lost = *list);) {
        if (lost->file->lost_at) {
            buffer_append_bytes(files, (const void *)&lost->file, sizeof(struct followed_file *));
            list = &lost->next;
        } else {
            *list = lost->next;
        }
    }
}

static void append_lost_of(struct scan *scan, struct slice key, struct buffer *files)
{
    struct name_entry *entry = name_table_find(&scan->series, key);
    if (entry)
        append_lost(files, CONTAINER_OF(entry, struct series, entry));
}

/* Thousands of series may share a stem, so the likely places of a text are all tried first. */
enum round { ROUND_NEARBY, ROUND_ANYWHERE, ROUND_SHORT_COPIES, ROUND_COUNT };

/*
 * Lists the lost texts that `listed` may hold. Normally these are only the texts of its own series,
 * since another series may begin alike. If its series has neither a lost text nor another live
 * file, they are any text that had its inode, and the texts of any series whose stem starts its
 * name. Of those, a live file can only hold one that was moved with its time, or packed.
 */
static void list_candidates(struct scan *scan, const struct listed_file *listed, enum round round,
                            struct buffer *files)
{
    struct series *own = file_scan_series(scan, listed->series);
    const struct listed_file *live =
        file_listing_find_path(scan->listing, slice_from_text(listed->series));
    if (own->has_lost || (live && live != listed && listed_file_is_live(live))) {
        if (round != ROUND_ANYWHERE)
            append_lost(files, own);
        return;
    }
    if (round == ROUND_NEARBY) {
        /* Its folder may be the olddir of the one above. */
        const char *name = basename(listed->series);
        const char *end = memrchr(listed->series, '/', (size_t)(name - 1 - listed->series));
        char *above =
            memory_printf("%.*s/%s", end ? (int)(end - listed->series) : 0, listed->series, name);
        append_lost_of(scan, slice_from_text(above), files);
        free(above);
        return;
    }
    if (listed_file_is_live(listed)) {
        append_lost(files, lost_with(scan, "modified", (uint64_t)listed->metadata.modified));
        append_lost(files, lost_with(scan, "size", listed->metadata.size));
    } else {
        for (struct slice stem = slice_from_text(basename(listed->path)); stem.length;
             stem.length--)
            append_lost_of(scan, stem, files);
    }
    append_lost(files, lost_with(scan, "inode", listed->metadata.inode));
}

/* Gives the file the longest lost text that it starts with, if there is one. */
static void find_by_content(struct scan *scan, struct listed_file *listed, enum round round)
{
    bool takes_short_copy = round == ROUND_SHORT_COPIES;
    struct file_content *content = NULL;
    struct buffer head = {0};
    struct followed_file *best = NULL;
    uint64_t short_length = 0;
    struct buffer candidates = {0};
    list_candidates(scan, listed, round, &candidates);
    for (size_t i = 0; i < candidates.length / sizeof(struct followed_file *); i++) {
        struct followed_file *file = ((struct followed_file **)(void *)candidates.data)[i];
        if ((best && best->print.length > file->print.length) || !lost_text_may_be_in(file, listed))
            continue;
        if (file_scan_series(scan, file->series)->is_moving) {
            file_scan_put_off(scan, listed->series);
            continue;
        }
        if (!content) {
            if (file_scan_is_own(scan, listed))
                break;
            if (!(content = file_content_open(listed->path, &listed->metadata))) {
                /* The text may be in there, so it is remembered until the file can be read. */
                file->lost_at = clock_steady();
                if (errno == ESTALE)
                    file_scan_put_off(scan, file->series);
                break;
            }
            buffer_append(&head, file_content_view(content, 0, FINGERPRINT_HEAD));
        }
        if (!fingerprint_fits_head(&file->print, buffer_slice(&head)))
            continue;
        uint64_t length = takes_short_copy ? lost_text_short_copy(file, listed, content) : 0;
        if (takes_short_copy ? length : lost_text_is_in(file, listed, content)) {
            best = file;
            short_length = length;
        }
    }
    if (short_length) {
        best->print = fingerprint_take(content, short_length);
        best->position.offset = MIN(best->position.offset, short_length);
    }
    if (best)
        inherit(scan, best, listed, content);
    file_content_close(content);
    buffer_free(&head);
    buffer_free(&candidates);
}

static int compare_listed(const void *untyped_a, const void *untyped_b)
{
    const struct listed_file *a = *(const struct listed_file *const *)untyped_a;
    const struct listed_file *b = *(const struct listed_file *const *)untyped_b;
    int order = strcmp(a->series, b->series);
    return order ? order : rotated_file_compare(a->series, a->path, b->path);
}

static bool is_free(const struct scan *scan, const struct listed_file *listed)
{
    return !listed->first->file && !is_being_packed(scan, listed);
}

static bool holds_copy(const struct listed_file *listed)
{
    return listed->first->file && listed->first->file->is_copy;
}

static int compare_newest_first(const void *untyped_a, const void *untyped_b)
{
    int64_t a = (*(const struct listed_file *const *)untyped_a)->metadata.modified;
    int64_t b = (*(const struct listed_file *const *)untyped_b)->metadata.modified;
    return (a < b) - (a > b);
}

/* The newest copy of a text has the most of it. */
static void find_in_copies(struct scan *scan, enum round round)
{
    const struct file_listing *listing = scan->listing;
    struct listed_file **copies = memory_resize(NULL, listing->count, sizeof(struct listed_file *));
    size_t count = 0;
    for (size_t i = 0; i < listing->count; i++) {
        if (holds_copy(listing->files[i]))
            copies[count++] = listing->files[i];
    }
    qsort((void *)copies, count, sizeof(struct listed_file *), compare_newest_first);
    for (size_t i = 0; i < count; i++) {
        if (holds_copy(copies[i]))
            find_by_content(scan, copies[i], round);
    }
    free((void *)copies);
}

/* A listing takes time, and so may show a text both before and after a rotation. */
static void put_off_moving_series(struct scan *scan)
{
    struct listed_file **files = scan->listing->files;
    for (size_t first = 0, end = 0; first < scan->listing->count; first = end) {
        const char *series = files[first]->series;
        bool has_news = false;
        for (; end < scan->listing->count && strcmp(files[end]->series, series) == 0; end++)
            has_news |= files[end]->input && is_free(scan, files[end]);
        for (size_t i = first; has_news && end - first > 1 && i < end; i++) {
            struct file_metadata now;
            if (!file_metadata_read(AT_FDCWD, files[i]->path, &now) ||
                now.inode != files[i]->metadata.inode || now.born != files[i]->metadata.born)
                file_scan_put_off(scan, series);
        }
    }
}

static void join_series(struct scan *scan, const char *name, struct followed_file *file)
{
    struct series *series = file_scan_series(scan, name);
    if (!file->lost_at && !file->is_finished)
        add_text(scan, &series->found, file);
    if (file->is_copy)
        return;
    series->member = file;
    series->modified = MAX(series->modified, file->metadata.modified);
}

bool file_scan_match(struct file_tracker *tracker, const struct file_plan *plan,
                     struct file_listing *listing)
{
    struct scan scan = {.tracker = tracker,
                        .plan = plan,
                        .listing = listing,
                        .own = own_output_resolve(&plan->own),
                        .is_settled = true};
    file_metadata_read(STDOUT_FILENO, "", &scan.own_streams[0]);
    file_metadata_read(STDERR_FILENO, "", &scan.own_streams[1]);
    for (size_t i = 0; i < tracker->count; i++)
        file_watch_remove_file(&tracker->watch, tracker->files[i]);
    for (size_t i = 0; i < tracker->count; i++) {
        if (!tracker->files[i]->is_finished)
            find_by_inode(&scan, tracker->files[i]);
        followed_file_rest(tracker->files[i]);
    }
    if (listing->count)
        qsort((void *)listing->files, listing->count, sizeof(struct listed_file *), compare_listed);
    put_off_moving_series(&scan);
    for (enum round round = ROUND_NEARBY; scan.has_lost && round < ROUND_COUNT; round++) {
        for (size_t i = 0; i < listing->count; i++) {
            if (is_free(&scan, listing->files[i]))
                find_by_content(&scan, listing->files[i], round);
        }
        find_in_copies(&scan, round);
    }
    for (size_t i = 0; i < tracker->count; i++) {
        struct followed_file *file = tracker->files[i];
        join_series(&scan, file->series, file);
        if (file->is_rotated && !file->lost_at)
            join_series(&scan, file_listing_keep(listing, rotated_file_series(file->path)), file);
    }
    for (size_t i = 0; i < listing->count; i++) {
        if (is_free(&scan, listing->files[i]))
            file_scan_take_up(&scan, listing->files[i]);
    }
    name_table_free(&scan.series);
    buffer_free(&scan.own.patterns);
    return scan.is_settled;
}
