#include "input/file/file_reader.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diag.h"
#include "logfile/file_kind.h"

#define TURN_SIZE (192 * KIB)
#define LONGEST_UNSENT (64 * KIB)

/*
 * How long a file must be quiet before its last record stops waiting for a trace to begin, for the
 * rest of a trace, and (in a rotated file) for the end of its line.
 */
#define TRACE_WAIT (200 * MILLISECOND)
#define TRACE_END_WAIT (2 * SECOND)
#define LINE_END_WAIT (4 * SECOND)

/*
 * The state at the end of a file, by how long it has been quiet. Sets `due` to when that state will
 * change.
 */
static enum stream_state state_at_end(const struct followed_file *file, int64_t now, int64_t *due)
{
    static const int64_t waits[] = {TRACE_WAIT, TRACE_END_WAIT, LINE_END_WAIT};
    static const enum stream_state states[] = {STREAM_FLOWING, STREAM_PAUSED, STREAM_SILENT};
    bool is_retired = file->is_rotated || file->is_superseded || file->lost_at;
    *due = NEVER;
    if (file->is_packed) {
        /* Its compressor may still be at work, or its last line go on in the next file. */
        bool may_go_on =
            unpacker_failure(file->content->unpacker) || file->position.is_container_log;
        *due = file->grown_at + LINE_END_WAIT;
        return may_go_on && now < *due ? STREAM_SILENT : STREAM_CLOSED;
    }
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        if (now - file->grown_at < waits[i]) {
            *due = file->grown_at + waits[i];
            return states[i];
        }
    }
    return is_retired ? STREAM_CLOSED : STREAM_SILENT;
}

static struct slice first_lines(struct slice text, uint64_t count)
{
    struct slice rest = text;
    for (struct slice line; count; count--) {
        if (!line_cutter_take(&rest, false, &line))
            return text;
    }
    return slice_head(text, text.length - rest.length);
}

/* Checks after a read that the file was not truncated before it, however much it has grown since.
 */
static bool is_same_text(struct followed_file *file)
{
    struct file_content checker = {.fd = file->content->fd};
    bool fits = file->is_packed || fingerprint_fits(&file->print, &checker);
    buffer_free(&checker.bytes);
    file->failure = file->content->failure ? file->content->failure : checker.failure;
    if (file->failure)
        followed_file_close(file);
    else if (!fits)
        followed_file_note_truncated(file);
    return fits && !file->failure;
}

static void detect_format(struct followed_file *file, struct slice text)
{
    if (file->position.is_container_log)
        return;
    line_cutter_detect(&file->position, text);
    if (file->position.is_container_log)
        file->labels.length = 0;
}

static void finish_packed(struct followed_file *file)
{
    const struct error *failure = unpacker_failure(file->content->unpacker);
    if (failure)
        diag(DIAG_WARNING, "%s: %s", file->path, failure->text);
    file->is_passed_over = file->is_unsaved = true;
    file->due = NEVER;
}

