#include "record/parse/python/python_record.h"

#include <math.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "record/parse/field_writer.h"
#include "record/parse/level.h"
#include "record/parse/python/pickle_text.h"
#include "record/time/calendar.h"

enum { MOST_DEPTH = 32 };

/* Two bytes of a pickle can repeat any earlier value, so a small one can stand for a huge tree. The
 * fields get this much room, and twice the frame's size. */
#define SPARE_ROOM (256 * KIB)

struct walk {
    struct field_writer writer;
    struct buffer scratch;
    const struct pickle_value *open[MOST_DEPTH]; /* the containers around the current value */
    size_t depth;
};

/* Any other container is written as a placeholder. */
static bool may_open(const struct walk *walk, const struct pickle_value *value)
{
    for (size_t i = 0; i < walk->depth; i++) {
        if (walk->open[i] == value)
            return false;
    }
    return walk->depth < MOST_DEPTH && (value->kind == PICKLE_LIST || value->kind == PICKLE_DICT);
}

static struct slice key_text(struct walk *walk, const struct pickle_value *key)
{
    enum field_type ignored;
    return pickle_text(pickle_text_unwrap(key), &walk->scratch, &ignored);
}

static bool append_value(struct walk *walk, const struct pickle_value *value);

static bool append_items(struct walk *walk, const struct pickle_value *container)
{
    struct field_writer *writer = &walk->writer;
    for (const struct pickle_item *item = container->first; item; item = item->next) {
        if (item != container->first)
            buffer_append_byte(&writer->json, ',');
        if (container->kind == PICKLE_DICT) {
            if (!field_writer_append_string(writer, key_text(walk, item->value)))
                return false;
            buffer_append_byte(&writer->json, ':');
            item = item->next;
        }
        if (!append_value(walk, item->value))
            return false;
    }
    return true;
}

static bool append_value(struct walk *walk, const struct pickle_value *value)
{
    struct field_writer *writer = &walk->writer;
    value = pickle_text_unwrap(value);
    if (!may_open(walk, value)) {
        enum field_type type;
        struct slice text = pickle_text(value, &walk->scratch, &type);
        return type == FIELD_TEXT ? field_writer_append_string(writer, text)
                                  : field_writer_append(writer, text);
    }
    bool is_dict = value->kind == PICKLE_DICT;
    buffer_append_byte(&writer->json, is_dict ? '{' : '[');
    walk->open[walk->depth++] = value;
    bool fits = append_items(walk, value);
    walk->depth--;
    return fits && field_writer_append(writer, is_dict ? SLICE("}") : SLICE("]"));
}

static bool add_value(struct walk *walk, const struct pickle_value *value)
{
    struct field_writer *writer = &walk->writer;
    value = pickle_text_unwrap(value);
    if (!may_open(walk, value)) {
        enum field_type type;
        struct slice text = pickle_text(value, &walk->scratch, &type);
        return field_writer_add(writer, text, type);
    }
    if (value->kind == PICKLE_LIST || !value->first || !field_writer_may_flatten(writer))
        return append_value(walk, value) && field_writer_add_json(writer);

    buffer_append_byte(&writer->key, '.');
    size_t prefix = writer->key.length;
    bool fits = true;
    walk->open[walk->depth++] = value;
    for (const struct pickle_item *key = value->first; fits && key; key = key->next->next) {
        field_writer_set_key(writer, prefix, key_text(walk, key->value));
        fits = add_value(walk, key->next->value);
    }
    walk->depth--;
    return fits;
}

/* A value may use half of the room that is left, so that a huge one does not cost the next. Returns
 * false once there is no room even for a placeholder. */
static bool add_extra(struct walk *walk, const struct pickle_item *key)
{
    struct field_writer *writer = &walk->writer;
    size_t first = writer->fields->count;
    size_t reserved = writer->room / 2;
    writer->room -= reserved;
    field_writer_set_key(writer, 0, key_text(walk, key->value));
    if (add_value(walk, key->next->value)) {
        writer->room += reserved;
        return true;
    }
    writer->fields->count = first;
    writer->json.length = 0;
    writer->room = reserved;
    field_writer_set_key(writer, 0, key_text(walk, key->value));
    return field_writer_add(writer, SLICE("<too large>"), FIELD_TEXT);
}

/* What every LogRecord has, and few readers want on every line. */
static bool is_routine(struct slice key)
{
    static const char *const keys[] = {
        "pathname",        "filename", "module",     "lineno",      "funcName", "msecs",
        "relativeCreated", "thread",   "threadName", "processName", "taskName", "asctime",
    };
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (slice_equals(key, slice_from_text(keys[i])))
            return true;
    }
    return false;
}

