#include "input/file/lost_text.h"

#include "base/clock.h"
#include "input/file/rotated_file.h"

/* A shorter text may well start another file by chance. */
enum { TELLING_LENGTH = 128 };

/* How much later than the last write that was seen a copy without that write can have ended. */
#define COPY_SLACK_NANOSECONDS (2 * SECOND * 1000)

static bool has_same_inode(const struct followed_file *file, const struct sighting *sighting)
{
    return file->facts.inode == sighting->facts.inode && file->facts.born == sighting->facts.born;
}

static bool may_be_longer_edition(const struct followed_file *file, const struct sighting *sighting)
{
    if (!file->facts.inode || strcmp(file->path, sighting->path) != 0)
        return false;
    if (file->fate != NAME_UNKNOWN)
        return file->fate == NAME_TAKEN_OVER;
    /* An inode is reused only after its file has been deleted. */
    return file->print.length >= TELLING_LENGTH && file->facts.inode != sighting->facts.inode;
}

bool lost_text_may_be_in(const struct followed_file *file, const struct sighting *sighting)
{
    if (has_same_inode(file, sighting))
        return true;
    if (!file->print.length || !rotated_file_is_akin(file->series, sighting->path))
        return false;
    if (file->is_packed)
        return sighting->facts.size == file->facts.size;
    bool has_same_name = strcmp(basename(file->series), basename(sighting->path)) == 0;
    if (!has_same_name && sighting_is_live(sighting) && !file->is_gone)
        return false;
    if (sighting->facts.modified == file->facts.modified && file->facts.inode)
        return true;
    if (has_same_name || sighting_is_live(sighting))
        return may_be_longer_edition(file, sighting);
    return !file->is_rotated || !file->facts.inode ||
           sighting->path[rotated_file_unpacked(sighting->path).length] ||
           file->print.length >= TELLING_LENGTH;
}

uint64_t lost_text_short_copy(const struct followed_file *file, const struct sighting *sighting,
                              struct file_content *content)
{
    bool was_truncated = !file->facts.inode;
    if (!(was_truncated || (content->unpacker && !file->is_packed)) || sighting_is_live(sighting) ||
        sighting->facts.modified - COPY_SLACK_NANOSECONDS > file->facts.modified)
        return 0;
    uint64_t length = content->unpacker ? 0 : sighting->facts.size;
    for (size_t more = content->unpacker != NULL; more && length < file->print.length;
         length += more)
        more = file_content_view(content, length, MIB).length;
    return length < file->print.length && (was_truncated || length >= TELLING_LENGTH) ? length : 0;
}
