/* Takes a request from its body to stable storage, within its sender's rate and the spool's room.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/loss.h"
#include "input/http/http_request_parts.h"

/* A short wait for room is just a fast sender being paced, and is well within clients' timeouts. */
#define ROOM_PATIENCE (2 * SECOND)
#define ROOM_POLL (20 * MILLISECOND)
#define RETRY_WHEN_FULL (5 * SECOND)

/* A reload may raise the rate, and some clients give up rather than wait long. */
#define LONGEST_RETRY (60 * SECOND)

/* A stream looks at its rate at least this often, and so notices a reload or a stop. */
#define LONGEST_RATE_WAIT (250 * MILLISECOND)

/* How many records the sender may add now. With 0, `wait` is how long that lasts. */
static uint64_t find_allowance(const struct http_request *request, int64_t *wait)
{
    const struct http_sender *sender = &request->sender;
    if (!input_has_rates(sender->source->input) || *sender->is_stopping)
        return UINT64_MAX;
    struct quota quota = input_quota(sender->source->input, sender->peer);
    uint64_t allowance = quota.rate.count
                             ? rate_limiter_allowance(intake_limiter(sender->source->intake),
                                                      &quota, clock_steady(), wait)
                             : UINT64_MAX;
    if (allowance == 0)
        intake_note_limited(sender->source, sender->peer, 0);
    return allowance;
}

static void charge(const struct http_request *request, uint64_t records)
{
    const struct source *source = request->sender.source;
    struct quota quota = input_quota(source->input, request->sender.peer);
    if (quota.rate.count)
        rate_limiter_charge(intake_limiter(source->intake), &quota, clock_steady(), records);
}

static void refuse_as_full(struct http_request *request)
{
    http_request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, RETRY_WHEN_FULL,
                        "the spool has no room, so nothing was stored; try again");
}

bool http_request_check_flow(struct http_request *request)
{
    int64_t wait = 0;
    uint64_t held = 0;
    if (find_allowance(request, &wait) == 0)
        http_request_refuse(request, MHD_HTTP_TOO_MANY_REQUESTS, MIN(wait, LONGEST_RETRY),
                            "this address is past its rate, so nothing was stored; try again");
    else if (intake_holdup(request->sender.source->intake, &held))
        refuse_as_full(request);
    else
        return true;
    return false;
}

void http_request_decode(struct http_request *request, bool is_last)
{
    struct push *push = &request->push;
    struct buffer *text = &request->body.text;
    struct slice rest = buffer_slice(text);
    struct error error = {0};
    if ((is_last && !http_body_finish(&request->body, &error)) ||
        !request->protocol->decode(push, &rest, is_last, &error)) {
        if (error.code == PUSH_TRY_AGAIN)
            http_request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, SECOND, error.text);
        else
            http_request_refuse(request,
                                error.code == PUSH_TOO_LARGE ? MHD_HTTP_CONTENT_TOO_LARGE
                                                             : MHD_HTTP_BAD_REQUEST,
                                0, error.text);
        return;
    }
    push_finish(push);
    if (!is_last && rest.length < text->length) {
        /* Clearing gives back the memory of a part that expanded greatly. */
        struct buffer kept = {0};
        buffer_append(&kept, rest);
        buffer_clear(text);
        buffer_append(text, buffer_slice(&kept));
        buffer_free(&kept);
    }
    if (is_last && text->length > LARGEST_KEPT)
        http_request_drop_body(request);
    if (!http_request_account(request))
        return;
    http_storer_load(&request->storer, push, request->protocol);
    if (!is_last && http_storer_has_records(&request->storer))
        request->stage = REQUEST_STORING_PART;
    if (push->cut_any)
        input_report_cut(request->sender.source->input, push->origin.peer, push->max_record);
    push->cut_any = false;
}

/* All the records are charged at once, and any beyond the allowance lengthen the next wait. */
static void admit(struct http_request *request)
{
    struct source *source = request->sender.source;
    if (!http_request_check_flow(request))
        return;
    int64_t now = clock_steady();
    if (http_storer_claim_room(&request->storer, source->intake)) {
        charge(request, request->push.records.count);
        request->stage = REQUEST_STORING;
        request->next_work = 0;
    } else if (now - request->began >= ROOM_PATIENCE) {
        refuse_as_full(request);
    } else {
        /* If the intake is held, this queues the source among the others that wait for room. */
        intake_may_read(source);
        request->next_work = now + ROOM_POLL;
    }
}

