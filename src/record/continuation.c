#include "record/continuation.h"

#include "base/memory.h"
#include "record/parse/level.h"
#include "record/parse/plain_line.h"
#include "record/parse/syslog/header_word.h"
#include "record/reading.h"

/* Only so much of a record's end is looked at, so that a long trace takes linear time. */
enum { LOOK_BACK = 2048 };

/* How far into a line its clock or level may stand. */
enum { HEADER_REACH = 128, MOST_HEADER_PARTS = 3 };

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

/* Most plain lines pass through the tables, so two bytes are compared before a row is measured. */
static bool starts_with_any(struct slice line, const char *const *starts)
{
    if (line.length < 2)
        return false;
    for (; *starts; starts++) {
        if (memcmp(line.data, *starts, 2) == 0 && slice_starts_with(line, slice_from_text(*starts)))
            return true;
    }
    return false;
}

static bool opens_trace(struct slice line)
{
    static const char *const starts[] = {"Exception in thread ",
                                         "Unhandled exception. ",
                                         "Unhandled Exception: ",
                                         "panic: ",
                                         "fatal error: ",
                                         "thread '",
                                         "** (",
                                         NULL};
    return starts_with_any(line, starts) || names_exception(line);
}

/* "app.rb:5:in `pay'", which Ruby's loggers do not indent. */
static bool is_ruby_frame(struct slice line)
{
    struct slice word = header_word(HEADER_WORD_TAG, line);
    struct slice rest = slice_after(line, word.length);
    return ends_with(word, SLICE(":in")) &&
           (slice_starts_with(rest, SLICE(" `")) || slice_starts_with(rest, SLICE(" '")));
}

static bool starts_trace_part(struct slice line)
{
    static const char *const starts[] = {
        "Caused by: ",
        "Traceback (most recent",
        "During handling of the above",
        "Stack trace:",
        "The above exception was",
        "--- End of ",
        "stack backtrace:",
        "stack traceback:",
        "note: run with `RUST_",
        "[signal SIG",
        "#0 ",
        "[stacktrace]",
        "[previous exception] ",
        NULL,
    };
    return starts_with_any(line, starts) || is_ruby_frame(line) ||
           (slice_starts_with(line, SLICE("goroutine ")) && ends_with(line, SLICE("]:")));
}

static bool starts_with_java_level(struct slice line)
{
    static const char *const starts[] = {
        "SEVERE: ", "WARNING: ", "INFO: ", "CONFIG: ", "FINE: ", "FINER: ", "FINEST: ", NULL};
    return starts_with_any(line, starts);
}

/* java.util.logging gives "Mar 04, 2026 5:06:07 AM org.shop.Cart pay" a line of its own. */
static bool is_java_heading(struct slice record)
{
    const char *comma = record.length < LOOK_BACK ? memrchr(record.data, ',', record.length) : NULL;
    if (!comma)
        return false;
    struct slice rest = slice_after(record, (size_t)(comma + 1 - record.data));
    int number;
    return reading_take(&rest, ' ') && reading_take_number(&rest, 4, &number) &&
           reading_take(&rest, ' ') && reading_take_number(&rest, 2, &number) &&
           reading_take(&rest, ':') && !contains(rest, "\n") && !contains(rest, ": ");
}

/* The console logger of .NET gives "fail: Shop.Cart[0]" a line of its own, perhaps after a time. */
bool continuation_is_heading(struct slice line)
{
    static const char *const levels[] = {
        "trce: ", "dbug: ", "info: ", "warn: ", "fail: ", "crit: ", NULL};
    const size_t level_length = strlen("fail: ");
    if (!ends_with(line, SLICE("]")) || !decimal_is_digit(line.data[line.length - 2]))
        return false;
    const char *space = memrchr(line.data, ' ', line.length);
    size_t category = space ? (size_t)(space + 1 - line.data) : 0;
    return category >= level_length &&
           starts_with_any(slice_after(line, category - level_length), levels);
}

/* The record's first line, or the empty slice if that is long. */
static struct slice first_line(struct slice record)
{
    const char *end = memchr(record.data, '\n', slice_head(record, LOOK_BACK).length);
    return end ? slice_between(record.data, end)
               : slice_head(record, record.length < LOOK_BACK ? record.length : 0);
}

