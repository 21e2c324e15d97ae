/* Input: a line with a template, tried as a format and as a path; then a frame to fill it from. */
#include <stdlib.h>

#include "fuzz.h"
#include "records.h"

/* A template's own text is the operator's, and is written as it is. */
static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return *text == '\0';
}

void fuzz_one(struct slice input)
{
    struct record record;
    struct error error;
    char *text = records_split_input(input, &record);

    struct buffer line = {0};
    struct format *format = format_parse(text, &error);
    if (format)
        records_format(format, &record, &line);
    if (is_printable(text))
        fuzz_require_line(buffer_slice(&line));
    format_free(format);
    buffer_free(&line);

    struct path_template *path = path_template_parse(text, "/logs", &error);
    if (path)
        records_require_safe_path(path, &record);
    path_template_free(path);
    free(text);
}
