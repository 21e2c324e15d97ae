/* All the files of one sink: which exist, which are open, and which have lines waiting. It keeps
 * the ledger true as it writes them. It belongs to the sink's thread. */
#pragma once

#include "sink/file/log_file.h"
#include "sink/sink.h"

struct file_set;

/* Confirms the position that the ledger holds. Borrows its arguments. */
struct file_set *file_set_open(const struct sink_setup *setup, const struct log_folder *folder,
                               struct error *error);
void file_set_close(struct file_set *set);

/* The file of that name below the folder. Nothing is opened or made until it has lines. */
struct log_file *file_set_find(struct file_set *set, struct slice name);

/* Adding a line: append it, with its end, to the buffer that the first call gives, then make the
 * second. The first gives NULL with no error if the file has that record already. */
struct buffer *file_set_begin_line(struct file_set *set, struct log_file *file, uint64_t position);
bool file_set_end_line(struct file_set *set, struct log_file *file, struct error *error);

/* Writes out every waiting line. */
bool file_set_flush(struct file_set *set, struct error *error);

/* Says that no record from now on can be in a file already. */
bool file_set_end_replay(struct file_set *set, struct error *error);

/* After a flush of everything before `position`: syncs it and confirms it. */
bool file_set_checkpoint(struct file_set *set, uint64_t position, bool wait, struct error *error);
