/* Posts records to an HTTP receiver, one request at a time, so that they arrive in order.
 *
 * While the sink's thread builds a batch, a thread of the request's own compresses the one before,
 * posts it and reads the reply. The two share nothing until that thread is joined.
 *
 * A busy receiver is waited out here, since only the sink knows Retry-After. Every other failure
 * goes to the runner, which is told first what the receiver has accepted or refused out of turn. */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/loss.h"
#include "base/thread.h"
#include "sink/http/http_protocol.h"

#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)
#define LONGEST_WAIT (500 * MILLISECOND)

enum { MOST_HALVINGS_AFTER_FAILURES = 5 };

struct http_sink {
    struct sink base;
    const struct sink_setup *setup;
    struct format *default_format;
    struct http_encoder encoder;

    struct http_batch building;
    struct http_batch sending;
    int64_t building_since; /* when the last batch was full, on the steady clock */
    size_t limit;           /* the most bytes for a batch or request; it grows to `ceiling` */
    size_t ceiling;         /* the most bytes that the receiver is believed to take */

    struct http_post request;
    bool is_in_flight;
    pthread_t thread;
    int done_fd; /* an eventfd, which that thread writes as it ends */
    struct diag_limit reports;
};

static void append_alone(struct http_encoder *encoder, const struct record *record,
                         struct buffer *out)
{
    sink_append_line(encoder->link, record, out);
}

static void append_line(struct http_encoder *encoder, const struct record *record,
                        struct buffer *out)
{
    sink_append_line(encoder->link, record, out);
    buffer_append_byte(out, '\n');
}

static const struct http_protocol *const protocols[] = {
    [HTTP_LINES] = &(const struct http_protocol){.format = "json", .append = append_line},
    [HTTP_EACH] =
        &(const struct http_protocol){.format = "json", .is_single = true, .append = append_alone},
    [HTTP_OTLP] = &http_otlp_protocol,
    [HTTP_ELASTICSEARCH] = &http_bulk_protocol,
};

static void *run_request(void *argument)
{
    struct http_sink *sink = argument;
    http_post_run(&sink->request);
    eventfd_write(sink->done_fd, 1);
    return NULL;
}

static bool start_request(struct http_sink *sink, struct error *error)
{
    sink->request.limit = sink->limit;
    sink->is_in_flight = thread_start(&sink->thread, sink->setup->name, run_request, sink, error);
    return sink->is_in_flight;
}

static void join_request(struct http_sink *sink)
{
    const struct http_post *request = &sink->request;
    eventfd_t ignored = 0;
    pthread_join(sink->thread, NULL);
    eventfd_read(sink->done_fd, &ignored);
    sink->is_in_flight = false;
    if (request->dropped) {
        loss_add(LOSS_REJECTED, request->dropped);
        diag_limited(&sink->reports, DIAG_WARNING,
                     "sink \"%s\" has lost %" PRIu64 " of %zu records, which were rejected: %s",
                     sink->setup->name, request->dropped, request->count, request->error.text);
    }
    const struct http_item *gap = http_batch_first_unaccepted(&sink->sending);
    sink_confirm(sink->setup->link,
                 gap ? gap->position : sink->sending.items[sink->sending.count - 1].position + 1);
}

/* The runner will offer the unconfirmed records again, except those reported here as accepted or
 * refused. */
static bool drop_batches(struct http_sink *sink)
{
    if (sink->is_in_flight) {
        curl_client_cancel(sink->request.client);
        join_request(sink);
    }
    struct sink_link *link = sink->setup->link;
    uint64_t confirmed = sink_confirmed(link);
    for (size_t i = 0; i < sink->sending.count; i++) {
        const struct http_item *item = &sink->sending.items[i];
        if (item->fate == HTTP_REFUSED)
            sink_refuse(link, item->position, item->reason);
        else if (item->fate == HTTP_ACCEPTED && item->position >= confirmed)
            sink_confirm_ahead(link, item->position);
    }
    http_batch_clear(&sink->sending);
    http_batch_clear(&sink->building);
    return false;
}

