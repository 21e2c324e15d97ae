#include "input/file/file_tracker.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/notice.h"
#include "input/file/file_scan.h"
#include "input/file/rotated_file.h"
#include "spool/bookmarks.h"

#define PATTERN_PREFIX "file-pattern:"
#define NOTICE_KIND "file"

/* How long a lost text is remembered: once it is known to be gone, while it may come back, and
 * while its disk seems not to be mounted. */
#define GONE_MEMORY (5 * SECOND)
#define LOST_MEMORY MINUTE
#define UNMOUNTED_MEMORY (7 * DAY)

enum { MOST_PASSES = 4 };

void file_tracker_add(struct file_tracker *tracker, struct followed_file *file)
{
    tracker->files =
        memory_resize((void *)tracker->files, tracker->count + 1, sizeof(struct followed_file *));
    tracker->files[tracker->count++] = file;
    tracker->last_id = MAX(tracker->last_id, file->id);
}

static void load_file(void *context, struct slice key, struct slice value)
{
    struct followed_file *file = followed_file_load(key, value);
    if (file)
        file_tracker_add(context, file);
}

static void load_pattern(void *context, struct slice key, struct slice value)
{
    (void)value;
    struct file_tracker *tracker = context;
    buffer_append(&tracker->patterns, slice_after(key, strlen(PATTERN_PREFIX)));
    buffer_append_byte(&tracker->patterns, '\0');
}

void file_tracker_load(struct file_tracker *tracker, struct spool *spool)
{
    spool_visit_bookmarks(spool, SLICE(FOLLOWED_FILE_PREFIX), load_file, tracker);
    spool_visit_bookmarks(spool, SLICE(PATTERN_PREFIX), load_pattern, tracker);
    buffer_append(&tracker->saved_patterns, buffer_slice(&tracker->patterns));
}

static bool is_listed(const struct buffer *list, const char *sought)
{
    FOR_EACH_TEXT (text, list) {
        if (strcmp(text, sought) == 0)
            return true;
    }
    return false;
}

/* Saves, with that value, the patterns of one list that the other lacks. */
static void save_patterns(const struct buffer *list, const struct buffer *other, struct slice value,
                          struct batch_builder *batch)
{
    FOR_EACH_TEXT (pattern, list) {
        if (is_listed(other, pattern))
            continue;
        char *key = memory_printf(PATTERN_PREFIX "%s", pattern);
        batch_add_bookmark(batch, slice_from_text(key), value);
        free(key);
    }
}

static void link_series(struct file_tracker *tracker)
{
    struct followed_file *next = NULL;
    for (size_t i = tracker->count; i--;) {
        struct followed_file *file = tracker->files[i];
        file->older = NULL;
        if (file->is_copy)
            continue;
        /* Numbers alone, as in worker.1.log and worker.2.log, may be those of several writers. */
        file->is_superseded = next && strcmp(file->series, next->series) == 0 &&
                              (file->is_rotated || file->lost_at || next->is_superseded ||
                               !rotated_file_is_counted(next->path));
        if (file->is_superseded)
            next->older = file;
        next = file;
    }
}

void file_tracker_save(struct file_tracker *tracker, struct batch_builder *batch)
{
    size_t kept = 0;
    size_t count = tracker->count;
    for (size_t i = 0; i < count; i++) {
        struct followed_file *file = tracker->files[i];
        if (file->is_unsaved || file->is_finished)
            followed_file_save(file, batch);
        if (!file->is_finished) {
            tracker->files[kept++] = file;
            continue;
        }
        file_watch_remove_file(&tracker->watch, file);
        followed_file_free(file);
    }
    tracker->count = kept;
    if (kept < count)
        link_series(tracker);
    save_patterns(&tracker->patterns, &tracker->saved_patterns, SLICE("\1"), batch);
    save_patterns(&tracker->saved_patterns, &tracker->patterns, SLICE(""), batch);
    tracker->saved_patterns.length = 0;
    if (tracker->patterns.data)
        buffer_append(&tracker->saved_patterns, buffer_slice(&tracker->patterns));
}

/*
 * Lists the folders where the file may be now. If it is open, /proc tells where it has been moved
 * to.
 */
static void list_around(struct file_listing *listing, struct followed_file *file)
{
    char target[PATH_MAX] = {0};
    char descriptor[sizeof "/proc/self/fd/2147483647"];
    if (file->lost_at && file->content) {
        snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", file->content->fd);
        if (readlink(descriptor, target, sizeof target - 1) > 0)
            file_listing_add_neighbours(listing, target, false);
    }
    if (!file_listing_find_path(listing, slice_from_text(file->path)) || file->lost_at)
        file_listing_add_neighbours(listing, file->path, file->lost_at);
    if (file->lost_at)
        file_listing_add_neighbours(listing, file->series, true);
}

