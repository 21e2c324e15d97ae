#include "server/configuration.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "base/thread.h"
#include "config/ini_line.h"
#include "server/configuration_sections.h"
#include "server/conflicts.h"

#define TEMPORARY_SPOOL_SIZE (256 * MIB)

/* More reactors would gain nothing, since they take turns to append to the spool. */
enum { MOST_AUTO_REACTORS = 8 };

/* `include` in any other file is a repeated key, and is reported as one. */
static void read_included_files(struct ini *ini, const char *base, struct problems *problems)
{
    for (size_t i = 0; i < ini->section_count; i++) {
        const struct ini_entry *entry = section_find(&ini->sections[i], "include");
        if (entry && *entry->value && strcmp(ini->sections[i].kind, "server") == 0) {
            char *pattern = ini_line_unquote(slice_from_text(entry->value));
            ini_include(ini, pattern, base, entry->place, problems);
            free(pattern);
            return;
        }
    }
}

static char *default_state_dir(void)
{
    const char *given = getenv("STATE_DIRECTORY");
    if (given && *given)
        return slice_to_text((struct slice){given, strcspn(given, ":")});
    if (geteuid() == 0)
        return memory_strdup(SYSTEM_STATE_DIR);
    const char *state_home = getenv("XDG_STATE_HOME");
    if (state_home && *state_home == '/')
        return memory_printf("%s/logpond", state_home);
    const char *home = getenv("HOME");
    return home && *home ? memory_printf("%s/.local/state/logpond", home) : NULL;
}

static struct configuration *keep_if_sound(struct configuration *configuration, bool sound)
{
    if (sound)
        return configuration;
    configuration_free(configuration);
    return NULL;
}

static void find_certificates(struct configuration *configuration)
{
    struct certificate_list *list = &configuration->certificates;
    const struct ini *ini = &configuration->ini;
    for (size_t i = 0; i < ini->section_count; i++) {
        if (strcmp(ini->sections[i].kind, "sink") != 0)
            certificate_list_add_tls(list, &ini->sections[i], configuration->base);
    }
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        for (size_t j = 0; j < sink->claims.certificate_count; j++) {
            const struct claimed_certificate *claim = &sink->claims.certificates[j];
            certificate_list_add(list, sink->section, sink->base, claim->key, claim->path);
        }
    }
}

static struct configuration *read_file(const char *path, bool reads_keys, struct problems *problems)
{
    struct configuration *configuration = memory_zeroed(sizeof *configuration);
    struct ini_place whole_file = {path, 0};
    struct error error;
    if (!ini_read_file(&configuration->ini, path, problems, &error)) {
        problems_add(problems, whole_file, "%s", error.text);
        return keep_if_sound(configuration, false);
    }
    char *folder = files_parent(path);
    char *real = realpath(folder, NULL);
    configuration->base = real ? real : memory_strdup(folder);
    read_included_files(&configuration->ini, configuration->base, problems);
    configuration_sections_read(configuration, reads_keys, problems);
    if (reads_keys) {
        conflicts_find(configuration, problems);
        find_certificates(configuration);
    }
    free(folder);

    struct server_settings *server = &configuration->server;
    if (!server->state_dir && !(server->state_dir = default_state_dir()))
        problems_add(problems, whole_file,
                     "there is no home folder to keep the spool in; set state-dir in [server]");
    return keep_if_sound(configuration, server->state_dir);
}

struct configuration *configuration_read(const char *path, struct problems *problems)
{
    return read_file(path, true, problems);
}

struct configuration *configuration_skim(const char *path, struct problems *problems)
{
    return read_file(path, false, problems);
}

struct configuration *configuration_load(const char *path, struct problems *problems)
{
    size_t problems_before = problems->count;
    struct configuration *configuration = configuration_read(path, problems);
    return keep_if_sound(configuration, problems->count == problems_before);
}

struct configuration *configuration_for_urls(const char *urls, struct problems *problems)
{
    size_t problems_before = problems->count;
    struct configuration *configuration = memory_zeroed(sizeof *configuration);
    struct ini *ini = &configuration->ini;
    configuration_sections_add_defaults(ini, problems);
    /* Set as a value and not read as a line, so that nothing in it can be a comment or a key. */
    struct ini_entry *listen = &ini->sections[0].entries[0];
    listen->place = (struct ini_place){"--listen", 0};
    if (*urls) {
        free(listen->value);
        listen->value = memory_strdup(urls);
    }
    char *here = get_current_dir_name();
    configuration->base = here ? here : memory_strdup("/");
    configuration_sections_read(configuration, true, problems);
    conflicts_find(configuration, problems);
    configuration->server.spool_size = TEMPORARY_SPOOL_SIZE;
    return keep_if_sound(configuration, problems->count == problems_before);
}

