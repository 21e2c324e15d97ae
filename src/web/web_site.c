#include "web/web_site.h"

#include <stdlib.h>

#include "base/memory.h"
#include "web/web_job.h"
#include "web/web_routes.h"

struct web_site {
    const struct web_sources *sources;
    struct web_token token;
    bool behind_tls_proxy;
    struct http_server *server;
    struct web_jobs *jobs;
};

static bool begin_request(void *context, const struct http_start *start, void **kept)
{
    struct web_site *site = context;
    struct web_request *request = *kept = memory_zeroed(sizeof *request);
    *request = (struct web_request){.connection = start->connection,
                                    .fd = start->fd,
                                    .sources = site->sources,
                                    .token = &site->token,
                                    .is_secure = web_site_has_tls(site) || site->behind_tls_proxy,
                                    .jobs = site->jobs};
    if (strcmp(start->method, "GET") != 0 && strcmp(start->method, "HEAD") != 0)
        web_request_refuse(request, WEB_NOT_ALLOWED, "nothing here can be changed; use GET");
    return !request->is_broken;
}

static bool answer_request(void *kept, const char *path)
{
    struct web_request *request = kept;
    if (request->job)
        web_job_answer(request->job);
    else
        web_routes_answer(request, path);
    return !request->is_broken;
}

static void end_request(void *kept)
{
    struct web_request *request = kept;
    if (request->job)
        web_job_abandon(request->job);
    free(request);
}

static void on_resume(void *context)
{
    struct web_site *site = context;
    http_server_run(site->server);
}

struct web_site *web_site_new(const struct web_sources *sources,
                              const struct web_settings *settings, const struct web_token *token,
                              struct error *error)
{
    struct web_site *site = memory_zeroed(sizeof *site);
    *site = (struct web_site){
        .sources = sources, .token = *token, .behind_tls_proxy = settings->behind_tls_proxy};
    struct http_handler handler = {site, begin_request, NULL, answer_request, end_request};
    struct http_certificate certificate = {buffer_slice(&settings->cert),
                                           buffer_slice(&settings->key)};
    site->jobs = web_jobs_new(sources->reactor, on_resume, site, error);
    if (site->jobs)
        site->server = http_server_new(sources->reactor, handler, certificate, error);
    if (site->server)
        return site;
    web_site_free(site);
    return NULL;
}

void web_site_free(struct web_site *site)
{
    if (!site)
        return;
    if (site->jobs)
        web_jobs_cancel(site->jobs);
    http_server_free(site->server);
    web_jobs_free(site->jobs);
    free(site);
}

bool web_site_fits(const struct web_site *site, const struct web_settings *settings,
                   const struct web_token *token)
{
    struct http_certificate certificate = http_server_certificate(site->server);
    return slice_equals(certificate.cert, buffer_slice(&settings->cert)) &&
           slice_equals(certificate.key, buffer_slice(&settings->key)) &&
           site->behind_tls_proxy == settings->behind_tls_proxy &&
           strcmp(site->token.text, token->text) == 0;
}

bool web_site_has_tls(const struct web_site *site)
{
    return http_server_certificate(site->server).cert.length > 0;
}

const struct web_token *web_site_token(const struct web_site *site)
{
    return &site->token;
}

struct http_server *web_site_server(const struct web_site *site)
{
    return site->server;
}
