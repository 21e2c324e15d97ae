/* The records of one HTTP request, as a protocol decodes them. They gather here, and go to the
 * intake only once the whole body has been understood, so a refused request stores nothing. It does
 * no I/O. */
#pragma once

#include <errno.h>

#include "base/error.h"
#include "record/entry.h"
#include "spool/batch.h"

/*
 * The error codes for a request that is past a limit, and for one that will do if it is sent again.
 * Any other code means that the request is malformed.
 */
enum { PUSH_TOO_LARGE = EMSGSIZE, PUSH_TRY_AGAIN = EAGAIN };

/* Starts with the members above `records` set. */
struct push {
    struct slice path;       /* decoded, without the query */
    struct slice media_type; /* from Content-Type, in lower case, without parameters */
    struct origin origin;    /* of the connection */
    uint64_t listener;       /* a hash of the address that the input listens on */
    size_t max_record;
    size_t max_request; /* for a body that a protocol decompresses itself */

    struct batch_builder records;
    bool cut_any;
    uint64_t rejected;            /* records that could not be read, or kept in any part */
    struct error first_rejection; /* why, if there are any */
    struct buffer notes;          /* the protocol's own, from `decode` to `answer` */
    void *state;                  /* what a protocol that streams has of an unfinished record */
    size_t state_size;            /* the memory that it holds */
    void (*free_state)(void *state);

    bool is_in_run;
    bool has_cut_labels;
    size_t labels_size;
    size_t repeated_size; /* what the labels add to the records, once each has its own */
    struct buffer scratch;
};

void push_release(struct push *push);

/* The records added next are of this payload, and share `labels`: a JSON object, or empty. Copies
 * the labels, without any members that would take them past ORIGIN_LONGEST_LABELS. */
void push_begin_run(struct push *push, enum payload payload, struct slice labels);

/*
 * Each adds a record, cut at max_record. An entry's line and attributes are each guaranteed half of
 * that, and an attribute that does not fit is left out whole. They fail with PUSH_TOO_LARGE once
 * the records, each with its labels, come to several times max_request.
 */
bool push_add_line(struct push *push, struct slice line, struct error *error);
bool push_add_entry(struct push *push, const struct entry *entry, struct error *error);

/* The same, for an entry of which the protocol has had to leave out a part. */
bool push_add_cut_entry(struct push *push, const struct entry *entry, struct error *error);

/* Sets the error of a request that grows past its limit as it is decoded, and gives false. */
bool push_fail_too_large(struct error *error);

/* Counts a record that is left out. */
void push_reject(struct push *push, const char *why);

/* Ends the last run, after which `records` can be read. If the protocol streams, the caller may
 * then clear `records` and decode more. */
void push_finish(struct push *push);
