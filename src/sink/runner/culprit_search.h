/* Finds which record a destination refuses, and tells that from a destination that is down.
 *
 * After a refusal the records are committed in ever smaller groups, until one fails alone: the
 * suspect. That proves nothing, since a destination that is down fails on every record. So a later
 * record is tried out of turn, as a witness. Only a suspect that is still refused after a witness
 * has been accepted is the culprit.
 *
 * This is the reasoning alone, with no I/O. It starts zeroed, and times are the steady clock's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct culprit_search {
    uint64_t stride;    /* the most records to write between commits; 0 while nothing is sought */
    bool wants_witness; /* try one before the suspect is tried again */
    bool has_culprit;   /* it is the suspect: set it aside */
    uint64_t suspect;

    /* The rest is private. */
    uint64_t unproven;     /* records of the last refused group that are not accepted yet */
    bool is_definite;      /* the destination said that the records were at fault */
    bool accepts_others;   /* it has taken some since the search began, or since the last culprit */
    unsigned refusals;     /* of the suspect alone; 0 if there is none */
    int64_t suspected;     /* when the first of those came */
    unsigned reach;        /* the next witness is about 2 to this power records further on */
    uint64_t witness;      /* the last witness accepted; refusals before it count as real... */
    int64_t witness_until; /* ...up to this time */
    unsigned refusals_owed;  /* refusals still needed after a witness to blame the suspect */
    int64_t impatient_until; /* until then, suspects are judged sooner: a culprit was just found */
    unsigned seed;
};

/* The `count` unconfirmed records, of which `first` is the oldest, have been refused. Returns
 * whether there is something to try at once. If not, the sink is stuck for now. */
bool culprit_search_refused(struct culprit_search *search, uint64_t count, uint64_t first,
                            bool is_definite, int64_t now);

/* Notes that `count` records have been committed. */
void culprit_search_accepted(struct culprit_search *search, uint64_t count);

void culprit_search_set_aside(struct culprit_search *search, int64_t now);

/* The culprit could not be set aside. It is offered once more, as the destination may relent. */
void culprit_search_reprieve(struct culprit_search *search);

/* The sink has caught up, and all is confirmed. */
void culprit_search_end(struct culprit_search *search);

/* How many of the sink's records to go past the suspect for the next witness. If there are fewer,
 * the last one serves. */
uint64_t culprit_search_witness_distance(struct culprit_search *search);

void culprit_search_witness_accepted(struct culprit_search *search, uint64_t position, int64_t now);

/* Notes that the witness was refused, or that there is none. Returns whether to try another at
 * once. */
bool culprit_search_witness_failed(struct culprit_search *search, bool was_last);