/* In the order in which Python's formatter joins them. */
enum { PART_MESSAGE, PART_TRACEBACK, PART_STACK, PART_COUNT };

struct attributes {
    struct slice parts[PART_COUNT];
    bool has_message;
    bool has_level_number;
};

static bool is_none(const struct pickle_value *value)
{
    return value->kind == PICKLE_LITERAL && slice_equals(value->text, SLICE("null"));
}

static bool take_text(const struct pickle_value *value, struct slice *text)
{
    if (value->kind == PICKLE_TEXT)
        *text = value->text;
    return value->kind == PICKLE_TEXT || is_none(value);
}

static bool take_time(const struct pickle_value *value, int64_t *time)
{
    int64_t latest = CALENDAR_LATEST / SECOND;
    if (value->kind != PICKLE_FLOAT || !(value->real >= 0 && value->real <= (double)latest))
        return false;
    *time = llround(value->real * (double)SECOND);
    return true;
}

/* Returns false for what belongs in the fields, as does the name of a custom level. */
static bool take_attribute(struct slice key, const struct pickle_value *value,
                           struct attributes *attributes, struct record *record)
{
    enum { LONGEST_LEVEL = 20 };
    uint8_t ignored;
    if (slice_equals(key, SLICE("msg"))) {
        attributes->has_message = true;
        return take_text(value, &attributes->parts[PART_MESSAGE]);
    }
    if (slice_equals(key, SLICE("exc_text")))
        return take_text(value, &attributes->parts[PART_TRACEBACK]);
    if (slice_equals(key, SLICE("stack_info")))
        return take_text(value, &attributes->parts[PART_STACK]);
    if (slice_equals(key, SLICE("name")))
        return take_text(value, &record->app);
    if (slice_equals(key, SLICE("levelno"))) {
        attributes->has_level_number =
            value->text.length <= LONGEST_LEVEL &&
            level_parse_number(value->text, LEVEL_SCALE_PYTHON, &record->severity);
        return attributes->has_level_number;
    }
    if (slice_equals(key, SLICE("levelname")))
        return value->text.length <= LONGEST_LEVEL &&
               level_parse_name(value->text,
                                attributes->has_level_number ? &ignored : &record->severity);
    /* Python's own handlers merge these into the message, but another program's may not. */
    if (slice_equals(key, SLICE("args")) || slice_equals(key, SLICE("exc_info")))
        return is_none(value) || (value->kind == PICKLE_LIST && !value->first);
    if (slice_equals(key, SLICE("message")))
        return value->kind == PICKLE_TEXT &&
               slice_equals(value->text, attributes->parts[PART_MESSAGE]);
    if (slice_equals(key, SLICE("created")))
        return take_time(value, &record->time);
    if (!slice_equals(key, SLICE("process")))
        return is_routine(key);
    if (value->kind != PICKLE_LITERAL || !decimal_is_digit(value->text.data[0]))
        return is_none(value);
    record->pid = value->text;
    return true;
}

static struct slice join_parts(const struct slice parts[PART_COUNT], struct field_list *fields)
{
    size_t room = PART_COUNT;
    for (size_t i = 0; i < PART_COUNT; i++)
        room += parts[i].length;
    char *start = field_list_scratch(fields, room);
    char *end = start;
    for (size_t i = 0; i < PART_COUNT; i++) {
        if (parts[i].length == 0)
            continue;
        if (end > start && end[-1] != '\n')
            *end++ = '\n';
        end = mempcpy(end, parts[i].data, parts[i].length);
    }
    return slice_between(start, end);
}

static bool read_dict(const struct pickle_value *dict, size_t room, struct field_list *fields,
                      struct record *record)
{
    struct walk walk = {.writer = {.fields = fields, .room = room}, .open = {dict}, .depth = 1};
    struct attributes attributes = {0};
    bool fits = true;
    for (const struct pickle_item *key = dict->first; key; key = key->next->next) {
        if (!take_attribute(key->value->text, key->next->value, &attributes, record))
            fits = fits && add_extra(&walk, key);
    }
    if (attributes.has_message)
        record->message = join_parts(attributes.parts, fields);
    field_writer_free(&walk.writer);
    buffer_free(&walk.scratch);
    return fits;
}

bool python_record_parse(struct slice frame, struct field_list *fields, struct record *record)
{
    struct pickle pickle = pickle_parse(frame, fields);
    record->message = frame;
    bool whole = true;
    if (pickle.root && pickle.root->kind == PICKLE_DICT)
        whole =
            read_dict(pickle.root, 2 * frame.length + SPARE_ROOM, fields, record) && pickle.whole;
    pickle_free(&pickle);
    return whole;
}