static bool locate_source(const struct sink_config *sink, struct source_address *address,
                          struct error *error)
{
    if (sink->missing_secret)
        return error_set(error,
                         "cannot search the sink \"%s\" without its secret; run this as a user who "
                         "can read it, or give --config a file with a login of your own (%.700s)",
                         sink->name, sink->missing_secret);
    const struct source_type *type = sink->type->source;
    *address = (struct source_address){type, type->locate(sink->settings), sink->name};
    return true;
}

bool configuration_find_source(const struct configuration *configuration, const char *name,
                               struct source_address *address, struct error *error)
{
    struct spelling spelling = spelling_of(slice_from_text(name));
    const struct sink_config *chosen = NULL;
    bool has_any = false;
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        const struct source_type *type = sink->type ? sink->type->source : NULL;
        if (!type)
            continue;
        bool is_better = name ? slice_is_keyword(slice_from_text(name), sink->name)
                              : !chosen || (chosen->type->source->is_shared && !type->is_shared);
        if (is_better && (type->locate(sink->settings) || sink->missing_secret))
            chosen = sink;
        spelling_offer(&spelling, sink->name);
        has_any = true;
    }
    if (chosen)
        return locate_source(chosen, address, error);
    if (has_any && name) {
        error_set(error, "there is no sink \"%s\" that can be searched", name);
        spelling_advise(&spelling, error);
        return false;
    }
    const char *folder = configuration->server.state_dir;
    error_set(error,
              "there is no sink to search; add these lines to the configuration:\n\n"
              "[sink records]\ntype = store\npath = %s/records",
              folder ? folder : SYSTEM_STATE_DIR);
    error->code = ENOENT;
    return false;
}

struct ini_place configuration_place_of(const struct configuration *configuration, const char *key,
                                        const char *path)
{
    const struct ini *ini = &configuration->ini;
    for (size_t i = 0; i < ini->section_count; i++) {
        const struct ini_entry *entry = section_find(&ini->sections[i], key);
        if (entry && strcmp(ini->sections[i].kind, "server") == 0)
            return entry->place;
    }
    return (struct ini_place){path, 0};
}

struct routing *configuration_routing(const struct configuration *configuration)
{
    struct buffer routes = {0};
    for (size_t i = 0; i < configuration->sink_count; i++)
        routing_store_route(&routes, configuration->sinks[i].section, configuration->sinks[i].final,
                            0);
    /* These filters have been parsed once already, so only memory can be lacking now. */
    struct error unused;
    struct routing *routing = memory_checked(routing_load(buffer_slice(&routes), &unused));
    buffer_free(&routes);
    return routing;
}

size_t configuration_reactors(const struct configuration *configuration)
{
    if (configuration->server.reactors)
        return configuration->server.reactors;
    size_t count = thread_cores_allowed();
    return count < MOST_AUTO_REACTORS ? count : MOST_AUTO_REACTORS;
}

/*
 * Without TLS, a record costs less to read than to deliver, so half of the CPUs are left to the
 * sinks.
 */
size_t configuration_plain_reactors(const struct configuration *configuration)
{
    size_t count = configuration_reactors(configuration);
    return configuration->server.reactors ? count : (count + 1) / 2;
}

struct spool *configuration_open_spool(const struct configuration *configuration,
                                       void (*on_change)(void *context), void *context,
                                       struct error *error)
{
    const struct server_settings *server = &configuration->server;
    char *folder = server->state_dir ? memory_printf("%s/spool", server->state_dir) : NULL;
    struct spool *spool =
        spool_open(&(struct spool_options){folder, server->spool_size, on_change, context}, error);
    free(folder);
    return spool;
}

void configuration_free(struct configuration *configuration)
{
    if (!configuration)
        return;
    for (size_t i = 0; i < configuration->sink_count; i++)
        sink_config_release(&configuration->sinks[i]);
    for (size_t i = 0; i < configuration->input_count; i++)
        input_release(&configuration->inputs[i]);
    for (size_t i = 0; i < configuration->alert_count; i++)
        alert_free(configuration->alerts[i]);
    free(configuration->alerts);
    certificate_list_free(&configuration->certificates);
    web_settings_free(configuration->web);
    mask_settings_release(&configuration->masks);
    sender_list_release(&configuration->senders);
    rule_list_free(&configuration->rules);
    free(configuration->sinks);
    free(configuration->inputs);
    settings_release(server_settings, &configuration->server);
    ini_free(&configuration->ini);
    free(configuration->base);
    free(configuration);
}
