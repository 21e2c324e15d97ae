/*
 * The certificates that a configuration names, and when they expire. The times are those of the
 * files as they were when the configuration was read, since that is what the server goes on using.
 */
#pragma once

#include <stdint.h>

#include "config/ini_file.h"

struct certificate {
    char *section;   /* such as "input main" */
    const char *key; /* the setting that names it */
    char *path;
    struct ini_place place;
    int64_t expiry; /* the earliest in the file, on the wall clock */
};

/* Starts zeroed. */
struct certificate_list {
    struct certificate *items;
    size_t count;
};

/*
 * Adds the file that a section's `key` names, and borrows `key`. A file that cannot be read is
 * skipped, since the code that reads the section reports it.
 */
void certificate_list_add(struct certificate_list *list, const struct section *section,
                          const char *base, const char *key, const char *name);

/* Adds the `cert` and `ca` of a section that listens. */
void certificate_list_add_tls(struct certificate_list *list, const struct section *section,
                              const char *base);

void certificate_list_free(struct certificate_list *list);

/* Fails if the certificate has expired, or will within two weeks. */
bool certificate_check(const struct certificate *certificate, struct error *error);

/*
 * Raises a standing warning for each certificate that fails certificate_check now, and withdraws
 * the other certificate warnings.
 */
void certificate_list_review(const struct certificate_list *list);
