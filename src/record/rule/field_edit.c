#include "record/rule/field_edit.h"

#include "base/escape.h"
#include "record/extract/extractor.h"
#include "record/extract/pairs.h"
#include "record/parse/json/json_record.h"
#include "record/parse/json/json_text.h"
#include "record/parse/syslog/structured_data.h"
#include "record/property.h"
#include "record/reading.h"

struct edit {
    struct slice key;
    const struct field *replacement; /* NULL to remove */
    struct buffer *out;              /* the new text */
    struct buffer *path;             /* the key of the member or parameter in hand */
    const char *copied;              /* the old text before this has been dealt with */
    bool is_gelf;
    bool has_changed;
};

void field_editor_free(struct field_editor *editor)
{
    field_list_free(&editor->list);
    buffer_free(&editor->text);
    buffer_free(&editor->key);
}

static inline bool is_meant(const struct edit *edit, struct slice key)
{
    size_t length = edit->key.length;
    if (key.length < length || key.data[0] != edit->key.data[0])
        return false;
    if (!edit->replacement && key.length > length && key.data[length] == '.')
        return slice_starts_with(key, edit->key);
    return field_list_is_key_or_repeat(key, edit->key);
}

/* Leaves the old text from `start` to `end` out. */
static void leave_out(struct edit *edit, const char *start, const char *end)
{
    buffer_append(edit->out, slice_between(edit->copied, start));
    edit->copied = end;
    edit->has_changed = true;
}

/* The parser strips "fields.", and GELF's leading _, from a member's key, so the comparison does
 * too. */
static bool member_is_meant(const struct edit *edit)
{
    struct slice key = buffer_slice(edit->path);
    reading_take_text(&key, SLICE("fields."));
    return is_meant(edit, key) || (edit->is_gelf && reading_take(&key, '_') && is_meant(edit, key));
}

static void append_json_value(struct buffer *out, const struct field *field)
{
    if (field->type == FIELD_JSON) {
        buffer_append(out, field->value);
        return;
    }
    buffer_append_byte(out, '"');
    escape_json(out, field->value);
    buffer_append_byte(out, '"');
}

static bool has_members(struct json_cursor cursor)
{
    return json_take_mark(&cursor, '{') && !json_take_mark(&cursor, '}');
}

/* Takes what follows an object's opening brace. Fails where the text stops being JSON. */
static bool edit_members(struct edit *edit, struct json_cursor *cursor)
{
    size_t prefix = edit->path->length;
    bool has_kept = false;
    for (const char *start = cursor->at; !json_take_mark(cursor, '}');) {
        struct json_value value;
        if (!json_take_string(cursor, &value) || !json_take_mark(cursor, ':'))
            return false;
        edit->path->length = prefix;
        json_unescape(edit->path, value.text);
        json_skip_space(cursor);
        const char *value_start = cursor->at;
        bool is_object = has_members(*cursor) && edit->path->length <= FIELD_LONGEST_PREFIX;
        bool is_target = member_is_meant(edit) && !(is_object && edit->replacement);
        bool sound;
        if (is_object && !is_target) {
            cursor->at++;
            buffer_append_byte(edit->path, '.');
            sound = edit_members(edit, cursor);
        } else if (!(sound = json_take_value(cursor, &value))) {
            cursor->at = is_target ? cursor->end : value_start;
        }
        const char *end = cursor->at;
        bool has_more = sound && json_take_mark(cursor, ',');
        if (is_target && edit->replacement) {
            leave_out(edit, value_start, end);
            append_json_value(edit->out, edit->replacement);
        } else if (is_target) {
            /* The comma before it goes too, or for the first member the one after. */
            end = has_kept ? end : cursor->at;
            leave_out(edit, start, end);
        } else {
            has_kept = true;
        }
        if (!has_more)
            return sound && json_take_mark(cursor, '}');
        start = end;
    }
    return true;
}

/* Text that cannot be read may hold a field that is to go, so it is cut off at the field's name. */
static void cut_off(struct edit *edit, struct slice unread, struct slice after_name)
{
    const char *dot = memrchr(edit->key.data, '.', edit->key.length);
    edit->path->length = 0;
    buffer_append(edit->path, slice_after(edit->key, dot ? (size_t)(dot + 1 - edit->key.data) : 0));
    buffer_append(edit->path, after_name);
    const char *found = memmem(unread.data, unread.length, edit->path->data, edit->path->length);
    if (found && !edit->replacement)
        leave_out(edit, found, unread.data + unread.length);
}

static void edit_object(struct edit *edit, struct slice object)
{
    struct json_cursor cursor = json_cursor_of(object);
    json_take_mark(&cursor, '{');
    edit_members(edit, &cursor);
    if (cursor.at != cursor.end)
        cut_off(edit, json_rest(cursor), SLICE("\""));
}

static void edit_unread_elements(struct edit *edit, struct slice message)
{
    cut_off(edit, message, SLICE("=\""));
}

static void append_parameter_value(struct buffer *out, struct slice value)
{
    for (size_t i = 0; i < value.length; i++) {
        if (value.data[i] == '"' || value.data[i] == '\\' || value.data[i] == ']')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, value.data[i]);
    }
}

