/* The records of one HTTP request, as a protocol decodes them. They gather here, and go to the
 * intake only once the whole body has been understood, so a refused request stores nothing. It does
 * no I/O. */
#pragma once

#include <errno.h>

#include "base/error.h"
#include "record/entry.h"
#include "spool/batch.h"

/* The code of the error of a request that is past a limit. Any other means that it is malformed. */
enum { PUSH_TOO_LARGE = EMSGSIZE };

/* Starts with the members above `records` set. */
struct push {
    struct slice path;       /* decoded, without the query */
    struct slice media_type; /* from Content-Type, in lower case, without parameters */
    struct origin origin;    /* of the connection */
    size_t max_record;
    size_t max_request; /* for a body that a protocol decompresses itself */

    struct batch_builder records;
    bool cut_any;
    uint64_t rejected;            /* records that could not be read, or kept in any part */
    struct error first_rejection; /* why, if there are any */
    struct buffer notes;          /* the protocol's own, from `decode` to `answer` */
};

void push_release(struct push *push);

/* The records added next are of this payload, and share `labels`: a JSON object, or empty. Copies
 * the labels. */
void push_begin_run(struct push *push, enum payload payload, struct slice labels);

/* Each adds a record, cut at max_record. They fail with PUSH_TOO_LARGE once the records, each with
 * its labels, come to several times max_request. */
bool push_add_line(struct push *push, struct slice line, struct error *error);
bool push_add_entry(struct push *push, const struct entry *entry, struct error *error);

/* Counts a record that is left out. */
void push_reject(struct push *push, const char *why);

/* Ends the last run, after which `records` can be read. */
void push_finish(struct push *push);
