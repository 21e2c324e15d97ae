#include "sink/http/curl_client.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/instance.h"
#include "base/memory.h"
#include "build_config.h"
#include "library/http.h"

#define LONGEST_RETRY_AFTER (5 * MINUTE)

enum { POLL_MILLISECONDS = 250, WITH_GZIP_HEADER = 15 + 16, ZLIB_MEMORY_LEVEL = 8 };

struct curl_client {
    const struct http_settings *settings;
    CURLM *multi; /* it keeps the connection */
    CURL *easy;
    struct curl_slist *headers;
    atomic_bool is_cancelled;
    bool compresses;
    z_stream gzip;
    struct buffer compressed;

    /* The members below describe the latest reply. */
    bool has_begun; /* a header has come; until then libcurl may give the previous status */
    struct buffer body;
    size_t longest_body;
    struct buffer retry_after;
    struct buffer date;
    char complaint[CURL_ERROR_SIZE];
};

static size_t take_body(const char *bytes, size_t size, size_t count, void *argument)
{
    struct curl_client *client = argument;
    size_t taken = MIN(size * count, client->longest_body - client->body.length);
    buffer_append_bytes(&client->body, bytes, taken);
    return taken;
}

static void keep_header(struct slice line, const char *name, struct buffer *value)
{
    if (slice_is_keyword(slice_head(line, strlen(name)), name)) {
        value->length = 0;
        buffer_append(value, slice_trim(slice_after(line, strlen(name))));
    }
}

static size_t take_header(const char *bytes, size_t size, size_t count, void *argument)
{
    struct curl_client *client = argument;
    struct slice line = {bytes, size * count};
    client->has_begun = true;
    keep_header(line, "retry-after:", &client->retry_after);
    keep_header(line, "date:", &client->date);
    return line.length;
}

static void add_header(struct curl_client *client, const char *header)
{
    client->headers = memory_checked(curl_slist_append(client->headers, header));
}

static void add_named_header(struct curl_client *client, const char *name, const char *value)
{
    char *header = memory_printf("%s: %s", name, value);
    if (!http_settings_has_header(client->settings, name))
        add_header(client, header);
    free(header);
}

static void make_headers(struct curl_client *client, const char *content_type)
{
    struct slice given = buffer_slice(&client->settings->headers);
    for (const char *header; (header = http_settings_next_header(&given));)
        add_header(client, header);
    add_named_header(client, "Content-Type", content_type);
    add_named_header(client, "User-Agent", "logpond/" PACKAGE_VERSION);
    add_named_header(client, INSTANCE_HEADER, instance_name());
    if (client->compresses)
        add_header(client, "Content-Encoding: gzip");
    add_header(client, "Expect:"); /* saves the round trip for "100 Continue" */
}

static void set_tls_options(CURL *easy, const struct tls_files *tls)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, tls->cert);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, tls->key);
    if (tls->ca) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, tls->ca);
        /* Otherwise the system's authorities would be trusted as well. */
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

struct curl_client *curl_client_new(const struct http_settings *settings, const char *url,
                                    const char *content_type, bool compresses)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    struct curl_client *client = memory_zeroed(sizeof *client);
    client->settings = settings;
    client->multi = memory_checked(curl_multi_init());
    CURL *easy = client->easy = memory_checked(curl_easy_init());
    client->compresses = compresses;
    if (compresses && deflateInit2(&client->gzip, Z_BEST_SPEED, Z_DEFLATED, WITH_GZIP_HEADER,
                                   ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_checked(NULL);
    make_headers(client, content_type);
    set_tls_options(easy, &settings->tls);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* none, whatever the environment says */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)(settings->timeout / MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, client->complaint);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, client);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* a stop does not wait for a silent DNS */
#endif
    return client;
}

void curl_client_free(struct curl_client *client)
{
    curl_easy_cleanup(client->easy);
    curl_multi_cleanup(client->multi);
    curl_slist_free_all(client->headers);
    if (client->compresses)
        deflateEnd(&client->gzip);
    buffer_free(&client->compressed);
    buffer_free(&client->body);
    buffer_free(&client->retry_after);
    buffer_free(&client->date);
    free(client);
}

void curl_client_cancel(struct curl_client *client)
{
    client->is_cancelled = true;
    curl_multi_wakeup(client->multi);
}

static struct slice gzip_body(struct curl_client *client, struct slice body)
{
    z_stream *gzip = &client->gzip;
    deflateReset(gzip);
    gzip->next_in = (const Bytef *)body.data;
    gzip->avail_in = (uInt)body.length;
    gzip->avail_out = (uInt)deflateBound(gzip, body.length);
    gzip->next_out = (Bytef *)buffer_reserve(&client->compressed, gzip->avail_out);
    deflate(gzip, Z_FINISH);
    return (struct slice){client->compressed.data, gzip->total_out};
}

