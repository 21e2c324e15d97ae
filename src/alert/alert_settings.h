/* Reads the [alert] sections. */
#pragma once

#include "config/setting.h"

/* Immutable once read, so threads may share one. */
struct alert {
    char *name;
    char *query; /* as written, or NULL */
    char *when;  /* as written, or NULL */
    int64_t repeat;
    uint8_t severity;
    struct condition *condition; /* the query and `when`, parsed */
};

extern const struct setting alert_settings[];

/* NULL if the section has mistakes. It borrows nothing from the section. */
struct alert *alert_read(const struct section *section, struct problems *problems);

/* Sets `condition` by parsing the alert's `query` and `when`. */
bool alert_parse_condition(struct alert *alert, struct error *error);

/* A checksum of `query` and `when`. Saved state is valid only for an alert with the same
 * checksum. */
uint32_t alert_fingerprint(const struct alert *alert);

/* Finds an alert by the name that a user typed. `owner` is for the error, which starts like
 * "the configuration has no alert". */
bool alert_find(struct alert *const *alerts, size_t count, const char *owner, struct slice name,
                size_t *index, struct error *error);

/* Accepts NULL. */
void alert_free(struct alert *alert);
