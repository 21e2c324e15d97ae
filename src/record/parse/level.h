/* The levels of logging libraries, as severities. Each function leaves `severity` alone if it
 * returns false. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* The same number means something else to each family of programs. */
enum level_scale {
    LEVEL_SCALE_UNKNOWN, /* only the numbers that most families agree on */
    LEVEL_SCALE_SYSLOG,
    LEVEL_SCALE_PYTHON,
    LEVEL_SCALE_WINDOWS,
    LEVEL_SCALE_OPENTELEMETRY,
    LEVEL_SCALE_DOTNET,
    LEVEL_SCALE_FROM_DEBUG, /* 0 is debug and 4 fatal, as in Nextcloud and Ruby */
    LEVEL_SCALE_MONOLOG,
    LEVEL_SCALE_COUNT
};

/* A value that is known to be a level: a name in any case, such as "warn", "Information", "INFO+2"
 * or "trace3", also in a terminal's colours. */
bool level_parse_name(struct slice text, uint8_t *severity);

/* A word among other text, where names such as "http" are more likely something else. */
bool level_parse_word(struct slice word, uint8_t *severity);

/* The "E" or "D2" of MongoDB and glog. */
bool level_parse_letter(struct slice text, uint8_t *severity);

bool level_parse_number(struct slice text, enum level_scale scale, uint8_t *severity);
