#include "config/rule_settings.h"

#include "base/memory.h"

static bool parse_match(const struct setting_value *value, void *rule, struct error *error)
{
    return rule_add_match(rule, value->text, error);
}

static bool parse_extract(const struct setting_value *value, void *rule, struct error *error)
{
    return rule_add_extract(rule, value->text, error);
}

static bool parse_set(const struct setting_value *value, void *rule, struct error *error)
{
    return rule_add_set(rule, value->key + strlen("set."), value->text, error);
}

static bool parse_remove(const struct setting_value *value, void *rule, struct error *error)
{
    return rule_add_remove(rule, value->text, error);
}

const struct setting rule_settings[] = {
    {.key = "match",
     .type = &(const struct setting_type){.parse = parse_match, .keeps_quotes = true},
     .repeats = true,
     .doc = "A filter that a record must pass for the rule to apply. A rule changes an alert only "
            "if this requires input = alerts. Rules run in the file's "
            "order, before any sink's filter. Within one, extract comes first, then set, then "
            "remove."},
    {.key = "extract",
     .type = &(const struct setting_type){.parse = parse_extract, .keeps_quotes = true},
     .repeats = true,
     .doc = "Adds fields from the message: pairs, json, access, a pattern such as \"from {ip} "
            "port\", or ~ and a regular expression with named groups."},
    {.key = "set.*",
     .type = &(const struct setting_type){.parse = parse_set},
     .repeats = true,
     .doc = "A template for time, host, facility, severity, app, pid, msgid, message or "
            "fields.KEY, as in set.host = {host:short}. If it gives no valid value, nothing "
            "changes."},
    {.key = "remove",
     .type = &(const struct setting_type){.parse = parse_remove},
     .repeats = true,
     .doc = "What to take out: any of fields.KEY, app, pid, msgid and message. A field also "
            "leaves a JSON message and the structured data."},
    {0},
};

bool rule_settings_read(struct rule_list *rules, const struct section *section,
                        struct problems *problems)
{
    rules->items = memory_resize(rules->items, rules->count + 1, sizeof *rules->items);
    struct rule *rule = &rules->items[rules->count++];
    *rule = (struct rule){.name = memory_strdup(section->name)};
    if (section->entry_count)
        return settings_read(section, "/", &(struct setting_group){rule_settings, rule}, 1,
                             problems);
    problems_add(problems, section->place,
                 "this rule does nothing; add a line like: extract = pairs");
    return false;
}
