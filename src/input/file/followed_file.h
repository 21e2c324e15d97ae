/*
 * A followed file. What is followed is its content, called its "text", through whatever names and
 * copies rotation gives it.
 */
#pragma once

#include "base/name_table.h"
#include "input/file/file_content.h"
#include "input/file/file_plan.h"
#include "input/file/line_cutter.h"

#define FOLLOWED_FILE_PREFIX "file:"

/* What is known of a file's name since a scan last found the file. */
enum name_fate {
    NAME_UNKNOWN,
    NAME_TAKEN_OVER, /* another file was renamed over it, as by rsync or an editor */
    NAME_VACATED,    /* the name was unused for a time, so any file there is new */
};

struct followed_file {
    /* These are in its bookmark. */
    uint64_t id;
    char *name;   /* the path that matched a pattern */
    char *series; /* see rotated_file.h; this and `path` have no links in them */
    char *path;   /* where it was last seen */
    /* As of the last check. The inode is 0 once the file has another text. */
    struct file_metadata metadata;
    struct fingerprint print;
    struct file_position position;
    bool is_rotated;
    bool is_packed;
    bool is_passed_over; /* no more of it is to be read */
    bool is_copy;        /* it is passed over because another followed file held all of it */

    const struct file_input *input; /* NULL while no pattern has it */
    struct file_content *content;   /* NULL while it is closed */
    struct followed_file *older;    /* the one before it in its series */
    struct buffer labels;           /* empty until they are needed */
    struct buffer unsent;           /* the text past its position, in case the file vanishes */
    struct name_entry watch;        /* see file_watch.h */
    char *watch_key;
    uint64_t size; /* the latest that is known */
    int64_t due;   /* its next turn, or NEVER; all times are steady ones */
    int64_t grown_at;
    uint64_t grown_to;
    int64_t lost_at; /* since when no scan has seen it, or 0 */
    int failure;     /* the errno of its last turn */
    enum name_fate fate;
    bool has_backlog;
    bool is_misplaced; /* its last turn did not find it */
    bool is_binary;
    bool is_unsaved;
    bool is_gone;       /* its text is known to have been deleted or truncated */
    bool is_superseded; /* its writer has gone on to a later file of its series */
    bool is_expired;    /* it has been lost for so long that its next turn is its last */
    bool is_finished;   /* it is to be forgotten */
};

/* Gives NULL if the bookmark is not one that this version wrote. */
struct followed_file *followed_file_load(struct slice key, struct slice value);
void followed_file_free(struct followed_file *file);

/* Adds the file's bookmark to the batch, or the bookmark's deletion if the file `is_finished`. */
void followed_file_save(struct followed_file *file, struct batch_builder *batch);

/* Sets one of its paths to a copy of `text`. Gives whether that is a change. */
bool followed_file_set(struct followed_file *file, char **path, const char *text);

/* Opens it unless it is open. Sets errno as file_content_open does. */
bool followed_file_open(struct followed_file *file);
void followed_file_close(struct followed_file *file);

/*
 * Closes the file if it is not to be read, or descriptors are short. Otherwise it stays open, so
 * that it can be read even after it has been deleted.
 */
void followed_file_rest(struct followed_file *file);

/* Gives it a turn soon, unless it is not to be read. */
static inline void followed_file_wake(struct followed_file *file)
{
    if (file->input && !file->is_passed_over && !file->has_backlog) {
        file->due = 0;
        file->has_backlog = true;
    }
}

/* Notes that its inode holds another text now. */
void followed_file_note_truncated(struct followed_file *file);

/* What its records have in common, as a JSON object. */
struct slice followed_file_labels(struct followed_file *file);