/* The timeout starts anew while the request is going out, so that a slow link gets a batch through.
 * A reply that trickles in does not extend it. */
static CURLcode transfer(struct curl_client *client)
{
    curl_off_t sent = -1;
    int64_t deadline = NEVER;
    for (int running = 0, left = 0; !client->is_cancelled;) {
        if (curl_multi_perform(client->multi, &running) != CURLM_OK)
            return CURLE_FAILED_INIT;
        const CURLMsg *done = curl_multi_info_read(client->multi, &left);
        if (done)
            return done->data.result;
        curl_off_t earlier = sent;
        curl_easy_getinfo(client->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
        if (sent != earlier)
            deadline = clock_steady() + client->settings->timeout;
        else if (clock_steady() >= deadline)
            return CURLE_OPERATION_TIMEDOUT;
        curl_multi_poll(client->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

/* A date is measured against the receiver's own clock where it tells that, since either may be
 * wrong. */
static int64_t read_retry_after(struct curl_client *client)
{
    struct slice text = buffer_slice(&client->retry_after);
    uint64_t seconds = 0;
    if (decimal_span(text) == text.length) {
        bool fits = decimal_parse(text, LONGEST_RETRY_AFTER / SECOND, &seconds);
        return fits || text.length == 0 ? (int64_t)seconds * SECOND : LONGEST_RETRY_AFTER;
    }
    int64_t then = curl_getdate(buffer_text(&client->retry_after), NULL);
    int64_t now = curl_getdate(buffer_text(&client->date), NULL);
    int64_t ahead = then - (now < 0 ? clock_wall() / SECOND : now);
    return MAX(0, MIN(ahead, LONGEST_RETRY_AFTER / SECOND)) * SECOND;
}

static bool explain(struct curl_client *client, CURLcode result, struct error *error)
{
    const char *cause = client->complaint[0] ? client->complaint : curl_easy_strerror(result);
    long system_error = 0;
    curl_easy_getinfo(client->easy, CURLINFO_OS_ERRNO, &system_error);
    switch (result) {
    case CURLE_OPERATION_TIMEDOUT:
        error_set(error, "the receiver was silent for %d seconds; check it, or raise \"timeout\"",
                  (int)(client->settings->timeout / SECOND));
        error->code = ETIMEDOUT;
        break;
    case CURLE_COULDNT_RESOLVE_HOST:
        error_set(error, "cannot find the receiver's name in DNS; check the host in \"url\"");
        error->code = EHOSTUNREACH;
        break;
    case CURLE_COULDNT_CONNECT:
        errno = system_error ? (int)system_error : ECONNREFUSED;
        error_from_errno(error, "cannot connect to the receiver");
        error_add_fix(error, "check that it runs, and the host and port in \"url\"");
        break;
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_PEER_FAILED_VERIFICATION:
        error_set(error, "cannot trust the receiver: %s; %s", cause,
                  strstr(cause, "has expired") || strstr(cause, "not yet valid")
                      ? "renew its certificate, or correct this machine's clock"
                      : "name its authority in \"ca\", and use a host that its certificate has");
        error->code = EKEYREJECTED;
        break;
    default:
        error_set(error, "cannot post to the receiver: %s; check the scheme and port in \"url\"%s",
                  cause, client->settings->url.is_tls ? ", and whether it wants a \"cert\"" : "");
        error->code = ECONNRESET;
    }
    return false;
}

bool curl_client_post(struct curl_client *client, struct slice body, size_t longest_reply,
                      struct http_answer *reply, struct error *error)
{
    if (client->compresses)
        body = gzip_body(client, body);
    client->body.length = client->retry_after.length = client->date.length = 0;
    client->has_begun = false;
    client->longest_body = longest_reply;
    client->complaint[0] = '\0';
    curl_easy_setopt(client->easy, CURLOPT_POSTFIELDS, body.length ? body.data : "");
    curl_easy_setopt(client->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.length);
    curl_multi_add_handle(client->multi, client->easy);
    CURLcode result = transfer(client);
    *reply = (struct http_answer){.body = buffer_slice(&client->body),
                                  .retry_after = read_retry_after(client)};
    if (client->has_begun)
        curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_off_t sent = 0;
    curl_easy_getinfo(client->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    /* A status counts even if the transfer then broke off, as when a receiver refuses a request
     * early. But a success cannot cover a body that was not sent in full. */
    bool is_answered = reply->status >= 200 || explain(client, result, error);
    if (is_answered && reply->status < 300 && (size_t)sent < body.length) {
        is_answered = error_set(error,
                                "the receiver answered %ld without reading the records; check the "
                                "port and the path in \"url\"",
                                reply->status);
        error->code = EPROTO;
    }
    curl_multi_remove_handle(client->multi, client->easy);
    return is_answered;
}
