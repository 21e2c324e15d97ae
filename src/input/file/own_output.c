#include "input/file/own_output.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/thread.h"
#include "input/file/file_pattern.h"
#include "input/file/rotated_file.h"
#include "logfile/reserved_paths.h"
#include "logfile/rotated_name.h"

#define LONGEST_LOOKUP (3 * SECOND)

void own_output_add_path(struct own_output *own, const char *path)
{
    escape_glob(&own->patterns, slice_from_text(path));
    buffer_append_byte(&own->patterns, '\0');
}

void own_output_add_template(struct own_output *own, const struct path_template *path)
{
    const char *text = path_template_text(path);
    const char *at =
        text + strlen(path_template_fixed_name(path) ? text : path_template_folder(path));
    escape_glob(&own->patterns, slice_between(text, at));
    for (; *at; at++) {
        if (*at == '{' && at[1] != '{') {
            buffer_append_byte(&own->patterns, '*');
            at += strcspn(at + 1, "}") + (strchr(at, '}') != NULL);
        } else {
            at += strchr("{}", *at) && at[1] == *at;
            escape_glob(&own->patterns, (struct slice){at, 1});
        }
    }
    buffer_append_byte(&own->patterns, '\0');
}

static void append_resolved(struct buffer *out, const char *pattern)
{
    const char *rest;
    char *root = file_pattern_root(pattern, &rest);
    char *resolved = reserved_paths_resolve(*root ? root : "/");
    escape_glob(out, slice_from_text(resolved[1] ? resolved : ""));
    buffer_printf(out, "%s%c", rest, '\0');
    free(resolved);
    free(root);
}

struct own_output own_output_resolve(const struct own_output *own)
{
    struct own_output resolved = {0};
    FOR_EACH_TEXT (pattern, &own->patterns)
        append_resolved(&resolved.patterns, pattern);
    return resolved;
}

static bool includes_live(const struct own_output *own, const char *path)
{
    FOR_EACH_TEXT (pattern, &own->patterns) {
        /* Only a pattern with no wildcard can stand for a folder and all that is in it. */
        if (fnmatch(pattern, path, FNM_PATHNAME | (strchr(pattern, '*') ? 0 : FNM_LEADING_DIR)) ==
            0)
            return true;
    }
    return false;
}

bool own_output_includes(const struct own_output *own, const char *path)
{
    struct rotated_name name;
    char *live =
        rotated_name_parse(path, &name) ? slice_to_text(name.live) : rotated_file_series(path);
    bool includes =
        includes_live(own, path) || (strcmp(live, path) != 0 && includes_live(own, live));
    free(live);
    return includes;
}

/* Shared by resolve_in_time and its helper thread. The last of them to finish frees it. */
struct lookup {
    struct monitor monitor;
    char *pattern;
    struct buffer resolved;
    unsigned users;
};

/* Call with the lookup's lock held. It releases the lock. */
static void leave_lookup(struct lookup *lookup)
{
    bool is_last = --lookup->users == 0;
    monitor_wake(&lookup->monitor);
    monitor_unlock(&lookup->monitor);
    if (!is_last)
        return;
    monitor_destroy(&lookup->monitor);
    buffer_free(&lookup->resolved);
    free(lookup->pattern);
    free(lookup);
}

static void *look_up(void *argument)
{
    struct lookup *lookup = argument;
    append_resolved(&lookup->resolved, lookup->pattern);
    monitor_lock(&lookup->monitor);
    leave_lookup(lookup);
    return NULL;
}

/*
 * Resolves the links in a pattern on another thread, since a followed file's disk may never answer
 * and must not hold up a reload. On a timeout the pattern is returned as written. The caller frees
 * the result.
 */
static char *resolve_in_time(const char *pattern)
{
    struct lookup *lookup = memory_zeroed(sizeof *lookup);
    *lookup = (struct lookup){.pattern = memory_strdup(pattern), .users = 2};
    monitor_init(&lookup->monitor);
    pthread_t thread;
    bool is_started = thread_start(&thread, "lookup", look_up, lookup, &(struct error){0});
    int64_t deadline = clock_steady() + LONGEST_LOOKUP;
    monitor_lock(&lookup->monitor);
    lookup->users -= !is_started;
    while (lookup->users > 1 && monitor_wait(&lookup->monitor, deadline))
        continue;
    bool is_done = is_started && lookup->users == 1;
    char *resolved = memory_strdup(is_done ? lookup->resolved.data : pattern);
    if (is_started && !is_done)
        pthread_detach(thread);
    leave_lookup(lookup);
    if (is_done)
        pthread_join(thread, NULL);
    return resolved;
}

/* A pattern's text serves as a sample of the paths that it matches. */
bool own_output_meets(const struct own_output *resolved, const char *pattern)
{
    char *real = resolve_in_time(pattern);
    bool meets = own_output_includes(resolved, real);
    FOR_EACH_TEXT (written, &resolved->patterns)
        meets |= file_pattern_matches(real, written);
    free(real);
    return meets;
}