/* Reads more and more until the position moves or the file ends. */
static bool read_some(struct followed_file *file, struct file_intake *intake, uint64_t allowance)
{
    const struct file_input *input = file->input;
    uint64_t offset = file->position.offset;
    uint64_t from = file->print.length < FINGERPRINT_HEAD ? 0 : fingerprint_reach(offset);
    size_t most = line_cutter_window(input->max_record);
    /* A file that could not be read at the first look has no fingerprint yet. */
    if (from == 0 && offset > FINGERPRINT_HEAD) {
        file->print = fingerprint_take(file->content, offset);
        from = fingerprint_reach(offset);
    }
    uint64_t lines = allowance;
    for (size_t size = TURN_SIZE;; size = MIN(2 * size, most), lines += MIN(lines, most)) {
        struct slice read = file_content_view(file->content, from, offset - from + size);
        if (!is_same_text(file))
            return false;
        struct slice text = slice_after(read, MIN(offset - from, read.length));
        file->is_binary =
            offset == 0 && file_kind_of_binary(slice_head(text, FINGERPRINT_HEAD), file->path);
        if (file->is_binary)
            return true;
        int64_t now = clock_steady();
        uint64_t known = MAX(file->size, from + read.length);
        if (known > file->grown_to || !file->grown_at) {
            file->grown_at = now;
            file->grown_to = known;
        }
        fingerprint_extend(&file->print, from, read);
        bool is_at_end = text.length < size;
        if (allowance != UINT64_MAX && (size < most || is_at_end)) {
            struct slice allowed = first_lines(text, lines + 1);
            is_at_end &= allowed.length == text.length || size == most;
            text = size < most ? allowed : text;
        }
        detect_format(file, text);
        int64_t due = 0;
        enum stream_state state = is_at_end ? state_at_end(file, now, &due) : STREAM_FLOWING;
        uint32_t records = file_intake_add(intake, file, text, state);
        if (input->quota.rate.count)
            rate_limiter_charge(intake->limiter, &input->quota, now, records);
        struct slice unsent = slice_after(text, file->position.offset - offset);
        if (!is_at_end && unsent.length == text.length && size < most)
            continue;
        buffer_free(&file->unsent);
        if (is_at_end && (unsent.length <= LONGEST_UNSENT || file->position.is_container_log))
            buffer_append(&file->unsent, unsent);
        file->has_backlog = !is_at_end;
        bool has_taken_all = is_at_end && unsent.length == 0;
        file->due = has_taken_all && !file->is_packed ? NEVER : due;
        if (file->is_packed && (state == STREAM_CLOSED ||
                                (has_taken_all && !unpacker_failure(file->content->unpacker))))
            finish_packed(file);
        return true;
    }
}

/* The last record of a rotated file goes before the first of the next. */
static void flush_older(struct followed_file *older, struct file_intake *intake)
{
    for (; older; older = older->older) {
        if (!older->input || older->unsent.length == 0)
            continue;
        uint64_t offset = older->position.offset;
        file_intake_add(intake, older, buffer_slice(&older->unsent), STREAM_SILENT);
        buffer_drop_front(&older->unsent, older->position.offset - offset);
    }
}

bool file_reader_take_turn(struct followed_file *file, struct file_intake *intake)
{
    int64_t wait = 0;
    const struct quota *quota = file->input ? &file->input->quota : NULL;
    uint64_t allowance = quota && quota->rate.count
                             ? rate_limiter_allowance(intake->limiter, quota, clock_steady(), &wait)
                             : UINT64_MAX;
    if (allowance == 0) {
        file->due = clock_steady() + wait;
        return true;
    }
    file->due = NEVER;
    file->has_backlog = false;
    if (file->is_expired && file->lost_at) {
        if (file->input)
            file_intake_add(intake, file, buffer_slice(&file->unsent), STREAM_CLOSED);
        file->is_finished = true;
    }
    file->is_expired = false;
    if (!file->input || file->is_passed_over || file->is_finished ||
        (file->lost_at && !file->content) || !file->metadata.inode)
        return true;
    struct file_metadata metadata;
    if (!followed_file_open(file) || !file_metadata_read(file->content->fd, "", &metadata)) {
        bool is_news = file->failure != errno;
        file->failure = errno;
        /* A misplaced file holds back the next of its series until a scan finds it again. */
        file->is_misplaced = errno == ESTALE;
        followed_file_close(file);
        return !is_news && !file->is_misplaced;
    }
    file->size = metadata.size;
    file->metadata.modified =
        metadata.size >= file->print.length ? metadata.modified : file->metadata.modified;
    file->is_gone = metadata.links == 0;
    bool was_troubled = file->is_binary || file->failure;
    if (file->size > file->position.offset && (file->position.offset == 0 || !file->grown_at))
        flush_older(file->older, intake);
    bool is_read = read_some(file, intake, allowance);
    followed_file_rest(file);
    return file->metadata.inode && was_troubled == (file->is_binary || !is_read);
}
