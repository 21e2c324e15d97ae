#include "web/web_site.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/memory.h"
#include "web/web_job.h"
#include "web/web_routes.h"

enum {
    MOST_CLIENTS = 128,
    ASSURED_CLIENTS = 4, /* so that monitoring works when senders have used up the descriptors */
    STALL_SECONDS = 60   /* for a client that has stopped reading */
};

#define TIME_TO_ASK (15 * SECOND)
#define CLIENT_MEMORY (64 * KIB) /* which bounds a request's line and headers */

struct web_site {
    const struct web_sources *sources;
    struct web_token token;
    struct buffer cert;
    struct buffer key;
    bool behind_tls_proxy;

    struct MHD_Daemon *daemon;
    struct event_handler *input;
    struct event_handler *timer;
    struct web_jobs *jobs;
    size_t client_count;
    bool closing;
};

/* The library's timeout starts again with every byte, so a request gets a deadline of its own. */
struct client {
    int fd;
    struct event_handler *deadline;
};

static void run_daemon(void *context)
{
    struct web_site *site = context;
    MHD_run(site->daemon);
    MHD_UNSIGNED_LONG_LONG delay = 0;
    if (MHD_get_timeout(site->daemon, &delay) == MHD_YES)
        reactor_set_timer(site->timer, (int64_t)delay * MILLISECOND);
    else
        reactor_suspend(site->timer);
}

static void on_deadline(void *context)
{
    const struct client *client = context;
    shutdown(client->fd, SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **kept,
                          enum MHD_ConnectionNotificationCode event)
{
    struct web_site *site = context;
    struct client *client = *kept;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *kept = client = memory_zeroed(sizeof *client);
        client->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        client->deadline = reactor_on_timer(site->sources->reactor, on_deadline, client);
        reactor_set_timer(client->deadline, TIME_TO_ASK);
        descriptors_take(DESCRIPTORS_CONNECTIONS, true);
        site->client_count++;
    } else {
        site->client_count--;
        descriptors_give_back(DESCRIPTORS_CONNECTIONS);
        reactor_remove(&client->deadline);
        free(client);
    }
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static struct web_request *new_request(struct web_site *site, struct MHD_Connection *connection)
{
    struct web_request *request = memory_zeroed(sizeof *request);
    *request = (struct web_request){.connection = connection,
                                    .fd = client_of(connection)->fd,
                                    .sources = site->sources,
                                    .token = &site->token,
                                    .is_secure = web_site_has_tls(site) || site->behind_tls_proxy,
                                    .jobs = site->jobs};
    return request;
}

/* Called for the headers, for each part of a body, for the request's end, and after a resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_length, void **kept)
{
    (void)version;
    (void)body;
    struct web_site *site = context;
    struct web_request *request = *kept;
    if (site->closing)
        return MHD_NO;
    if (!request) {
        *kept = request = new_request(site, connection);
        /* An answer this early closes the connection, which spares reading a body. */
        if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
            web_request_refuse(request, WEB_NOT_ALLOWED, "nothing here can be changed; use GET");
    } else if (*body_length) {
        *body_length = 0;
    } else if (request->job) {
        web_job_answer(request->job);
    } else {
        reactor_suspend(client_of(connection)->deadline);
        web_routes_answer(request, path);
    }
    return request->is_broken ? MHD_NO : MHD_YES;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **kept,
                           enum MHD_RequestTerminationCode why)
{
    (void)context;
    (void)why;
    struct web_request *request = *kept;
    if (request && request->job)
        web_job_abandon(request->job);
    free(request);
    *kept = NULL;
    reactor_set_timer(client_of(connection)->deadline, TIME_TO_ASK);
}

static bool start_daemon(struct web_site *site, struct error *error)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, site->cert.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, site->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    bool has_tls = web_site_has_tls(site);
    site->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET |
            (has_tls ? MHD_USE_TLS : 0U),
        0, NULL, NULL, on_request, site, MHD_OPTION_NOTIFY_CONNECTION, on_connection, site,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, site, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        CLIENT_MEMORY, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)STALL_SECONDS, MHD_OPTION_ARRAY,
        has_tls ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
    if (!site->daemon)
        return error_set(error, "libmicrohttpd could not start; check %sthe limit on open files",
                         has_tls ? "that GnuTLS can use cert and key, and " : "");
    int fd = MHD_get_daemon_info(site->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    site->input = reactor_on_input(site->sources->reactor, fd, run_daemon, site);
    site->timer = reactor_on_timer(site->sources->reactor, run_daemon, site);
    return true;
}

struct web_site *web_site_new(const struct web_sources *sources,
                              const struct web_settings *settings, const struct web_token *token,
                              struct error *error)
{
    struct web_site *site = memory_zeroed(sizeof *site);
    *site = (struct web_site){
        .sources = sources, .token = *token, .behind_tls_proxy = settings->behind_tls_proxy};
    buffer_append(&site->cert, buffer_slice(&settings->cert));
    buffer_append(&site->key, buffer_slice(&settings->key));
    site->jobs = web_jobs_new(sources->reactor, run_daemon, site, error);
    if (site->jobs && start_daemon(site, error))
        return site;
    web_site_free(site);
    return NULL;
}

void web_site_free(struct web_site *site)
{
    if (!site)
        return;
    reactor_remove(&site->timer);
    reactor_remove(&site->input);
    if (site->daemon) {
        /* The library aborts if it is stopped with a connection suspended. */
        site->closing = true;
        web_jobs_cancel(site->jobs);
        MHD_run(site->daemon);
        MHD_stop_daemon(site->daemon);
    }
    web_jobs_free(site->jobs);
    buffer_free(&site->key);
    buffer_free(&site->cert);
    free(site);
}

bool web_site_fits(const struct web_site *site, const struct web_settings *settings,
                   const struct web_token *token)
{
    return slice_equals(buffer_slice(&site->cert), buffer_slice(&settings->cert)) &&
           slice_equals(buffer_slice(&site->key), buffer_slice(&settings->key)) &&
           site->behind_tls_proxy == settings->behind_tls_proxy &&
           strcmp(site->token.text, token->text) == 0;
}

bool web_site_has_tls(const struct web_site *site)
{
    return site->cert.length > 0;
}

const struct web_token *web_site_token(const struct web_site *site)
{
    return &site->token;
}

bool web_site_has_room(const struct web_site *site)
{
    if (site->client_count >= MOST_CLIENTS ||
        !descriptors_take(DESCRIPTORS_CONNECTIONS, site->client_count < ASSURED_CLIENTS))
        return false;
    descriptors_give_back(DESCRIPTORS_CONNECTIONS); /* on_connection takes it for good */
    return true;
}

void web_site_take(struct web_site *site, int fd, const struct sockaddr *from, socklen_t length)
{
    MHD_add_connection(site->daemon, fd, from, length);
    run_daemon(site);
}
