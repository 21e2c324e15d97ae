#include "record/parse/json/json_fields.h"

#include "base/memory.h"
#include "record/parse/json/json_text.h"
#include "record/reading.h"

/* Each key of a nested object repeats the object's own. Such keys get this much room, and twice the
 * text's size. */
#define SPARE_KEY_ROOM MIB

/* A field takes far more memory than a tiny member. So past this many, a text has room only for as
 * many members as it could have with different keys. */
enum { SPARE_FIELDS = 65536, SHORTEST_MEMBER = sizeof "\"abc\":0," - 1 };

struct walk {
    struct field_list *fields;
    size_t most_fields;
    size_t key_room;
    bool ends_in_cut_value;
    bool skipped_members;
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

ALWAYS_INLINE void add_value(struct walk *walk, struct slice key, struct json_value value)
{
    bool is_json = value.kind == JSON_LITERAL || value.kind == JSON_CONTAINER;
    field_list_add(walk->fields,
                   (struct field){key, text_of(walk, value), is_json ? FIELD_JSON : FIELD_TEXT});
}

/* Whether something in text that is no longer JSON looks like the end of a key. */
static bool holds_keys(struct json_cursor cursor)
{
    while (cursor.at != cursor.end) {
        if (*cursor.at++ == '"' && json_take_mark(&cursor, ':'))
            return true;
    }
    return false;
}

/* Keeps a value that breaks off, so that a filter still finds its key. */
static __attribute__((noinline)) void add_cut_value(struct walk *walk, struct slice key,
                                                    struct slice rest)
{
    reading_take(&rest, '"');
    if (rest.length) {
        field_list_add(walk->fields, (struct field){key, rest, FIELD_TEXT});
        walk->ends_in_cut_value = true;
    }
}

static bool skip_value(struct walk *walk, struct json_cursor *cursor)
{
    struct json_value value;
    walk->skipped_members = true;
    return json_take_value(cursor, &value);
}

/* Takes the brace of an object that has members. */
static inline bool take_opening(struct json_cursor *cursor)
{
    const char *start = cursor->at;
    if (json_take_mark(cursor, '{') && !json_take_mark(cursor, '}'))
        return true;
    cursor->at = start;
    return false;
}

static bool take_members(struct walk *walk, struct json_cursor *cursor, const struct slice *prefix);

static bool take_any_value(struct walk *walk, struct json_cursor *cursor, struct slice key)
{
    json_skip_space(cursor);
    /* Each level makes the key longer, so this also bounds the recursion. */
    if (json_is_at(*cursor, '{') && key.length <= FIELD_LONGEST_PREFIX && take_opening(cursor))
        return take_members(walk, cursor, &(struct slice){key.data, key.length});
    struct json_cursor start = *cursor;
    struct json_value value;
    if (!json_take_value(cursor, &value)) {
        add_cut_value(walk, key, json_rest(start));
        /* An array that is never closed may have swallowed later members. */
        if (cursor->at != cursor->end)
            *cursor = start;
        return false;
    }
    add_value(walk, key, value);
    return true;
}

/* Calls get a copy of the cursor, so that the cursor itself can stay in registers. */
ALWAYS_INLINE bool take_member(struct walk *walk, struct json_cursor *cursor,
                               const struct slice *prefix)
{
    struct json_value name;
    if (!json_take_string(cursor, &name) || !json_take_mark(cursor, ':'))
        return false;
    struct slice key = text_of(walk, name);
    bool has_room = walk->fields->count < walk->most_fields &&
                    (!prefix || prefix->length + 1 + key.length <= walk->key_room);
    if (prefix && has_room) {
        key = field_list_join(walk->fields, *prefix, key);
        walk->key_room -= key.length;
    }
    const char *start = cursor->at;
    struct json_value value;
    if (has_room && (json_take_string(cursor, &value) || json_take_word(cursor, &value))) {
        add_value(walk, key, value);
        return true;
    }
    cursor->at = start;
    struct json_cursor copy = *cursor;
    bool taken = has_room ? take_any_value(walk, &copy, key) : skip_value(walk, &copy);
    cursor->at = copy.at;
    return taken;
}

/* What follows an object's opening brace. The outermost has no prefix. */
static bool take_members(struct walk *walk, struct json_cursor *cursor, const struct slice *prefix)
{
    struct json_cursor own = *cursor;
    bool sound;
    do
        sound = take_member(walk, &own, prefix);
    while (sound && json_take_mark(&own, ','));
    sound = sound && json_take_mark(&own, '}');
    cursor->at = own.at;
    return sound;
}

struct json_outcome json_fields_parse(struct slice text, struct field_list *fields)
{
    size_t members = text.length / SHORTEST_MEMBER + 1;
    struct walk walk = {.fields = fields,
                        .most_fields =
                            fields->count + (members > SPARE_FIELDS ? members : SPARE_FIELDS),
                        .key_room = 2 * text.length + SPARE_KEY_ROOM};
    struct json_cursor cursor = json_cursor_of(text);
    bool sound = json_take_mark(&cursor, '{') &&
                 (json_take_mark(&cursor, '}') || take_members(&walk, &cursor, NULL));
    json_skip_space(&cursor);
    bool has_more_keys = holds_keys(cursor);
    return (struct json_outcome){.is_whole = sound && cursor.at == cursor.end,
                                 .ends_in_cut_value = walk.ends_in_cut_value,
                                 .skipped_members = walk.skipped_members || has_more_keys};
}
