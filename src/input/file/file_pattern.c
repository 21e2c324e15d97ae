#include "input/file/file_pattern.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/memory.h"

static bool add_pattern(const struct setting_value *value, struct slice word, struct buffer *texts,
                        struct error *error)
{
    if (word.length == 0 || word.data[word.length - 1] == '/')
        return error_set(error, "\"%.*s\" names no file; end it with a name, such as *.log",
                         SLICE_PRINTF(word));
    struct buffer base = {0};
    escape_glob(&base, slice_from_text(value->base));
    char *text = slice_to_text(word);
    char *pattern =
        setting_resolve_path(&(struct setting_value){.base = buffer_text(&base)}, text, error);
    bool is_sound = pattern;
    if (pattern)
        buffer_printf(texts, "%s%s%c", pattern, strcmp(basename(pattern), "**") ? "" : "/*", '\0');
    free(pattern);
    free(text);
    buffer_free(&base);
    return is_sound;
}

static bool parse_patterns(const struct setting_value *value, void *field, struct error *error)
{
    struct file_patterns *patterns = field;
    patterns->place = value->place;
    for (const char *at = value->text; *(at += strspn(at, " \t"));) {
        bool is_quoted = *at == '"';
        struct slice word = {at + is_quoted, strcspn(at + is_quoted, is_quoted ? "\"" : " \t")};
        at = word.data + word.length;
        if (is_quoted && *at++ != '"')
            return error_set(error, "a quote is not closed; add a \" after the pattern");
        if (!add_pattern(value, word, &patterns->texts, error))
            return false;
    }
    return true;
}

static void release_patterns(void *field)
{
    buffer_free(&((struct file_patterns *)field)->texts);
}

const struct setting_type setting_file_patterns = {
    .parse = parse_patterns, .release = release_patterns, .keeps_quotes = true};

bool file_pattern_matches(const char *pattern, const char *path)
{
    const char *any = strstr(pattern, "/**/");
    if (!any)
        return fnmatch(pattern, path, FNM_PATHNAME | FNM_PERIOD) == 0;
    char *head = slice_to_text(slice_between(pattern, any));
    bool matches = !*head || fnmatch(head, path, FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0;
    for (const char *at = head; matches && *at; at++)
        path = *at == '/' ? strchrnul(path + 1, '/') : path;
    free(head);
    for (; matches && *path; path = strchrnul(path + 1, '/')) {
        if (file_pattern_matches(any + strlen("/**"), path))
            return true;
        matches = path[1] != '.';
    }
    return false;
}

char *file_pattern_root(const char *pattern, const char **rest)
{
    struct buffer root = {0};
    const char *end;
    for (*rest = pattern; **rest; *rest = end) {
        size_t before = root.length;
        end = strchrnul(*rest + 1, '/');
        for (const char *at = *rest; at < end; at++) {
            if (strchr("*?[", *at)) {
                root.length = before;
                buffer_text(&root);
                return root.data;
            }
            at += *at == '\\' && at + 1 < end;
            buffer_append_byte(&root, *at);
        }
    }
    buffer_text(&root);
    return root.data;
}
