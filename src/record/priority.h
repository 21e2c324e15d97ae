/* Syslog's facilities and severities, by number and by name. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

/* A lower number is worse. */
enum severity {
    SEVERITY_EMERG,
    SEVERITY_ALERT,
    SEVERITY_CRIT,
    SEVERITY_ERR,
    SEVERITY_WARNING,
    SEVERITY_NOTICE,
    SEVERITY_INFO,
    SEVERITY_DEBUG,
    SEVERITY_COUNT
};

enum { FACILITY_USER = 1, FACILITY_DAEMON = 3, FACILITY_LOCAL0 = 16, FACILITY_COUNT = 24 };

/* No name is longer than this, and so many bytes of any may be read, which makes for a quick copy.
 */
enum { PRIORITY_NAME_SIZE = 8 };

/* Whether logger, Docker, systemd or rsyslog may have put it on every line of a pipe or a file,
 * whatever the line says. */
static inline bool priority_is_blanket(uint8_t facility, uint8_t severity)
{
    unsigned facilities = 1U << FACILITY_USER | 1U << FACILITY_DAEMON | 1U << FACILITY_LOCAL0;
    unsigned severities = 1U << SEVERITY_ERR | 1U << SEVERITY_NOTICE | 1U << SEVERITY_INFO;
    return facilities >> facility & severities >> severity & 1;
}

extern const struct slice priority_severity_names[SEVERITY_COUNT];
extern const struct slice priority_facility_names[FACILITY_COUNT];

static inline struct slice priority_severity_name(uint8_t severity)
{
    return priority_severity_names[severity];
}

static inline struct slice priority_facility_name(uint8_t facility)
{
    return priority_facility_names[facility];
}

/* Whether it is a facility's name or alias, in any case. */
bool priority_is_facility(struct slice text);

/* These take a name in any case, a usual alias ("warn", "error"), or the number. */
bool priority_parse_severity(struct slice text, uint8_t *severity, struct error *error);
bool priority_parse_facility(struct slice text, uint8_t *facility, struct error *error);
