/* Finds stored records in any source, on all cores, with the same answers as filter_judge. A pass
 * does not see what is stored after its start, and may miss what retention deletes meanwhile. */
#pragma once

#include <stdatomic.h>

#include "query/source.h"

/* An open source. One thread at a time may use it, any number may be open, and all calls block. */
struct search;

/* Fails with ENOENT if the sink has not made its store yet. */
struct search *search_open(struct source_address address, struct error *error);

/* Accepts NULL. */
void search_close(struct search *search);

/* For a search inside the server. It takes turns with the others there, uses little memory, and
 * lowers the calling thread's priority for good. */
void search_run_in_background(struct search *search);

/* From now on calls fail with ECANCELED once any thread has set `*cancelled`, which may be NULL. */
void search_watch_cancellation(struct search *search, const atomic_bool *cancelled);

/* Calls fail with ETIMEDOUT once so long has passed from now. It may be NEVER, as it is at first.
 * The search stays usable after either failure. */
void search_set_timeout(struct search *search, int64_t timeout);

/* `done` and `total` count the records that the pass has to look through, roughly. */
typedef void search_progress_callback(void *context, uint64_t done, uint64_t total);

/* Sets a callback that runs on the calling thread, about ten times a second during a pass. */
void search_watch_progress(struct search *search, search_progress_callback *callback,
                           void *context);

/* Makes the state of one worker. It is called on any thread, but never on two at once. The caller
 * keeps track of the states, and merges and frees them when the search's call has returned. */
typedef void *search_state_maker(void *context);

/* Work that is done to each match on the workers, before the matches are put in order. */
struct search_refiner {
    search_state_maker *make_state;
    /* May change the record, except for its `position`, and point it at memory that lasts until
     * the next call. Only those that pass are visited. It may see a record twice, or one that the
     * visit never comes to. It must not block. */
    enum filter_verdict (*refine)(void *state, struct record *record);
    void *context;
};

struct search_visitor {
    /* Borrows the record, and returns whether to go on. It is called on the calling thread, outside
     * any transaction, and may block. It must not start another pass on the same search. */
    bool (*visit)(void *context, const struct record *record, struct place place);
    void *context;
    uint64_t limit;                       /* the most records to visit, or 0 for all */
    const struct search_refiner *refiner; /* or NULL */
};

/* Visits the matches in the query's order, in bounded memory. After a timeout, it has visited
 * exactly those up to search_reached. */
bool search_each(struct search *search, const struct query *query,
                 const struct search_visitor *visitor, struct error *error);

/* Visits the newest `limit` matches, oldest first, and says whether there are older ones. */
bool search_newest(struct search *search, const struct query *query,
                   const struct search_visitor *visitor, bool *more, struct error *error);

struct search_gatherer {
    search_state_maker *make_state;
    /* Borrows a record that stands for `count`, which are alike in the query's `fields`, `keys` and
     * `grain`. It is called on the workers, and must not block. */
    void (*add)(void *state, const struct record *record, uint64_t count);
    void *context;
};

/* Adds each match to one of the states, in no order. It makes at least one, unless it fails. After
 * ETIMEDOUT the states hold exactly the matches from search_reached on, which are the newest. To
 * reach that point it may run for twice the timeout, after which it fails with ETIME. */
bool search_gather(struct search *search, const struct query *query,
                   const struct search_gatherer *gatherer, struct error *error);

/* How far the latest pass came, for query_resume. */
struct place search_reached(const struct search *search);

/* Gives the place of the record with this id, or leaves `place` alone if the record is gone. */
bool search_find(struct search *search, int64_t id, struct place *place, struct error *error);

/* Gives a query's `last_id` for the records that are stored by now, or leaves `id` alone. */
bool search_find_last_id(struct search *search, int64_t *id, struct error *error);

/* What the passes so far have had to leave out. The user must be told of it. */
struct search_gaps {
    uint64_t undecided;       /* records that were FILTER_UNDECIDED */
    uint64_t damaged_parts;   /* how many things could not be read, */
    uint64_t damaged_records; /* the most records in them, or 0 if that is unknown for any, */
    struct error damage;      /* and why the first could not */
};

const struct search_gaps *search_gaps(const struct search *search);

/* For a caller that is about to go over the same records again. Damage never counts twice. */
void search_forget_undecided(struct search *search);

/* Gives a sentence for the user and returns true, if damage has made the answer incomplete. */
bool search_describe_damage(const struct search *search, struct error *note);