/* The element must be well formed. Removing its last parameter removes the element too. */
static void edit_element(struct edit *edit, struct slice element)
{
    struct json_cursor cursor = json_cursor_of(element);
    while (*cursor.at != ' ' && *cursor.at != ']')
        cursor.at++;
    struct slice id = slice_between(element.data + 1, cursor.at);
    bool is_wanted = edit->replacement || (*cursor.at == ']' && !is_meant(edit, id));
    size_t written = edit->out->length;
    const char *copied = edit->copied;
    while (json_is_at(cursor, ' ')) {
        const char *start = cursor.at;
        const char *sign = memchr(start, '=', json_rest(cursor).length);
        struct json_value value;
        cursor.at = sign + 1;
        json_take_string(&cursor, &value); /* a parameter's value ends where JSON's would */
        edit->path->length = 0;
        buffer_append(edit->path, id);
        buffer_append_byte(edit->path, '.');
        buffer_append(edit->path, slice_between(start + 1, sign));
        if (!is_meant(edit, buffer_slice(edit->path))) {
            is_wanted = true;
        } else if (edit->replacement) {
            leave_out(edit, sign + 2, cursor.at - 1);
            append_parameter_value(edit->out, edit->replacement->value);
        } else {
            leave_out(edit, start, cursor.at);
        }
    }
    if (!is_wanted) {
        edit->out->length = written;
        edit->copied = copied;
        leave_out(edit, element.data, cursor.end);
    }
}

static void edit_elements(struct edit *edit, struct slice elements)
{
    while (elements.length)
        edit_element(edit, structured_data_take_element(&elements));
}

/* Removes each matching pair with the separators after it, or at the end of the text with those
 * before it. */
static void edit_pairs(struct edit *edit, struct slice text)
{
    struct findings pairs = {.is_verbatim = true};
    pairs_extract(text, &pairs);
    const char *text_end = text.data + text.length;
    for (size_t i = 0; i < pairs.list.count; i++) {
        struct field pair = pairs.list.fields[i];
        if (!slice_lies_within(pair.key, text) || !is_meant(edit, pair.key))
            continue;
        const char *start = pair.key.data;
        const char *end = pair.value.data + pair.value.length;
        while (end != text_end && *end && strchr(" ,;", *end))
            end++;
        leave_out(edit, start, end);
        while (end == text_end && edit->out->length &&
               strchr(" ,;", edit->out->data[edit->out->length - 1]))
            edit->out->length--;
    }
    field_list_free(&pairs.list);
}

/* Has `walk` go through `part` of the text. Returns whether that changed it. */
static bool rewrite(struct field_editor *editor, struct edit edit, struct slice *text,
                    struct slice part, void (*walk)(struct edit *edit, struct slice part))
{
    if (part.length == 0)
        return false;
    edit.out = &editor->text;
    edit.path = &editor->key;
    edit.copied = text->data;
    edit.out->length = edit.path->length = 0;
    walk(&edit, part);
    if (!edit.has_changed)
        return false;
    buffer_append(edit.out, slice_between(edit.copied, text->data + text->length));
    *text = field_list_copy(&editor->list, buffer_slice(edit.out));
    return true;
}

static bool rewrite_elements(struct field_editor *editor, struct edit edit, struct record *record)
{
    return rewrite(editor, edit, &record->structured_data, record->structured_data, edit_elements);
}

/* The members are read anew, as they would be from a sender who had written the message so. */
static void rewrite_message(struct field_editor *editor, struct edit edit, struct record *record)
{
    struct slice object = extractor_find_object(record->message);
    if (object.length == 0)
        return;
    edit.is_gelf =
        property_text(&(struct property){PROPERTY_FIELD, SLICE("short_message")}, record).length;
    if (!rewrite(editor, edit, &record->message, object, edit_object) ||
        !record->message_field_count)
        return;
    struct field_list *list = &editor->list;
    for (size_t i = 0; i < record_fields_beside_message(record); i++)
        field_list_add(list, record->fields[i]);
    json_record_add_fields(list, record);
    field_list_number_repeats(list);
    record->field_count = list->count;
    if (list->count)
        record->fields = field_list_keep(list);
    field_list_clear(list);
}

/* Inserts the field before those that the message's text already shows. */
static void insert(struct field_editor *editor, struct record *record, struct field field)
{
    size_t place = record_fields_beside_text(record);
    struct field *fields =
        arena_take(editor->list.lasting, (record->field_count + 1) * sizeof *fields);
    for (size_t i = 0; i < record->field_count; i++)
        fields[i + (i >= place)] = record->fields[i];
    fields[place] = field;
    record->fields = fields;
    record->field_count++;
}

/* Takes the fields that are meant out of the array, from `first` to before `end`. */
static size_t drop(const struct edit *edit, struct record *record, size_t first, size_t end)
{
    struct field *fields = (struct field *)record->fields;
    while (first < end && !is_meant(edit, fields[first].key))
        first++;
    if (first == end)
        return 0;
    size_t kept = first;
    for (size_t i = first + 1; i < record->field_count; i++) {
        if (i >= end || !is_meant(edit, fields[i].key))
            fields[kept++] = fields[i];
    }
    size_t dropped = record->field_count - kept;
    record->field_count = kept;
    return dropped;
}

