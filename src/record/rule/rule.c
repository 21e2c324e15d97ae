#include "record/rule/rule.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/short_slice.h"
#include "record/filter/filter_sense.h"
#include "record/origin.h"

#define SEPARATORS " \t,"

struct rule_scratch {
    struct filter_scratch *filter;
    struct extractor_scratch *extractor;
    struct field_editor editor;
};

bool rule_add_match(struct rule *rule, const char *text, struct error *error)
{
    struct filter *filter = filter_parse(text, error);
    if (!filter)
        return false;
    bool is_sensible = filter_sense_check(filter, error);
    rule->takes_alerts |= filter_sense_needs_input(filter, ALERT_INPUT);
    rule->match = filter_conjoin(rule->match, filter);
    return is_sensible;
}

bool rule_add_extract(struct rule *rule, const char *text, struct error *error)
{
    struct extractor *extractor = extractor_parse(text, &(size_t){0}, error);
    if (!extractor)
        return false;
    extractor_keep_count(extractor);
    rule->extractors =
        memory_resize(rule->extractors, rule->extractor_count + 1, sizeof(struct extractor *));
    rule->extractors[rule->extractor_count++] = extractor;
    return true;
}

bool rule_add_set(struct rule *rule, const char *name, const char *text, struct error *error)
{
    rule->setters = memory_resize(rule->setters, rule->setter_count + 1, sizeof *rule->setters);
    return setter_parse(&rule->setters[rule->setter_count++], name, text, error);
}

bool rule_add_remove(struct rule *rule, const char *text, struct error *error)
{
    size_t size = strlen(text) + 1;
    text = memcpy(arena_take(&rule->memory, size), text, size);
    while (*(text += strspn(text, SEPARATORS))) {
        struct slice name = {text, strcspn(text, SEPARATORS)};
        text += name.length;
        struct property target;
        if (!setter_parse_target(name, &target, error))
            return false;
        if (memchr(name.data, '*', name.length))
            return error_set(error,
                             "\"%.*s\" has a wildcard; name each field, or what is above them",
                             SLICE_PRINTF(name));
        if (target.kind == PROPERTY_TIME || target.kind == PROPERTY_HOST ||
            target.kind == PROPERTY_SEVERITY || target.kind == PROPERTY_FACILITY)
            return error_set(error, "every record has a %s; give it another with set.%s",
                             property_name(target.kind), property_name(target.kind));
        rule->removals =
            memory_resize(rule->removals, rule->removal_count + 1, sizeof *rule->removals);
        rule->removals[rule->removal_count++] = target;
    }
    return true;
}

void rule_list_free(struct rule_list *rules)
{
    for (struct rule *rule = rules->items; rules->count--; rule++) {
        for (size_t i = 0; i < rule->extractor_count; i++)
            extractor_free(rule->extractors[i]);
        for (size_t i = 0; i < rule->setter_count; i++)
            setter_free(&rule->setters[i]);
        filter_free(rule->match);
        arena_free(&rule->memory);
        free(rule->extractors);
        free(rule->setters);
        free(rule->removals);
        free(rule->name);
    }
    free(rules->items);
    *rules = (struct rule_list){0};
}

bool rule_list_sets_time(const struct rule_list *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        for (size_t j = 0; j < rules->items[i].setter_count; j++) {
            if (rules->items[i].setters[j].target.kind == PROPERTY_TIME)
                return true;
        }
    }
    return false;
}

struct rule_scratch *rule_scratch_new(void)
{
    struct rule_scratch *scratch = memory_zeroed(sizeof *scratch);
    scratch->filter = filter_scratch_new();
    scratch->extractor = extractor_scratch_new();
    return scratch;
}

void rule_scratch_free(struct rule_scratch *scratch)
{
    if (!scratch)
        return;
    filter_scratch_free(scratch->filter);
    extractor_scratch_free(scratch->extractor);
    field_editor_free(&scratch->editor);
    free(scratch);
}

/* Returns false if a pattern gave up. */
static bool extract_and_set(const struct rule *rule, struct record *record, const struct zone *zone,
                            struct rule_scratch *scratch)
{
    bool is_complete = true;
    for (size_t i = 0; i < rule->extractor_count; i++)
        is_complete &= extractor_apply(rule->extractors[i], record, scratch->extractor,
                                       scratch->editor.list.lasting) != EXTRACTOR_GAVE_UP;
    for (size_t i = 0; i < rule->setter_count; i++)
        setter_apply(&rule->setters[i], record, zone, &scratch->editor);
    return is_complete;
}

static void remove_all(const struct rule *rule, struct record *record, struct rule_scratch *scratch)
{
    for (size_t i = 0; i < rule->removal_count; i++) {
        const struct property *target = &rule->removals[i];
        if (target->kind == PROPERTY_FIELD)
            field_edit_remove(&scratch->editor, record, target->key);
        else
            setter_put_text(record, target->kind, SLICE(""));
    }
}

static bool gives_fields(const struct rule *rule)
{
    for (size_t i = 0; i < rule->setter_count; i++) {
        if (rule->setters[i].target.kind == PROPERTY_FIELD)
            return true;
    }
    return rule->extractor_count;
}

struct filter_verdicts rule_apply(const struct rule *rule, struct rule_subjects subjects,
                                  struct rule_scratch *scratch)
{
    struct record_set set = subjects.set;
    struct filter_verdicts verdicts = {.passing = set.members};
    if (rule->match)
        verdicts = filter_judge_many(rule->match, set, scratch->filter);
    if (!(verdicts.passing | verdicts.undecided))
        return verdicts;
    scratch->editor.list.lasting = subjects.memory;
    for (uint64_t left = verdicts.passing | verdicts.undecided; left; left &= left - 1) {
        int i = __builtin_ctzll(left);
        struct record *record = (struct record *)&set.records[i];
        /* An alert quotes the line that raised it, so a rule for such lines would match it too. */
        if (short_slice_equals(record->input, SLICE(ALERT_INPUT)) && !rule->takes_alerts) {
            verdicts.passing &= ~(UINT64_C(1) << i);
            verdicts.undecided &= ~(UINT64_C(1) << i);
            continue;
        }
        bool had_unread_fields = record->has_unread_fields;
        if (!(verdicts.passing >> i & 1) ||
            !extract_and_set(rule, record, subjects.zones ? subjects.zones[i] : NULL, scratch)) {
            /* Mark the fields as unread, so that filters treat a missing one as undecided. */
            record->has_unread_fields |= gives_fields(rule);
            verdicts.undecided |= UINT64_C(1) << i;
        }
        remove_all(rule, record, scratch);
        if (record->has_unread_fields != had_unread_fields)
            record_index_forget_all(set.index);
    }
    for (size_t i = 0; i < rule->setter_count; i++)
        record_index_forget(set.index, rule->setters[i].target.kind);
    for (size_t i = 0; i < rule->removal_count; i++)
        record_index_forget(set.index, rule->removals[i].kind);
    return verdicts;
}

void rule_list_apply(const struct rule_list *rules, struct record *record, const struct zone *zone,
                     struct rule_scratch *scratch, struct arena *memory)
{
    for (size_t i = 0; i < rules->count; i++)
        rule_apply(&rules->items[i], (struct rule_subjects){record_set_of(record), &zone, memory},
                   scratch);
}
