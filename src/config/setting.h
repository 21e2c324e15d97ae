/* Settings, declared once. A module lists its keys in a table of rows, and a section is read
 * through that table into the module's own struct. */
#pragma once

#include <stdint.h>

#include "config/ini_file.h"

struct setting;

/* What a value's parser is given. */
struct setting_value {
    const struct setting *setting;
    const char *text;       /* not empty */
    const char *base;       /* the absolute folder where relative paths start */
    struct ini_place place; /* for a default, the section's */
    const char *key;        /* as given, without -file or -credential; for rows that end in * */
};

struct setting_type {
    bool (*parse)(const struct setting_value *value, void *field, struct error *error);
    void (*release)(void *field); /* optional; also given fields that are still zero */
    bool keeps_quotes;            /* else quotes around the whole value are taken off first */
    /*
     * Set if the parser's errors never quote the value. Otherwise they are replaced by a general
     * message when the value is a secret.
     */
    bool is_discreet;
};

struct setting {
    /* NULL ends a table. One that ends in * takes every longer key that starts the same way, and
     * the type's parser is called once for each. */
    const char *key;
    const struct setting_type *type;
    size_t offset;       /* of the field in the module's struct */
    const char *initial; /* parsed when the key is absent; with none, the field stays zero */
    const char *example; /* if set the key is required, and this is shown when it is missing */
    bool repeats;        /* the type's parser is then called once for each line */
    bool secret;         /* never shown, and can be given as KEY-file or KEY-credential */
    uint64_t min, max;   /* for numbers, sizes and durations; a max of 0 means no limit */
    const char *const *choices; /* for setting_choice; ends with NULL */
    unsigned schemes;           /* for endpoints: a set of SCHEME_BITs */
    const char *doc;
};

/* A table, and the zeroed struct that it fills. */
struct setting_group {
    const struct setting *settings;
    void *target;
};

/* Reads a section whose keys are those of all the groups. Unknown, repeated, missing and bad keys
 * go to `problems`. Returns whether there were none; either way, release the targets afterwards.
 *
 * Outside a service there are no credentials. That is no mistake, and their fields stay zero. */
bool settings_read(const struct section *section, const char *base,
                   const struct setting_group *groups, size_t group_count,
                   struct problems *problems);

bool setting_takes_key(const struct setting *row, const char *key);

/* Appends the secrets that the section keeps in files and credentials, so that a change in them can
 * be noticed. Fails if one cannot be had. */
bool settings_gather_secrets(const struct section *section, const char *base,
                             const struct setting *settings, struct buffer *out,
                             struct error *error);

/* The absolute form of a path that is part of this value, for the caller to free. */
char *setting_resolve_path(const struct setting_value *value, const char *path,
                           struct error *error);

void settings_release(const struct setting *settings, void *target);
