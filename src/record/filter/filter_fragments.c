#include "record/filter/filter_fragments.h"

#include "record/filter/words.h"
#include "record/reading.h"

static void end_run(struct buffer *out)
{
    if (out->data[out->length - 1] != ' ')
        buffer_append_byte(out, ' ');
}

static void add_byte(struct buffer *out, char byte)
{
    if (words_is_alphanumeric(byte))
        buffer_append_byte(out, byte);
    else
        end_run(out);
}

static char take_byte(struct slice *text)
{
    char byte = text->length ? text->data[0] : '\0';
    *text = slice_after(*text, text->length > 0);
    return byte;
}

/* Skips the escape after a backslash. Fails for one that takes an argument, or quotes what
 * follows. */
static bool skip_escape(struct slice *pattern)
{
    char letter = take_byte(pattern);
    return !words_is_alphanumeric(letter) || strchr("dDsSwWbBAzZhHvVRnrtfeaK", letter);
}

/* Skips the rest of a set after its [. Fails for a set with a class in it, whose end is harder to
 * find. */
static bool skip_set(struct slice *pattern)
{
    reading_take(pattern, '^');
    reading_take(pattern, ']');
    while (pattern->length) {
        char byte = take_byte(pattern);
        if (byte == ']')
            return true;
        if (byte == '[' || (byte == '\\' && !skip_escape(pattern)))
            return false;
    }
    return false;
}

/* Whether the text after a ( starts an ordinary group or a lookaround. Other forms can change how
 * the rest of the pattern is read. */
static bool starts_plain_group(struct slice pattern)
{
    if (reading_take(&pattern, '?'))
        return pattern.length && strchr(":<=!>", pattern.data[0]);
    return !reading_take(&pattern, '*');
}

/* Takes the plain characters outside all groups. Fails for what it does not understand. */
static bool list_in_regex(struct slice pattern, struct buffer *out)
{
    size_t depth = 0;
    while (pattern.length) {
        char byte = take_byte(&pattern);
        if ((byte == '\\' && !skip_escape(&pattern)) || (byte == '[' && !skip_set(&pattern)) ||
            (byte == '(' && !starts_plain_group(pattern)) || (byte == '|' && depth == 0))
            return false;
        while (byte == '{' && pattern.length && strchr("0123456789, ", pattern.data[0]))
            take_byte(&pattern);
        depth += (size_t)((byte == '(') - (byte == ')'));
        bool is_optional = pattern.length && strchr("?*{", pattern.data[0]);
        add_byte(out, depth || is_optional ? ' ' : byte);
    }
    return true;
}

bool filter_fragments_list(const struct filter_node *test, struct buffer *out)
{
    struct slice text = filter_node_text(test);
    bool ignores_case = test->ignores_case;
    buffer_append_byte(out, ' ');
    size_t start = out->length;
    if (test->kind == FILTER_REGEX) {
        ignores_case |= reading_take_text(&text, SLICE("(?i)"));
        if (!list_in_regex(text, out))
            out->length = start;
    } else if (test->kind == FILTER_TEXT || test->kind == FILTER_GLOB) {
        /* What a glob has after its first set is left out. */
        for (size_t i = 0; i < text.length && (test->kind == FILTER_TEXT || text.data[i] != '[');
             i++)
            add_byte(out, text.data[i]);
    }
    end_run(out);
    return ignores_case;
}