/* The sink shows as stuck, with the receiver's words, from `stall_time` on. */
static bool pause_for(struct http_sink *sink, int64_t pause, int64_t stall_time,
                      struct error *error)
{
    struct sink_link *link = sink->setup->link;
    for (int64_t now = clock_steady(), end = now + pause; now < end; now = clock_steady()) {
        if ((now >= stall_time && !sink_stall(link, &sink->request.error)) ||
            (!sink_wait(link, -1, 0, MIN(end - now, LONGEST_WAIT)) && errno != ETIMEDOUT))
            return error_from_errno(error, "cannot wait for the receiver");
    }
    return true;
}

/* Sends requests until the batch has no open item. */
static bool send_all(struct http_sink *sink, struct error *error)
{
    const struct http_post *request = &sink->request;
    struct sink_link *link = sink->setup->link;
    int64_t pause = 0;
    int64_t stall_time = NEVER;
    while (sink->is_in_flight) {
        if (!sink_wait(link, sink->done_fd, POLLIN, NEVER))
            return error_from_errno(error, "cannot wait for the receiver");
        uint64_t confirmed = sink_confirmed(link);
        join_request(sink);
        if (!pause || sink_confirmed(link) != confirmed) {
            pause = FIRST_PAUSE;
            stall_time = clock_steady() + SINK_STALL_TIME;
        }
        switch (request->verdict) {
        case HTTP_DONE:
            sink->limit = MIN(sink->ceiling, sink->limit + sink->limit / 8);
            break;
        case HTTP_LATER:
            if (!pause_for(sink, MAX(pause, request->reply.retry_after), stall_time, error))
                return false;
            /* A batch may be more than a quota ever allows, or than a gateway waits for. */
            if (pause > FIRST_PAUSE)
                sink->limit = MAX(sink->limit / 2, sink->ceiling >> MOST_HALVINGS_AFTER_FAILURES);
            pause = MIN(2 * pause, LONGEST_PAUSE);
            break;
        case HTTP_TOO_LARGE:
            sink->limit = sink->ceiling = request->size / 2;
            break;
        case HTTP_FAILED:
            if (pause_for(sink, request->reply.retry_after, stall_time, error))
                *error = request->error;
            return false;
        }
        if (http_batch_first_open(&sink->sending) && !start_request(sink, error))
            return false;
    }
    return true;
}

/* Waits until the receiver has accepted the batch that is being sent. */
static bool finish_sending(struct http_sink *sink, struct error *error)
{
    if (!send_all(sink, error))
        return drop_batches(sink);
    const struct http_item *refused = http_batch_first_unaccepted(&sink->sending);
    if (refused) {
        error_set(error, "%s", refused->reason);
        error->code = SINK_REFUSED;
        return drop_batches(sink);
    }
    http_batch_clear(&sink->sending);
    return true;
}

static bool start_sending(struct http_sink *sink, struct error *error)
{
    if (!finish_sending(sink, error))
        return false;
    struct http_batch empty = sink->sending;
    sink->sending = sink->building;
    sink->building = empty;
    return sink->sending.count == 0 || start_request(sink, error);
}

static bool http_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    struct http_sink *sink = CONTAINER_OF(self, struct http_sink, base);
    (void)wait; /* a commit is due only when records come too slowly to fill a batch */
    if (!start_sending(sink, error) || !finish_sending(sink, error))
        return false;
    sink_confirm(sink->setup->link, position);
    return true;
}

static int64_t http_commit_due(struct sink *self, int64_t since, bool frees_segment)
{
    struct http_sink *sink = CONTAINER_OF(self, struct http_sink, base);
    (void)frees_segment;
    return MAX(since, sink->building_since) + sink->request.settings->wait;
}

