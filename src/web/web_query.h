/* What the requests for stored records share: which source, which records, and for how long. */
#pragma once

#include "base/clock.h"
#include "query/answer.h"
#include "query/stage_runners.h"
#include "web/web_job.h"

/* An answer that may be longer is sent in parts of this size. */
#define WEB_PART_SIZE (256 * KIB)

struct web_query {
    const struct source_type *source_type;
    char *location;
    struct buffer lag; /* says what the sink has yet to store of the range, or is empty */
    bool ignores_rows; /* set it first, to take only the stages that give records */
    struct statement *statement;
    struct answer_scope scope;
    struct query records;
    const struct search_refiner *refiner; /* or NULL */
    struct stage_runners runners;
    bool is_first_page;
    int64_t before_id; /* if not 0, `records` is to end at this record's place */
    int64_t now;
    int64_t timeout; /* may be set to NEVER */
    int64_t started; /* by the steady clock */

    struct web_job *job; /* these two are set while it runs */
    struct search *search;
    struct buffer notes; /* elements of a JSON array */
    struct buffer out;
};

/* On the reactor, fills in a zeroed query, or answers the request. Release it either way. */
bool web_query_read(struct web_query *query, struct web_request *request);
void web_query_release(struct web_query *query);

/* Writes the answer to `out`, and may send parts of it as it goes. */
typedef bool web_query_body(struct web_query *query, struct error *error);

/* On the job's thread: opens the source, runs `body` within the limits, and sends the rest. */
bool web_query_run(struct web_query *query, struct web_job *job, web_query_body *body,
                   struct error *error);

/* Sends `out` if it is long enough. Returns false if the client has left. */
bool web_query_send_part(struct web_query *query);

/* Adds the member "next" to the answer. It is null if `place` is. */
void web_query_write_next(struct web_query *query, const struct place *place);

/* These add to `notes`. The second checks for records that the range leaves out, only on a first
 * page and within what is left of the timeout. */
void web_query_note(struct web_query *query, const char *kind, struct slice text);
bool web_query_note_left_out(struct web_query *query, struct error *error);

/* Ends the answer's object with what it leaves out, damage and lag included. */
void web_query_end_answer(struct web_query *query, uint64_t undecided);
