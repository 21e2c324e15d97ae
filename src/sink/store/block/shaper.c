#include "sink/store/block/shaper.h"

#include <sys/param.h>

#include "record/filter/words.h"
#include "record/parse/json/json_text.h"
#include "record/priority.h"
#include "sink/store/block/block_format.h"
#include "sink/store/block/padded.h"

/* What follows this much of a text, or so many variables, is one more variable. */
enum { LONGEST_TEMPLATE = 1024, MOST_VARIABLES = 64 };

enum { MASK_WORDS = LONGEST_TEMPLATE / 64 + 1, NO_COLUMN = 0 };

/* The work on one text. */
struct cutter {
    struct slice text;
    size_t done; /* so much of the text is in the template or in variables */
    char *out;
    struct span *span;
    uint32_t offset; /* of the text, in the packed records */
    size_t scanned;
    /* A bit for each byte up to `scanned`. A variable is a token with a mark in it. */
    uint64_t separators[MASK_WORDS];
    uint64_t marks[MASK_WORDS];
};

void shaper_free(struct shaper *shaper)
{
    buffer_free(&shaper->spans);
    buffer_free(&shaper->shape);
    buffer_free(&shaper->columns);
    buffer_free(&shaper->unescaped);
}

/* Dots, dashes and slashes do not separate, so an address or a path is one token. A NUL is a mark,
 * which keeps it out of the template. */
static void find_tokens(struct cutter *cutter)
{
    cutter->scanned = MIN(cutter->text.length, LONGEST_TEMPLATE);
    for (size_t word = 0; word <= cutter->scanned / 64; word++) {
        size_t left = cutter->scanned - word * 64;
        uint64_t separators = 0;
        uint64_t marks = 0;
        for (size_t at = 0; at < 64 && at < left; at += PADDING) {
            padded_lanes bytes = padded_load(cutter->text.data + word * 64 + at);
            padded_lanes brackets = bytes | 0x20;
            separators |=
                padded_bits(padded_between(bytes, 1, '"') | padded_between(bytes, '&', ')') |
                            (bytes == ',') | padded_between(bytes, ':', '>') |
                            padded_between(brackets, '{', '}'))
                << at;
            marks |= padded_bits(padded_between(bytes, '/', '9') | (bytes == 0)) << at;
        }
        cutter->separators[word] = separators | ~padded_low_bits(left);
        cutter->marks[word] = marks | ~padded_low_bits(left);
    }
}

/* There is always one, at `scanned` at the latest. */
ALWAYS_INLINE size_t next_bit(const uint64_t *bits, size_t from)
{
    size_t word = from / 64;
    uint64_t rest = bits[word] & UINT64_MAX << from % 64;
    while (!rest)
        rest = bits[++word];
    return word * 64 + (size_t)__builtin_ctzll(rest);
}

ALWAYS_INLINE size_t token_start(const struct cutter *cutter, size_t within)
{
    size_t word = within / 64;
    uint64_t before = cutter->separators[word] & ~(UINT64_MAX << within % 64);
    while (!before && word)
        before = cutter->separators[--word];
    return before ? word * 64 + 64 - (size_t)__builtin_clzll(before) : 0;
}

ALWAYS_INLINE void add_constant(struct cutter *cutter, size_t end)
{
    cutter->out = padded_copy(cutter->out,
                              (struct slice){cutter->text.data + cutter->done, end - cutter->done});
    cutter->done = end;
}

ALWAYS_INLINE void add_variable(struct cutter *cutter, size_t end)
{
    *cutter->out++ = SLOT;
    *cutter->span++ =
        (struct span){cutter->offset + (uint32_t)cutter->done, (uint32_t)(end - cutter->done)};
    cutter->done = end;
}

/* Deals with the text up to `end`. */
ALWAYS_INLINE void cut(struct cutter *cutter, size_t end, const struct span *last_span)
{
    while (cutter->done < cutter->scanned && cutter->span < last_span) {
        size_t mark = next_bit(cutter->marks, cutter->done);
        if (mark >= end) {
            add_constant(cutter, end);
            return;
        }
        add_constant(cutter, MAX(token_start(cutter, mark), cutter->done));
        size_t stop = next_bit(cutter->separators, mark);
        add_variable(cutter, stop < cutter->scanned ? MIN(stop, end) : end);
    }
    if (cutter->done < end)
        add_variable(cutter, end);
}

static bool is_between_words(struct slice text, size_t at)
{
    return at == 0 || at == text.length || words_is_parting(text.data[at - 1]) ||
           words_is_parting(text.data[at]);
}

/* Appends the template, and the variables of the text. A field that is a part of the text becomes
 * one of those, and so is not stored twice. */