/* "main.main" or "shop/cart.(*Cart).pay", but also the name of a host or a file. */
static bool may_be_go_function(struct slice line)
{
    return header_word(HEADER_WORD_TAG, line).length == line.length && contains(line, ".") &&
           !ends_with(line, SLICE("."));
}

static bool is_footer(struct slice last, struct slice line)
{
    static const struct {
        const char *start;
        const char *after; /* how the line before it must start */
    } footers[] = {
        {"Node.js v", ""},
        {"note: Some details are", ""},
        {"[SQL: ", ""},
        {"[parameters: ", ""},
        {"(Background on this error", ""},
        {"\"}", "#"},
        {"ClientConnectionId:", ""},
        {"Error Number:", "ClientConnectionId:"},
        {"ClientConnectionId before routing:", ""},
        {"Routing Destination:", "ClientConnectionId "},
    };
    for (size_t i = 0; i < COUNT_OF(footers); i++) {
        if (line.data[0] == footers[i].start[0] &&
            slice_starts_with(line, slice_from_text(footers[i].start)) &&
            slice_starts_with(last, slice_from_text(footers[i].after)))
            return true;
    }
    return false;
}

/* Whether the line is one that is not indented, and that only a trace in progress vouches for. */
static bool goes_on_with_trace(struct slice record, struct slice line)
{
    bool has_priority = record.data[0] == '<';
    if (record.length > LOOK_BACK)
        record = slice_after(record, record.length - LOOK_BACK);
    const char *end = memrchr(record.data, '\n', record.length);
    if (!end)
        return false;
    struct slice last = slice_after(record, (size_t)(end + 1 - record.data));
    struct slice word = header_word(HEADER_WORD_TAG, line);
    if (is_footer(last, line))
        return true;
    if (line.length == 1)
        return line.data[0] == '}' || line.data[0] == ']';
    /* PHP numbers its frames. */
    if (line.data[0] == '#')
        return last.data[0] == '#' && decimal_is_digit(line.data[1]);
    /* Go does not indent the names of functions. */
    if (ends_with(line, SLICE(")")) && memchr(word.data, '(', word.length))
        return last.data[0] == '\t' || slice_starts_with(last, SLICE("goroutine "));
    if (last.data[0] == '\t' && contains(last, ".go:"))
        return slice_starts_with(line, SLICE("exit status ")) ||
               slice_starts_with(line, SLICE("created by ")) || may_be_go_function(line);
    /* Python ends a trace with the exception. Among records with a priority, the lines after that
     * are the rest of its message. */
    return (is_indented(last) ? ends_with(word, SLICE(":")) || word.length == line.length
                              : has_priority) &&
           (contains(record, "Traceback (") || contains(record, "\n  File \""));
}

bool continuation_is_frame(struct slice line)
{
    static const char *const starts[] = {"at ", "File \"", "---> ", "+ Exception Group ", NULL};
    static const char *const places[] = {".go:", ".rb:", ".ex:", ".erl:", ") called at "};
    if (!is_indented(line))
        return false;
    line = slice_trim(slice_head(line, LOOK_BACK));
    bool found = (line.length && starts_with_any(line, starts)) ||
                 (slice_starts_with(line, SLICE("... ")) &&
                  (ends_with(line, SLICE(" more")) || ends_with(line, SLICE(" frames omitted"))));
    for (size_t i = 0; i < COUNT_OF(places) && !found; i++)
        found = contains(line, places[i]);
    return found;
}

/* "Mar  4 05:" is known without being parsed. */
static bool has_usual_start(struct slice line)
{
    return !continuation_may_start(line.data[0]) ||
           (line.length > 9 && line.data[3] == ' ' && line.data[9] == ':' && !is_indented(line) &&
            decimal_is_digit(line.data[8]));
}

/* No line of a trace starts as "level=info" or "INFO done" does. */
static bool starts_with_pair_or_level(struct slice line)
{
    struct slice word = header_word(HEADER_WORD_TAG, line);
    if (word.length < 2 || word.length == line.length)
        return false;
    char last = word.data[word.length - 1];
    return line.data[word.length] == '=' || (last >= 'A' && last <= 'Z');
}

bool continuation_may_be_second(struct slice line)
{
    return !has_usual_start(line) && !starts_with_pair_or_level(line) &&
           (is_indented(line) || starts_trace_part(line) || opens_trace(line) ||
            starts_with_java_level(line) || may_be_go_function(line));
}

