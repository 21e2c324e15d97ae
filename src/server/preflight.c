#include "server/preflight.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "control/control_socket.h"
#include "net/unix_socket.h"
#include "record/filter/filter_sense.h"
#include "server/alert_routes.h"

static bool is_under(const char *path, const char *folder)
{
    return slice_starts_with(slice_from_text(path), slice_from_text(folder));
}

/*
 * Guesses whether the server runs as another user than this command. The server's user owns the
 * state-dir, but the system service has no state-dir before its first start.
 */
static bool may_run_as_another(const struct configuration *configuration)
{
    char *path = memory_strdup(configuration->server.state_dir);
    struct stat status = {0};
    bool is_found = false;
    while (!(is_found = stat(path, &status) == 0) && errno == EACCES && strlen(path) > 1) {
        char *parent = files_parent(path);
        free(path);
        path = parent;
    }
    free(path);
    if (is_found && status.st_uid != geteuid())
        return true;
    return geteuid() != 0 &&
           (is_under(configuration->base, "/etc/") ||
            (!is_found && strcmp(configuration->server.state_dir, SYSTEM_STATE_DIR) == 0));
}

/* Turns the mistakes that the server itself may not meet into warnings. */
static void excuse(const struct configuration *configuration, struct findings *findings)
{
    if (may_run_as_another(configuration))
        problems_move(&findings->mistakes, "permission denied", &findings->warnings);
    if (!getenv("CREDENTIALS_DIRECTORY"))
        problems_move(&findings->mistakes, " /run/credentials/", &findings->warnings);
}

static bool is_running(const struct configuration *configuration)
{
    char *path = control_socket_path(configuration->server.state_dir);
    int fd = unix_socket_connect(path, SOCK_STREAM);
    bool may_be = fd >= 0 || errno == EACCES;
    files_close_quietly(fd);
    free(path);
    return may_be;
}

/* Whether a start makes the folder of this socket, for the state-dir or a sink, before it listens.
 */
static bool awaits_its_folder(const struct configuration *configuration,
                              const struct endpoint *endpoint)
{
    if (endpoint->scheme != SCHEME_UNIX)
        return false;
    struct buffer made = {0};
    buffer_printf(&made, "%s/", configuration->server.state_dir);
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_claims *claims = &configuration->sinks[i].claims;
        sink_claims_list_paths(claims, &made);
        if (claims->path)
            buffer_printf(&made, "%s/", path_template_folder(claims->path));
    }
    char *parent = files_parent(endpoint->host);
    char *folder = memory_printf("%s/", parent);
    bool awaits = access(folder, F_OK) != 0 && errno == ENOENT &&
                  memmem(made.data, made.length, folder, strlen(folder));
    free(folder);
    free(parent);
    buffer_free(&made);
    return awaits;
}

static void probe_addresses(const struct configuration *configuration, struct findings *findings)
{
    bool runs = is_running(configuration);
    for (size_t i = 0; i < configuration->input_count; i++) {
        const struct endpoint_list *listen = &configuration->inputs[i].listen;
        for (size_t j = 0; j < listen->count; j++) {
            if (!awaits_its_folder(configuration, &listen->items[j]))
                preflight_listen(&listen->items[j], listen->place, runs, findings);
        }
    }
    if (configuration->web && configuration->web->place.file)
        preflight_listen(&configuration->web->listen, configuration->web->place, runs, findings);
}

static void probe_sinks(const struct configuration *configuration, struct findings *findings)
{
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        struct error error;
        /* Only a credential can be missing by now, and a service would be given that. */
        if (sink->missing_secret)
            problems_add(&findings->warnings, sink->section->place, "sink \"%s\" was not tried: %s",
                         sink->name, sink->missing_secret);
        else if (sink->type->probe && !sink->type->probe(sink->settings, &error))
            problems_add(&findings->mistakes, sink->section->place, "sink \"%s\": %s", sink->name,
                         error.text);
    }
}

struct input_search {
    const struct configuration *configuration;
    const struct sink_config *sink;
    struct problems *warnings;
};

/*
 * An unknown input is only a warning, since the spool may hold records of an input that has been
 * removed.
 */
static void warn_if_unknown(void *context, const char *name)
{
    const struct input_search *search = context;
    if (strcmp(name, ALERT_INPUT) == 0)
        return;
    for (size_t i = 0; i < search->configuration->input_count; i++) {
        if (strcmp(search->configuration->inputs[i].name, name) == 0)
            return;
    }
    problems_add(search->warnings, search->sink->section->place,
                 "a filter of sink \"%s\" names the input \"%s\", and there is no such [input]; "
                 "check its spelling and its case",
                 search->sink->name, name);
}

static void review_filters(const struct configuration *configuration, struct problems *warnings)
{
    for (size_t i = 0; i < configuration->sink_count; i++) {
        struct input_search search = {configuration, &configuration->sinks[i], warnings};
        const struct filter_list *lists[] = {&search.sink->match, &search.sink->exclude};
        for (size_t j = 0; j < COUNT_OF(lists); j++) {
            for (size_t k = 0; k < lists[j]->count; k++)
                filter_sense_list_inputs(lists[j]->items[k], warn_if_unknown, &search);
        }
    }
}

/* Whoever sets a token may believe that it keeps strangers out of the whole input. */
static void review_token(const struct input *input, struct problems *warnings)
{
    for (size_t i = 0; input->needs_token && !input->allow.count && i < input->listen.count; i++) {
        const struct endpoint *endpoint = &input->listen.items[i];
        if (!endpoint_is_http(endpoint) && endpoint->scheme != SCHEME_UNIX &&
            !(endpoint_is_tls(endpoint) && input->tls_files.ca))
            problems_add(warnings, input->listen.place,
                         "the token guards only HTTP, so anyone can send to %s; set allow, or if "
                         "that is meant, move the address to an input of its own",
                         endpoint_format(endpoint).text);
    }
}

static void review_certificates(const struct certificate_list *list, struct problems *warnings)
{
    for (size_t i = 0; i < list->count; i++) {
        struct error warning;
        if (!certificate_check(&list->items[i], &warning))
            problems_add(warnings, list->items[i].place, "%s", warning.text);
    }
}

static void probe(const struct configuration *configuration, const char *path,
                  struct findings *findings)
{
    /* A mistake that `excuse` turned into a warning may have left a sink's settings incomplete. */
    if (findings->warnings.count == 0)
        probe_sinks(configuration, findings);
    struct error error;
    if (!preflight_state(configuration, &error))
        problems_add(&findings->mistakes, configuration_place_of(configuration, "state-dir", path),
                     "%s", error.text);
    probe_addresses(configuration, findings);
    excuse(configuration, findings);
    review_filters(configuration, &findings->warnings);
    for (size_t i = 0; i < configuration->input_count; i++)
        review_token(&configuration->inputs[i], &findings->warnings);
    alert_routes_review(configuration, &findings->warnings);
    review_certificates(&configuration->certificates, &findings->warnings);
}

struct configuration *preflight_load(const char *path, struct findings *findings)
{
    struct configuration *configuration = configuration_read(path, &findings->mistakes);
    if (!configuration)
        return NULL;
    excuse(configuration, findings);
    if (findings->mistakes.count == 0)
        probe(configuration, path, findings);
    if (findings->mistakes.count == 0)
        return configuration;
    configuration_free(configuration);
    return NULL;
}
