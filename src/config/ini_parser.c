/*
 * inih splits keys from values. It pulls its lines through supply_line, which holds back what inih
 * would silently get wrong: long lines, which it reads as several, and section headers, which it
 * cuts short and does not report when no key follows.
 */
#include "config/ini_parser.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "config/ini_line.h"

enum { LONGEST_LINE = 64 * KIB, LONGEST_NAME = 64, LONGEST_EXCERPT = 60 };

/*
 * Shortens a section's title for a message. The rest of a line is never shown, since it may be a
 * secret.
 */
#define EXCERPT(slice) SLICE_PRINTF(slice_head((slice), LONGEST_EXCERPT))

enum scope { BEFORE_ANY_SECTION, IN_SECTION, IN_REFUSED_SECTION };

struct ini_parser {
    struct ini *ini;
    struct problems *problems;
    struct slice unread;
    struct ini_place place;
    struct buffer cleaned;
    struct slice line; /* the current one, trimmed, in `cleaned` */
    enum scope scope;
};

static bool is_word(struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (!isalnum((unsigned char)text.data[i]) && !strchr("-_.", text.data[i]))
            return false;
    }
    return text.length > 0;
}

static char *fold_keyword(struct slice word)
{
    char *folded = slice_to_text(word);
    for (char *at = folded; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return folded;
}

/* The name of a record's field keeps its spelling. */
static char *fold_key(struct slice key)
{
    char *folded = fold_keyword(key);
    struct slice prefix = SLICE("set.fields.");
    if (slice_starts_with(slice_from_text(folded), prefix))
        memcpy(folded + prefix.length, key.data + prefix.length, key.length - prefix.length);
    return folded;
}

static bool check_name(struct slice name, struct error *error)
{
    if (name.length > LONGEST_NAME)
        return error_set(error, "the section's name has %zu bytes; use at most %d", name.length,
                         LONGEST_NAME);
    if (!is_word(name))
        return error_set(error,
                         "\"%.*s\" cannot be a section's name; use only ASCII letters, digits, "
                         "\"-\", \"_\" and \".\"",
                         SLICE_PRINTF(name));
    if (name.data[0] == '.')
        return error_set(error, "the section's name \"%.*s\" starts with a dot; remove it",
                         SLICE_PRINTF(name));
    return true;
}

/* `title` is what stands between the brackets. */
static bool add_section(struct ini_parser *parser, struct slice title, struct error *error)
{
    struct slice kind = {title.data, 0};
    while (kind.length < title.length && !isspace((unsigned char)title.data[kind.length]))
        kind.length++;
    if (!is_word(kind))
        return error_set(error, "[%.*s] is not a section; write it like [server] or [sink NAME]",
                         EXCERPT(title));

    struct slice written = slice_trim(slice_after(title, kind.length));
    char *name = written.length ? ini_line_unquote(written) : NULL;
    if (name && !check_name(slice_from_text(name), error)) {
        free(name);
        return false;
    }
    struct ini *ini = parser->ini;
    ini->sections = memory_resize(ini->sections, ini->section_count + 1, sizeof *ini->sections);
    ini->sections[ini->section_count++] =
        (struct section){.kind = fold_keyword(kind), .name = name, .place = parser->place};
    parser->scope = IN_SECTION;
    return true;
}

/* Where only the closing bracket is at fault the section still counts, so its keys are checked. */
static bool read_header(struct ini_parser *parser, struct error *error)
{
    struct slice inside = slice_after(parser->line, 1);
    const char *end = inside.data + inside.length;
    const char *bracket = memrchr(inside.data, ']', inside.length);
    if (!add_section(parser, slice_trim(slice_between(inside.data, bracket ? bracket : end)),
                     error))
        return false;
    if (!bracket)
        return error_set(error, "the section's header does not end; add \"]\"");
    struct slice after = slice_trim(slice_between(bracket + 1, end));
    if (after.length && !strchr("#;", after.data[0]))
        return error_set(error, "text follows the section's header; move it to its own line");
    return true;
}

/* A line ends with LF, CRLF or CR. */
static struct slice take_line(struct slice *text)
{
    size_t length = 0;
    while (length < text->length && text->data[length] != '\n' && text->data[length] != '\r')
        length++;
    struct slice line = slice_head(*text, length);
    *text = slice_after(*text, length);
    if (slice_starts_with(*text, SLICE("\r")))
        *text = slice_after(*text, 1);
    if (slice_starts_with(*text, SLICE("\n")))
        *text = slice_after(*text, 1);
    return line;
}

/* Moves to the next line. Returns whether it should hold a key and a value. */
static bool advance(struct ini_parser *parser)
{
    struct slice raw = take_line(&parser->unread);
    parser->place.line++;
    parser->cleaned.length = 0;

    struct error error;
    bool sound = ini_line_clean(slice_head(raw, LONGEST_LINE), &parser->cleaned, &error);
    if (raw.length > LONGEST_LINE)
        sound = error_set(&error, "the line has %zu bytes; shorten it to at most %d", raw.length,
                          LONGEST_LINE);
    parser->line = slice_trim(buffer_slice(&parser->cleaned));

    bool is_header = slice_starts_with(parser->line, SLICE("["));
    if (is_header) {
        parser->scope = IN_REFUSED_SECTION;
        sound = sound && read_header(parser, &error);
    }
    if (!sound)
        problems_add(parser->problems, parser->place, "%s", error.text);
    return sound && !is_header && parser->line.length > 0;
}

static char *supply_line(char *into, int size, void *context)
{
    struct ini_parser *parser = context;
    while (parser->unread.length) {
        if (advance(parser)) {
            snprintf(into, (size_t)size, "%.*s", SLICE_PRINTF(parser->line));
            return into;
        }
    }
    return NULL;
}

/* inih also splits at a colon. That suits "type: file", but not a stray "tcp://host:514". */
static bool is_assignment(struct slice line, struct slice key)
{
    if (!is_word(key))
        return false;
    struct slice rest = slice_trim(slice_after(line, key.length));
    return slice_starts_with(rest, SLICE("=")) || slice_starts_with(rest, SLICE(": ")) ||
           slice_starts_with(rest, SLICE(":\t"));
}

static void add_entry(struct ini_parser *parser, struct slice key, const char *value)
{
    struct section *section = &parser->ini->sections[parser->ini->section_count - 1];
    section->entries =
        memory_resize(section->entries, section->entry_count + 1, sizeof *section->entries);
    section->entries[section->entry_count++] = (struct ini_entry){
        .key = fold_key(key), .value = memory_strdup(value), .place = parser->place};
}

static int accept_pair(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct ini_parser *parser = context;
    struct slice key = slice_from_text(name);
    if (!value || !is_assignment(parser->line, key))
        problems_add(
            parser->problems, parser->place,
            "the line does not start with a key and \"=\"; write key = value, on one line");
    else if (parser->scope == BEFORE_ANY_SECTION)
        problems_add(parser->problems, parser->place,
                     "the line comes before any section; put it under a header such as [server]");
    else if (parser->scope == IN_SECTION)
        add_entry(parser, key, value);
    return 1;
}

void ini_parser_run(struct ini *ini, const char *name, struct slice text, struct problems *problems)
{
    if (utf8_looks_like_utf16(text)) {
        problems_add(problems, (struct ini_place){name, 1}, "the file is UTF-16; save it as UTF-8");
        return;
    }
    ini_max_line = LONGEST_LINE + sizeof "\r\n";
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_allow_no_value = true;

    /* With these options every line reaches accept_pair, so inih has no error of its own. */
    struct ini_parser parser = {
        .ini = ini, .problems = problems, .unread = text, .place = {name, 0}};
    ini_parse_stream(supply_line, &parser, accept_pair, &parser);
    buffer_free(&parser.cleaned);
}
