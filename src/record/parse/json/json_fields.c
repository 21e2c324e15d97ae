#include "record/parse/json/json_fields.h"

#include "base/memory.h"
#include "record/parse/json/json_text.h"

/* Each key of a nested object repeats the object's own. Such keys get this much room, and twice the
 * text's size. */
#define SPARE_KEY_ROOM MIB

struct walk {
    struct field_list *fields;
    size_t key_room;
    struct json_outcome outcome;
};

static __attribute__((noinline)) struct slice rewritten(struct field_list *fields,
                                                        struct slice text, enum json_kind kind)
{
    fields->draft.length = 0;
    if (kind == JSON_STRING)
        json_unescape(&fields->draft, text);
    else
        json_append_compact(&fields->draft, text);
    return field_list_copy(fields, buffer_slice(&fields->draft));
}

ALWAYS_INLINE struct slice text_of(struct walk *walk, struct json_value value)
{
    return value.is_plain ? value.text : rewritten(walk->fields, value.text, value.kind);
}

/* Whether something in text that is no longer JSON looks like the end of a key. */
static bool holds_keys(struct slice text)
{
    for (const char *quote; (quote = memchr(text.data, '"', text.length));) {
        text = slice_between(quote + 1, text.data + text.length);
        if (json_take_mark(&text, ':'))
            return true;
    }
    return false;
}

/* Keeps a value that breaks off, so that a filter still finds its key. */
static __attribute__((noinline)) void add_scrap(struct walk *walk, struct slice key,
                                                struct slice rest)
{
    reading_take(&rest, '"');
    if (rest.length) {
        field_list_add(walk->fields, (struct field){key, rest, FIELD_TEXT});
        walk->outcome.ends_in_scrap = true;
    }
}

/* Spares the commonest value a call. */
ALWAYS_INLINE bool take_value(struct slice *text, struct json_value *value)
{
    if (slice_starts_with(*text, SLICE("\"")))
        return json_take_string(text, value);
    /* These copies let the caller's own stay in registers. */
    struct slice rest = *text;
    struct json_value other = {0};
    bool taken = json_take_value(&rest, &other);
    *text = rest;
    *value = other;
    return taken;
}

/* Takes the brace of an object that has members. */
ALWAYS_INLINE bool take_opening(struct slice *text)
{
    struct slice rest = *text;
    if (!reading_take(&rest, '{') || json_take_mark(&rest, '}'))
        return false;
    *text = rest;
    return true;
}

static bool take_members(struct walk *walk, struct slice *text, const struct slice *prefix);

ALWAYS_INLINE bool take_member(struct walk *walk, struct slice *text, const struct slice *prefix)
{
    struct json_value name;
    struct json_value value;
    if (!json_take_string(text, &name) || !json_take_mark(text, ':'))
        return false;
    json_skip_space(text);
    struct slice key = text_of(walk, name);
    if (prefix) {
        size_t length = prefix->length + 1 + key.length;
        if (length > walk->key_room) {
            walk->outcome.skipped_members = true;
            return take_value(text, &value);
        }
        walk->key_room -= length;
        key = field_list_join(walk->fields, *prefix, key);
    }
    /* Each level makes the key longer, so this also bounds the recursion. */
    if (key.length <= FIELD_LONGEST_PREFIX && take_opening(text)) {
        struct slice rest = *text;
        struct slice inner_prefix = key;
        bool taken = take_members(walk, &rest, &inner_prefix);
        *text = rest;
        return taken;
    }
    struct slice start = *text;
    if (!take_value(text, &value)) {
        add_scrap(walk, key, start);
        /* An array that is never closed may have swallowed later members. */
        if (text->length)
            *text = start;
        return false;
    }
    bool is_json = value.kind == JSON_LITERAL || value.kind == JSON_CONTAINER;
    field_list_add(walk->fields,
                   (struct field){key, text_of(walk, value), is_json ? FIELD_JSON : FIELD_TEXT});
    return true;
}

/* What follows an object's opening brace. The outermost has no prefix. */
static bool take_members(struct walk *walk, struct slice *text, const struct slice *prefix)
{
    struct slice rest = *text;
    bool sound;
    do
        sound = take_member(walk, &rest, prefix);
    while (sound && json_take_mark(&rest, ','));
    sound = sound && json_take_mark(&rest, '}');
    *text = rest;
    return sound;
}

struct json_outcome json_fields_parse(struct slice text, struct field_list *fields)
{
    struct walk walk = {.fields = fields, .key_room = 2 * text.length + SPARE_KEY_ROOM};
    struct slice rest = text;
    bool sound = json_take_mark(&rest, '{') &&
                 (json_take_mark(&rest, '}') || take_members(&walk, &rest, NULL));
    json_skip_space(&rest);
    walk.outcome.is_whole = sound && rest.length == 0;
    if (rest.length && holds_keys(rest))
        walk.outcome.skipped_members = true;
    return walk.outcome;
}
