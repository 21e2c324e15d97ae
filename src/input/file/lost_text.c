#include "input/file/lost_text.h"

#include "base/clock.h"
#include "input/file/rotated_file.h"

/* A shorter text may well start another file by chance. */
enum { TELLING_LENGTH = 128 };

/* A copy that lacks the last write can have been modified at most this long after that write. */
#define COPY_SLACK_NANOSECONDS (2 * SECOND * 1000)

static bool has_same_inode(const struct followed_file *file, const struct listed_file *listed)
{
    return file->metadata.inode == listed->metadata.inode &&
           file->metadata.born == listed->metadata.born;
}

static bool may_be_longer_edition(const struct followed_file *file,
                                  const struct listed_file *listed)
{
    if (!file->metadata.inode || strcmp(file->path, listed->path) != 0)
        return false;
    if (file->fate != NAME_UNKNOWN)
        return file->fate == NAME_TAKEN_OVER;
    /* An inode is reused only after its file has been deleted. */
    return file->print.length >= TELLING_LENGTH && file->metadata.inode != listed->metadata.inode;
}

bool lost_text_may_be_in(const struct followed_file *file, const struct listed_file *listed)
{
    /* A text that is still open has all of its lines, which a known copy may lack. */
    if (listed->first->file && (file->content || file->is_copy))
        return false;
    if (has_same_inode(file, listed))
        return true;
    if (file->is_copy &&
        (listed_file_is_live(listed) || listed->metadata.modified != file->metadata.modified))
        return false;
    if (!file->print.length || !slice_starts_with(slice_from_text(basename(listed->path)),
                                                  rotated_file_stem(file->series)))
        return false;
    if (file->is_packed)
        return listed->metadata.size == file->metadata.size || !listed_file_is_live(listed);
    bool has_same_name = strcmp(basename(file->series), basename(listed->path)) == 0;
    if (!has_same_name && listed_file_is_live(listed) && !file->is_gone)
        return false;
    if (listed->metadata.modified == file->metadata.modified && file->metadata.inode)
        return true;
    if (has_same_name || listed_file_is_live(listed))
        return may_be_longer_edition(file, listed);
    return !file->is_rotated || !file->metadata.inode ||
           listed->path[rotated_file_unpacked(listed->path).length] ||
           file->print.length >= TELLING_LENGTH;
}

bool lost_text_is_in(const struct followed_file *file, const struct listed_file *listed,
                     struct file_content *content)
{
    if (!file->is_packed)
        return fingerprint_fits(&file->print, content);
    if (content->unpacker &&
        (has_same_inode(file, listed) || listed->metadata.size == file->metadata.size))
        return true;
    /* It may have been unpacked, or packed anew, which keeps its time or else its name and length.
     */
    return fingerprint_fits(&file->print, content) &&
           (listed->metadata.modified == file->metadata.modified ||
            (slice_equals(rotated_file_unpacked(file->path), rotated_file_unpacked(listed->path)) &&
             !file_content_view(content, file->print.length, 1).length));
}

uint64_t lost_text_short_copy(const struct followed_file *file, const struct listed_file *listed,
                              struct file_content *content)
{
    bool was_truncated = !file->metadata.inode;
    if (!(was_truncated || (content->unpacker && !file->is_packed)) ||
        listed_file_is_live(listed) ||
        listed->metadata.modified - COPY_SLACK_NANOSECONDS > file->metadata.modified)
        return 0;
    uint64_t length =
        content->unpacker ? file_content_skip(content, file->print.length) : listed->metadata.size;
    return length < file->print.length && (was_truncated || length >= TELLING_LENGTH) ? length : 0;
}
