/* What the server is made of, for the files of this folder. All of it belongs to the main thread.
 */
#pragma once

#include "alert/alerter.h"
#include "control/control_socket.h"
#include "control/tails.h"
#include "input/file/file_follower.h"
#include "input/listeners.h"
#include "input/reactor_pool.h"
#include "server/delivery.h"
#include "status/status.h"

struct server {
    const char *path; /* of the configuration; NULL if there is none */
    struct configuration *configuration;
    struct configuration **earlier; /* replaced ones that open connections still use */
    size_t earlier_count;

    int64_t started;
    struct reactor *reactor;
    struct spool *spool;
    struct delivery delivery;
    struct alerter *alerter;
    struct alert_test *alert_test; /* the one under way, or NULL */
    struct event_handler *trouble_timer;
    struct reactor_pool *_Atomic pool; /* the spool's threads read it */
    struct listeners listeners;
    struct file_follower *follower;
    struct control_socket *control;
    struct tails tails;
    struct web *web;
    struct heartbeat *heartbeat;
    struct event_handler *certificate_timer;
    bool stopping;
};

/* reload.c. With the pool paused, puts a configuration's inputs and sinks to work: all of them, or
 * none if it adds to `problems`. */
bool reload_apply(struct server *server, const struct configuration *configuration,
                  struct problems *problems);

/*
 * With the pool paused, moves each connection to its input in the current configuration, or ends
 * the connection if that input does not admit it.
 */
void reload_judge_connections(const struct server *server);

/* Reads the file again and applies it, or leaves all as it was and appends the mistakes. */
enum control_outcome reload_run(struct server *server, struct buffer *mistakes);

/* survey.c. Fills in a zeroed status, which borrows names until the reactor's next callback. */
void survey_take(struct server *server, struct status *status);

/* When the oldest record that the sink lacks was received. NEVER if it keeps up, or is unknown. */
int64_t survey_behind_since(const struct server *server, const char *sink);

/* website.c. A change to [web] is proposed, and then adopted or not. */
bool website_propose(struct server *server, const struct configuration *configuration,
                     struct problems *problems);
void website_settle(struct server *server, bool adopts);
void website_stop(struct server *server);

/* Finds what in the state-dir would keep the web server from starting. Changes nothing. */
bool website_probe(const char *state_dir, struct error *error);

/* Appends the token, perhaps as part of the page's address. Fails if there is no [web]. */
bool website_describe(const struct server *server, bool with_address, struct buffer *out);

/* commands.c */
extern const struct control_command server_commands[];

/* alert_commands.c. The words of `forget` are separated by tabs. */
enum control_outcome alert_commands_list(void *context, const char *argument,
                                         struct buffer *answer);
enum control_outcome alert_commands_forget(void *context, const char *argument,
                                           struct buffer *answer);
bool alert_commands_test(void *context, const char *name, int fd, struct error *error);
void alert_commands_stop(struct server *server);

/* troubles.c. Call it whenever the alerts have changed. */
void troubles_watch(struct server *server);

/*
 * heartbeat.c. Feeds systemd's watchdog and updates its status line. Returns NULL without systemd.
 */
struct heartbeat *heartbeat_start(struct server *server);
void heartbeat_stop(struct heartbeat *heartbeat);