static void move_some(struct http_request *request)
{
    bool streams = http_request_streams(request);
    int64_t wait = 0;
    uint64_t allowance = streams ? find_allowance(request, &wait) : UINT64_MAX;
    request->next_work = allowance ? 0 : clock_steady() + MIN(wait, LONGEST_RATE_WAIT);
    if (!allowance || !intake_may_read(request->sender.source))
        return;
    uint32_t count = http_storer_step(&request->storer, request->sender.source,
                                      *request->sender.origin, allowance);
    if (streams)
        charge(request, count);
}

static void succeed(struct http_request *request)
{
    static struct diag_limit limit;
    const struct push *push = &request->push;
    loss_add(LOSS_MALFORMED, push->rejected);
    if (push->rejected)
        diag_limited(&limit, DIAG_WARNING,
                     "%" PRIu64 " of the records in a request from %s to input \"%s\" could not be "
                     "read: %s",
                     push->rejected, request->sender.source->peer,
                     request->sender.source->input->name, push->first_rejection.text);
    request->protocol->answer(push, &request->reply.content);
    request->stage = REQUEST_ANSWERED;
    http_client_resume(request->client);
}

static bool is_storing(const struct http_request *request)
{
    return request->stage == REQUEST_STORING_PART || request->stage == REQUEST_STORING;
}

/*
 * A request is answered only once all its syncs have ended, so that none is taken for a sync of the
 * next request.
 */
static void conclude_if_due(struct http_request *request)
{
    const struct http_storer *storer = &request->storer;
    bool is_whole = request->stage == REQUEST_STORING;
    if (storer->has_failed && storer->syncs == 0 &&
        (is_storing(request) || request->stage == REQUEST_RECEIVING))
        http_request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, SECOND,
                            "the records could not be synced to the disk; try again");
    else if (is_whole && !storer->syncs && !request->has_rest && !http_storer_has_records(storer))
        succeed(request);
}

/* A stream's next part waits until the last is stored. */
static bool can_expand(const struct http_request *request)
{
    return request->body.is_behind && !http_storer_has_records(&request->storer);
}

void http_request_work(struct http_request *request)
{
    struct http_storer *storer = &request->storer;
    if (can_expand(request)) {
        request->last_heard = clock_steady();
        http_request_gather(request);
    }
    if (can_expand(request) || (request->stage != REQUEST_ADMITTING && !is_storing(request)))
        return;
    if (request->has_rest && !http_storer_has_records(storer)) {
        request->has_rest = false;
        request->push.records.bytes.length = request->push.records.count = 0;
        http_request_decode(request, true);
    }
    if (request->stage == REQUEST_ADMITTING && !http_storer_has_records(storer))
        request->stage = REQUEST_STORING;
    if (request->stage == REQUEST_ADMITTING)
        admit(request);
    if (is_storing(request) && http_storer_has_records(storer) && !storer->has_failed)
        move_some(request);
    if (request->stage == REQUEST_STORING_PART && !http_storer_has_records(storer)) {
        request->stage = REQUEST_RECEIVING;
        request->last_heard = clock_steady();
        batch_clear(&request->push.records);
        http_request_decode(request, false);
    }
    conclude_if_due(request);
}

int64_t http_request_next_work(const struct http_request *request)
{
    if (request->stage == REQUEST_REFUSED || can_expand(request))
        return 0;
    bool can_move = is_storing(request) && !request->sender.source->paused &&
                    !request->storer.has_failed &&
                    (request->has_rest || http_storer_has_records(&request->storer));
    return can_move || request->stage == REQUEST_ADMITTING ? request->next_work : NEVER;
}

bool http_request_awaits_sync(const struct http_request *request)
{
    return request->storer.syncs > 0;
}

void http_request_note_sync(struct http_request *request, size_t token, bool safe)
{
    /* The sync belongs to an earlier request, which was refused in the middle of a stream. */
    if (request->storer.syncs == 0)
        return;
    request->storer.has_failed |= !safe;
    if (!request->storer.has_failed && request->protocol->note_safe)
        request->protocol->note_safe(&request->push, token);
    if (--request->storer.syncs)
        return;
    conclude_if_due(request);
    request->sender.on_change(request->sender.context, false);
}
