#include "record/mask/yaml.h"

#include "record/mask/characters.h"

enum { LONGEST_KEY_LINE = 256 }; /* on either side of the key, which keeps the time linear */

/* The first line break, as it is spelt. Any other spelling belongs to a value. */
static struct slice first_break(const struct secrets *secrets, size_t start)
{
    for (size_t at = start, next = start;
         at - start < LONGEST_KEY_LINE && at < secrets->text.length; at = next) {
        if (characters_next(secrets, &next) == '\n' && next - start <= LONGEST_KEY_LINE)
            return (struct slice){secrets->text.data + at, next - at};
    }
    return (struct slice){0};
}

static bool is_break(const struct secrets *secrets, size_t at, struct slice line_break)
{
    return slice_starts_with(slice_after(secrets->text, at), line_break);
}

/* The indentation of the key's line, with the dashes of a list. A first line counts as having none,
 * since a header or the start of a string comes before it. */
static size_t indentation_of(const struct secrets *secrets, size_t key, struct slice line_break)
{
    for (size_t line = key; line >= line_break.length && key - line < LONGEST_KEY_LINE &&
                            secrets_byte(secrets, line - 1) != '"';
         line--) {
        if (!is_break(secrets, line - line_break.length, line_break))
            continue;
        size_t at = line;
        while (secrets_take(secrets, &at, " ") || secrets_take(secrets, &at, "- "))
            continue;
        return at - line;
    }
    return 0;
}

/* A list may be indented no more than its key, and a comment may be anywhere. A stack trace is
 * not nested: tabs never indent YAML, and its other frames show by their first word. */
static bool is_nested(const struct secrets *secrets, size_t line, size_t indentation,
                      bool may_be_trace)
{
    size_t at = secrets_skip(secrets, line, " ");
    size_t spaces = at - line;
    if (may_be_trace && (secrets_is_at(secrets, at, "at ") || secrets_is_at(secrets, at, "file ")))
        return false;
    return spaces > indentation || characters_take(secrets, &at, "#\r\n") ||
           (spaces == indentation && secrets_take(secrets, &at, "-") &&
            characters_take(secrets, &at, SPACES));
}

size_t yaml_end_of_block(const struct secrets *secrets, const struct pair *pair, size_t *start)
{
    size_t at = secrets_skip(secrets, pair->colon_end, BLANKS);
    /* Only a block's style, an anchor, a tag or a comment can share the key's line. */
    if (pair->form != PAIR_COLON || secrets_byte_in(secrets, pair->value, "{[") ||
        !(secrets_byte_in(secrets, at, "&!#") || characters_take(secrets, &at, "|>\r\n")))
        return 0;
    struct slice line_break = first_break(secrets, pair->colon_end);
    if (line_break.length == 0)
        return 0;
    size_t first = (size_t)(line_break.data - secrets->text.data);
    size_t backslashes = secrets_skip(secrets, first, "\\") - first;
    size_t indentation = indentation_of(secrets, pair->key - pair->quote_length, line_break);
    bool is_bare = at > first; /* nothing follows the colon on its line */
    at = is_bare ? first : secrets_skip(secrets, at, "+-");
    size_t from = 0;
    size_t end = 0;
    for (size_t next = at, quotes = 0; at < secrets->text.length; at = next) {
        char byte = characters_next(secrets, &next);
        if (is_break(secrets, at, line_break) &&
            !is_nested(secrets, next, indentation, is_bare && !from))
            break;
        /* An escaped line break suggests a string around the YAML, which an unpaired quote ends. */
        size_t close =
            byte == '"' && backslashes
                ? secrets_string_end(slice_head(secrets->text, next), at, '"', backslashes - 1)
                : next;
        if (close < next && quotes++ % 2 == 0 && secrets_closes_string(secrets, next - 1))
            break;
        if (byte != ' ' && byte != '\r' && byte != '\n') {
            from = from ? from : at;
            end = next;
        }
    }
    if (end <= first)
        return 0;
    *start = from;
    return end;
}

bool yaml_ends_line(const struct secrets *secrets, size_t at)
{
    characters_take(secrets, &at, "\r");
    if (!characters_take(secrets, &at, "\n"))
        return false;
    size_t colon = key_value_end_of_key(secrets, at);
    return secrets_is_at(secrets, at, "  ") || secrets_is_at(secrets, at, "- ") ||
           characters_take(secrets, &at, "\t") ||
           (secrets_take(secrets, &colon, ":") && characters_take(secrets, &colon, SPACES));
}
