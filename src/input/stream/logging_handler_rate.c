/* Keeps a connection to its sender's rate, by reading no more of it than that allows. The rest
 * waits in the kernel, and then in the sender. */
#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "input/stream/logging_handler_parts.h"
#include "input/stream/proxy_header.h"

/* Records are counted only once they are read, so a read is sized by the records before it. These
 * bound how far a wrong guess can carry a sender past its allowance. */
enum { SHORTEST_READ = 32, LONGEST_GUESS = 1024, ALLOWANCE_PARTS = 4, HEADER_PEEK = 512 };

/* How much may be read before it is known whom a proxy speaks for, or 0 if that is known. */
static size_t proxy_header_size(const struct logging_handler *handler)
{
    const struct greeting *greeting = &handler->greeting;
    if (handler->stage != STAGE_GREETING || greeting->header_seen ||
        !network_list_contains(&handler->source.input->proxy_from, &greeting->peer))
        return 0;
    char start[HEADER_PEEK];
    ssize_t got =
        greeting->held.length ? 0 : recv(handler->source.fd, start, sizeof start, MSG_PEEK);
    if (got <= 0)
        return 1;
    struct proxy_header header;
    enum match match = proxy_header_parse((struct slice){start, (size_t)got}, &header);
    return match == MATCH ? header.size : match == PARTIAL ? (size_t)got : 0;
}

/* A sender would give up on a TLS hello that got no answer, and a hello holds no record. */
static bool is_exempt(const struct logging_handler *handler)
{
    return handler->stage > STAGE_RECORDS || handler->is_disallowed ||
           (handler->stage == STAGE_GREETING && handler->source.is_tls);
}

/* How many bytes may be read now. With 0, the handler is called again when there is more. */
static size_t readable_size(struct logging_handler *handler)
{
    size_t header_size = proxy_header_size(handler);
    if (header_size)
        return header_size;
    struct source *source = &handler->source;
    struct quota quota = input_quota(source->input, &handler->greeting.peer);
    if (!quota.rate.count || is_exempt(handler))
        return SIZE_MAX;
    struct throttle *throttle = intake_throttle(source->intake);
    uint64_t allowance = throttle_allowance(throttle, &handler->place, &quota);
    if (allowance == UINT64_MAX)
        return SIZE_MAX;
    if (allowance) {
        size_t part =
            MAX(allowance / ALLOWANCE_PARTS, 1) * MIN(handler->record_size, LONGEST_GUESS);
        /* Until a record ends, each read is as long as those before it together. */
        size_t probe = MIN(MAX(handler->uncharged_bytes, SHORTEST_READ), LONGEST_GUESS);
        return MAX(part, probe);
    }
    /* A connection with nothing to read does not wait, so that its end is seen, and its last record
     * is not kept back. */
    char byte;
    ssize_t got = recv(source->fd, &byte, 1, MSG_PEEK);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return 0;
    /* The peek has used up the error, so the read will see a plain end. */
    handler->is_interrupted |= got < 0;
    if (got <= 0)
        return 1;
    handler->place = (struct throttle_place){.source = source, .peer = &handler->greeting.peer};
    throttle_wait(throttle, &handler->place, &quota);
    intake_note_limited(source, &handler->greeting.peer, 0);
    return 0;
}

bool logging_handler_read_at_rate(struct logging_handler *handler, size_t most)
{
    /* This goes on until nothing comes, since a record may be counted only at the connection's end.
     * Until then it would leave its allowance to every other connection that waits. */
    for (uint64_t got = 1; got && most && !intake_is_held(handler->source.intake); most -= got) {
        size_t allowed = readable_size(handler);
        uint64_t limit_before = handler->read_limit;
        if (allowed && !logging_handler_read(handler, MIN(allowed, most)))
            return false;
        got = limit_before - handler->read_limit;
    }
    return true;
}

void logging_handler_charge(struct logging_handler *handler, uint32_t records)
{
    handler->record_size = handler->uncharged_bytes / records;
    handler->uncharged_bytes = 0;
    if (!input_has_rates(handler->source.input))
        return;
    struct quota quota = input_quota(handler->source.input, &handler->greeting.peer);
    if (quota.rate.count)
        throttle_charge(intake_throttle(handler->source.intake), &quota, records);
}