static char *add_text(struct shaper *shaper, char *out, struct slice text,
                      const struct record *record, bool as_template, size_t first_span)
{
    struct cutter cutter;
    cutter.text = text;
    cutter.done = cutter.scanned = 0;
    cutter.out = out + sizeof(uint32_t);
    cutter.span = (struct span *)(void *)(shaper->spans.data + shaper->spans.length);
    cutter.offset = (uint32_t)(text.data - shaper->packed);
    if (as_template)
        find_tokens(&cutter);
    const struct span *first = (struct span *)(void *)(shaper->spans.data + first_span);
    const struct span *last = cutter.span + MOST_VARIABLES;
    uint32_t *columns = (uint32_t *)(void *)shaper->columns.data;
    for (size_t i = 0; i < record->field_count; i++) {
        struct slice value = record->fields[i].value;
        if (!slice_lies_within(value, slice_after(text, cutter.done)))
            continue;
        size_t start = (size_t)(value.data - text.data);
        if (!is_between_words(text, start) || !is_between_words(text, start + value.length))
            continue;
        cut(&cutter, start, last);
        columns[i] = (uint32_t)(cutter.span - first);
        add_variable(&cutter, start + value.length);
    }
    cut(&cutter, text.length, last);
    buffer_end_at(&shaper->spans, (char *)cutter.span);
    wire_store_u32(out, (uint32_t)((size_t)(cutter.out - out) - sizeof(uint32_t)));
    return cutter.out;
}

static void add_span(struct shaper *shaper, struct slice value)
{
    struct span span = {(uint32_t)(value.data - shaper->packed), (uint32_t)value.length};
    buffer_append_bytes(&shaper->spans, &span, sizeof span);
}

ALWAYS_INLINE bool has_escapes(struct shaper *shaper, struct slice text)
{
    return json_may_be_object(text) && json_readable(text, &shaper->unescaped).data != text.data;
}

static unsigned flags_of(struct shaper *shaper, const struct record *record)
{
    bool is_escaped = has_escapes(shaper, record->message);
    for (size_t i = 0; i < record->field_count && !is_escaped; i++)
        is_escaped = has_escapes(shaper, record->fields[i].value);
    return (record->is_local ? SHAPE_IS_LOCAL : 0U) |
           (record->has_unread_fields ? SHAPE_HAS_UNREAD_FIELDS : 0U) |
           (record->pid.length ? SHAPE_HAS_PID : 0U) |
           (record->time == record->received ? SHAPE_TIME_IS_RECEIVED : 0U) |
           (is_escaped ? SHAPE_HAS_ESCAPES : 0U);
}

ALWAYS_INLINE char *store_name(char *out, struct slice name)
{
    return padded_copy(wire_store_varint(out, name.length), name);
}

/* Makes room for all that the record can need, and gives where its shape goes. */
static char *make_room(struct shaper *shaper, const struct record *record)
{
    enum { FIXED_PARTS = 64, FOR_A_FIELD = 3 + 2 * WIRE_LONGEST_VARINT };
    size_t size = FIXED_PARTS + PADDING + record->app.length + record->msgid.length +
                  2 * ((size_t)LONGEST_TEMPLATE + MOST_VARIABLES);
    uint32_t *columns =
        (uint32_t *)(void *)buffer_reserve(&shaper->columns, record->field_count * sizeof *columns);
    for (size_t i = 0; i < record->field_count; i++) {
        size += FOR_A_FIELD + record->fields[i].key.length;
        columns[i] = NO_COLUMN;
    }
    buffer_reserve(&shaper->spans,
                   (3 + 2 * (MOST_VARIABLES + record->field_count)) * sizeof(struct span));
    return buffer_reserve(&shaper->shape, size);
}

struct slice shaper_split(struct shaper *shaper, const struct record *record,
                          enum shape_detail detail)
{
    char *out = make_room(shaper, record);
    size_t first_span = shaper->spans.length;
    add_span(shaper, record->pid);
    *out++ = (char)record->facility;
    *out++ = (char)record->severity;
    *out++ = (char)flags_of(shaper, record);
    out = store_name(store_name(out, record->app), record->msgid);
    /* Between the members of a JSON message lie only their keys, which the shape has anyway. */
    out = add_text(shaper, out, record->message, record,
                   detail == SHAPE_TEMPLATE || record->message_field_count, first_span);
    if (record->structured_data.length)
        out = add_text(shaper, out, record->structured_data, record, true, first_span);
    else
        out = mempcpy(out, &(uint32_t){0}, sizeof(uint32_t));
    out = wire_store_varint(out, record->field_count);
    out = wire_store_varint(out, record->message_field_count);
    const uint32_t *columns = (uint32_t *)(void *)shaper->columns.data;
    for (size_t i = 0; i < record->field_count; i++) {
        const struct field *field = &record->fields[i];
        size_t column = columns[i];
        if (column == NO_COLUMN) {
            column = (shaper->spans.length - first_span) / sizeof(struct span);
            add_span(shaper, field->value);
        }
        *out++ = (char)field->type;
        out = wire_store_varint(store_name(out, field->key), column);
    }
    return slice_between(shaper->shape.data, out);
}

bool shape_parts_decode(struct slice shape, struct shape_parts *parts)
{
    struct wire_reader wire = {.rest = shape};
    parts->facility = wire_take_u8(&wire);
    parts->severity = wire_take_u8(&wire);
    parts->flags = wire_take_u8(&wire);
    parts->app = wire_take_short_string(&wire);
    parts->msgid = wire_take_short_string(&wire);
    parts->message = wire_take_string(&wire);
    parts->structured_data = wire_take_string(&wire);
    parts->field_count = wire_take_count(&wire, (uint32_t)shape.length);
    parts->message_field_count = wire_take_count(&wire, parts->field_count);
    parts->fields = wire.rest;
    return !wire.failed && parts->facility < FACILITY_COUNT && parts->severity < SEVERITY_COUNT;
}
