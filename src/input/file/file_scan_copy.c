/* Tells a copy, as by copytruncate, a compressor at work, cp or zcat, from a file with new lines.
 *
 * Content alone does not tell, since two runs of a program may write the same. But a rotated file
 * of another run must have been the live one, and so can only turn up with a rotation. */
#include <errno.h>

#include "input/file/file_scan_parts.h"

struct newcomer {
    const struct listed_file *listed;
    struct file_content *content;
    struct slice head;
    struct fingerprint print; /* of all its text, once that has been needed */
};

static bool repeats(struct newcomer *newcomer, struct file_content *original)
{
    struct file_content *content = newcomer->content;
    if (!slice_equals(file_content_view(original, 0, newcomer->head.length), newcomer->head))
        return false;
    if (!newcomer->print.length)
        newcomer->print =
            fingerprint_take(content, content->unpacker ? file_content_skip(content, UINT64_MAX)
                                                        : newcomer->listed->metadata.size);
    return newcomer->print.length && fingerprint_fits(&newcomer->print, original);
}

/* The original's fingerprint is made to cover the copy. So a truncation of lines that are still
 * unread is noticed, and the copy is then found to hold them. */
static enum copy_verdict accept_copy(const struct newcomer *newcomer,
                                     struct followed_file *original)
{
    if (newcomer->print.length > original->print.length && !original->is_passed_over) {
        original->print = newcomer->print;
        original->is_unsaved = true;
    }
    return IS_COPY;
}

static enum copy_verdict compare(struct newcomer *newcomer, struct followed_file *known)
{
    if (!fingerprint_fits_head(&known->print, newcomer->head))
        return NO_COPY;
    struct file_content *original = file_content_open(known->path, &known->metadata);
    if (!original)
        return errno == ESTALE ? SERIES_IS_MOVING : NO_COPY;
    bool is_copy = repeats(newcomer, original);
    /* A truncation may have come since this scan checked the file. */
    bool is_intact = known->is_packed || fingerprint_fits(&known->print, original);
    file_content_close(original);
    if (is_intact)
        return is_copy ? accept_copy(newcomer, known) : NO_COPY;
    known->metadata.changed = 0;
    return SERIES_IS_MOVING;
}

static enum copy_verdict compare_with_new(struct newcomer *newcomer, const struct listed_file *live)
{
    /* A file that is older only begins like it. A packed one does not show its true age. */
    if (newcomer->content->unpacker || newcomer->listed->metadata.born < live->metadata.born)
        return NO_COPY;
    struct file_content *original = file_content_open(live->path, &live->metadata);
    if (!original)
        return errno == ESTALE ? SERIES_IS_MOVING : NO_COPY;
    bool is_copy = repeats(newcomer, original);
    file_content_close(original);
    return is_copy ? TOO_SOON_TO_TELL : NO_COPY;
}

/* A file that a pattern names may have a writer of its own. An empty live file may have been filled
 * and emptied unseen, but only after its rotated file was last written. */
static bool may_be_another_run(const struct newcomer *newcomer, const struct listed_file *live)
{
    const struct listed_file *listed = newcomer->listed;
    return (listed->is_match && !newcomer->content->unpacker) || !live || !live->file ||
           (!live->file->print.length && live->metadata.modified >= listed->metadata.modified);
}

/* No rotation packs a later file before an earlier one, and unpacking keeps a file's time. */
static bool may_be_other_packing(const struct newcomer *newcomer, const struct followed_file *known)
{
    return known->is_packed ? known->metadata.modified == newcomer->listed->metadata.modified
                            : newcomer->content->unpacker != NULL;
}

enum copy_verdict file_scan_judge_copy(struct scan *scan, const struct listed_file *listed,
                                       struct file_content *content, const char *home)
{
    const struct listed_file *live = file_listing_find_path(scan->listing, slice_from_text(home));
    if (live == listed)
        return NO_COPY;
    struct buffer head = {0};
    buffer_append(&head, file_content_view(content, 0, FINGERPRINT_HEAD));
    /* A compressor's first bytes hold no text yet. A larger file with none is damaged. */
    if (!head.length) {
        buffer_free(&head);
        return content->unpacker && listed->metadata.size < KIB ? IS_COPY : NO_COPY;
    }
    struct newcomer newcomer = {listed, content, buffer_slice(&head), {0}};
    enum copy_verdict verdict = live && !live->file ? compare_with_new(&newcomer, live) : NO_COPY;
    bool may_be_run = may_be_another_run(&newcomer, live);
    for (const struct text_list *known = file_scan_series(scan, home)->found;
         known && verdict == NO_COPY; known = known->next) {
        if (!may_be_run || strcmp(known->file->path, home) == 0 ||
            may_be_other_packing(&newcomer, known->file))
            verdict = compare(&newcomer, known->file);
    }
    buffer_free(&head);
    return verdict;
}
