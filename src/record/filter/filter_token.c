#include "record/filter/filter_token.h"

static const char operator_bytes[] = "=!~<>";
static const char foreign_bytes[] = "&|;";

/* Text copied from a web page brings no-break spaces and curly quotes with it. */
static size_t space_length(const char *at)
{
    return strncmp(at, "\u00a0", 2) == 0 ? 2 : strspn(at, " \t\r\n\f\v");
}

static size_t curly_quote_length(const char *at)
{
    return strncmp(at, "\u2018", 3) >= 0 && strncmp(at, "\u201f", 3) <= 0 ? 3 : 0;
}

static bool ends_bare(const char *at)
{
    return *at == '\0' || strchr("(),\"'=~<>", *at) || strchr(foreign_bytes, *at) ||
           (at[0] == '!' && (at[1] == '=' || at[1] == '~')) || space_length(at);
}

static struct filter_token token_of(enum filter_token_kind kind, const char *start, size_t length)
{
    return (struct filter_token){kind, {start, length}, {start, length}};
}

static struct filter_token read_bare(const char *start)
{
    size_t length = 1;
    while (!ends_bare(start + length))
        length++;
    struct filter_token token = token_of(TOKEN_BARE, start, length);
    if (filter_token_is(token, "and"))
        token.kind = TOKEN_AND;
    else if (filter_token_is(token, "or"))
        token.kind = TOKEN_OR;
    else if (filter_token_is(token, "not"))
        token.kind = TOKEN_NOT;
    return token;
}

static struct filter_token read_quoted(const char *start)
{
    size_t length = 1;
    while (start[length] && start[length] != start[0])
        length += start[length] == '\\' && start[length + 1] ? 2 : 1;
    if (!start[length])
        return token_of(TOKEN_UNCLOSED, start, length);
    return (struct filter_token){TOKEN_QUOTED, {start, length + 1}, {start + 1, length - 1}};
}

struct filter_token filter_token_first(const char *text)
{
    while (space_length(text))
        text += space_length(text);

    switch (*text) {
    case '\0':
        return token_of(TOKEN_END, text, 0);
    case '(':
        return token_of(TOKEN_OPEN, text, 1);
    case ')':
        return token_of(TOKEN_CLOSE, text, 1);
    case ',':
        return token_of(TOKEN_COMMA, text, 1);
    case '"':
    case '\'':
        return read_quoted(text);
    default:
        break;
    }
    if (strchr(operator_bytes, *text))
        return token_of(TOKEN_OPERATOR, text, strspn(text, operator_bytes));
    if (strchr(foreign_bytes, *text))
        return token_of(TOKEN_FOREIGN, text, strspn(text, foreign_bytes));
    if (curly_quote_length(text))
        return token_of(TOKEN_FOREIGN, text, curly_quote_length(text));
    return read_bare(text);
}

size_t filter_token_column(const char *text, size_t offset)
{
    size_t column = 1;
    for (size_t i = 0; i < offset; i++)
        column += ((unsigned char)text[i] & 0xc0) != 0x80;
    return column;
}
