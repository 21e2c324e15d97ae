#include "config/setting.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "base/wire.h"
#include "config/ini_line.h"
#include "config/secret.h"

struct reading {
    const struct section *section;
    const char *base;
    char *title; /* "[kind name]" */
    struct problems *problems;
};

/* What a line's key means to a row. */
struct claim {
    struct slice key; /* without the ending that names a secret's source */
    enum secret_source source;
};

static bool claim_key(const struct setting *row, const char *key, struct claim *claim)
{
    *claim = (struct claim){slice_from_text(key), SECRET_IN_LINE};
    if (row->secret)
        claim->source = secret_source_of(&claim->key);
    struct slice stem = {row->key, strcspn(row->key, "*")};
    return row->key[stem.length]
               ? claim->key.length > stem.length && slice_starts_with(claim->key, stem)
               : slice_equals(claim->key, stem);
}

bool setting_takes_key(const struct setting *row, const char *key)
{
    struct claim claim;
    return claim_key(row, key, &claim);
}

/* What a line says, for the caller to free. */
static char *plain_text(const char *written, bool keeps_quotes, struct error *error)
{
    if (!keeps_quotes && strspn(written, "\"'") && !ini_line_quotation(slice_from_text(written))) {
        error_set(error, "the quote is never closed; add %c at the end", written[0]);
        return NULL;
    }
    char *text = keeps_quotes ? memory_strdup(written) : ini_line_unquote(slice_from_text(written));
    if (text[0])
        return text;
    free(text);
    error_set(error, "the value is empty; give one, or remove the line");
    return NULL;
}

/* The text to parse, wherever it is kept, for the caller to free. */
static char *fetch_text(struct setting_value value, enum secret_source source, struct error *error)
{
    if (source == SECRET_IN_LINE)
        return plain_text(value.text, value.setting->type->keeps_quotes, error);
    char *reference = plain_text(value.text, false, error);
    value.text = reference;
    char *text = reference ? secret_read(source, &value, error) : NULL;
    free(reference);
    return text;
}

static bool parse_text(const struct setting_value *value, void *field, struct error *error)
{
    const struct setting *row = value->setting;
    if (row->type->parse(value, field, error))
        return true;
    if (!row->type->is_discreet && row->secret)
        error_set(error,
                  "the value, which is secret, is not valid; see `man logpond` for its form");
    else if (!row->type->is_discreet && secret_is_in_url(value->text))
        error_set(error, "the value is not valid, and has a password in a URL; take that out");
    return false;
}

static void assign(const struct reading *reading, const struct setting *row, void *target,
                   const struct ini_entry *entry, struct claim claim)
{
    if (!secret_is_in_reach(claim.source))
        return;
    char *key = slice_to_text(claim.key);
    struct setting_value value = {row, entry->value, reading->base, entry->place, key};
    struct error error;
    char *text = fetch_text(value, claim.source, &error);
    value.text = text;
    if (!text || !parse_text(&value, (char *)target + row->offset, &error))
        problems_add(reading->problems, entry->place, "%s: %s", entry->key, error.text);
    free(text);
    free(key);
}

static const struct ini_entry *first_with_key(const struct section *section,
                                              const struct setting *row, struct slice key)
{
    for (const struct ini_entry *entry = section->entries;; entry++) {
        struct claim claim;
        if (claim_key(row, entry->key, &claim) && slice_equals(claim.key, key))
            return entry;
    }
}

static void read_absent(const struct reading *reading, const struct setting *row, void *target)
{
    struct ini_place place = reading->section->place;
    if (row->example) {
        problems_add(reading->problems, place, "%s has no \"%s\"; add a line like: %s = %s",
                     reading->title, row->key, row->key, row->example);
    } else if (row->initial) {
        struct ini_entry entry = {(char *)row->key, (char *)row->initial, place};
        assign(reading, row, target, &entry,
               (struct claim){slice_from_text(row->key), SECRET_IN_LINE});
    }
}

