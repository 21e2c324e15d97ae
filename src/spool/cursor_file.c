#include "spool/cursor_file.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"

/* The order of the values in the file. */
enum { POSITION, BORN, UNTIL, OFFER_LIMIT, RECEIPT_POSITION, RECEIPT_SERIAL };

static struct marker marker_of(const struct cursor_file *file, const struct spool_id *id,
                               struct saved_cursor saved)
{
    return (struct marker){.spool_id = *id,
                           .sequence = file->marker.sequence,
                           .values = {[POSITION] = saved.position,
                                      [BORN] = saved.born,
                                      [UNTIL] = saved.until,
                                      [OFFER_LIMIT] = saved.offer_limit,
                                      [RECEIPT_POSITION] = saved.receipt.position,
                                      [RECEIPT_SERIAL] = saved.receipt.serial}};
}

bool cursor_file_load(struct cursor_file *file, const struct spool_id *id,
                      struct saved_cursor *saved, struct error *error)
{
    file->exists = true;
    enum marker_state state = marker_load(file->path, &file->marker, error);
    const uint64_t *values = file->marker.values;
    if (state == MARKER_SOUND && memcmp(&file->marker.spool_id, id, sizeof *id) == 0)
        *saved =
            (struct saved_cursor){.position = values[POSITION],
                                  .born = values[BORN],
                                  .until = values[UNTIL],
                                  .offer_limit = values[OFFER_LIMIT],
                                  .receipt = {values[RECEIPT_POSITION], values[RECEIPT_SERIAL]}};
    else if (state != MARKER_FAILED)
        files_set_aside(file->path,
                        "its sink starts from the oldest record in the spool and may repeat some");
    return state != MARKER_FAILED;
}

bool cursor_file_create(struct cursor_file *file, const struct spool_id *id,
                        struct saved_cursor saved, struct error *error)
{
    if (!file->path)
        return true;
    file->marker = marker_of(file, id, saved);
    file->exists = marker_create(file->path, &file->marker, error);
    return file->exists;
}

bool cursor_file_update(struct cursor_file *file, const struct spool_id *id,
                        struct saved_cursor saved, struct error *error)
{
    struct marker marker = marker_of(file, id, saved);
    if (!file->exists || memcmp(&marker, &file->marker, sizeof marker) == 0)
        return true;
    if (!marker_save(file->path, &marker, error))
        return false;
    file->marker = marker;
    return true;
}

/* The sync keeps a power cut from bringing back a backlog that the admin has let go. */
bool cursor_file_remove(struct cursor_file *file, struct error *error)
{
    if (file->exists &&
        ((unlink(file->path) != 0 && errno != ENOENT) || !files_sync_parent(file->path)))
        return files_explain(error, "remove", file->path);
    file->exists = false;
    return true;
}

uint64_t cursor_file_offer_limit(const struct cursor_file *file)
{
    return file->marker.values[OFFER_LIMIT];
}
