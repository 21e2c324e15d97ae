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

enum { FACILITY_USER = 1, FACILITY_COUNT = 24 };

/* No name is longer than this, and so many bytes of any may be read, which makes for a quick copy.
 */
enum { PRIORITY_NAME_SIZE = 8 };

struct slice priority_severity_name(uint8_t severity);
struct slice priority_facility_name(uint8_t facility);

/* These take a name in any case, a usual alias ("warn", "error"), or the number. */
bool priority_parse_severity(struct slice text, uint8_t *severity, struct error *error);
bool priority_parse_facility(struct slice text, uint8_t *facility, struct error *error);
