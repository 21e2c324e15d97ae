#include "query/stage/origin.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "query/pattern/blanking.h"
#include "query/stage/stage_parser.h"
#include "record/reading.h"

#define SHOWN_BLANK SLICE("<*>")

static void append_quoted(struct slice text, bool is_pattern, struct buffer *out)
{
    buffer_append_byte(out, '"');
    while (text.length) {
        uint32_t character = 0;
        size_t length = utf8_decode(text, &character);
        if (is_pattern && character == BLANK) {
            buffer_append(out, SHOWN_BLANK);
        } else if (!length || utf8_is_control(character) ||
                   (is_pattern && slice_starts_with(text, SHOWN_BLANK))) {
            buffer_printf(out, "\\x%02x", (unsigned char)text.data[0]);
            length = 1;
        } else {
            buffer_append(out, character == '"' || character == '\\' ? SLICE("\\") : SLICE(""));
            buffer_append(out, slice_head(text, length));
        }
        text = slice_after(text, length);
    }
    buffer_append_byte(out, '"');
}

void origin_append_text(struct slice text, struct buffer *out)
{
    append_quoted(text, false, out);
}

static bool take_quoted(struct stage_parser *parser, bool is_pattern, struct arena *memory,
                        struct slice *bytes)
{
    if (!filter_token_is_value(parser->token))
        return stage_parser_unexpected(parser, is_pattern
                                                   ? "a pattern in quotes, such as \"link is <*>\""
                                                   : "a value, as in exactly host \"Web1\"");
    struct filter_token value = stage_parser_take(parser);
    if (value.kind == TOKEN_BARE && parser->token.kind != TOKEN_END &&
        !filter_token_is(parser->token, "except")) {
        error_set(parser->error, "more follows this word; put quotes round the whole %s",
                  is_pattern ? "pattern" : "value");
        return stage_parser_blame(parser, value);
    }
    struct slice text = value.text;
    char *start = arena_take(memory, text.length);
    char *out = start;
    while (text.length) {
        const char *at = text.data;
        if (is_pattern && reading_take_text(&text, SHOWN_BLANK)) {
            *out++ = BLANK;
        } else if (text.length >= 4 && at[0] == '\\' && at[1] == 'x' &&
                   isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3])) {
            *out++ = (char)strtoul((const char[]){at[2], at[3], '\0'}, NULL, 16);
            text = slice_after(text, 4);
        } else {
            size_t escape = text.length > 1 && at[0] == '\\' && strchr("\\\"'", at[1]);
            *out++ = at[escape];
            text = slice_after(text, 1 + escape);
        }
    }
    *bytes = slice_between(start, out);
    return true;
}

struct exception {
    struct exception *next;
    struct slice pattern;
    bool is_whole; /* its blanks stand only for what always varies, and not for any word */
};

struct origin {
    struct stage stage;
    struct property property;
    struct slice text;
    struct exception *exceptions;
    struct arena memory;
};

static void release(struct stage *stage)
{
    arena_free(&((struct origin *)stage)->memory);
}

static void list_needs(const struct stage *stage, struct stage_needs *needs)
{
    stage_needs_add(needs, &((const struct origin *)stage)->property);
}

static bool parse_exactly(struct stage *stage, struct stage_parser *parser)
{
    struct origin *origin = (struct origin *)stage;
    struct filter_token name;
    struct filter_token second = filter_token_after(parser->token);
    if (second.kind == TOKEN_OPERATOR) {
        error_set(parser->error, "exactly takes no operator; write exactly host \"Web1\"");
        return stage_parser_blame(parser, second);
    }
    if (!stage_parser_take_field(parser, &name, &origin->property))
        return false;
    if (property_is_time(&origin->property)) {
        error_set(parser->error, "a time is not text; compare it in a filter, with >= and <");
        return stage_parser_blame(parser, name);
    }
    return take_quoted(parser, false, &origin->memory, &origin->text) &&
           stage_parser_end(parser, "| before a further stage");
}

static enum filter_verdict apply_exactly(const struct stage *stage, struct record *record,
                                         struct stage_scratch *scratch)
{
    (void)scratch;
    const struct origin *origin = (const struct origin *)stage;
    return slice_equals(property_text(&origin->property, record), origin->text) ? FILTER_PASSES
                                                                                : FILTER_FAILS;
}

static bool parse_like(struct stage *stage, struct stage_parser *parser)
{
    struct origin *origin = (struct origin *)stage;
    origin->property.kind = PROPERTY_MESSAGE;
    if (!take_quoted(parser, true, &origin->memory, &origin->text))
        return false;
    while (stage_parser_take_if(parser, "except")) {
        struct exception *exception = arena_take(&origin->memory, sizeof *exception);
        exception->next = origin->exceptions;
        exception->is_whole = stage_parser_take_if(parser, "exactly");
        origin->exceptions = exception;
        if (!take_quoted(parser, true, &origin->memory, &exception->pattern))
            return false;
    }
    return stage_parser_end(parser, "except, or | before a further stage");
}

static enum filter_verdict apply_like(const struct stage *stage, struct record *record,
                                      struct stage_scratch *scratch)
{
    (void)scratch;
    const struct origin *origin = (const struct origin *)stage;
    struct buffer blanked = {0};
    blanking_append(record->message, &blanked);
    struct slice key = buffer_slice(&blanked);
    bool passes = blanking_fits(key, origin->text);
    for (const struct exception *other = origin->exceptions; other && passes; other = other->next)
        passes = !(other->is_whole ? slice_equals(key, other->pattern)
                                   : blanking_fits(key, other->pattern));
    buffer_free(&blanked);
    return passes ? FILTER_PASSES : FILTER_FAILS;
}

static bool takes_from(const struct pattern_leaf *leaves, size_t count, struct slice other,
                       struct slice pattern)
{
    for (size_t i = 0; i < count; i++) {
        if (slice_equals(leaves[i].pattern, pattern) && blanking_fits(leaves[i].key, other))
            return true;
    }
    return false;
}

/* A message may fit several patterns, but counts in one. Another pattern is left out whole, unless
 * that would take some of this one's messages too. */
void origin_append_like(const struct pattern_leaf *leaves, size_t count, struct slice pattern,
                        struct buffer *out)
{
    enum { UNSEEN, LEFT_OUT, OVERLAPS };
    struct groups others = {.shape = &(struct group_shape){.count = 0}};
    buffer_append(out, SLICE("like "));
    append_quoted(pattern, true, out);
    for (const struct pattern_leaf *leaf = leaves; leaf < leaves + count; leaf++) {
        if (!blanking_fits(leaf->key, pattern) || slice_equals(leaf->pattern, pattern))
            continue;
        uint64_t *state = &groups_get(&others, leaf->pattern)->records;
        if (*state == LEFT_OUT)
            continue;
        if (*state == UNSEEN)
            *state = takes_from(leaves, count, leaf->pattern, pattern) ? OVERLAPS : LEFT_OUT;
        buffer_append(out, *state == OVERLAPS ? SLICE(" except exactly ") : SLICE(" except "));
        append_quoted(*state == OVERLAPS ? leaf->key : leaf->pattern, true, out);
    }
    groups_free(&others);
}

const struct stage_type exactly_stage = {
    .word = "exactly",
    .size = sizeof(struct origin),
    .parse = parse_exactly,
    .release = release,
    .list_needs = list_needs,
    .apply = apply_exactly,
};

const struct stage_type like_stage = {
    .word = "like",
    .size = sizeof(struct origin),
    .parse = parse_like,
    .release = release,
    .list_needs = list_needs,
    .apply = apply_like,
};
