/* The live files of one sink: which exist, which are open, and which have lines waiting. It keeps
 * the ledger true as it writes them. It belongs to the sink's thread. */
#pragma once

#include "sink/file/appender.h"
#include "sink/file/checkpointer.h"
#include "sink/file/log_file.h"

struct file_set {
    const struct owner *owner;
    const struct log_folder *folder;
    struct name_table files;
    uint64_t written; /* bytes, since it was opened */
    bool replaying;
    bool is_new; /* its ledger was empty when it was opened */

    /* The rest is private. */
    struct sink_link *link;
    struct ledger *ledger;
    struct checkpointer *checkpointer;
    struct appender *appender; /* to be waited for before any open file is touched */
    uint64_t sequence;         /* of the newest entry */
    struct buffer entries;     /* to be stored before the next write */
    int64_t now;               /* on the steady clock, when the oldest waiting line came */

    TAILQ_HEAD(, log_file) open; /* the one written longest ago first */
    STAILQ_HEAD(, log_file) pending;
    LIST_HEAD(, log_file) dirty;
    size_t pending_bytes;
    size_t pending_files;
    size_t memory; /* that its files keep for lines */
    size_t dirty_files;
    uint64_t checkpointed; /* `written`, at the last checkpoint */
    int64_t checkpointed_at;
};

/* Fills in a zeroed set, which must not move, and is to be closed even if this fails. Confirms the
 * position that the ledger holds, and appends the ledger's LEDGER_ROTATED entries to `rotated`. */
bool file_set_open(struct file_set *set, const struct owner *owner, struct buffer *rotated,
                   struct error *error);

/* Returns whether it was open, and every line in its files is confirmed. */
bool file_set_close(struct file_set *set);

/* The file of that name below the folder, or NULL. */
static inline struct log_file *file_set_find(const struct file_set *set, struct slice name)
{
    return (struct log_file *)(void *)name_table_find(&set->files, name);
}

/* Walks the files; start with NULL. */
static inline struct log_file *file_set_next(const struct file_set *set,
                                             const struct log_file *file)
{
    return (struct log_file *)(void *)name_table_next(&set->files, file ? &file->entry : NULL);
}

/* Nothing is opened or made yet. */
struct log_file *file_set_add(struct file_set *set, struct slice name);

/* Adds a live file that the sink wrote under another ledger. */
void file_set_inherit(struct file_set *set, struct ledger_entry entry);

/* Gives the `order` for a file that is written to now. */
static inline uint64_t file_set_next_order(struct file_set *set)
{
    return ++set->sequence;
}

/* Finds or adds a file, which then stays in the set. */
struct log_file *file_set_hold(struct file_set *set, struct slice name);

/* Whether it has been given lines that may not be on stable storage. */
bool file_set_has_unsynced(const struct file_set *set, const struct log_file *file);

/* Whether every record that the file was given is confirmed, so that no replay needs to know of
 * the file. */
bool file_set_is_at_rest(const struct file_set *set, const struct log_file *file);

/* Frees a file that is at rest. The ledger forgets it too if it is `gone`. */
void file_set_remove(struct file_set *set, struct log_file *file, bool gone);

/* Gets a file with no lines waiting ready for `record`, making it if need be. A line must then be
 * appended to its `pending`. After a failure the set is still sound, and the file closed. */
bool file_set_ready(struct file_set *set, struct log_file *file, const struct record *record,
                    struct error *error);

/* Opens a settled file if need be, so that no other writer has it. */
bool file_set_lock(struct file_set *set, struct log_file *file, struct error *error);

/* Call this after each line that is appended to a file's `pending`. */
bool file_set_count_line(struct file_set *set, size_t length, struct error *error);

/* Writes out every waiting line, after every waiting entry. */
bool file_set_flush(struct file_set *set, struct error *error);

/* Adds an entry, with the next sequence number, to those that the next flush stores. */
void file_set_note(struct file_set *set, struct ledger_entry entry);

/* Settles a file: syncs it, and notes that its records before `position` are safe. No lines may
 * be waiting. */
bool file_set_settle(struct file_set *set, struct log_file *file, uint64_t position,
                     struct error *error);

/* For a settled file that has been renamed: its path is free for a new one. */
void file_set_detach(struct file_set *set, struct log_file *file);

/* Whether any record from `position` on may be in a file already. */
bool file_set_holds_more(const struct file_set *set, uint64_t position);

/* Declares that all records before `position` have been written, and that no later one is in a file
 * yet. */
bool file_set_end_replay(struct file_set *set, uint64_t position, struct error *error);

/* After a flush of everything before `position`: syncs it and confirms it. */
bool file_set_checkpoint(struct file_set *set, uint64_t position, bool wait, struct error *error);

/* Whether a checkpoint would sync few files for the amount that has been written since the last
 * one. */
bool file_set_is_checkpoint_cheap(const struct file_set *set);

/* How long lines wait for a checkpoint otherwise. It grows with the number of files, so that
 * checkpoints never take all of the sink's time. */
int64_t file_set_checkpoint_interval(const struct file_set *set);

/* Closes the files not written for a minute, so that one that is deleted gives its space back.
 * Returns how long it is until the next, or NEVER. */
int64_t file_set_close_idle(struct file_set *set);
