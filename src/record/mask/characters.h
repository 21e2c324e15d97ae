/* Reads a character however it is spelt, since logs quote requests and other logs in many ways:
 * \" \n \x22 \u0022 %22 &quot; and rsyslog's #011. */
#pragma once

#include "record/mask/secrets.h"

/* Moves past the next character, and gives it. An escaped character beyond ASCII gives 0. */
char characters_next(const struct secrets *secrets, size_t *at);

/* Moves past the next character, if it is one of `set`. */
bool characters_take(const struct secrets *secrets, size_t *at, const char *set);

size_t characters_skip(const struct secrets *secrets, size_t at, const char *set);

/* Moves past a terminal's codes for colours. */
size_t characters_skip_colours(const struct secrets *secrets, size_t start);

/* Whether a < ends just before `at`. */
bool characters_follows_bracket(const struct secrets *secrets, size_t at);

/* Whether an escape or a colour's code ends just before `at`. */
bool characters_follows_escape(const struct secrets *secrets, size_t at);
