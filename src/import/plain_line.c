#include "import/plain_line.h"

#include "base/memory.h"
#include "record/parse/level.h"
#include "record/parse/syslog/header_word.h"
#include "record/reading.h"
#include "record/time/loose_time.h"

/* How far into a line its time may stand. */
enum { REACH = 256, LONGEST_TIME = 64, LEVEL_REACH = 64 };

/* Gives all before the first of `marks`, if that is near. */
static struct slice up_to(struct slice text, const char *marks)
{
    for (size_t i = 0; i < text.length && i < LONGEST_TIME; i++) {
        if (strchr(marks, text.data[i]))
            return slice_head(text, i);
    }
    return (struct slice){0};
}

static bool is_time(const struct timestamp_reader *times, struct slice text, int64_t *time)
{
    struct loose_time found;
    if (!loose_time_may_start(text) || !loose_time_take(times, &text, &found) || text.length)
        return false;
    *time = found.time;
    return true;
}

bool plain_line_take_time(const struct timestamp_reader *times, struct slice *text, int64_t *time)
{
    struct slice rest = *text;
    if (reading_take(&rest, '[')) {
        struct slice inside = up_to(rest, "]");
        if (!is_time(times, slice_trim(inside), time))
            return false;
        *text = slice_after(rest, inside.length + 1);
        reading_take(text, ':');
        reading_take_blanks(text);
        return true;
    }
    struct loose_time found;
    if (!loose_time_may_start(rest) || !loose_time_take(times, &rest, &found))
        return false;
    /* With no fraction, a long number may as well be an id. */
    if (found.style == LOOSE_TIME_EPOCH &&
        !slice_starts_with(slice_after(*text, decimal_span(*text)), SLICE(".")))
        return false;
    *time = found.time;
    *text = rest;
    return true;
}

/* "update-alternatives TIME: ", "Start-Date: TIME", "Log started: TIME", "INFO TIME ", or Redis's
 * "1234:M TIME ". */
static bool follows_label(const struct timestamp_reader *times, struct slice text, int64_t *time)
{
    for (int words = 0; words < 2; words++) {
        struct slice word = header_word(HEADER_WORD_TAG, text);
        text = slice_after(text, word.length);
        if (word.length == 0 || !reading_take_blanks(&text))
            return false;
        struct slice rest = text;
        if (!plain_line_take_time(times, &rest, time))
            continue;
        struct slice taken = slice_trim(slice_between(text.data, rest.data));
        if (word.data[word.length - 1] == ':')
            return rest.length == 0;
        if (words == 0 && decimal_is_digit(word.data[0]) && memchr(word.data, ':', word.length))
            return true;
        return words == 0 &&
               (taken.data[taken.length - 1] == ':' || level_parse(word, &(uint8_t){0}));
    }
    return false;
}

/* A program that was run on a terminal may have coloured its time. */
static bool is_coloured_time(const struct timestamp_reader *times, struct slice text, int64_t *time)
{
    char plain[LONGEST_TIME];
    size_t length = 0;
    for (text = slice_head(text, REACH); text.length && length < sizeof plain;
         text = slice_after(text, 1)) {
        if (slice_starts_with(text, SLICE("\033[")) && up_to(text, "m").length)
            text = slice_after(text, up_to(text, "m").length);
        else
            plain[length++] = text.data[0];
    }
    return length && plain_line_take_time(times, &(struct slice){plain, length}, time);
}

static bool find_inner_time(const struct timestamp_reader *times, struct slice text, int64_t *time)
{
    static const char *const marks[][2] = {
        {" [", "]"}, {"time=\"", "\""}, {"time=", " "}, {"ts=", " "}, {"msg=audit(", ":"}};
    if (text.data[0] == '\033' ? is_coloured_time(times, text, time)
                               : follows_label(times, text, time))
        return true;
    text = slice_head(text, REACH);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t length = strlen(marks[i][0]);
        const char *at = memmem(text.data, text.length, marks[i][0], length);
        if (at && (at == text.data || *at == ' ' || at[-1] == ' ') &&
            is_time(times, up_to(slice_between(at + length, text.data + text.length), marks[i][1]),
                    time))
            return true;
    }
    return false;
}

/* "ERROR" or "[core:error]", among the names and marks before the first plain words. A bare "error"
 * may start any sentence. */
static void read_level(struct slice text, struct record *record)
{
    text = slice_head(text, LEVEL_REACH);
    for (int plain_words = 0; text.length && plain_words < 2;) {
        struct slice word = reading_take_letters(&text);
        if (text.length == 0)
            return;
        char next = text.data[0];
        bool is_marked =
            word.length > 2 && (next == ']' || (word.data[1] <= 'Z' && strchr(" :|", next)));
        if (is_marked && level_parse(word, &record->severity))
            return;
        plain_words += word.length && next == ' ';
        text = slice_after(text, 1);
    }
}

void plain_line_read(const struct timestamp_reader *times, int64_t latest, struct record *record)
{
    struct slice rest = record->message;
    int64_t time = 0;
    if (plain_line_take_time(times, &rest, &record->time)) {
        if (rest.length)
            record->message = rest;
    } else if (rest.length && find_inner_time(times, rest, &time) && time <= latest) {
        record->time = time;
    }
    read_level(record->message, record);
}
