#include "record/extract/extractor.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "record/extract/access_line.h"
#include "record/extract/hole_pattern.h"
#include "record/extract/pairs.h"
#include "record/filter/filter_token.h"
#include "record/filter/regex.h"
#include "record/parse/json/json_fields.h"
#include "record/parse/json/json_text.h"

#define FORMS "a pattern like \"from {ip} port\", ~ and a regular expression, pairs, json or access"

enum form { FORM_PAIRS, FORM_JSON, FORM_ACCESS, FORM_HOLES, FORM_REGEX };

static const char *const form_names[] = {
    [FORM_PAIRS] = "pairs", [FORM_JSON] = "json", [FORM_ACCESS] = "access"};

const char *extractor_form_word(size_t index)
{
    return index < COUNT_OF(form_names) ? form_names[index] : NULL;
}

struct extractor {
    enum form form;
    struct hole_pattern *pattern;
    struct regex *regex;
    const struct slice *keys;
    size_t key_count;
    struct slice *wanted; /* NULL if every key is wanted */
    size_t wanted_count;
    bool keeps_count;
    struct arena memory;
};

struct extractor_scratch {
    struct findings findings;
    struct regex_scratch *regex; /* made when it is first needed */
};

static bool parse_name(struct extractor *extractor, struct filter_token word, struct error *error)
{
    struct spelling spelling = spelling_of(word.text);
    for (unsigned i = 0; i < COUNT_OF(form_names); i++) {
        if (filter_token_is(word, form_names[i])) {
            extractor->form = (enum form)i;
            if (i == FORM_ACCESS)
                extractor->keys = access_line_keys(&extractor->key_count);
            return true;
        }
        spelling_offer(&spelling, form_names[i]);
    }
    if (strchr(word.source.data, '{'))
        return error_set(error, "a pattern goes in quotes; write \"%.*s\"",
                         SLICE_PRINTF(slice_trim(slice_from_text(word.source.data))));
    error_set(error, "cannot extract \"%.*s\"", SLICE_PRINTF(word.source));
    if (filter_token_is(word, "logfmt") || filter_token_is(word, "kv") ||
        filter_token_is(word, "cef"))
        spelling.nearest = form_names[FORM_PAIRS];
    return spelling.nearest ? spelling_advise(&spelling, error)
                            : error_add_fix(error, "write " FORMS);
}

static bool parse_holes(struct extractor *extractor, struct slice text, size_t *offset,
                        struct error *error)
{
    extractor->form = FORM_HOLES;
    extractor->pattern = hole_pattern_parse(text, offset, error);
    if (extractor->pattern)
        extractor->keys = hole_pattern_keys(extractor->pattern, &extractor->key_count);
    return extractor->pattern != NULL;
}

static bool parse_regex(struct extractor *extractor, struct slice text, size_t *offset,
                        struct error *error)
{
    extractor->form = FORM_REGEX;
    extractor->regex = regex_compile(text, false, offset, error);
    if (!extractor->regex)
        return false;
    extractor->key_count = regex_group_count(extractor->regex);
    struct slice *keys = arena_take(&extractor->memory, extractor->key_count * sizeof *keys);
    for (size_t i = 0; i < extractor->key_count; i++)
        keys[i] = regex_group_name(extractor->regex, i);
    extractor->keys = keys;
    return extractor->key_count ||
           error_set(error, "this regular expression names no field; put the value in a named "
                            "group, as in \"from (?<ip>\\S+)\"");
}

/* Moves `at` to each part as it is read, so that it ends at any mistake. */
static bool parse(struct extractor *extractor, const char **at, struct error *error)
{
    struct filter_token token = filter_token_first(*at);
    bool is_regex = filter_token_is(token, "~");
    if (is_regex)
        token = filter_token_after(token);
    *at = token.source.data;
    if (token.kind == TOKEN_UNCLOSED)
        return error_set(error, "this quote is never closed; add %c at the end", **at);
    if (token.kind == TOKEN_QUOTED) {
        size_t offset = 0;
        bool sound = (is_regex ? parse_regex : parse_holes)(extractor, token.text, &offset, error);
        *at = token.text.data + offset;
        if (!sound)
            return false;
    } else if (is_regex) {
        return error_set(error, "~ needs a regular expression in quotes; write one like "
                                "~ \"from (?<ip>\\S+)\"");
    } else if (token.kind == TOKEN_END) {
        return error_set(error, "extract needs to know what to look for; add " FORMS);
    } else if (!parse_name(extractor, token, error)) {
        return false;
    }
    token = filter_token_after(token);
    *at = token.source.data;
    return token.kind == TOKEN_END ||
           error_set(error, "extract takes one thing, and always reads the message; remove this, "
                            "or write \\\" for a quote inside a pattern");
}

