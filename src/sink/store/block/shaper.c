#include "sink/store/block/shaper.h"

#include <sys/param.h>

#include "record/filter/words.h"
#include "record/parse/json/json_text.h"
#include "record/priority.h"
#include "sink/store/block/block_format.h"
#include "sink/store/block/padded.h"

/* Once a text reaches about this length, or this many variables, the rest of it becomes one
 * variable. */
enum { LONGEST_TEMPLATE = 1024, MOST_VARIABLES = 64, MOST_TOKENS = MOST_VARIABLES + 64 / 2 + 1 };

enum { NO_COLUMN = 0 };

/* A part of a text. */
struct range {
    uint32_t start;
    uint32_t end;
};

/* The work on one text. */
struct cutter {
    struct slice text;
    uint32_t done;             /* so much of the text is in the template or in variables */
    const struct range *token; /* the next that looks variable; the last lies beyond the text */
    char *out;
    char *variable;
    uint32_t variable_count;
};

void shaper_free(struct shaper *shaper)
{
    buffer_free(&shaper->variables);
    buffer_free(&shaper->shape);
    buffer_free(&shaper->columns);
    buffer_free(&shaper->unescaped);
}

/* Each mask has a bit for each of 64 bytes. A mark (a digit, slash or NUL) makes its token a
 * variable. */
struct byte_classes {
    uint64_t separators;
    uint64_t marks;
};

/* The state of quoting at the end of the previous 64 bytes. */
struct quoting {
    uint64_t is_inside; /* all bits or none */
    bool is_past_slash;
};

/* Adds to a sum that runs on from one 64 bits to the next. */
ALWAYS_INLINE uint64_t add_with_carry(uint64_t a, uint64_t b, bool *carry)
{
    uint64_t sum = 0;
    bool overflows = __builtin_add_overflow(a, b, &sum);
    *carry = __builtin_add_overflow(sum, (uint64_t)*carry, &sum) | overflows;
    return sum;
}

/* The bytes from a slash to the end of its quotes. Those of a URL or a browser's name come in too
 * many forms for a template. */
ALWAYS_INLINE uint64_t find_quoted_paths(uint64_t quotes, uint64_t slashes, struct quoting *quoting)
{
    uint64_t inside = quotes;
#pragma GCC unroll 6
    for (int shift = 1; shift < 64; shift *= 2)
        inside ^= inside << shift;
    inside ^= quoting->is_inside;
    quoting->is_inside = -(inside >> 63);
    return inside & ~add_with_carry(inside, slashes & inside, &quoting->is_past_slash);
}

/* Dots, dashes and slashes do not separate, so an address or a path is one token. A NUL is a mark,
 * which keeps it out of the template. */
ALWAYS_INLINE struct byte_classes classify(const char *text, size_t length, struct quoting *quoting)
{
    struct byte_classes classes = {0};
    uint64_t quotes = 0;
    uint64_t slashes = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < 64; at += PADDING) {
        if (at >= length)
            break;
        padded_lanes bytes = padded_load(text + at);
        classes.separators |=
            padded_bits(padded_between(bytes, 1, '"') | padded_between(bytes, '&', ')') |
                        (bytes == ',') | padded_between(bytes, ':', '>') |
                        padded_between(bytes | 0x20, '{', '}'))
            << at;
        classes.marks |= padded_bits(padded_between(bytes, '/', '9') | (bytes == 0)) << at;
        quotes |= padded_bits(bytes == '"') << at;
        slashes |= padded_bits(bytes == '/') << at;
    }
    classes.separators &= ~find_quoted_paths(quotes, slashes, quoting);
    classes.separators |= ~padded_low_bits(length);
    classes.marks &= ~classes.separators;
    return classes;
}

/* Lists the tokens that have a mark in them, and gives the end of the list. Adding the marks to the
 * tokens' bits carries a one to just behind each such token. */
static struct range *find_variable_tokens(struct slice text, struct range *tokens)
{
    struct range *token = tokens;
    uint32_t start = 0; /* of the token that runs into these 64 bytes */
    bool carry = false;
    struct quoting quoting = {0};
    for (uint32_t at = 0; at <= text.length; at += 64) {
        if (at >= LONGEST_TEMPLATE || token - tokens >= MOST_VARIABLES) {
            *token = (struct range){start, (uint32_t)text.length};
            return token + 1;
        }
        struct byte_classes classes = classify(text.data + at, text.length - at, &quoting);
        uint64_t sum = add_with_carry(~classes.separators, classes.marks, &carry);
        for (uint64_t ends = sum & classes.separators; ends; ends &= ends - 1) {
            uint64_t before = classes.separators & ((ends & -ends) - 1);
            uint32_t within = at + 64 - (uint32_t)__builtin_clzll(before | 1);
            *token++ =
                (struct range){before ? within : start, at + (uint32_t)__builtin_ctzll(ends)};
        }
        if (classes.separators)
            start = at + 64 - (uint32_t)__builtin_clzll(classes.separators);
    }
    return token;
}

ALWAYS_INLINE char *store_variable(char *out, struct slice value)
{
    if (__builtin_expect(value.length < SHAPER_LONG_VARIABLE, 1)) {
        *out = (char)value.length;
        return padded_copy(out + 1, value);
    }
    *out = (char)SHAPER_LONG_VARIABLE;
    return mempcpy(out + 1, &value, sizeof value);
}

ALWAYS_INLINE void add_constant(struct cutter *cutter, uint32_t end)
{
    cutter->out = padded_copy(cutter->out,
                              (struct slice){cutter->text.data + cutter->done, end - cutter->done});
    cutter->done = end;
}