static bool is_out_of_reach(const struct followed_file *file)
{
    char *path = memory_strdup(file->path);
    struct stat status;
    int result;
    while ((result = stat(path, &status)) != 0 && errno == ENOENT && path[1]) {
        char *parent = files_parent(path);
        free(path);
        path = parent;
    }
    free(path);
    return result != 0 || status.st_dev != file->metadata.device;
}

/*
 * Schedules the last turn of a file that has been lost for long enough. That turn sends its unsent
 * text and finishes it.
 */
static void expire(struct followed_file *file)
{
    file->fate = file->lost_at ? NAME_VACATED : file->fate;
    int64_t age = clock_steady() - MAX(file->lost_at, file->grown_at);
    if (!file->lost_at || (file->content && file->input && file->position.offset < file->size) ||
        age < (file->is_gone ? GONE_MEMORY : LOST_MEMORY) ||
        (!file->is_gone && age < UNMOUNTED_MEMORY && is_out_of_reach(file)))
        return;
    file->is_expired = true;
    file->due = 0;
}

static int compare_files(const void *untyped_a, const void *untyped_b)
{
    const struct followed_file *a = *(const struct followed_file *const *)untyped_a;
    const struct followed_file *b = *(const struct followed_file *const *)untyped_b;
    int order = strcmp(a->series, b->series);
    if (!order)
        order = !a->lost_at - !b->lost_at;
    if (!order && !a->lost_at)
        order = rotated_file_compare(a->series, a->path, b->path);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

static void report(struct file_tracker *tracker, const struct file_listing *listing)
{
    struct buffer subjects = {0};
    const char *path = NULL;
    size_t shown = 0;
    FOR_EACH_TEXT (text, &listing->troubles) {
        if (path) {
            notice_raise(NOTICE_KIND, path, "%s", text);
            buffer_printf(&subjects, "%s%c", path, '\0');
            shown++;
        }
        path = path ? NULL : text;
    }
    if (listing->trouble_count > shown) {
        notice_raise(NOTICE_KIND, "", "%zu more files or folders cannot be followed",
                     listing->trouble_count - shown);
        buffer_append_byte(&subjects, '\0');
    }
    FOR_EACH_TEXT (subject, &tracker->troubles) {
        if (!is_listed(&subjects, subject))
            notice_withdraw(NOTICE_KIND, subject);
    }
    buffer_free(&tracker->troubles);
    tracker->troubles = subjects;
}

bool file_tracker_scan(struct file_tracker *tracker, const struct file_plan *plan)
{
    struct buffer scanned = {0};
    bool is_settled = false;
    for (unsigned pass = 1; pass <= MOST_PASSES && !is_settled; pass++) {
        struct file_listing listing = {.watch = &tracker->watch};
        scanned.length = 0;
        for (size_t i = 0; i < plan->count; i++) {
            FOR_EACH_TEXT (pattern, &plan->inputs[i].patterns) {
                bool is_known = is_listed(&tracker->patterns, pattern);
                if (file_listing_add_pattern(&listing, &plan->inputs[i], pattern, !is_known) ||
                    is_known)
                    buffer_printf(&scanned, "%s%c", pattern, '\0');
            }
        }
        for (size_t i = 0; i < tracker->count; i++)
            list_around(&listing, tracker->files[i]);
        is_settled = file_scan_match(tracker, plan, &listing);
        if (is_settled || pass == MOST_PASSES)
            report(tracker, &listing);
        file_listing_free(&listing);
    }
    file_watch_renew(&tracker->watch);
    buffer_free(&tracker->patterns);
    tracker->patterns = scanned;
    for (size_t i = 0; is_settled && i < tracker->count; i++)
        expire(tracker->files[i]);
    if (tracker->count)
        qsort((void *)tracker->files, tracker->count, sizeof(struct followed_file *),
              compare_files);
    link_series(tracker);
    return is_settled;
}

void file_tracker_release(struct file_tracker *tracker)
{
    for (size_t i = 0; i < tracker->count; i++) {
        file_watch_remove_file(&tracker->watch, tracker->files[i]);
        followed_file_free(tracker->files[i]);
    }
    free((void *)tracker->files);
    file_watch_close(&tracker->watch);
    buffer_free(&tracker->patterns);
    buffer_free(&tracker->saved_patterns);
    buffer_free(&tracker->troubles);
}
