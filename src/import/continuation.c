#include "import/continuation.h"

#include "base/memory.h"
#include "import/plain_line.h"
#include "record/parse/syslog/header_word.h"
#include "record/reading.h"

static bool is_indented(struct slice line)
{
    return line.data[0] == ' ' || line.data[0] == '\t';
}

static bool ends_with(struct slice text, struct slice end)
{
    return text.length > end.length &&
           slice_equals(slice_after(text, text.length - end.length), end);
}

/* "java.io.IOException: gone" or "KeyError" */
static bool names_exception(struct slice line)
{
    struct slice word = header_word(HEADER_WORD_TAG, line);
    if (ends_with(word, SLICE(":")))
        word.length--;
    else if (word.length < line.length)
        return false;
    return ends_with(word, SLICE("Exception")) || ends_with(word, SLICE("Error"));
}

static bool starts_trace_part(struct slice line)
{
    static const char *const starts[] = {
        "Caused by: ",
        "Traceback (most recent",
        "During handling of the above",
        "Stack trace:",
        "The above exception was",
        "goroutine ",
        "created by ",
        "--- End of ",
        "stack backtrace:",
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (line.data[0] == starts[i][0] && slice_starts_with(line, slice_from_text(starts[i])))
            return true;
    }
    /* PHP numbers its frames. */
    return reading_take(&line, '#') && reading_take_number(&line, 3, &(int){0}) &&
           reading_take(&line, ' ');
}

/* Python ends a trace with the exception, and Go does not indent the names of functions. */
static bool goes_on_with_trace(struct slice record, struct slice line)
{
    const char *end = memrchr(record.data, '\n', record.length);
    if (!end)
        return false;
    struct slice last = slice_after(record, (size_t)(end + 1 - record.data));
    struct slice word = header_word(HEADER_WORD_TAG, line);
    if (line.length == 1)
        return line.data[0] == '}' || line.data[0] == ']';
    if (ends_with(line, SLICE(")")) && memchr(word.data, '(', word.length))
        return last.data[0] == '\t' || slice_starts_with(last, SLICE("goroutine "));
    return is_indented(last) && (ends_with(word, SLICE(":")) || word.length == line.length) &&
           memmem(record.data, record.length, "Traceback (", strlen("Traceback ("));
}

bool continuation_follows(struct slice record, struct slice line,
                          const struct timestamp_reader *times)
{
    /* The usual line starts with a time or a priority, and a whole object takes nothing more. */
    if (decimal_is_digit(line.data[0]) || line.data[0] == '<' || is_indented(record) ||
        (line.length > 9 && line.data[3] == ' ' && line.data[9] == ':' && !is_indented(line)) ||
        (slice_starts_with(record, SLICE("{\"")) && record.data[record.length - 1] == '}'))
        return false;
    struct slice rest = slice_trim(line);
    int64_t time = 0;
    if (is_indented(line))
        return !plain_line_take_time(times, &rest, &time);
    if (starts_trace_part(line))
        return true;
    if (goes_on_with_trace(record, line))
        return !plain_line_take_time(times, &rest, &time);
    /* Where no line has a time, an exception is more likely the start of something new. */
    return names_exception(line) && plain_line_take_time(times, &record, &time);
}
