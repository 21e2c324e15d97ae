#include "server/server.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/loss.h"
#include "base/memory.h"
#include "input/listeners.h"
#include "server/delivery.h"
#include "server/service_manager.h"

struct server {
    const struct configuration *configuration;
    struct reactor *reactor;
    struct spool *spool;
    struct delivery delivery;
    struct intake *intake;
    bool stopping;
};

static void on_stop_signal(void *context)
{
    struct server *server = context;
    if (server->stopping)
        return;
    server->stopping = true;
    service_manager_stopping();
    spool_lift_limit(server->spool);
    intake_drain(server->intake);
}

static void retry_intake(void *context)
{
    const struct server *server = context;
    intake_retry(server->intake);
}

static void on_spool_change(void *context)
{
    const struct server *server = context;
    reactor_post(server->reactor, retry_intake, context);
}

static void handle_signals(struct server *server)
{
    reactor_on_signal(server->reactor, SIGTERM, on_stop_signal, server);
    reactor_on_signal(server->reactor, SIGINT, on_stop_signal, server);
    signal(SIGXFSZ, SIG_IGN);
    /* With no file it is a terminal program, and ends like one with its terminal or its pipe. */
    if (server->configuration->server.state_dir) {
        signal(SIGHUP, SIG_IGN);
        signal(SIGPIPE, SIG_IGN);
    }
}

static bool open_spool(struct server *server, struct error *error)
{
    const struct server_settings *settings = &server->configuration->server;
    if (settings->state_dir && !files_make_folders(settings->state_dir, 0755, error))
        return false;
    char *folder = settings->state_dir ? memory_printf("%s/spool", settings->state_dir) : NULL;
    server->spool = spool_open(
        &(struct spool_options){folder, settings->spool_size, on_spool_change, server}, error);
    free(folder);
    return server->spool;
}

static bool report(const struct error *error)
{
    diag(DIAG_ERROR, "%s", error->text);
    return false;
}

static bool start(struct server *server, struct problems *problems)
{
    const struct configuration *configuration = server->configuration;
    struct error error;
    descriptors_divide();
    server->reactor = reactor_new(0, &error);
    if (!server->reactor)
        return report(&error);
    handle_signals(server);
    if (!open_spool(server, &error) ||
        !delivery_init(&server->delivery, server->spool, configuration->server.state_dir, &error))
        return report(&error);

    /* Every sink has its cursor before a record can arrive. */
    server->intake = intake_new(server->reactor, server->spool);
    bool started = delivery_propose(&server->delivery, configuration, problems) &&
                   listeners_start(server->intake, configuration->inputs,
                                   configuration->input_count, problems);
    if (started)
        delivery_adopt(&server->delivery);
    else
        delivery_reject(&server->delivery);
    return started;
}

static void stop(struct server *server)
{
    intake_free(server->intake);
    bool sinks_ended = delivery_stop(&server->delivery);
    loss_report();
    if (!sinks_ended) {
        /* To that sink this is a crash, which it is built to recover from. */
        spool_shut_down(server->spool);
        _exit(EXIT_SUCCESS);
    }
    spool_close(server->spool);
    reactor_free(server->reactor);
}

bool server_run(const struct configuration *configuration, struct problems *problems)
{
    struct server server = {.configuration = configuration};
    bool started = start(&server, problems);
    if (started) {
        service_manager_ready();
        reactor_run(server.reactor);
    }
    stop(&server);
    return started;
}
