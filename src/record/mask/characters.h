/* Reads a character however it is spelt, since logs quote requests and other logs in many ways:
 * \" \n \x22 \u0022 %22 &quot; and rsyslog's #011. */
#pragma once

#include "record/mask/secrets.h"

static inline bool characters_may_start_escape(char byte)
{
    return byte == '\\' || byte == '%' || byte == '#' || byte == '&';
}

/* Moves past the next character, and gives it. An escaped character beyond ASCII gives 0. */
char characters_next(const struct secrets *secrets, size_t *at);

/* Moves past the next character, if it is one of `set`. */
ALWAYS_INLINE bool characters_take(const struct secrets *secrets, size_t *at, const char *set)
{
    size_t next = *at + 1;
    char byte = secrets_byte(secrets, *at);
    if (characters_may_start_escape(byte)) {
        next = *at;
        byte = characters_next(secrets, &next);
    }
    /* The sets are so short that a call of strchr would take longer. */
    while (*set && *set != byte)
        set++;
    *at = *set ? next : *at;
    return *set;
}

size_t characters_skip(const struct secrets *secrets, size_t at, const char *set);

/* Moves past a terminal's codes for colours. */
size_t characters_skip_colours(const struct secrets *secrets, size_t start);

/* Whether a < ends just before `at`. */
bool characters_follows_bracket(const struct secrets *secrets, size_t at);

/* Whether an escape or a colour's code ends just before `at`. */
bool characters_follows_escape(const struct secrets *secrets, size_t at);
