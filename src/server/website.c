/*
 * Connects the web server to the rest of the server. A build without it gets stubs, and refuses a
 * configuration that has [web].
 */
#include "build_config.h"
#include "server/server_parts.h"

#ifdef HAVE_WEB
#include "web/web.h"
#include "web/web_token.h"

static void survey(void *server, struct status *status)
{
    survey_take(server, status);
}

static bool find_source(void *context, const char *sink, struct source_address *address,
                        struct error *error)
{
    const struct server *server = context;
    return configuration_find_source(server->configuration, sink, address, error);
}

static int64_t behind_since(void *server, const char *sink)
{
    return survey_behind_since(server, sink);
}

bool website_propose(struct server *server, const struct configuration *configuration,
                     struct problems *problems)
{
    struct web_sources sources = {
        server->reactor, server->spool, server->delivery.shared.generations, server, survey,
        find_source,     behind_since};
    if (!server->web)
        server->web = web_new(&sources, configuration->server.state_dir);
    return web_propose(server->web, configuration->web, problems);
}

void website_settle(struct server *server, bool adopts)
{
    if (adopts)
        web_adopt(server->web);
    else if (server->web)
        web_reject(server->web);
}

void website_stop(struct server *server)
{
    web_free(server->web);
    server->web = NULL;
}

bool website_probe(const char *state_dir, struct error *error)
{
    return web_token_probe(state_dir, error);
}

bool website_describe(const struct server *server, bool with_address, struct buffer *out)
{
    const char *token = web_token(server->web);
    if (token && with_address)
        buffer_printf(out, "%s?token=", web_url(server->web).text);
    buffer_append(out, slice_from_text(token));
    return token;
}
#else
bool website_propose(struct server *server, const struct configuration *configuration,
                     struct problems *problems)
{
    (void)server, (void)configuration, (void)problems;
    return true;
}

void website_settle(struct server *server, bool adopts)
{
    (void)server, (void)adopts;
}

void website_stop(struct server *server)
{
    (void)server;
}

bool website_probe(const char *state_dir, struct error *error)
{
    (void)state_dir, (void)error;
    return true;
}

bool website_describe(const struct server *server, bool with_address, struct buffer *out)
{
    (void)server, (void)with_address, (void)out;
    return false;
}
#endif
