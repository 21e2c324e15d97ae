#include "sink/sink_config.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "config/ini_line.h"
#include "library/library.h"
#include "sink/sink_types.h"

static bool parse_type(const struct setting_value *value, void *field, struct error *error)
{
    const struct sink_type **type = field;
    *type = sink_type_find(slice_from_text(value->text), error);
    return *type;
}

static const struct setting_type setting_sink_type = {.parse = parse_type};

const struct setting sink_common_settings[] = {
    {.key = "type",
     .type = &setting_sink_type,
     .offset = offsetof(struct sink_config, type),
     .example = "file",
     .doc = "What kind of destination it is."},
    {.key = "match",
     .type = &setting_filters,
     .offset = offsetof(struct sink_config, match),
     .doc = "A filter that records must pass. With none, all do."},
    {.key = "exclude",
     .type = &setting_filters,
     .offset = offsetof(struct sink_config, exclude),
     .repeats = true,
     .doc = "A filter that records must not pass."},
    {.key = "final",
     .type = &setting_boolean,
     .offset = offsetof(struct sink_config, final),
     .initial = "no",
     .doc = "Whether the records it takes are kept from the sinks after it."},
    {.key = "when-full",
     .type = &setting_choice,
     .offset = offsetof(struct sink_config, when_full),
     .initial = "wait",
     .choices = (const char *const[]){"wait", "skip", NULL},
     .doc = "When the spool is full: senders wait, or this sink gives up its oldest records."},
    {0},
};

static const struct sink_type *type_named_in(const struct section *section, bool *is_left_out)
{
    const struct ini_entry *entry = section_find(section, "type");
    if (!entry)
        return NULL;
    char *name = ini_line_unquote(slice_from_text(entry->value));
    struct error reported_later;
    const struct sink_type *type = sink_type_find(slice_from_text(name), &reported_later);
    *is_left_out = !type && reported_later.code == ENOTSUP;
    free(name);
    return type;
}

static bool is_in_table(const struct setting *table, const char *key)
{
    for (const struct setting *row = table; row->key; row++) {
        if (setting_takes_key(row, key))
            return true;
    }
    return false;
}

static bool belongs_to_a_type(const char *key)
{
    for (const struct sink_type *const *type = sink_types; *type; type++) {
        if (is_in_table((*type)->settings, key))
            return true;
    }
    return false;
}

/* Reads a section whose type is missing or unknown. Keys that any type has are not reported as
 * mistakes. If the type is one that this build lacks, only the common keys are checked. */
static void read_without_type(struct sink_config *config, const struct section *section,
                              const char *base, bool is_left_out, struct problems *problems)
{
    struct section rest = *section;
    rest.entries = memory_resize(NULL, section->entry_count, sizeof *rest.entries);
    rest.entry_count = 0;
    for (size_t i = 0; i < section->entry_count; i++) {
        const char *key = section->entries[i].key;
        if (is_left_out ? is_in_table(sink_common_settings, key) : !belongs_to_a_type(key))
            rest.entries[rest.entry_count++] = section->entries[i];
    }
    settings_read(&rest, base, &(struct setting_group){sink_common_settings, config}, 1, problems);
    free(rest.entries);
}

void sink_config_read(struct sink_config *config, const struct section *section, const char *base,
                      bool will_run, struct problems *problems)
{
    config->name = memory_strdup(section->name);
    config->section = section;
    config->base = base;
    bool is_left_out = false;
    config->type = type_named_in(section, &is_left_out);
    if (!config->type) {
        read_without_type(config, section, base, is_left_out, problems);
        return;
    }
    config->settings = memory_zeroed(config->type->settings_size);
    struct setting_group groups[] = {{sink_common_settings, config},
                                     {config->type->settings, config->settings}};
    struct error error;
    if (will_run && config->type->library && !library_load(config->type->library, &error)) {
        problems_add(problems, section->place, "%s", error.text);
        return;
    }
    /* The secrets are read first, so that a file which changes just now counts as changed at the
     * next reload. */
    if (!settings_gather_secrets(section, base, config->type->settings, &config->secrets, &error))
        config->missing_secret = memory_strdup(error.text);
    if (settings_read(section, base, groups, COUNT_OF(groups), problems) &&
        !config->missing_secret && config->type->check &&
        !config->type->check(config->settings, &error))
        problems_add(problems, section->place, "%s", error.text);
    if (config->type->claim)
        config->type->claim(config->settings, &config->claims);
}

void sink_config_release(struct sink_config *config)
{
    sink_claims_release(&config->claims);
    if (config->settings)
        settings_release(config->type->settings, config->settings);
    free(config->settings);
    settings_release(sink_common_settings, config);
    buffer_free(&config->secrets);
    free(config->missing_secret);
    free(config->name);
}
