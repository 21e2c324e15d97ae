/* Reads INI files into sections of keys and values, each with its place. It gives them no meaning.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/slice.h"
#include "config/problems.h"

struct ini_entry {
    char *key;   /* in lower case, with - for _, but for what follows "set.fields." */
    char *value; /* trimmed, without its comment; quotes are still in it */
    struct ini_place place;
};

/* [kind] or [kind name] */
struct section {
    char *kind; /* in lower case */
    char *name; /* as written, or NULL; letters, digits and - _ . only, so safe in a file's name */
    struct ini_place place;
    struct ini_entry *entries;
    size_t entry_count;
};

/* Starts zeroed. Owns the file names that places point to. */
struct ini {
    struct section *sections;
    size_t section_count;
    struct ini_source *files;
    size_t file_count;
};

/*
 * Adds a file's sections, including empty ones. That may move the earlier sections in memory.
 * Mistakes go to `problems`, and reading carries on after them. Fails only if the file cannot be
 * read at all.
 */
bool ini_read_file(struct ini *ini, const char *path, struct problems *problems,
                   struct error *error);

/* The same for text in memory. `name` stands for the file's name in messages. */
void ini_read_text(struct ini *ini, const char *name, struct slice text, struct problems *problems);

/* Reads the files that match a shell pattern, in name order. A pattern with wildcards may match
 * nothing, and a relative one starts at the folder `base`, whose name is taken literally. Files
 * that were read before are skipped. Those that cannot be read are reported at `asked_at`. */
void ini_include(struct ini *ini, const char *pattern, const char *base, struct ini_place asked_at,
                 struct problems *problems);

void ini_free(struct ini *ini);

/* The first entry with this key, or NULL. */
const struct ini_entry *section_find(const struct section *section, const char *key);
