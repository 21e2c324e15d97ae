#include "input/file/own_output.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/memory.h"
#include "input/file/file_pattern.h"
#include "input/file/rotated_file.h"
#include "sink/file/rotated_name.h"
#include "sink/reserved_paths.h"

void own_output_add_path(struct own_output *own, const char *path)
{
    file_pattern_append_literal(&own->patterns, slice_from_text(path));
    buffer_append_byte(&own->patterns, '\0');
}

void own_output_add_sink(struct own_output *own, const struct sink_claims *claims)
{
    FOR_EACH_TEXT (path, &claims->database_files)
        own_output_add_path(own, path);
    if (!claims->path)
        return;
    const char *text = path_template_text(claims->path);
    const char *at =
        text +
        strlen(path_template_fixed_name(claims->path) ? text : path_template_folder(claims->path));
    file_pattern_append_literal(&own->patterns, slice_between(text, at));
    for (; *at; at++) {
        if (*at == '{' && at[1] != '{') {
            buffer_append_byte(&own->patterns, '*');
            at += strcspn(at + 1, "}") + (strchr(at, '}') != NULL);
        } else {
            at += strchr("{}", *at) && at[1] == *at;
            file_pattern_append_literal(&own->patterns, (struct slice){at, 1});
        }
    }
    buffer_append_byte(&own->patterns, '\0');
}

static void append_resolved(struct buffer *out, const char *pattern)
{
    const char *rest;
    char *root = file_pattern_root(pattern, &rest);
    char *resolved = reserved_paths_resolve(*root ? root : "/");
    file_pattern_append_literal(out, slice_from_text(resolved[1] ? resolved : ""));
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
        /* Only a fixed path can be a folder. */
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
    bool includes = includes_live(own, path) || (strcmp(live, path) && includes_live(own, live));
    free(live);
    return includes;
}

/* A pattern's text serves as a sample of the paths that it matches. */
bool own_output_meets(const struct own_output *own, const char *pattern)
{
    struct own_output resolved = own_output_resolve(own);
    struct buffer real = {0};
    append_resolved(&real, pattern);
    bool meets = own_output_includes(&resolved, real.data);
    FOR_EACH_TEXT (written, &resolved.patterns)
        meets |= file_pattern_matches(real.data, written);
    buffer_free(&real);
    buffer_free(&resolved.patterns);
    return meets;
}