ALWAYS_INLINE void add_variable(struct cutter *cutter, struct range range)
{
    add_constant(cutter, range.start);
    *cutter->out++ = SLOT;
    cutter->variable = store_variable(
        cutter->variable, (struct slice){cutter->text.data + range.start, range.end - range.start});
    cutter->variable_count++;
    cutter->done = range.end;
}

/* Adds the variable tokens, or those parts of them, that lie before `end`. */
ALWAYS_INLINE void add_tokens(struct cutter *cutter, uint32_t end)
{
    for (; cutter->token->start < end; cutter->token++) {
        struct range part = {MAX(cutter->token->start, cutter->done), MIN(cutter->token->end, end)};
        if (part.start < part.end)
            add_variable(cutter, part);
        if (cutter->token->end > end)
            break;
    }
}

static bool is_between_words(struct slice text, size_t at)
{
    return at == 0 || at == text.length || words_is_parting(text.data[at - 1]) ||
           words_is_parting(text.data[at]);
}

/* Between the members of a JSON message lie only their keys, which are no variables. */
static bool is_plain_json(struct slice text, const struct record *record)
{
    return record->message_field_count && text.data == record->message.data &&
           text.length <= LONGEST_TEMPLATE && !memchr(text.data, SLOT, text.length);
}

/* Appends the template, and the variables of the text. A field that is a part of the text becomes
 * one of those, and so is not stored twice. */
static char *add_text(struct shaper *shaper, char *out, struct slice text,
                      const struct record *record, bool as_template)
{
    struct range tokens[MOST_TOKENS + 1];
    struct range *end = tokens;
    if (!as_template)
        *end++ = (struct range){0, (uint32_t)text.length};
    else if (!is_plain_json(text, record))
        end = find_variable_tokens(text, tokens);
    *end = (struct range){UINT32_MAX, UINT32_MAX};
    struct cutter cutter = {.text = text,
                            .token = tokens,
                            .out = out + sizeof(uint32_t),
                            .variable = shaper->variables.data + shaper->variables.length,
                            .variable_count = shaper->variable_count};
    uint32_t *columns = (uint32_t *)(void *)shaper->columns.data;
    for (size_t i = 0; i < record->field_count; i++) {
        struct slice value = record->fields[i].value;
        if (!slice_lies_within(value, slice_after(text, cutter.done)))
            continue;
        uint32_t start = (uint32_t)(value.data - text.data);
        struct range range = {start, start + (uint32_t)value.length};
        if (!is_between_words(text, range.start) || !is_between_words(text, range.end))
            continue;
        add_tokens(&cutter, range.start);
        columns[i] = cutter.variable_count;
        add_variable(&cutter, range);
    }
    /* Where no field was met, no token is cut, which spares most records the checks. */
    if (cutter.done)
        add_tokens(&cutter, (uint32_t)text.length);
    for (; cutter.token->start < text.length; cutter.token++)
        add_variable(&cutter, *cutter.token);
    add_constant(&cutter, (uint32_t)text.length);
    buffer_end_at(&shaper->variables, cutter.variable);
    shaper->variable_count = cutter.variable_count;
    wire_store_u32(out, (uint32_t)((size_t)(cutter.out - out) - sizeof(uint32_t)));
    return cutter.out;
}

static void add_whole_variable(struct shaper *shaper, struct slice value)
{
    struct buffer *variables = &shaper->variables;
    buffer_end_at(variables, store_variable(variables->data + variables->length, value));
    shaper->variable_count++;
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
                  2 * ((size_t)LONGEST_TEMPLATE + MOST_TOKENS);
    size_t texts = record->pid.length + record->message.length + record->structured_data.length;
    uint32_t *columns =
        (uint32_t *)(void *)buffer_reserve(&shaper->columns, record->field_count * sizeof *columns);
    for (size_t i = 0; i < record->field_count; i++) {
        size += FOR_A_FIELD + record->fields[i].key.length;
        texts += record->fields[i].value.length;
        columns[i] = NO_COLUMN;
    }
    size_t most_variables = 3 + 2 * (MOST_TOKENS + record->field_count);
    buffer_reserve(&shaper->variables,
                   PADDING + MIN(most_variables + texts, most_variables * SHAPER_LONG_VARIABLE));
    return buffer_reserve(&shaper->shape, size);
}

struct slice shaper_split(struct shaper *shaper, const struct record *record,
                          struct slice usual_pid, enum shape_detail detail)
{
    char *out = make_room(shaper, record);
    shaper->variable_count = 0;
    add_whole_variable(
        shaper, slice_head(record->pid, padded_equals(record->pid, usual_pid) ? 0 : SIZE_MAX));
    *out++ = (char)record->facility;
    *out++ = (char)record->severity;
    *out++ = (char)flags_of(shaper, record);
    out = store_name(store_name(out, record->app), record->msgid);
    /* The keys of a JSON message would gain nothing as text. */
    out = add_text(shaper, out, record->message, record,
                   detail == SHAPE_TEMPLATE || record->message_field_count);
    if (record->structured_data.length)
        out = add_text(shaper, out, record->structured_data, record, true);
    else
        out = mempcpy(out, &(uint32_t){0}, sizeof(uint32_t));
    out = wire_store_varint(out, record->field_count);
    out = wire_store_varint(out, record->message_field_count);
    const uint32_t *columns = (uint32_t *)(void *)shaper->columns.data;
    for (size_t i = 0; i < record->field_count; i++) {
        const struct field *field = &record->fields[i];
        size_t column = columns[i];
        if (column == NO_COLUMN) {
            column = shaper->variable_count;
            add_whole_variable(shaper, field->value);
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
