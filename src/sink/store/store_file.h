/* Reads one file of a store: see docs/store-format.md.
 *
 * A file is a header and then frames. A frame is one commit: a block, notes and a trailer. The
 * trailer points back to the frame before it, or past those whose records its block has taken over.
 *
 * A file keeps its name for life, and a record never moves to another file. A file is only appended
 * to, replaced whole or deleted. So whoever reads each name once, as a search or a backup does,
 * gets each record once. */
#pragma once

#include "base/stamp.h"
#include "sink/store/block/block.h"
#include "sink/store/store_dir.h"

/* This bit is set in the numbers of the files that imports write. The server writes the others. */
#define STORE_IMPORTED (UINT32_C(1) << 31)

enum { STORE_HEADER_SIZE = 36, STORE_TRAILER_SIZE = 52 };

extern const struct stamp store_file_stamp;

#define STORE_TRAILER_MARK SLICE("\xf7LPF")

struct store_name {
    char text[24];
};

struct store_name store_file_name(uint32_t number);

/* Gives 0 for a name that is not a store's file. */
uint32_t store_file_number(const char *name);

/* How far a file's writer had come. */
struct store_progress {
    uint64_t sequence; /* rises with each frame, from one file to the next too */
    int64_t next_id;
};

struct store_frame {
    uint32_t offset;   /* of its block, which its notes follow */
    uint32_t previous; /* where the frame before it ends */
    uint32_t block_size;
    uint32_t notes_size;
    uint32_t block_crc;
    uint32_t notes_crc;
    struct block_header block; /* zeroed if it has none, or that is damaged */
};

struct store_file {
    int fd; /* -1 if it is not open */
    uint32_t number;
    uint64_t salt;
    uint32_t size;
    uint32_t sealed; /* the length in the header, known to have been synced */
    uint32_t end;    /* of the last frame; what follows is torn, or is being written */
    int64_t modified;
    /* This does not cover damage inside a block, which shows only when the block is read. */
    bool has_lost_records;
    bool has_damaged_header;
    bool is_in_memory; /* only a draft can be */
    struct store_progress progress;
    struct store_frame *frames; /* the frames not superseded, in order of id */
    size_t count;
};

#define STORE_FILE_NONE ((struct store_file){.fd = -1})

/* Opens the file, and finds its frames. Damage is no failure. Fails with ENOENT if the file is
 * missing, and with ENOTSUP if it is of a later version. It is to be closed either way. */
bool store_file_open(struct store_file *file, const struct store_dir *dir, uint32_t number,
                     struct error *error);

/* The same for a file of which `fd` and `number` are set. */
bool store_file_load(struct store_file *file, const struct store_dir *dir, struct error *error);

/* A file that ends on a frame boundary, but is shorter than `sealed`, may be a sound copy by a
 * program that took its length first. This call marks such a file as having lost records if it
 * ends before `sequence`, which the file is known to have reached. */
void store_file_expect(struct store_file *file, uint64_t sequence);

void store_file_close(struct store_file *file);

/* Fails with ENOTSUP if `bytes`, which start the file with this name, show a later version. */
bool store_file_check_version(const struct stamp *stamp, struct slice bytes,
                              const struct store_dir *dir, const char *name, struct error *error);

/* Appends the frame's notes. Fails with EBADMSG, and appends none, if they are damaged. */
bool store_file_read_notes(const struct store_file *file, const struct store_dir *dir,
                           const struct store_frame *frame, struct buffer *notes,
                           struct error *error);

/* Appends the notes of all frames, skipping any that are damaged. */
bool store_file_read_all_notes(const struct store_file *file, const struct store_dir *dir,
                               struct buffer *notes, struct error *error);

/* Gives -1 if the file is missing. */
int64_t store_file_size(const struct store_dir *dir, uint32_t number);

/* Puts the file's path before the text of an error from block.h. Returns false. */
bool store_file_blame(const struct store_dir *dir, uint32_t number, struct error *error);

/* Whether an error from reading concerns only the bytes that were to be read. */
bool store_file_is_damage(const struct error *error);

static inline struct block_location store_file_block(const struct store_file *file,
                                                     const struct store_frame *frame)
{
    return (struct block_location){file->fd, frame->offset};
}

static inline uint32_t store_frame_size(const struct store_frame *frame)
{
    return frame->block_size + frame->notes_size + STORE_TRAILER_SIZE;
}
