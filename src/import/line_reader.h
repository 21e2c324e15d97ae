/* Cuts a file into lines, however it was saved: compressed, in UTF-16, with a byte order mark or
 * with CRLF. A NUL also ends a line, since a crash leaves runs of them. */
#pragma once

#include "base/memory.h"
#include "logfile/unpacker.h"

/* A line is cut at this length. Bookmarks count what is kept, so this must not change. */
#define LINE_READER_LONGEST (16 * MIB)

struct line_reader {
    struct unpacker *unpacker;

    /* The rest is private. */
    struct buffer text;
    size_t start; /* of the next line */
    enum { BYTES_AS_THEY_ARE, UTF16_LITTLE_ENDIAN, UTF16_BIG_ENDIAN } coding;
    struct buffer utf16; /* not yet converted */
};

struct line {
    struct slice text; /* never empty, and valid until the next call */
    size_t blanks_before;
    bool is_ended; /* else the file stops within it */
    bool is_cut;
};

/* Borrows a regular file, and starts at its start. */
void line_reader_open(struct line_reader *reader, int fd);
void line_reader_close(struct line_reader *reader);

/* The first few thousand bytes of the text. Call it before any line is taken. */
struct slice line_reader_head(const struct line_reader *reader);

/* False at the end. */
bool line_reader_next(struct line_reader *reader, struct line *line);