static bool starts_with_clock(struct slice text)
{
    int number;
    return reading_take_number(&text, 2, &number) && reading_take(&text, ':') &&
           decimal_span(text) == 2 && reading_take_number(&text, 2, &number) &&
           reading_take(&text, ':') && decimal_span(text) == 2;
}

/* Any sentence may start with "Error", so a level takes capitals or brackets. */
static bool starts_with_level(struct slice text, bool is_bracketed)
{
    struct slice word = reading_take_letters(&text);
    return word.length && text.length && scan_is_one_of(text.data[0], " \t:|]") &&
           (is_bracketed || word.data[word.length - 1] <= 'Z') &&
           level_parse_word(word, &(uint8_t){0});
}

/* Only numbers and bracketed names may come first, as in "250 [main] ERROR". */
static bool has_clock_or_level(struct slice line)
{
    line = slice_head(line, HEADER_REACH);
    for (int part = 0; part < MOST_HEADER_PARTS && line.length; part++) {
        const char *close = line.data[0] == '[' ? memchr(line.data, ']', line.length) : NULL;
        size_t length = close ? (size_t)(close + 1 - line.data) : decimal_span(line);
        struct slice text = close ? slice_trim(slice_after(slice_head(line, length), 1)) : line;
        if (starts_with_clock(text) || starts_with_level(text, close != NULL))
            return true;
        if (length == 0)
            break;
        line = slice_after(line, length);
        reading_take_blanks(&line);
    }
    return false;
}

static bool has_priority_or_date(struct slice record, const struct timestamp_reader *times)
{
    record = slice_head(record, LOOK_BACK);
    const char *end = memchr(record.data, '\n', record.length);
    return record.data[0] == '<' || is_dated(record, times) ||
           (end && is_java_heading(slice_between(record.data, end)));
}

static bool has_header(struct slice record, const struct timestamp_reader *times)
{
    return has_priority_or_date(record, times) || has_clock_or_level(record);
}

/* After "WARNING: slow", "Error: gone" is one more message of the same form. */
static bool is_next_message(struct slice record, struct slice line)
{
    return slice_starts_with(line, SLICE("Error: ")) && reading_take_letters(&record).length &&
           slice_starts_with(record, SLICE(": "));
}

bool continuation_is_stray(struct slice record, struct slice line,
                           const struct timestamp_reader *times)
{
    return !has_usual_start(line) && !continuation_is_heading(line) &&
           (has_priority_or_date(record, times) ||
            (has_clock_or_level(record) && !has_clock_or_level(line))) &&
           !is_dated(line, times);
}

enum continuation continuation_follows(struct slice record, struct slice line,
                                       const struct timestamp_reader *times)
{
    /* A whole object takes nothing more. */
    if (has_usual_start(line) || is_indented(record) ||
        (slice_starts_with(record, SLICE("{\"")) && record.data[record.length - 1] == '}'))
        return CONTINUATION_NONE;
    if (is_indented(line)) {
        if (slice_starts_with(line, SLICE("      ")) && continuation_is_heading(first_line(record)))
            return CONTINUATION_TRACE;
        if (is_dated(line, times))
            return CONTINUATION_NONE;
        return continuation_is_frame(line) ? CONTINUATION_TRACE : CONTINUATION_INDENT;
    }
    if (starts_trace_part(line) || (starts_with_java_level(line) && is_java_heading(record)))
        return CONTINUATION_TRACE;
    if (goes_on_with_trace(record, line))
        return is_dated(line, times) ? CONTINUATION_NONE : CONTINUATION_TRACE;
    /* Zap's trace opens with its first function, after a line that names the caller's file. */
    if (!opens_trace(line))
        return may_be_go_function(line) && contains(first_line(record), ".go:") &&
                       has_header(record, times)
                   ? CONTINUATION_OPENER
                   : CONTINUATION_NONE;
    /* Where records have no header, an exception is more likely the start of something new. */
    if (!has_header(record, times) || is_next_message(record, line))
        return CONTINUATION_NONE;
    /* Java leaves out the frames of an exception that is thrown often. */
    return contains(header_word(HEADER_WORD_TAG, line), ".") ? CONTINUATION_TRACE
                                                             : CONTINUATION_OPENER;
}