static void drop_extracted(const struct edit *edit, struct record *record)
{
    size_t dropped =
        drop(edit, record, record_fields_beside_text(record), record_fields_beside_message(record));
    record->extracted_field_count -= (uint32_t)dropped;
}

static bool has_field(const struct edit *edit, const struct record *record)
{
    for (size_t i = 0; i < record->field_count; i++) {
        if (is_meant(edit, record->fields[i].key))
            return true;
    }
    return false;
}

void field_edit_set(struct field_editor *editor, struct record *record, struct field field)
{
    struct edit edit = {.key = field.key, .replacement = &field};
    if (!has_field(&edit, record)) {
        insert(editor, record, field);
        return;
    }
    rewrite_message(editor, edit, record);
    if (rewrite_elements(editor, edit, record))
        field.type = FIELD_STRUCTURED;
    drop_extracted(&edit, record);
    struct field *fields = (struct field *)record->fields;
    for (size_t i = 0; i < record_fields_beside_text(record); i++) {
        if (is_meant(&edit, fields[i].key))
            fields[i] = (struct field){fields[i].key, field.value, field.type};
    }
    if (!has_field(&edit, record))
        insert(editor, record, field);
}

/* Returns the member's text in the message, with one adjoining comma. The result is empty unless
 * the member is at the top level and has no escapes. */
static struct slice place_of(const struct field *member, struct slice message)
{
    if (!slice_lies_within(member->key, message) || !slice_lies_within(member->value, message) ||
        member->key.data[-1] != '"')
        return (struct slice){0};
    const char *start = member->key.data - 1;
    const char *end = member->value.data + member->value.length + (member->value.data[-1] == '"');
    if (end >= message.data + message.length)
        return (struct slice){0};
    if (*end == '}' && start[-1] == ',')
        return slice_between(start - 1, end);
    return *end == ',' ? slice_between(start, end + 1) : (struct slice){0};
}

static void move_along(struct slice *text, struct slice old, struct slice gap, const char *fresh)
{
    if (slice_lies_within(*text, old))
        text->data = fresh + (text->data - old.data) - (text->data > gap.data ? gap.length : 0);
}

/* A fast path that avoids parsing the message again. It applies when the key names exactly one
 * field, and that is a plain member of the message's JSON. */
static bool remove_plain_member(struct field_editor *editor, const struct edit *edit,
                                struct record *record)
{
    struct field *fields = (struct field *)record->fields;
    size_t meant = 0;
    size_t place = 0;
    for (size_t i = 0; i < record->field_count; i++) {
        if (is_meant(edit, fields[i].key)) {
            meant++;
            place = i;
        }
    }
    struct slice old = record->message;
    size_t first = record_fields_beside_message(record);
    struct slice gap =
        meant == 1 && place >= first ? place_of(&fields[place], old) : (struct slice){0};
    if (gap.length == 0)
        return false;
    size_t before = (size_t)(gap.data - old.data);
    char *fresh = field_list_scratch(&editor->list, old.length - gap.length);
    memcpy(fresh, old.data, before);
    memcpy(fresh + before, gap.data + gap.length, old.length - before - gap.length);
    record->message = (struct slice){fresh, old.length - gap.length};
    record->message_field_count--;
    memmove(&fields[place], &fields[place + 1], (--record->field_count - place) * sizeof *fields);
    for (size_t i = first; i < record->field_count; i++) {
        move_along(&fields[i].key, old, gap, fresh);
        move_along(&fields[i].value, old, gap, fresh);
    }
    return true;
}

static void remove_pairs(struct field_editor *editor, struct edit edit, struct record *record)
{
    const struct field *member = pairs_find_member(record);
    if (!member) {
        rewrite(editor, edit, &record->message, record->message, edit_pairs);
        return;
    }
    struct field changed = *member;
    if (rewrite(editor, edit, &changed.value, changed.value, edit_pairs))
        field_edit_set(editor, record, changed);
}

/* Whether the message may be JSON that was not parsed into fields, as when Docker has wrapped a
 * line of JSON that has no message key. */
static bool is_unread_object(const struct record *record)
{
    return !record->message_field_count && json_may_be_object(record->message);
}

void field_edit_remove(struct field_editor *editor, struct record *record, struct slice key)
{
    struct edit edit = {.key = key};
    if (!record->has_unread_fields && remove_plain_member(editor, &edit, record))
        return;
    if (record->has_unread_fields || has_field(&edit, record))
        remove_pairs(editor, edit, record);
    else if (!is_unread_object(record))
        return;
    if (record->has_unread_fields && structured_data_is_unread(record->message, true))
        rewrite(editor, edit, &record->message, record->message, edit_unread_elements);
    rewrite_message(editor, edit, record);
    rewrite_elements(editor, edit, record);
    record->message_field_count -=
        drop(&edit, record, record_fields_beside_message(record), record->field_count);
    drop_extracted(&edit, record);
    drop(&edit, record, 0, record_fields_beside_text(record));
}
