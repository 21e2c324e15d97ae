#include "server/configuration_sections.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/name_table.h"
#include "base/spelling.h"

static bool parse_reactors(const struct setting_value *value, void *field, struct error *error)
{
    return strcasecmp(value->text, "auto") == 0 || setting_number.parse(value, field, error) ||
           error_add_fix(error, "or write auto");
}

static const struct setting_type setting_reactors = {.parse = parse_reactors};

const struct setting server_settings[] = {
    {.key = "state-dir",
     .type = &setting_path,
     .offset = offsetof(struct server_settings, state_dir),
     .doc = "Folder for the spool. By default $STATE_DIRECTORY, else /var/lib/logpond for root, "
            "else $XDG_STATE_HOME/logpond."},
    {.key = "spool-size",
     .type = &setting_size,
     .offset = offsetof(struct server_settings, spool_size),
     .initial = "4G",
     .min = 64 * KIB,
     .doc = "Most that the spool holds. When it is full, reading stops."},
    {.key = "reactors",
     .type = &setting_reactors,
     .offset = offsetof(struct server_settings, reactors),
     .initial = "auto",
     .min = 1,
     .max = 64,
     .doc = "Threads that read connections. With auto, one for each CPU allowed, up to 8, of which "
            "half read the connections without TLS."},
    {.key = "include",
     .type = &setting_text,
     .offset = offsetof(struct server_settings, include),
     .doc = "A pattern such as conf.d/*.ini. The files follow the main one, in name order."},
    {0},
};

struct loader {
    struct configuration *configuration;
    const char *base;
    bool reads_keys;
    struct problems *problems;
    /*
     * These two gather the entries of all [server] and all [web] sections, so that an included file
     * can add keys.
     */
    struct section server;
    struct section web;
    struct name_table titles;
};

/* A section's kind and name, in lower case. */
struct title {
    struct name_entry entry;
    char *text;
    struct ini_place place;
};

static void gather(struct loader *loader, struct section *all, const struct section *section)
{
    if (section->name)
        problems_add(loader->problems, section->place, "[%s] takes no name; write [%s]", all->kind,
                     all->kind);
    all->entries =
        memory_resize(all->entries, all->entry_count + section->entry_count, sizeof *all->entries);
    for (size_t i = 0; i < section->entry_count; i++)
        all->entries[all->entry_count++] = section->entries[i];
}

static void read_server(struct loader *loader, const struct section *section)
{
    gather(loader, &loader->server, section);
}

static void read_web(struct loader *loader, const struct section *section)
{
    if (!loader->web.kind)
        loader->web = (struct section){.kind = "web", .place = section->place};
    gather(loader, &loader->web, section);
}

static void read_input(struct loader *loader, const struct section *section)
{
    struct configuration *configuration = loader->configuration;
    if (strcasecmp(section->name, ALERT_INPUT) == 0)
        problems_add(loader->problems, section->place,
                     "input = " ALERT_INPUT
                     " marks the records that alerts raise; give this input another name");
    input_read(&configuration->inputs[configuration->input_count++], section, loader->base,
               &configuration->senders, loader->reads_keys, loader->problems);
}

static void read_mask(struct loader *loader, const struct section *section)
{
    mask_settings_read(&loader->configuration->masks, section, loader->base, loader->problems);
}

static void read_sender(struct loader *loader, const struct section *section)
{
    sender_list_read(&loader->configuration->senders, section, loader->base, loader->problems);
}

static void read_rule(struct loader *loader, const struct section *section)
{
    rule_settings_read(&loader->configuration->rules, section, loader->problems);
}

static void read_alert(struct loader *loader, const struct section *section)
{
    struct configuration *configuration = loader->configuration;
    struct alert *alert = alert_read(section, loader->problems);
    if (alert)
        configuration->alerts[configuration->alert_count++] = alert;
}

static void read_sink(struct loader *loader, const struct section *section)
{
    struct configuration *configuration = loader->configuration;
    sink_config_read(&configuration->sinks[configuration->sink_count++], section, loader->base,
                     loader->reads_keys, loader->problems);
}

