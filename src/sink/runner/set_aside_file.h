/* The file in which a sink's records are set aside: a stamp, and then checksummed entries that are
 * only ever appended. docs/spool-format.md has the layout. */
#pragma once

#include "base/error.h"
#include "base/stamp.h"
#include "spool/spool.h"

/* The numbers are stored. */
enum aside_kind {
    ASIDE_REFUSED = 0,
    ASIDE_UNDECIDED = 1,
    ASIDE_RESEND = 2 /* no record: it gives fresh positions to all the records before it */
};

struct aside_record {
    enum aside_kind kind;
    uint64_t position;
    struct slice reason;
    struct origin origin;
    struct frame frame;
};

struct aside_entry {
    enum aside_kind kind;
    struct slice spool_id;
    uint64_t position; /* the record's, or the first of the fresh ones */
    struct slice reason;
    struct slice run; /* the record, as a run of a spool's batch */
};

/* For the caller to free. */
char *aside_file_path(const char *folder, const char *sink);

/* Fails where a sink would refuse to start on its file. Changes nothing. */
bool aside_file_probe(const char *folder, const char *sink, struct error *error);

void aside_file_append_stamp(struct buffer *out);
void aside_file_append_entry(const struct aside_entry *entry, struct buffer *out);

/* Starts as {.fd, .path}, and with an `offset` to begin at an entry other than the first. */
struct aside_reader {
    int fd;
    const char *path;
    uint64_t offset;     /* of the next entry */
    struct buffer bytes; /* for the caller to free */
};

enum aside_read {
    ASIDE_READ_ENTRY,
    ASIDE_READ_END,
    ASIDE_READ_DAMAGED, /* or unfinished, at the reader's offset */
    ASIDE_READ_FAILED
};

/* The entry is valid until the next call. */
enum aside_read aside_file_read(struct aside_reader *reader, struct aside_entry *entry,
                                struct error *error);
