#include "server/server.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "build_config.h"
#include "server/server_parts.h"
#include "server/service_manager.h"

static const char *state_dir_of(const struct server *server)
{
    return server->configuration->server.state_dir;
}

static char *handover_path(const struct server *server)
{
    return memory_printf("%s/connections", state_dir_of(server));
}

/* Under systemd a stop may be the first half of a restart. */
static bool hands_over(const struct server *server)
{
    return service_manager_is_present() && state_dir_of(server);
}

/*
 * Stops the timers and services that pause the pool, since a pool that is draining cannot be
 * paused.
 */
static void stop_answering(struct server *server)
{
    heartbeat_stop(server->heartbeat);
    server->heartbeat = NULL;
    reactor_remove(&server->certificate_timer);
    reactor_remove(&server->trouble_timer);
    alert_commands_stop(server);
    website_stop(server);
    control_socket_close(server->control);
    server->control = NULL;
}

static void on_stop_signal(void *context)
{
    struct server *server = context;
    if (server->stopping)
        return;
    server->stopping = true;
    service_manager_notify("STOPPING=1");
    stop_answering(server);
    file_follower_stop(server->follower);
    spool_lift_limit(server->spool);
    listeners_stop_accepting(&server->listeners, hands_over(server));
    reactor_pool_drain(server->pool, hands_over(server));
}

static void on_reload_signal(void *context)
{
    struct server *server = context;
    struct buffer reported_already = {0};
    if (!server->stopping)
        reload_run(server, &reported_already);
    buffer_free(&reported_already);
}

static void on_spool_change(void *context)
{
    struct server *server = context;
    struct reactor_pool *pool = server->pool;
    if (pool)
        reactor_pool_retry(pool);
}

/*
 * Runs hourly so that an expiry reaches the log. A status request checks the certificates itself.
 */
static void review_certificates(void *context)
{
    struct server *server = context;
    certificate_list_review(&server->configuration->certificates);
    reactor_set_timer(server->certificate_timer, HOUR);
}

static void handle_signals(struct server *server)
{
    reactor_on_signal(server->reactor, SIGTERM, on_stop_signal, server);
    reactor_on_signal(server->reactor, SIGINT, on_stop_signal, server);
    signal(SIGXFSZ, SIG_IGN);
    /* If SIGCHLD was inherited as ignored, the exit status of a child could not be read. */
    signal(SIGCHLD, SIG_DFL);
    /*
     * With no configuration file the server acts as a terminal program, so SIGHUP and SIGPIPE end
     * it.
     */
    if (server->path) {
        reactor_on_signal(server->reactor, SIGHUP, on_reload_signal, server);
        signal(SIGPIPE, SIG_IGN);
    }
}

/* The spool is opened first, since its lock keeps a second server out of the state-dir. */
static bool open_state(struct server *server, struct error *error)
{
    const char *state_dir = state_dir_of(server);
    if (state_dir && !files_make_folders(state_dir, 0755, error))
        return false;
    server->spool = configuration_open_spool(server->configuration, on_spool_change, server, error);
    if (!server->spool || !delivery_init(&server->delivery, server->spool, state_dir, error))
        return false;
    server->alerter = alerter_new(server->spool, server->delivery.shared.pipeline);
    if (!state_dir)
        return true;
    server->tails = (struct tails){.reactor = server->reactor,
                                   .spool = server->spool,
                                   .generations = server->delivery.shared.generations};
    char *path = handover_path(server);
    if (handover_check(path, error))
        server->control =
            control_socket_open(server->reactor, state_dir, server_commands, server, error);
    free(path);
    return server->control;
}

static bool open_parts(struct server *server, struct error *error)
{
    descriptors_divide();
    server->reactor = reactor_new(0, error);
    if (!server->reactor)
        return false;
    handle_signals(server);
    if (!open_state(server, error))
        return false;
    server->follower = file_follower_new(server->spool);
    server->pool = reactor_pool_new(server->reactor, server->spool,
                                    configuration_reactors(server->configuration),
                                    configuration_plain_reactors(server->configuration), error);
    if (!server->pool)
        return false;
    server->listeners = (struct listeners){.intake = reactor_pool_intake(server->pool, 0),
                                           .dispatcher = {reactor_pool_dispatch, server->pool}};
    return true;
}

static bool begin_work(struct server *server)
{
    const struct configuration *configuration = server->configuration;
    struct descriptor_list connections = service_manager_take_sockets(&server->listeners);
    struct problems problems = {0};
    reactor_pool_pause(server->pool);
    bool begun = reload_apply(server, configuration, &problems);
    if (begun && state_dir_of(server)) {
        char *path = handover_path(server);
        handover_restore(server->pool, path, connections, configuration->inputs,
                         configuration->input_count);
        reload_judge_connections(server);
        free(path);
        service_manager_empty_store();
    }
    reactor_pool_resume(server->pool);
    free(connections.items);
    problems_report(&problems);
    return begun;
}

static void hand_over(struct server *server)
{
    char *path = handover_path(server);
    struct descriptor_list listeners = {0};
    listeners.items = listeners_to_store(&server->listeners, &listeners.count);
    struct descriptor_list connections = handover_save(server->pool, path);
    service_manager_store(listeners, connections);
    free(connections.items);
    free(listeners.items);
    free(path);
}

static void close_parts(struct server *server)
{
    stop_answering(server);
    bool follower_ended = file_follower_free(server->follower);
    if (server->pool) {
        reactor_pool_join(server->pool);
        if (server->stopping && hands_over(server))
            hand_over(server);
        listeners_free(&server->listeners);
        reactor_pool_close(server->pool);
    }
    alerter_free(server->alerter);
    bool sinks_ended = delivery_stop(&server->delivery);
    tails_close(&server->tails);
    loss_report();
    if (!sinks_ended || !follower_ended) {
        /*
         * A thread is stuck, so exit without freeing what it uses. The next start recovers its work
         * as after a crash.
         */
        spool_shut_down(server->spool);
        _exit(EXIT_SUCCESS);
    }
    spool_close(server->spool);
    reactor_pool_free(server->pool);
    reactor_free(server->reactor);
    for (size_t i = 0; i < server->earlier_count; i++)
        configuration_free(server->earlier[i]);
    free(server->earlier);
    configuration_free(server->configuration);
}

static void show_token(const struct server *server)
{
    struct buffer address = {0};
    if (website_describe(server, true, &address))
        diag(DIAG_INFO, "to see the records in a browser, open %s", buffer_text(&address));
    buffer_free(&address);
}

bool server_run(struct configuration *configuration, const char *path, bool shows_token)
{
    struct server server = {.configuration = configuration, .path = path, .started = clock_wall()};
    struct error error;
    bool opened = open_parts(&server, &error);
    if (!opened)
        diag(DIAG_ERROR, "%s", error.text);
    bool started = opened && begin_work(&server);
    if (started) {
        if (shows_token)
            show_token(&server);
        diag(DIAG_INFO, "version " LOGPOND_VERSION " is ready");
        service_manager_notify("READY=1");
        server.heartbeat = heartbeat_start(&server);
        delivery_watch(&server.delivery, server.reactor);
        server.certificate_timer = reactor_on_timer(server.reactor, review_certificates, &server);
        review_certificates(&server);
        reactor_run(server.reactor);
    }
    close_parts(&server);
    return started;
}