static bool http_write(struct sink *self, const struct record *record, struct error *error)
{
    struct http_sink *sink = CONTAINER_OF(self, struct http_sink, base);
    const struct http_protocol *protocol = sink->request.protocol;
    struct buffer *bytes = &sink->building.bytes;
    size_t start = bytes->length;
    protocol->append(&sink->encoder, record, bytes);
    if (start && bytes->length > sink->limit) {
        bytes->length = start;
        if (!start_sending(sink, error))
            return false;
        sink->building_since = clock_steady();
        start = 0;
        protocol->append(&sink->encoder, record, bytes);
    }
    http_batch_add(&sink->building, record->position, start);
    return !protocol->is_single || http_commit(self, record->position + 1, true, error);
}

static void http_close(struct sink *self)
{
    struct http_sink *sink = CONTAINER_OF(self, struct http_sink, base);
    drop_batches(sink);
    curl_client_free(sink->request.client);
    http_batch_free(&sink->building);
    http_batch_free(&sink->sending);
    buffer_free(&sink->request.joined);
    buffer_free(&sink->encoder.prefix);
    format_free(sink->default_format);
    close(sink->done_fd);
    free(sink);
}

static const struct sink_ops http_ops = {
    .write = http_write,
    .commit = http_commit,
    .commit_due = http_commit_due,
    .close = http_close,
};

/* Gives the type of the requests' content. */
static const char *choose_format(struct http_sink *sink, struct error *error)
{
    const struct http_protocol *protocol = sink->request.protocol;
    const struct format *format = sink->request.settings->format;
    if (!protocol->format)
        return protocol->content_type;
    if (!format)
        format = sink->default_format = format_parse(protocol->format, error);
    bool is_json = format_is_json(format);
    sink_use_format(sink->setup->link, format,
                    (struct format_options){.zone = sink->setup->zone,
                                            .multiline = protocol->is_single,
                                            .escapes_json = is_json});
    if (protocol->content_type)
        return protocol->content_type;
    if (!is_json)
        return "text/plain; charset=utf-8";
    return protocol->is_single ? "application/json" : "application/x-ndjson";
}

static struct sink *http_open(const struct sink_setup *setup, struct error *error)
{
    const struct http_settings *settings = setup->settings;
    const struct http_protocol *protocol = protocols[settings->protocol];
    int done_fd = eventfd(0, EFD_CLOEXEC);
    if (done_fd < 0) {
        error_from_errno(error, "cannot start the sink");
        return NULL;
    }
    struct http_sink *sink = memory_zeroed(sizeof *sink);
    *sink = (struct http_sink){
        .base.ops = &http_ops,
        .setup = setup,
        .encoder.link = setup->link,
        /* Some receivers hang up on a request that is too large for them, or time out over it. */
        .limit = settings->batch_size >> MIN(setup->failures, MOST_HALVINGS_AFTER_FAILURES),
        .ceiling = settings->batch_size,
        .request = {.settings = settings, .protocol = protocol, .batch = &sink->sending},
        .done_fd = done_fd};
    const char *ending = protocol->prepare ? protocol->prepare(&sink->encoder, setup) : NULL;
    char *url =
        ending ? http_url_extend(&settings->url, ending) : memory_strdup(settings->url.text);
    bool compresses = settings->compress == HTTP_COMPRESS_GZIP ||
                      (settings->compress == HTTP_COMPRESS_AUTO && protocol->always_takes_gzip);
    sink->request.client = curl_client_new(settings, url, choose_format(sink, error), compresses);
    free(url);
    return &sink->base;
}

const struct sink_type http_sink_type = {
    .name = "http",
    .library = "curl",
    .settings = http_settings,
    .settings_size = sizeof(struct http_settings),
    .claim = http_settings_claim,
    .check = http_settings_check,
    .probe = http_settings_probe,
    .open = http_open,
};
