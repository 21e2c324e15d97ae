#include "record/continuation.h"

#include "base/memory.h"
#include "record/parse/plain_line.h"
#include "record/parse/syslog/header_word.h"
#include "record/reading.h"

/* Only so much of a record's end is looked at, so that a long trace takes linear time. */
enum { LOOK_BACK = 2048 };

static bool is_indented(struct slice line)
{
    return line.data[0] == ' ' || line.data[0] == '\t';
}

static bool ends_with(struct slice text, struct slice end)
{
    return text.length > end.length &&
           slice_equals(slice_after(text, text.length - end.length), end);
}

static bool contains(struct slice text, const char *part)
{
    return memmem(text.data, text.length, part, strlen(part));
}

static bool is_dated(struct slice text, const struct timestamp_reader *times)
{
    text = slice_trim(text);
    return text.length && plain_line_take_time(times, &text, &(int64_t){0});
}

/* "org.shop.Cart$Empty", but not a host's or a file's name. */
static bool is_class_name(struct slice word)
{
    const char *dot = memrchr(word.data, '.', word.length);
    return dot && dot + 2 < word.data + word.length && dot[1] >= 'A' && dot[1] <= 'Z' &&
           dot[2] >= 'a' && memchr(word.data, '.', (size_t)(dot - word.data));
}

/* "java.io.IOException: gone", "KeyError", "TypeError [ERR_X]: bad", "SqlException (0x80): lost" */
static bool names_exception(struct slice line)
{
    struct slice word = header_word(HEADER_WORD_TAG, line);
    struct slice rest = slice_after(line, word.length);
    if (ends_with(word, SLICE(":")))
        word.length--;
    else if (rest.length && !slice_starts_with(rest, SLICE(" [E")) &&
             !slice_starts_with(rest, SLICE(" (0x")))
        return false;
    return ends_with(word, SLICE("Exception")) || ends_with(word, SLICE("Error")) ||
           slice_equals(word, SLICE("Error")) || is_class_name(word);
}

static bool starts_with_any(struct slice line, const char *const *starts)
{
    for (; *starts; starts++) {
        if (line.data[0] == **starts && slice_starts_with(line, slice_from_text(*starts)))
            return true;
    }
    return false;
}

static bool opens_trace(struct slice line)
{
    static const char *const starts[] = {"Exception in thread ",  "Unhandled exception. ",
                                         "Unhandled Exception: ", "panic: ",
                                         "fatal error: ",         NULL};
    return starts_with_any(line, starts) || names_exception(line);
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
        "[signal SIG",
        NULL,
    };
    if (starts_with_any(line, starts))
        return true;
    /* PHP numbers its frames. */
    return reading_take(&line, '#') && reading_take_number(&line, 3, &(int){0}) &&
           reading_take(&line, ' ');
}

/* Python ends a trace with the exception, and Go does not indent the names of functions. */
static bool goes_on_with_trace(struct slice record, struct slice line)
{
    if (record.length > LOOK_BACK)
        record = slice_after(record, record.length - LOOK_BACK);
    const char *end = memrchr(record.data, '\n', record.length);
    if (!end)
        return false;
    struct slice last = slice_after(record, (size_t)(end + 1 - record.data));
    struct slice word = header_word(HEADER_WORD_TAG, line);
    if (line.length == 1)
        return line.data[0] == '}' || line.data[0] == ']';
    if (ends_with(line, SLICE(")")) && memchr(word.data, '(', word.length))
        return last.data[0] == '\t' || slice_starts_with(last, SLICE("goroutine "));
    if (last.data[0] == '\t' && contains(last, ".go:"))
        return slice_starts_with(line, SLICE("exit status ")) ||
               (word.length == line.length && contains(word, "."));
    return is_indented(last) && (ends_with(word, SLICE(":")) || word.length == line.length) &&
           (contains(record, "Traceback (") || contains(record, "\n  File \""));
}

bool continuation_is_frame(struct slice line)
{
    static const char *const starts[] = {"at ", "File \"", "---> ", "+ Exception Group ", NULL};
    return is_indented(line) && slice_trim(line).length &&
           starts_with_any(slice_trim(line), starts);
}

enum continuation continuation_follows(struct slice record, struct slice line,
                                       const struct timestamp_reader *times)
{
    /* A whole object takes nothing more, and "Mar  4 05:" is known without being parsed. */
    if (!continuation_may_start(line.data[0]) || is_indented(record) ||
        (line.length > 9 && line.data[3] == ' ' && line.data[9] == ':' && !is_indented(line)) ||
        (slice_starts_with(record, SLICE("{\"")) && record.data[record.length - 1] == '}'))
        return CONTINUATION_NONE;
    if (starts_trace_part(line) || continuation_is_frame(line))
        return CONTINUATION_TRACE;
    if (is_indented(line))
        return is_dated(line, times) ? CONTINUATION_NONE : CONTINUATION_INDENT;
    if (goes_on_with_trace(record, line))
        return is_dated(line, times) ? CONTINUATION_NONE : CONTINUATION_TRACE;
    /* Where records have no header, an exception is more likely the start of something new. */
    if (!opens_trace(line) ||
        (record.data[0] != '<' && !is_dated(slice_head(record, LOOK_BACK), times)))
        return CONTINUATION_NONE;
    /* Java leaves out the frames of an exception that is thrown often. */
    return contains(header_word(HEADER_WORD_TAG, line), ".") ? CONTINUATION_TRACE
                                                             : CONTINUATION_OPENER;
}