static const struct section_kind {
    const char *kind;
    void (*read)(struct loader *loader, const struct section *section);
    bool is_named;
    const char *default_name;
} section_kinds[] = {
    {"server", read_server, false, NULL}, {"input", read_input, true, "main"},
    {"sender", read_sender, true, ""},    {"sink", read_sink, true, NULL},
    {"web", read_web, false, NULL},       {"rule", read_rule, true, NULL},
    {"mask", read_mask, true, NULL},      {"alert", read_alert, true, NULL},
};

static const struct section_kind *find_kind(const struct section *section,
                                            struct problems *problems)
{
    for (size_t i = 0; i < COUNT_OF(section_kinds); i++) {
        if (strcmp(section->kind, section_kinds[i].kind) == 0)
            return &section_kinds[i];
    }
    struct spelling spelling = spelling_of(slice_from_text(section->kind));
    for (size_t i = 0; i < COUNT_OF(section_kinds); i++)
        spelling_offer(&spelling, section_kinds[i].kind);
    struct error error;
    error_set(&error, "unknown section \"%s\"", section->kind);
    spelling_advise(&spelling, &error);
    problems_add(problems, section->place, "%s", error.text);
    return NULL;
}

/* Leaves the section with a name whatever happens, so that its keys are checked too. */
static void check_name(struct loader *loader, const struct section_kind *kind,
                       struct section *section, struct title *title)
{
    if (!section->name && !kind->default_name)
        problems_add(loader->problems, section->place,
                     "this %s has no name; write it like [%s NAME]", kind->kind, kind->kind);
    if (!section->name)
        section->name = memory_strdup(kind->default_name ? kind->default_name : "");

    title->text = memory_printf("%s %s", section->kind, section->name);
    for (char *at = title->text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    title->entry.name = slice_from_text(title->text);
    title->place = section->place;
    struct name_entry *earlier = name_table_find(&loader->titles, title->entry.name);
    if (earlier) {
        struct ini_place place = CONTAINER_OF(earlier, struct title, entry)->place;
        problems_add(loader->problems, section->place,
                     "[%s %s] is repeated from %s:%u; give it another name", section->kind,
                     section->name, place.file, place.line);
    } else if (*section->name) {
        name_table_add(&loader->titles, &title->entry);
    }
}

static bool has_section(const struct ini *ini, const char *kind)
{
    for (size_t i = 0; i < ini->section_count; i++) {
        if (strcmp(ini->sections[i].kind, kind) == 0)
            return true;
    }
    return false;
}

void configuration_sections_add_defaults(struct ini *ini, struct problems *problems)
{
    if (!has_section(ini, "input"))
        ini_read_text(ini, "default input", SLICE("[input]\nlisten = " DEFAULT_LISTEN), problems);
    if (!has_section(ini, "sink"))
        ini_read_text(ini, "default sink", SLICE("[sink terminal]\ntype = terminal"), problems);
}

void configuration_sections_read(struct configuration *configuration, bool reads_keys,
                                 struct problems *problems)
{
    const char *base = configuration->base;
    struct ini *ini = &configuration->ini;
    configuration->has_default_sink = !has_section(ini, "sink");
    configuration_sections_add_defaults(ini, problems);
    configuration->inputs = memory_zeroed(ini->section_count * sizeof *configuration->inputs);
    configuration->alerts = memory_zeroed(ini->section_count * sizeof(struct alert *));
    configuration->sinks = memory_zeroed(ini->section_count * sizeof *configuration->sinks);

    struct loader loader = {.configuration = configuration,
                            .base = base,
                            .reads_keys = reads_keys,
                            .problems = problems,
                            .server.kind = "server"};
    struct title *titles = memory_zeroed(ini->section_count * sizeof *titles);
    for (struct section *section = ini->sections; section < ini->sections + ini->section_count;
         section++) {
        const struct section_kind *kind = find_kind(section, problems);
        if (kind && kind->is_named)
            check_name(&loader, kind, section, &titles[section - ini->sections]);
        if (kind)
            kind->read(&loader, section);
    }
    settings_read(&loader.server, base,
                  &(struct setting_group){server_settings, &configuration->server}, 1, problems);
    if (loader.web.kind)
        configuration->web = web_settings_read(&loader.web, base, reads_keys, problems);
    for (size_t i = 0; i < ini->section_count; i++)
        free(titles[i].text);
    free(titles);
    name_table_free(&loader.titles);
    free(loader.web.entries);
    free(loader.server.entries);
}