static void read_setting(const struct reading *reading, const struct setting *row, void *target)
{
    const struct section *section = reading->section;
    bool is_given = false;
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct ini_entry *entry = &section->entries[i];
        struct claim claim;
        if (!claim_key(row, entry->key, &claim))
            continue;
        is_given = true;
        const struct ini_entry *first =
            row->repeats ? entry : first_with_key(section, row, claim.key);
        if (entry == first)
            assign(reading, row, target, entry, claim);
        else
            problems_add(reading->problems, entry->place,
                         "\"%.*s\" is already set on line %u; keep one of the two",
                         SLICE_PRINTF(claim.key), first->place.line);
    }
    if (!is_given)
        read_absent(reading, row, target);
}

/* A secret on a line of its own reads as a key if it has an "=", as base64 does at its end. */
static bool may_be_stray_value(const struct section *section, const struct ini_entry *entry)
{
    return !entry->value[strspn(entry->value, "=")] ||
           (entry > section->entries && !entry[-1].value[0]);
}

static bool check_key(const struct reading *reading, const struct ini_entry *entry,
                      const struct setting_group *groups, size_t group_count, struct error *error)
{
    const char *key = entry->key;
    for (size_t i = 0; i < group_count; i++) {
        for (const struct setting *row = groups[i].settings; row && row->key; row++) {
            if (setting_takes_key(row, key))
                return true;
        }
    }
    if (may_be_stray_value(reading->section, entry))
        return error_set(error,
                         "unknown key in %s, not shown since it may be part of a secret; write "
                         "each key = value on one line",
                         reading->title);
    struct spelling spelling = spelling_of(slice_from_text(key));
    for (size_t i = 0; i < group_count; i++) {
        for (const struct setting *row = groups[i].settings; row && row->key; row++)
            spelling_offer(&spelling, row->key);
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
        if (!check_key(&reading, &section->entries[i], groups, group_count, &error))
            problems_add(problems, section->entries[i].place, "%s", error.text);
    }
    for (size_t i = 0; i < group_count; i++) {
        for (const struct setting *row = groups[i].settings; row && row->key; row++)
            read_setting(&reading, row, groups[i].target);
    }
    free(title);
    return problems->count == earlier;
}

bool settings_gather_secrets(const struct section *section, const char *base,
                             const struct setting *settings, struct buffer *out,
                             struct error *error)
{
    for (const struct setting *row = settings; row && row->key; row++) {
        for (size_t i = 0; i < section->entry_count; i++) {
            const struct ini_entry *entry = &section->entries[i];
            struct claim claim;
            if (!claim_key(row, entry->key, &claim) || claim.source == SECRET_IN_LINE)
                continue;
            struct setting_value value = {row, entry->value, base, entry->place, entry->key};
            char *text = fetch_text(value, claim.source, error);
            if (!text)
                return false;
            wire_put_string(out, slice_from_text(text));
            free(text);
        }
    }
    return true;
}

/* Reduces "//" and "/./" to "/", so that two spellings of one path compare equal. */
static void drop_idle_names(char *path)
{
    char *out = path;
    for (const char *in = path; *in; in++) {
        if (in[0] == '/' && in[1] == '.' && in[2] == '/')
            in++;
        else if (in[0] != '/' || in[1] != '/')
            *out++ = *in;
    }
    *out = '\0';
}

char *setting_resolve_path(const struct setting_value *value, const char *path, struct error *error)
{
    if (path[0] == '~' || path[0] == '$') {
        error_set(error, "only a shell expands the \"%c\" in \"%.200s\"; write the path in full",
                  path[0], path);
        return NULL;
    }
    char *resolved = memory_printf("%s/%s", path[0] == '/' ? "" : value->base, path);
    drop_idle_names(resolved);
    return resolved;
}

void settings_release(const struct setting *settings, void *target)
{
    for (const struct setting *row = settings; target && row && row->key; row++) {
        if (row->type->release)
            row->type->release((char *)target + row->offset);
    }
}
