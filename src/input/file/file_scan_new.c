/* Starts to follow a file that holds no known text, unless it is a copy or was there before. */
#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diag.h"
#include "input/file/file_scan_parts.h"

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

void file_scan_take_up(struct scan *scan, struct listed_file *listed)
{
    const struct series *series = file_scan_series(scan, listed->series);
    const struct followed_file *member = series->member;
    /*
     * In a folder of rotated files (logrotate's olddir), a file is new only if it is no older than
     * the series' known files there.
     */
    bool is_away = member && strcmp(member->series, listed->series) != 0;
    const char *home = is_away ? member->series : listed->series;
    bool is_live = strcmp(listed->path, listed->series) == 0;
    if (series->is_moving || file_scan_series(scan, home)->is_moving ||
        (!listed->input &&
         (!member || !member->input || is_live || listed->metadata.modified < series->modified)) ||
        (!is_live && listed->metadata.size == 0) || file_scan_is_own(scan, listed))
        return;
    bool is_old = listed->is_first_look && !member;
    struct file_content *content = file_content_open(listed->path, &listed->metadata);
    if (!content && (errno == ESTALE || !is_old)) {
        file_scan_note_failure(scan, listed, home);
        return;
    }
    enum copy_verdict verdict =
        content ? file_scan_judge_copy(scan, listed, content, home) : NO_COPY;
    if (verdict == SERIES_IS_MOVING)
        file_scan_put_off(scan, home);
    if (verdict == SERIES_IS_MOVING || verdict == TOO_SOON_TO_TELL) {
        file_content_close(content);
        return;
    }
    struct followed_file *file = memory_zeroed(sizeof *file);
    *file = (struct followed_file){.id = ++scan->tracker->last_id,
                                   .due = NEVER,
                                   .is_packed = content && content->unpacker,
                                   .is_copy = verdict == IS_COPY,
                                   .is_rotated = !listed->is_match};
    followed_file_set(file, &file->name, listed->input ? listed->name : member->name);
    followed_file_set(file, &file->series, home);
    followed_file_set(file, &file->path, listed->path);
    file->is_passed_over = file->is_copy || (is_old && (!listed->is_match || file->is_packed));
    if (file->is_passed_over || (is_old && listed->input->starts_at_end))
        start_at_end(file, content, listed->metadata.size);
    static struct diag_limit limit;
    if (file->is_passed_over && listed->is_match && !file->is_copy)
        diag_limited(&limit, DIAG_INFO,
                     "%s was compressed before it was followed; `logpond import` reads it",
                     listed->name);
    file_content_close(content);
    file_tracker_add(scan->tracker, file);
    file_scan_attach(scan, file, listed);
    /*
     * The file is opened now, since with a full spool its turn may come only after it has been
     * deleted.
     */
    if (!file->is_packed && !file->is_passed_over)
        followed_file_open(file);
    followed_file_rest(file);
}
