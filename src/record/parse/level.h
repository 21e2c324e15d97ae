/* The levels of logging libraries, as severities. Each function leaves `severity` alone if it
 * returns false. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* A name in any case ("warn", "Information", "INFO+2"), syslog's 0 to 7, or the 10 to 60 of pino
 * and bunyan. */
bool level_parse(struct slice text, uint8_t *severity);

/* Python's numbers, in which 10 is DEBUG and 50 CRITICAL. */
bool level_parse_python(struct slice text, uint8_t *severity);