struct extractor *extractor_parse(const char *text, size_t *offset, struct error *error)
{
    struct extractor *extractor = memory_zeroed(sizeof *extractor);
    const char *at = text;
    if (parse(extractor, &at, error))
        return extractor;
    *offset = (size_t)(at - text);
    extractor_free(extractor);
    return NULL;
}

void extractor_free(struct extractor *extractor)
{
    if (!extractor)
        return;
    hole_pattern_free(extractor->pattern);
    regex_free(extractor->regex);
    arena_free(&extractor->memory);
    free(extractor);
}

void extractor_want_only(struct extractor *extractor, const struct slice *keys, size_t count)
{
    struct slice *wanted = arena_take(&extractor->memory, count * sizeof *wanted);
    for (size_t i = 0; i < count; i++) {
        /* Which field a key like "LEN[2]" names depends on the others. */
        if (keys[i].length && keys[i].data[keys[i].length - 1] == ']')
            return;
        char *copy = arena_take(&extractor->memory, keys[i].length);
        wanted[i] = slice_between(copy, short_slice_copy(keys[i], copy));
    }
    extractor->wanted = wanted;
    extractor->wanted_count = count;
}

void extractor_keep_count(struct extractor *extractor)
{
    extractor->keeps_count = true;
}

const struct slice *extractor_keys(const struct extractor *extractor, size_t *count)
{
    *count = extractor->key_count;
    return extractor->keys;
}

struct extractor_scratch *extractor_scratch_new(void)
{
    return memory_zeroed(sizeof(struct extractor_scratch));
}

void extractor_scratch_free(struct extractor_scratch *scratch)
{
    if (!scratch)
        return;
    field_list_free(&scratch->findings.list);
    regex_scratch_free(scratch->regex);
    free(scratch);
}

static enum extractor_result extract_groups(const struct extractor *extractor, struct slice message,
                                            struct extractor_scratch *scratch)
{
    if (!scratch->regex)
        scratch->regex = regex_scratch_new();
    enum regex_result result = regex_capture(extractor->regex, message, scratch->regex);
    if (result != REGEX_FOUND)
        return result == REGEX_GAVE_UP ? EXTRACTOR_GAVE_UP : EXTRACTOR_NOT_FOUND;
    for (size_t i = 0; i < extractor->key_count; i++) {
        struct slice value;
        if (regex_group_text(extractor->regex, i, message, scratch->regex, &value))
            findings_add(&scratch->findings, extractor->keys[i], value);
    }
    return EXTRACTOR_FOUND;
}

struct slice extractor_find_object(struct slice message)
{
    const char *end = slice_after(message, message.length).data;
    for (const char *at = message.data; at != end && (at = memchr(at, '{', (size_t)(end - at)));
         at++) {
        struct json_cursor cursor = {at + 1, end};
        if (json_take_string(&cursor, &(struct json_value){0}) && json_take_mark(&cursor, ':'))
            return slice_between(at, end);
    }
    return (struct slice){0};
}

static bool extract_json(struct slice message, struct findings *findings)
{
    struct slice object = extractor_find_object(message);
    if (object.length == 0)
        return false;
    struct field_list *list = &findings->list;
    json_fields_parse(object, list);
    size_t count = list->count;
    list->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (findings_wants(findings, list->fields[i].key))
            list->fields[list->count++] = list->fields[i];
    }
    return count > 0;
}

static enum extractor_result extract(const struct extractor *extractor, const struct record *record,
                                     struct extractor_scratch *scratch)
{
    bool found = false;
    switch (extractor->form) {
    case FORM_HOLES:
        found = hole_pattern_match(extractor->pattern, record->message, &scratch->findings);
        break;
    case FORM_REGEX:
        return extract_groups(extractor, record->message, scratch);
    case FORM_PAIRS:
        found = pairs_extract_from_record(record, &scratch->findings);
        break;
    case FORM_JSON:
        /* The members of a message that is all JSON are fields already. */
        found = record->message_field_count || extract_json(record->message, &scratch->findings);
        break;
    case FORM_ACCESS:
        found = access_line_extract(record->message, &scratch->findings);
        break;
    }
    return found ? EXTRACTOR_FOUND : EXTRACTOR_NOT_FOUND;
}

enum extractor_result extractor_apply(const struct extractor *extractor, struct record *record,
                                      struct extractor_scratch *scratch, struct arena *memory)
{
    if (record->message.length == 0)
        return EXTRACTOR_NOT_FOUND;
    struct findings *findings = &scratch->findings;
    findings->wanted = extractor->wanted;
    findings->wanted_count = extractor->wanted_count;
    findings->has_unique_keys = extractor->form == FORM_ACCESS;
    findings->keeps_count = extractor->keeps_count;
    findings->list.lasting = memory;
    enum extractor_result result = extract(extractor, record, scratch);
    if (result == EXTRACTOR_FOUND && findings->list.count)
        findings_join(findings, record);
    field_list_clear(&findings->list);
    return result;
}
