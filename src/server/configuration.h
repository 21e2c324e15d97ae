/* A whole configuration, read and checked. Reading one binds, makes and changes nothing. */
#pragma once

#include "alert/alert_settings.h"
#include "config/certificates.h"
#include "config/mask_settings.h"
#include "config/rule_settings.h"
#include "config/web_settings.h"
#include "input/input.h"
#include "pipeline/routing.h"
#include "query/source.h"
#include "sink/sink_config.h"
#include "spool/spool.h"

/* Where a configuration with no [input] listens, and so where `send` sends by default. */
#define DEFAULT_LISTEN "tcp://127.0.0.1:10000"

#define SYSTEM_STATE_DIR "/var/lib/logpond"

struct server_settings {
    char *state_dir; /* NULL for a temporary spool */
    uint64_t spool_size;
    uint64_t reactors; /* 0 for auto */
    char *include;
};

extern const struct setting server_settings[];

struct configuration {
    char *base;     /* the folder where relative paths start */
    struct ini ini; /* owns the file names that each ini_place points to */
    struct server_settings server;
    struct input *inputs;
    size_t input_count;
    struct sender_list senders;
    struct mask_list masks;
    struct rule_list rules;
    struct alert **alerts;
    size_t alert_count;
    struct sink_config *sinks;
    size_t sink_count;
    struct web_settings *web; /* NULL with no [web] */
    struct certificate_list certificates;
    bool has_default_sink;
};

/*
 * This and configuration_for_urls return NULL if they add to `problems`. With no [sink], records go
 * to the terminal.
 */
struct configuration *configuration_load(const char *path, struct problems *problems);

/* For serving with no file: a temporary spool, and one input on the URLs given, or for "" on
 * DEFAULT_LISTEN. */
struct configuration *configuration_for_urls(const char *urls, struct problems *problems)
    __attribute__((nonnull));

/* Gives a configuration despite its mistakes, as long as the file can be read and has a state-dir.
 * Values with mistakes are left zero. */
struct configuration *configuration_read(const char *path, struct problems *problems);

/*
 * Like configuration_read, but loads no private keys or certificates and looks for no conflicts. It
 * is for a command that only has to find the server or a sink: the user may not be allowed to read
 * the keys, and loading them takes longer than most searches.
 */
struct configuration *configuration_skim(const char *path, struct problems *problems);

/*
 * Finds the searchable sink called `name`. If `name` is NULL it takes the first one, and prefers a
 * source that is not shared. The address borrows from the configuration. If no sink can be
 * searched, the error's code is ENOENT, and its text is one line, a blank line, and the lines to
 * add to the file.
 */
bool configuration_find_source(const struct configuration *configuration, const char *name,
                               struct source_address *address, struct error *error);

/* Where a key of [server] is set, or else the whole of the file at `path`. */
struct ini_place configuration_place_of(const struct configuration *configuration, const char *key,
                                        const char *path);

/* Builds the routing of the sinks, without the rules. The caller releases it. */
struct routing *configuration_routing(const struct configuration *configuration);

size_t configuration_reactors(const struct configuration *configuration);

/* How many of the reactors read connections without TLS. */
size_t configuration_plain_reactors(const struct configuration *configuration);

struct spool *configuration_open_spool(const struct configuration *configuration,
                                       void (*on_change)(void *context), void *context,
                                       struct error *error);

void configuration_free(struct configuration *configuration);
