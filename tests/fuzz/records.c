#include "records.h"

#include <limits.h>

#include "base/clock.h"
#include "fuzz.h"

char *records_split_input(struct slice input, struct record *record)
{
    static struct parser *parser;
    if (!parser)
        parser = parser_new();
    const char *end = memchr(input.data, '\n', input.length);
    struct slice line = end ? slice_between(input.data, end) : input;
    parser_set_origin(parser, &(struct origin){.received = 20000 * DAY,
                                               .peer = SLICE("192.0.2.7"),
                                               .input = SLICE("net")});
    *record = (struct record){0};
    parser_parse(parser, (struct frame){.bytes = slice_after(input, line.length + (end != NULL))},
                 record);
    return slice_to_text(line);
}

void records_format(const struct format *format, const struct record *record, struct buffer *out)
{
    struct error error;
    struct format_options options = {.zone = zone_find(SLICE("America/St_Johns"), &error)};
    if (!options.zone)
        fuzz_fail("tzdata is installed", slice_from_text(error.text));
    struct formatter *formatter = formatter_new(format, options);
    formatter_append(formatter, record, out);
    formatter_free(formatter);
}

void records_require_safe_path(const struct path_template *path, const struct record *record)
{
    struct buffer out = {0};
    path_template_append(path, record, zone_local(), &out);
    struct slice whole = buffer_slice(&out);
    fuzz_require(strlen(path_template_folder(path)) + 1 + whole.length < PATH_MAX, "a path fits",
                 whole);
    buffer_append_byte(&out, '/');
    whole = buffer_slice(&out);
    for (struct slice rest = whole; rest.length;) {
        struct slice name = slice_between(rest.data, memchr(rest.data, '/', rest.length));
        fuzz_require(!slice_starts_with(SLICE(".."), name), "no name is empty, . or ..", whole);
        fuzz_require(name.length <= NAME_MAX && !memchr(name.data, '\0', name.length),
                     "a name is one that the system takes", whole);
        rest = slice_after(rest, name.length + 1);
    }
    buffer_free(&out);
}
