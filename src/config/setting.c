#include "config/setting.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "config/ini_line.h"

struct reading {
    const struct section *section;
    const char *base;
    char *title; /* "[kind name]" */
    struct problems *problems;
};

static bool parse_value(struct setting_value value, void *field, struct error *error)
{
    const struct setting_type *type = value.setting->type;
    struct slice written = slice_from_text(value.text);
    if (!type->keeps_quotes && strspn(value.text, "\"'") && !ini_line_quotation(written))
        return error_set(error, "the quote is never closed; add %c at the end", value.text[0]);

    char *text = type->keeps_quotes ? slice_to_text(written) : ini_line_unquote(written);
    value.text = text;
    bool parsed = text[0] ? type->parse(&value, field, error)
                          : error_set(error, "the value is empty; give one, or remove the line");
    free(text);
    return parsed;
}

static void assign(const struct reading *reading, const struct setting *setting, void *target,
                   const char *text, struct place place)
{
    struct setting_value value = {setting, text, reading->base, place};
    struct error error;
    if (!parse_value(value, (char *)target + setting->offset, &error))
        problems_add(reading->problems, place, "%s: %s", setting->key, error.text);
}

static void read_setting(const struct reading *reading, const struct setting *setting, void *target)
{
    const struct section *section = reading->section;
    const struct entry *first = section_find(section, setting->key);
    if (!first) {
        if (setting->example)
            problems_add(reading->problems, section->place,
                         "%s has no \"%s\"; add a line like: %s = %s", reading->title, setting->key,
                         setting->key, setting->example);
        else if (setting->initial)
            assign(reading, setting, target, setting->initial, section->place);
        return;
    }
    for (const struct entry *entry = first; entry < section->entries + section->entry_count;
         entry++) {
        if (strcmp(entry->key, setting->key) != 0)
            continue;
        if (entry == first || setting->repeats)
            assign(reading, setting, target, entry->value, entry->place);
        else
            problems_add(reading->problems, entry->place,
                         "\"%s\" is already set on line %u; keep one of the two", entry->key,
                         first->place.line);
    }
}

static bool check_key(const struct reading *reading, const char *key,
                      const struct setting_group *groups, size_t group_count, struct error *error)
{
    struct spelling spelling = spelling_of(slice_from_text(key));
    for (size_t i = 0; i < group_count; i++) {
        for (const struct setting *row = groups[i].settings; row && row->key; row++) {
            if (strcmp(row->key, key) == 0)
                return true;
            spelling_offer(&spelling, row->key);
        }
    }
    error_set(error, "unknown key \"%.64s\" in %s", key, reading->title);
    return spelling_advise(&spelling, error);
}

bool settings_read(const struct section *section, const char *base,
                   const struct setting_group *groups, size_t group_count,
                   struct problems *problems)
{
    size_t earlier = problems->count;
    char *title = section->name ? memory_printf("[%s %s]", section->kind, section->name)
                                : memory_printf("[%s]", section->kind);
    struct reading reading = {section, base, title, problems};
    for (size_t i = 0; i < section->entry_count; i++) {
        struct error error;
        if (!check_key(&reading, section->entries[i].key, groups, group_count, &error))
            problems_add(problems, section->entries[i].place, "%s", error.text);
    }
    for (size_t i = 0; i < group_count; i++) {
        for (const struct setting *row = groups[i].settings; row && row->key; row++)
            read_setting(&reading, row, groups[i].target);
    }
    free(title);
    return problems->count == earlier;
}

char *setting_resolve_path(const struct setting_value *value, const char *path, struct error *error)
{
    if (path[0] == '~' || path[0] == '$') {
        error_set(error, "only a shell expands the \"%c\" in \"%.200s\"; write the path in full",
                  path[0], path);
        return NULL;
    }
    if (path[0] == '/')
        return memory_strdup(path);
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    return memory_printf("%s/%s", strcmp(value->base, "/") == 0 ? "" : value->base, path);
}

void settings_release(const struct setting *settings, void *target)
{
    for (const struct setting *row = settings; target && row && row->key; row++) {
        if (row->type->release)
            row->type->release((char *)target + row->offset);
    }
}
