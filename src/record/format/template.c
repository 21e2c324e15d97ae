#include "record/format/template.h"

#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/spelling.h"

static struct template_part *add_part(struct template_parts *parsed)
{
    parsed->parts = memory_resize(parsed->parts, parsed->count + 1, sizeof *parsed->parts);
    struct template_part *part = &parsed->parts[parsed->count++];
    *part = (struct template_part){0};
    return part;
}

/* {date} is no property, so property_parse cannot suggest it. */
static bool parse_property(struct slice name, struct property *property, struct error *error)
{
    if (property_parse(name, property, error))
        return true;
    struct spelling spelling = spelling_of(name);
    spelling_offer(&spelling, "date");
    if (spelling.distance > 1)
        return false;
    error_set(error, "unknown field \"%.*s\"", SLICE_PRINTF(name));
    return spelling_advise(&spelling, error);
}

static bool take_suffix(struct slice *name, const char *suffix)
{
    size_t length = strlen(suffix);
    if (name->length <= length ||
        !slice_is_keyword(slice_after(*name, name->length - length), suffix))
        return false;
    name->length -= length;
    return true;
}

static bool parse_field(struct slice name, bool is_format, struct template_part *part,
                        struct error *error)
{
    name = slice_trim(name);
    part->json = take_suffix(&name, ":json");
    if (is_format && slice_is_keyword(name, "fields")) {
        part->kind = TEMPLATE_ALL_FIELDS;
        return true;
    }
    part->is_short = take_suffix(&name, ":short");
    part->kind = slice_is_keyword(name, "date") ? TEMPLATE_DATE : TEMPLATE_PROPERTY;
    if (part->kind == TEMPLATE_PROPERTY && !parse_property(name, &part->property, error))
        return false;
    return !part->is_short ||
           (part->kind == TEMPLATE_PROPERTY && !property_is_time(&part->property)) ||
           error_set(error, "\":short\" is for a host's name, and not for a time; remove it");
}

/* Each of these reads from `at`, and gives where the next part starts, or NULL on an error. */

static char *read_field(char *at, bool is_format, struct template_part *part, struct error *error)
{
    char *end = at + 1 + strcspn(at + 1, "{}\"");
    if (*end != '}') {
        error_set(error,
                  "the { of \"%.20s\" is not closed; write a field like {host}, or {{ for a brace",
                  at);
        return NULL;
    }
    return parse_field(slice_between(at + 1, end), is_format, part, error) ? end + 1 : NULL;
}

/* Makes doubled braces single, in place. */
static char *read_literal(char *at, struct template_part *part, struct error *error)
{
    char *start = at;
    char *end = at;
    while (*at) {
        bool is_brace = *at == '{' || *at == '}';
        if (is_brace && at[1] == *at) {
            at++;
        } else if (*at == '{') {
            break;
        } else if (*at == '}') {
            error_set(error, "a } closes no field; write a field like {host}, or }} for a brace");
            return NULL;
        }
        *end++ = *at++;
    }
    part->literal = slice_between(start, end);
    return at;
}

static bool parse(struct slice text, bool is_format, struct template_parts *parsed,
                  struct error *error)
{
    *parsed = (struct template_parts){.text = slice_to_text(text)};
    char *at = parsed->text;
    while (at && *at) {
        struct template_part *part = add_part(parsed);
        bool is_field = at[0] == '{' && at[1] != '{';
        at = is_field ? read_field(at, is_format, part, error) : read_literal(at, part, error);
    }
    if (!at)
        template_free(parsed);
    return at != NULL;
}

bool template_parse(struct slice text, struct template_parts *parsed, struct error *error)
{
    return parse(text, false, parsed, error);
}

bool template_parse_format(struct slice text, struct template_parts *parsed, struct error *error)
{
    return parse(text, true, parsed, error);
}

void template_free(struct template_parts *parsed)
{
    free(parsed->parts);
    free(parsed->text);
    *parsed = (struct template_parts){0};
}

struct slice template_shorten(struct slice name)
{
    const char *dot = name.length ? memchr(name.data, '.', name.length) : NULL;
    if (!dot || dot == name.data || memchr(name.data, ':', name.length))
        return name;
    const char *last = (const char *)memrchr(name.data, '.', name.length) + 1;
    struct slice label = slice_between(last, name.data + name.length);
    return label.length && decimal_span(label) == label.length ? name
                                                               : slice_between(name.data, dot);
}
