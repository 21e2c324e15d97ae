#include "record/mask/characters.h"

#include <ctype.h>

#include "base/memory.h"

static const struct escape {
    const char *start;
    unsigned digits, base; /* of the number that follows */
    char byte;             /* if none follows */
} escapes[] = {
    {"\\n", .byte = '\n'}, {"\\r", .byte = '\r'},   {"\\t", .byte = '\t'},  {"\\\"", .byte = '"'},
    {"\\'", .byte = '\''}, {"\\x", 2, 16, 0},       {"\\u", 4, 16, 0},      {"%", 2, 16, 0},
    {"#0", 2, 8, 0},       {"&quot;", .byte = '"'}, {"&#34;", .byte = '"'}, {"&#39;", .byte = '\''},
    {"&lt;", .byte = '<'}, {"&gt;", .byte = '>'},
};

static bool take_escape(const struct secrets *secrets, size_t *at, const struct escape *escape,
                        char *byte)
{
    size_t end = *at;
    if (!secrets_take(secrets, &end, escape->start))
        return false;
    unsigned code = (unsigned char)escape->byte;
    for (unsigned left = escape->digits; left; left--) {
        int digit = tolower((unsigned char)secrets_byte(secrets, end++));
        if (!isxdigit(digit))
            return false;
        code = code * escape->base + (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    *byte = (char)(code <= INT8_MAX ? code : 0);
    *at = end;
    return true;
}

char characters_next(const struct secrets *secrets, size_t *at)
{
    char byte = secrets_byte(secrets, *at);
    if (characters_may_start_escape(byte)) {
        /* Each string around this one adds backslashes. */
        size_t start = byte == '\\' ? secrets_skip(secrets, *at, "\\") - 1 : *at;
        *at = start;
        for (size_t i = 0; i < COUNT_OF(escapes); i++) {
            if (take_escape(secrets, at, &escapes[i], &byte))
                return byte;
        }
    }
    ++*at;
    return byte;
}

size_t characters_skip(const struct secrets *secrets, size_t at, const char *set)
{
    while (characters_take(secrets, &at, set))
        continue;
    return at;
}

size_t characters_skip_colours(const struct secrets *secrets, size_t start)
{
    for (size_t at = start;
         characters_take(secrets, &at, "\033") && secrets_take(secrets, &at, "["); start = at) {
        at = secrets_skip(secrets, at, DIGITS ";");
        if (!secrets_take(secrets, &at, "m"))
            break;
    }
    return start;
}

static bool escape_before(const struct secrets *secrets, size_t at, char *byte)
{
    for (size_t length = 2; length <= strlen("\\u0000") && length <= at; length++) {
        size_t start = at - length;
        /* The next byte is enough to go by, and a long run of backslashes is not read again. */
        if (!characters_may_start_escape(secrets_byte(secrets, start)) ||
            secrets_byte(secrets, start + 1) == '\\')
            continue;
        *byte = characters_next(secrets, &start);
        if (start == at)
            return true;
    }
    return false;
}

bool characters_follows_bracket(const struct secrets *secrets, size_t at)
{
    char byte = secrets_byte(secrets, at - 1);
    /* Each escape of the bracket ends in one of these. */
    return byte == '<' || (secrets_byte_in(secrets, at - 1, "cC;") &&
                           escape_before(secrets, at, &byte) && byte == '<');
}

bool characters_follows_escape(const struct secrets *secrets, size_t at)
{
    if (secrets_byte(secrets, at - 1) == 'm') {
        size_t code = at - 1;
        while (secrets_byte_in(secrets, code - 1, DIGITS ";"))
            code--;
        return secrets_byte(secrets, code - 1) == '[';
    }
    return escape_before(secrets, at, &(char){0});
}
