#include "record/format/path_template.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/short_slice.h"
#include "record/format/line_writer.h"
#include "record/format/template.h"

enum {
    ROTATION_ROOM = 40,
    LONGEST_NAME = NAME_MAX - ROTATION_ROOM,
    LONGEST_PATH = PATH_MAX - 1 - ROTATION_ROOM,
    DIGEST_LENGTH = 17, /* a tilde and 16 hex digits */
    LEAST_VALUE_ROOM = DIGEST_LENGTH + 8
};

/* What stands between two slashes. */
struct name {
    struct template_parts pattern;
    size_t literal_length;
    bool has_field;
    size_t longest;
};

struct path_template {
    char *folder;
    char *fixed_name;
    struct buffer text;
    struct name *names; /* those below the folder */
    size_t count;
};

static bool describe_name(struct name *name, struct error *error)
{
    for (size_t i = 0; i < name->pattern.count; i++) {
        const struct template_part *part = &name->pattern.parts[i];
        if (part->json)
            return error_set(error, "\":json\" means nothing in a path; remove it");
        name->literal_length += part->literal.length;
        name->has_field |= part->kind != TEMPLATE_LITERAL;
    }
    return true;
}

/* The length of the first name in `text`. A slash in a field's key does not end it. */
static size_t name_length(const char *text)
{
    size_t at = 0;
    while (text[at] && text[at] != '/') {
        if (text[at] != '{')
            at++;
        else
            at += text[at + 1] == '{' ? 2 : strcspn(text + at, "}");
    }
    return at;
}

/* Names go to `folder` until one has a field or is the file's, and from then on to the path. */
static bool add_name(struct path_template *path, struct buffer *folder, struct slice text,
                     bool is_last, struct error *error)
{
    bool stays = text.length == 0 || slice_equals(text, SLICE("."));
    bool climbs = slice_equals(text, SLICE(".."));
    if (is_last && (stays || climbs))
        return error_set(error, "the path names a folder; end it with a file's name, such as "
                                "{host}.log");
    if (climbs && path->count)
        return error_set(error, "the path has \"..\" after a field; remove it");
    if (stays)
        return true;

    path->names = memory_resize(path->names, path->count + 1, sizeof *path->names);
    struct name *name = &path->names[path->count++];
    *name = (struct name){0};
    if (!template_parse(text, &name->pattern, error) || !describe_name(name, error))
        return false;

    size_t longest = is_last || name->has_field ? LONGEST_NAME : NAME_MAX;
    longest -= name->has_field ? LEAST_VALUE_ROOM : 0;
    if (name->literal_length > longest)
        return error_set(error, "the name \"%.*s...\" is too long; use at most %zu bytes",
                         SLICE_PRINTF(slice_head(text, 20)), longest);

    if (path->count == 1 && !name->has_field && !is_last) {
        buffer_append_byte(folder, '/');
        buffer_append(folder, name->pattern.parts[0].literal);
        template_free(&name->pattern);
        path->count = 0;
    } else {
        buffer_printf(&path->text, "/%.*s", SLICE_PRINTF(text));
    }
    return true;
}

static bool add_names(struct path_template *path, struct buffer *folder, const char *text,
                      struct error *error)
{
    for (;;) {
        struct slice name = {text, name_length(text)};
        bool is_last = text[name.length] == '\0';
        if (!add_name(path, folder, name, is_last, error))
            return false;
        if (is_last)
            return true;
        text += name.length + 1;
    }
}

/* Shares what the fixed text leaves of PATH_MAX evenly among the names that have fields. */
static bool limit_names(struct path_template *path, struct error *error)
{
    size_t fixed = strlen(path->folder);
    size_t varying = 0;
    for (size_t i = 0; i < path->count; i++) {
        fixed += 1 + path->names[i].literal_length;
        varying += path->names[i].has_field;
    }
    size_t least = fixed + varying * LEAST_VALUE_ROOM;
    if (least > LONGEST_PATH)
        return error_set(error, "the path is too long; shorten it by %zu bytes",
                         least - LONGEST_PATH);

    size_t share = varying ? (LONGEST_PATH - fixed) / varying : 0;
    for (size_t i = 0; i < path->count; i++) {
        struct name *name = &path->names[i];
        name->longest = name->literal_length + share;
        if (name->has_field && name->longest > LONGEST_NAME)
            name->longest = LONGEST_NAME;
    }
    return true;
}

struct path_template *path_template_parse(const char *text, const char *base, struct error *error)
{
    struct path_template *path = memory_zeroed(sizeof *path);
    struct buffer folder = {0};
    if (text[0] != '/')
        buffer_append(&folder, slice_from_text(base));
    while (folder.length && folder.data[folder.length - 1] == '/')
        folder.length--;

    bool parsed = add_names(path, &folder, text, error);
    path->folder = memory_strdup(folder.length ? buffer_text(&folder) : "/");
    buffer_free(&folder);
    if (!parsed || !limit_names(path, error)) {
        path_template_free(path);
        return NULL;
    }
    if (!path->names[0].has_field)
        path->fixed_name = slice_to_text(path->names[0].pattern.parts[0].literal);
    struct buffer below = path->text;
    path->text = (struct buffer){0};
    buffer_printf(&path->text, "%s/%s%c", path->folder[1] ? path->folder : "",
                  path->fixed_name ? path->fixed_name : buffer_text(&below) + 1, '\0');
    buffer_free(&below);
    return path;
}

