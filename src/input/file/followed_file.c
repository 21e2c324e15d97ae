#include "input/file/followed_file.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "logfile/file_kind.h"
#include "record/format/json_writer.h"
#include "spool/bookmarks.h"

enum { BOOKMARK_VERSION = 1, MOST_OPEN = 256, MOST_UNPACKING = 4, SHARE_OF_DESCRIPTORS = 8 };

/* Only the follower's thread uses these, and there is one in a process. */
static size_t open_count;
static size_t unpacking_count;

/* The numbers and flags of a bookmark, in the order of docs/spool-format.md. */
#define AT(member) offsetof(struct followed_file, member)
static const size_t numbers[] = {AT(metadata.device),
                                 AT(metadata.inode),
                                 AT(metadata.born),
                                 AT(metadata.modified),
                                 AT(metadata.size),
                                 AT(print.length),
                                 AT(position.offset),
                                 AT(position.streams[0].offset),
                                 AT(position.streams[1].offset)};
static const size_t flags[] = {AT(is_rotated),
                               AT(is_packed),
                               AT(is_passed_over),
                               AT(is_copy),
                               AT(print.is_marked_utf8),
                               AT(position.is_skipping),
                               AT(position.is_container_log),
                               AT(position.streams[0].is_skipping),
                               AT(position.streams[1].is_skipping)};

void followed_file_save(struct followed_file *file, struct batch_builder *batch)
{
    struct buffer key = {0};
    struct buffer value = {0};
    buffer_printf(&key, FOLLOWED_FILE_PREFIX "%" PRIu64, file->id);
    if (!file->is_finished) {
        buffer_append_byte(&value, BOOKMARK_VERSION);
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            wire_put_varint(&value, *(const uint64_t *)(const void *)((char *)file + numbers[i]));
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            buffer_append_byte(&value, ((char *)file)[flags[i]]);
        for (size_t i = 0; i < FINGERPRINT_MARKS; i++)
            wire_put_u32(&value, file->print.marks[i]);
        wire_put_u32(&value, file->print.tail);
        const char *paths[] = {file->name, file->series, file->path};
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            wire_put_short_string(
                &value, slice_from_text(i && strcmp(paths[i], paths[i - 1]) == 0 ? "" : paths[i]));
    }
    batch_add_bookmark(batch, buffer_slice(&key), buffer_slice(&value));
    file->is_unsaved = false;
    buffer_free(&key);
    buffer_free(&value);
}

struct followed_file *followed_file_load(struct slice key, struct slice value)
{
    struct wire_reader reader = {.rest = value};
    if (wire_take_u8(&reader) != BOOKMARK_VERSION)
        return NULL;
    struct followed_file *file = memory_zeroed(sizeof *file);
    char *id = slice_to_text(slice_after(key, strlen(FOLLOWED_FILE_PREFIX)));
    file->id = strtoull(id, NULL, 10);
    free(id);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *(uint64_t *)(void *)((char *)file + numbers[i]) = wire_take_varint(&reader);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *(bool *)((char *)file + flags[i]) = wire_take_u8(&reader);
    for (size_t i = 0; i < FINGERPRINT_MARKS; i++)
        file->print.marks[i] = wire_take_u32(&reader);
    file->print.tail = wire_take_u32(&reader);
    char **paths[] = {&file->name, &file->series, &file->path};
    struct slice path = SLICE("");
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct slice stored = wire_take_short_string(&reader);
        path = stored.length ? stored : path;
        *paths[i] = slice_to_text(path);
    }
    file->due = NEVER;
    if (!reader.failed && *file->name)
        return file;
    followed_file_free(file);
    return NULL;
}

void followed_file_free(struct followed_file *file)
{
    followed_file_close(file);
    buffer_free(&file->labels);
    buffer_free(&file->unsent);
    free(file->name);
    free(file->series);
    free(file->path);
    free(file);
}

bool followed_file_set(struct followed_file *file, char **path, const char *text)
{
    if (*path && strcmp(*path, text) == 0)
        return false;
    free(*path);
    *path = memory_strdup(text);
    file->labels.length = 0;
    file->is_unsaved = true;
    return true;
}

bool followed_file_open(struct followed_file *file)
{
    if (!file->content && (file->content = file_content_open(file->path, &file->metadata))) {
        open_count++;
        unpacking_count += file->content->unpacker != NULL;
        descriptors_take(DESCRIPTORS_FILES, true);
    }
    return file->content;
}

void followed_file_close(struct followed_file *file)
{
    if (!file->content)
        return;
    open_count--;
    unpacking_count -= file->content->unpacker != NULL;
    descriptors_give_back(DESCRIPTORS_FILES);
    file_content_close(file->content);
    file->content = NULL;
}

void followed_file_rest(struct followed_file *file)
{
    if (!file->content)
        return;
    if (file->content->unpacker) {
        /*
         * A compressed file stays open while it has a backlog, since reopening means decompressing
         * it from the start.
         */
        if (!file->has_backlog || unpacking_count > MOST_UNPACKING)
            followed_file_close(file);
        return;
    }
    buffer_free(&file->content->bytes);
    /* Idle files leave half of the room to busy ones. */
    size_t most = MIN(MOST_OPEN, descriptors_shared() / SHARE_OF_DESCRIPTORS);
    bool is_idle = !file->has_backlog && clock_steady() - file->grown_at > MINUTE;
    if (!file->lost_at && (!file->input || file->is_passed_over || open_count > most >> is_idle))
        followed_file_close(file);
}

void followed_file_note_truncated(struct followed_file *file)
{
    followed_file_close(file);
    file->metadata.inode = 0;
    file->is_gone = file->is_unsaved = true;
    file->has_backlog = false;
    file->due = NEVER;
}

struct slice followed_file_labels(struct followed_file *file)
{
    struct buffer *labels = &file->labels;
    if (labels->length)
        return buffer_slice(labels);
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, sizeof host - 1);
    json_open(labels, NULL, '{');
    json_string(labels, "host", slice_from_text(host));
    json_string(labels, "file", slice_from_text(file->name));
    /* A container's name stands in for the app. */
    if (!file->position.is_container_log ||
        (container_line_add_labels(file->name, labels).length == 0 &&
         container_line_add_labels(file->series, labels).length == 0)) {
        struct slice app = file_kind_app(file->name);
        if (app.length == 0) {
            const char *name = basename(file->name);
            app = (struct slice){name, strcspn(name, ".")};
        }
        json_string(labels, "app", app);
    }
    json_close(labels, '}');
    return buffer_slice(labels);
}
