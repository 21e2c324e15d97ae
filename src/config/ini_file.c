#include "config/ini_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/files.h"
#include "base/memory.h"
#include "config/ini_parser.h"

enum { LARGEST_FILE = 4 * MIB, READ_SIZE = 64 * KIB };

struct ini_source {
    char *name;
    dev_t device; /* these two are zero for text in memory */
    ino_t inode;
};

static void add_source(struct ini *ini, struct ini_source source, struct slice text,
                       struct problems *problems)
{
    ini->files = memory_resize(ini->files, ini->file_count + 1, sizeof *ini->files);
    ini->files[ini->file_count++] = source;
    ini_parser_run(ini, source.name, text, problems);
}

void ini_read_text(struct ini *ini, const char *name, struct slice text, struct problems *problems)
{
    add_source(ini, (struct ini_source){.name = memory_strdup(name)}, text, problems);
}

/* Reads in sequence, since the file may be a pipe. */
static bool read_all(int fd, const char *path, struct buffer *text, struct error *error)
{
    while (text->length <= LARGEST_FILE) {
        char *room = buffer_reserve(text, READ_SIZE);
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, READ_SIZE));
        if (got <= 0)
            return got == 0 || files_explain(error, "read", path);
        text->length += (size_t)got;
    }
    return error_set(error, "%s is larger than %zu MiB; check that it is a configuration file",
                     path, LARGEST_FILE / MIB);
}

bool ini_read_file(struct ini *ini, const char *path, struct problems *problems,
                   struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        files_explain(error, "read", path);
        return error->code == ENOENT ? error_add_fix(error, "check the path") : false;
    }
    struct stat status;
    struct buffer text = {0};
    bool whole = fstat(fd, &status) == 0 ? read_all(fd, path, &text, error)
                                         : files_explain(error, "read", path);
    close(fd);
    if (whole)
        add_source(ini, (struct ini_source){memory_strdup(path), status.st_dev, status.st_ino},
                   buffer_slice(&text), problems);
    buffer_free(&text);
    return whole;
}

static bool was_read(const struct ini *ini, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    for (size_t i = 0; i < ini->file_count; i++) {
        if (ini->files[i].device == status.st_dev && ini->files[i].inode == status.st_ino)
            return true;
    }
    return false;
}

/* A missing folder holds no files. A forbidden one may, and to skip them would hide settings. */
static int stops_search(const char *folder, int cause)
{
    (void)folder;
    return cause != ENOENT;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void include_file(struct ini *ini, const char *path, struct ini_place asked_at,
                         struct problems *problems)
{
    struct error error;
    if (!was_read(ini, path) && !ini_read_file(ini, path, problems, &error))
        problems_add(problems, asked_at, "%s", error.text);
}

static void include_matches(struct ini *ini, const char *pattern, struct ini_place asked_at,
                            struct problems *problems)
{
    glob_t found = {0};
    int status = glob(pattern, GLOB_NOSORT, stops_search, &found);
    if (status == 0) {
        /* By bytes, so that the order does not depend on the locale. */
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
        for (size_t i = 0; i < found.gl_pathc; i++)
            include_file(ini, found.gl_pathv[i], asked_at, problems);
    } else if (status != GLOB_NOMATCH) {
        problems_add(problems, asked_at,
                     "cannot list the files of %s; let the user that runs logpond read that folder",
                     pattern);
    }
    globfree(&found);
}

void ini_include(struct ini *ini, const char *pattern, const char *base, struct ini_place asked_at,
                 struct problems *problems)
{
    bool has_wildcards = strpbrk(pattern, "*?[") != NULL;
    struct buffer path = {0};
    if (pattern[0] != '/') {
        if (has_wildcards)
            escape_glob(&path, slice_from_text(base));
        else
            buffer_append(&path, slice_from_text(base));
        buffer_append_byte(&path, '/');
    }
    buffer_append(&path, slice_from_text(pattern));
    if (has_wildcards)
        include_matches(ini, buffer_text(&path), asked_at, problems);
    else
        include_file(ini, buffer_text(&path), asked_at, problems);
    buffer_free(&path);
}

static void free_section(struct section *section)
{
    for (size_t i = 0; i < section->entry_count; i++) {
        free(section->entries[i].key);
        free(section->entries[i].value);
    }
    free(section->entries);
    free(section->kind);
    free(section->name);
}

void ini_free(struct ini *ini)
{
    for (size_t i = 0; i < ini->section_count; i++)
        free_section(&ini->sections[i]);
    for (size_t i = 0; i < ini->file_count; i++)
        free(ini->files[i].name);
    free(ini->sections);
    free(ini->files);
    *ini = (struct ini){0};
}

const struct ini_entry *section_find(const struct section *section, const char *key)
{
    for (size_t i = 0; i < section->entry_count; i++) {
        if (strcmp(section->entries[i].key, key) == 0)
            return &section->entries[i];
    }
    return NULL;
}