void path_template_free(struct path_template *path)
{
    if (!path)
        return;
    for (size_t i = 0; i < path->count; i++)
        template_free(&path->names[i].pattern);
    free(path->names);
    free(path->fixed_name);
    buffer_free(&path->text);
    free(path->folder);
    free(path);
}

const char *path_template_folder(const struct path_template *path)
{
    return path->folder;
}

const char *path_template_fixed_name(const struct path_template *path)
{
    return path->fixed_name;
}

const char *path_template_text(const struct path_template *path)
{
    return path->text.data;
}

bool path_template_has_date(const struct path_template *path)
{
    for (const struct name *name = path->names; name < path->names + path->count; name++) {
        for (size_t i = 0; i < name->pattern.count; i++) {
            if (name->pattern.parts[i].kind == TEMPLATE_DATE)
                return true;
        }
    }
    return false;
}

static bool patterns_are_alike(const struct template_parts *a, const struct template_parts *b)
{
    bool alike = a->count == b->count;
    for (size_t i = 0; alike && i < a->count; i++)
        alike = a->parts[i].kind == b->parts[i].kind &&
                slice_equals(a->parts[i].literal, b->parts[i].literal);
    return alike;
}

bool path_template_is_like(const struct path_template *a, const struct path_template *b)
{
    bool alike = strcmp(a->folder, b->folder) == 0 && a->count == b->count;
    for (size_t i = 0; alike && i < a->count; i++)
        alike = patterns_are_alike(&a->names[i].pattern, &b->names[i].pattern);
    return alike;
}

/* 64-bit FNV-1a. It names files on disk, so it must never change. */
static uint64_t digest_of(struct slice bytes)
{
    uint64_t digest = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < bytes.length; i++)
        digest = (digest ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001b3);
    return digest;
}

/* Turns the name at `start` into its head, a digest of it all, and its literal suffix. */
static __attribute__((noinline)) void shorten(const struct name *name, size_t start,
                                              struct buffer *out)
{
    uint64_t digest = digest_of(slice_after(buffer_slice(out), start));
    struct slice suffix = name->pattern.parts[name->pattern.count - 1].literal;
    size_t end = start + name->longest - DIGEST_LENGTH - suffix.length;
    while (end > start && ((unsigned char)out->data[end] & 0xc0) == 0x80)
        end--;
    out->length = end;
    buffer_printf(out, "~%016llx", (unsigned long long)digest);
    buffer_append(out, suffix);
}

static __attribute__((noinline)) void append_field(const struct template_part *part,
                                                   const struct record *record,
                                                   const struct zone *zone, struct buffer *out)
{
    struct time_text times = {.zone = zone};
    if (!template_append_time(part, record, &times, &times, out))
        escape_file_name(out, template_value(part, record));
}

/* Most paths have only a host, and most hosts need no escaping. */
ALWAYS_INLINE bool append_plain_host(const struct template_part *part, const struct record *record,
                                     struct buffer *out)
{
    struct slice host = record->host;
    if (part->property.kind != PROPERTY_HOST || part->is_short || host.length == 0 ||
        host.data[0] == '.' ||
        !scan_copy_part_if_plain(SCAN_SLASH, host, record->raw,
                                 line_start(out, host.length, record->raw).at))
        return false;
    out->length += host.length;
    return true;
}

/* No value is empty or starts with a dot, so a name with one in it is never "", "." or "..". */
void path_template_append(const struct path_template *path, const struct record *record,
                          const struct zone *zone, struct buffer *out)
{
    for (const struct name *name = path->names; name < path->names + path->count; name++) {
        if (name != path->names)
            buffer_append_byte(out, '/');
        size_t start = out->length;
        const struct template_part *end = name->pattern.parts + name->pattern.count;
        for (const struct template_part *part = name->pattern.parts; part < end; part++) {
            if (part->kind == TEMPLATE_LITERAL)
                buffer_end_at(out, short_slice_copy(part->literal,
                                                    buffer_reserve(out, part->literal.length)));
            else if (!append_plain_host(part, record, out))
                append_field(part, record, zone, out);
        }
        if (out->length - start > name->longest)
            shorten(name, start, out);
    }
}

static int rank_as_source(const struct template_part *part)
{
    enum property_kind kind = part->property.kind;
    if (part->kind != TEMPLATE_PROPERTY || kind == PROPERTY_TIME || kind == PROPERTY_RECEIVED)
        return 0;
    return kind == PROPERTY_HOST ? 3 : kind == PROPERTY_PEER ? 2 : 1;
}

void path_template_append_source(const struct path_template *path, const struct record *record,
                                 struct buffer *out)
{
    const struct template_part *best = NULL;
    for (const struct name *name = path->names; name < path->names + path->count; name++) {
        for (size_t i = 0; i < name->pattern.count; i++) {
            if (rank_as_source(&name->pattern.parts[i]) > (best ? rank_as_source(best) : 0))
                best = &name->pattern.parts[i];
        }
    }
    if (best)
        escape_file_name(out, template_value(best, record));
    else
        buffer_append(out, slice_from_text(basename(path->text.data)));
}
