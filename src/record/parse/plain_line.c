#include "record/parse/plain_line.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/scan_inline.h"
#include "record/parse/colours.h"
#include "record/parse/level.h"
#include "record/parse/syslog/header_word.h"
#include "record/parse/syslog/pair_header.h"
#include "record/parse/syslog/vocabulary.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/calendar.h"
#include "record/time/loose_time.h"

/* How far into a line its time and its level may stand. */
enum { REACH = 192, LONGEST_TIME = 64, LONGEST_DATE = 36 };

/* The reading of a line's start, word by word. */
struct scan {
    const struct timestamp_reader *times;
    struct slice text; /* what is still to be read */
    char before;       /* the byte before that */
    int depth;         /* of brackets */
    int plain_words;
    bool may_have_time;
    bool has_time;
    bool has_level;
    int64_t time;
    uint8_t severity;
};

/* A line's end counts as a line feed. */
static char first_of(struct slice text)
{
    return *(text.length ? text.data : "\n");
}

/* A bracket, a bar, or the colon of "05:06:07:ERROR", before a word of any script. */
static size_t find_end_of_time(struct slice text)
{
    size_t end = 0;
    while ((end += scan_for_marks(slice_after(text, end), "]|\n:", false)) < text.length &&
           text.data[end] == ':' &&
           (end + 1 == text.length || (unsigned char)text.data[end + 1] < 'A'))
        end++;
    return end;
}

/* PHP puts the name of its zone between the time and the closing bracket. */
static bool take_time(const struct timestamp_reader *times, struct slice *text, int64_t *time)
{
    /* Much starts like a date, but has no clock. */
    bool has_clock =
        text->length && memchr(text->data, ':', slice_head(*text, LONGEST_DATE).length);
    if (!(has_clock || decimal_span(*text) >= strlen("20260304")) || !loose_time_may_start(*text))
        return false;
    size_t end = find_end_of_time(slice_head(*text, LONGEST_TIME + 1));
    struct slice rest = end < LONGEST_TIME ? slice_head(*text, end) : *text;
    struct loose_time found;
    if (!loose_time_take(times, &rest, &found))
        return false;
    /* With no fraction, a long number may as well be an id. */
    struct slice fraction = slice_after(*text, decimal_span(*text));
    if (found.style == LOOSE_TIME_EPOCH &&
        !(reading_take(&fraction, '.') && decimal_span(fraction) >= 3))
        return false;
    bool is_closed =
        end < slice_head(*text, LONGEST_TIME).length && text->data[end] == ']' && rest.length;
    const struct zone *zone = is_closed ? zone_of_place(rest) : NULL;
    if (zone) {
        rest = slice_between(text->data, rest.data);
        if (!loose_time_take(&(struct timestamp_reader){.zone = zone, .received = times->received},
                             &rest, &found))
            return false;
        rest.data = text->data + end;
    }
    *time = found.time;
    *text = slice_between(rest.data, text->data + text->length);
    if (rest.length == 0)
        reading_take(text, ':');
    return true;
}

bool plain_line_take_time(const struct timestamp_reader *times, struct slice *text, int64_t *time)
{
    struct slice rest = *text;
    int64_t found = 0;
    bool is_bracketed = reading_take(&rest, '[');
    if (is_bracketed)
        reading_take_blanks(&rest);
    if (!take_time(times, &rest, &found) || (is_bracketed && !reading_take(&rest, ']')))
        return false;
    if (is_bracketed) {
        reading_take(&rest, ':');
        reading_take_blanks(&rest);
    }
    *time = found;
    *text = rest;
    return true;
}

/* "E0304 05:06:07.250000", as glog and Kubernetes start a line. */
static bool read_glog(struct scan *scan)
{
    struct slice rest = slice_after(scan->text, 1);
    int month = 0;
    if (decimal_span(slice_head(rest, 5)) != 4 || !reading_take_number(&rest, 2, &month) ||
        month < 1 || month > 12)
        return false;
    char text[LONGEST_TIME] = "Mmm ";
    struct slice clock = slice_head(rest, strlen("04 05:06:07.250000"));
    memcpy(text, calendar_month_abbreviation(month), strlen("Mmm"));
    memcpy(text + strlen("Mmm "), clock.data, clock.length);
    size_t length = strlen("Mmm ") + clock.length;
    scan->has_level = level_parse_letter(slice_head(scan->text, 1), &scan->severity) &&
                      take_time(scan->times, &(struct slice){text, length}, &scan->time);
    return scan->has_time = scan->has_level;
}

/* The "E STORAGE  [conn1]" that follows the time in MongoDB's text. */
static bool read_component(struct scan *scan)
{
    struct slice rest = scan->text;
    struct slice letter = slice_head(rest, 1 + decimal_span(slice_after(rest, 1)));
    rest = slice_after(rest, letter.length);
    if (!reading_take_blanks(&rest) || first_of(rest) > 'Z')
        return false;
    rest = slice_after(rest, header_word(HEADER_WORD_HOST, rest).length);
    return scan->has_level = reading_take_blanks(&rest) && first_of(rest) == '[' &&
                             level_parse_letter(letter, &scan->severity);
}

/* "192.0.2.1 - ann [04/Mar/2026:05:06:07 +0000]", or the "msg=audit(1772600767.250:7)" of auditd.
 * The rest of such a line is a client's text, so it has no level. */
static bool read_access(struct scan *scan)
{
    struct slice rest = scan->text;
    if (rest.length > 4 && rest.data[4] == '=' &&
        (reading_take_text(&rest, SLICE("type=")) || reading_take_text(&rest, SLICE("node=")))) {
        struct slice mark = SLICE(" msg=audit(");
        const char *at = memmem(rest.data, rest.length, mark.data, mark.length);
        if (!at)
            return false;
        rest = slice_head(slice_between(at + mark.length, rest.data + rest.length),
                          strlen("1772600767.250"));
        return scan->has_time = take_time(scan->times, &rest, &scan->time);
    }
    const char *open = memchr(rest.data, '[', rest.length);
    if (!open || open == rest.data || open[-1] != ' ')
        return false;
    struct slice client = slice_between(rest.data, open);
    rest = slice_after(rest, client.length);
    if (rest.length <= strlen("[04/Mar/") || rest.data[3] != '/' || rest.data[7] != '/')
        return false;
    bool is_sentence = !memmem(client.data, client.length, "- ", 2) &&
                       reading_take_letters(&client).length && first_of(client) == ' ';
    return scan->has_time = !is_sentence && plain_line_take_time(scan->times, &rest, &scan->time);
}

/* The levels that only some program's own phrase shows, and the labels after which PostgreSQL
 * quotes a client's text. */
static bool take_phrase(struct scan *scan)
{
    enum { NO_LEVEL = SEVERITY_COUNT };
    static const struct {
        const char *text;
        uint8_t severity;
    } phrases[] = {
        {"PHP Fatal error:", SEVERITY_CRIT},
        {"PHP Parse error:", SEVERITY_ERR},
        {"PHP Recoverable fatal error:", SEVERITY_ERR},
        {"PHP Catchable fatal error:", SEVERITY_ERR},
        {"PHP Warning:", SEVERITY_WARNING},
        {"PHP Notice:", SEVERITY_NOTICE},
        {"Fatal error:", SEVERITY_CRIT},
        {"fatal error:", SEVERITY_CRIT},
        {"LOG:  ", SEVERITY_INFO},
        {"fail: ", SEVERITY_ERR},
        {"STATEMENT:  ", NO_LEVEL},
        {"DETAIL:  ", NO_LEVEL},
        {"HINT:  ", NO_LEVEL},
        {"CONTEXT:  ", NO_LEVEL},
        {"QUERY:  ", NO_LEVEL},
    };
    /* php-fpm passes on all that PHP writes as a notice. */
    if (first_of(scan->text) == 'N' &&
        reading_take_text(&scan->text, SLICE("NOTICE: PHP message:")))
        reading_take_blanks(&scan->text);
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (first_of(scan->text) == phrases[i].text[0] &&
            reading_take_text(&scan->text, slice_from_text(phrases[i].text))) {
            scan->severity = phrases[i].severity;
            scan->has_level = scan->severity != NO_LEVEL;
            return true;
        }
    }
    return false;
}

static bool is_word_byte(char byte)
{
    return (header_word_allows(HEADER_WORD_HOST, byte) && byte != ':') ||
           (unsigned char)byte >= 0x80;
}

/* In "[alert] INFO " or "[alert] [INFO]", the first word names a thread or a logger. `rest` starts
 * at its closing bracket. An "ALERT" there more likely starts the sentence. */
static void prefer_next_level(struct slice rest, uint8_t *severity)
{
    if (!reading_take(&rest, ']'))
        return;
    reading_take_blanks(&rest);
    bool is_bracketed = reading_take(&rest, '[');
    if (!isupper((unsigned char)first_of(rest)))
        return;
    struct slice word = reading_take_letters(&rest);
    if (is_bracketed)
        reading_take_blanks(&rest);
    uint8_t next = 0;
    if (isupper((unsigned char)word.data[word.length - 1]) &&
        (is_bracketed ? first_of(rest) == ']' : scan_is_one_of(first_of(rest), " \t:")) &&
        level_parse_word(word, &next) && next >= SEVERITY_CRIT)
        *severity = next;
}

/* Whether the word just taken is a level. A bare "error" may start any sentence, so it takes
 * capitals, or marks around it. Alerts and emergencies take more than a colon or capitals alone. */
static bool read_level(struct scan *scan, struct slice word)
{
    struct slice rest = scan->text;
    char next = first_of(rest);
    if (next == '=' && (slice_equals(word, SLICE("level")) || slice_equals(word, SLICE("lvl")))) {
        rest = slice_after(rest, 1);
        reading_take(&rest, '"');
        return scan->has_time && scan->plain_words == 0 &&
               level_parse_word(reading_take_letters(&rest), &scan->severity);
    }
    /* Monolog puts its channel first, as in "shop.ERROR:". */
    const char *dot = next == ':' ? memrchr(word.data, '.', word.length) : NULL;
    if (dot)
        word = slice_between(dot + 1, rest.data);
    /* Some put the thread first, as in "[main/WARN]". */
    if (word.length < 3 || scan_is_one_of(scan->before, "=\\'") ||
        (scan->before == '/' && !(scan->depth && next == ']')))
        return false;
    bool is_column = scan->has_time && slice_starts_with(rest, SLICE("  "));
    reading_take_blanks(&rest);
    bool is_capitals = isupper((unsigned char)word.data[word.length - 2]);
    bool is_enclosed =
        (scan_is_one_of(scan->before, "[<:") && scan_is_one_of(first_of(rest), "]>")) ||
        (scan_is_one_of(scan->before, "\t|") && scan_is_one_of(next, "\t|"));
    bool is_label = next == ':' && scan->plain_words == 0 && scan->depth == 0;
    bool is_marked =
        is_capitals
            ? (scan->depth ? scan_is_one_of(next, " :|]),/") : scan_is_one_of(next, " \t:|[>"))
            : !dot && scan->plain_words == 0 &&
                  (is_enclosed || is_column || (is_label && slice_starts_with(rest, SLICE(": "))));
    uint8_t severity = 0;
    if (!is_marked || !level_parse_word(word, &severity) ||
        (severity < SEVERITY_CRIT && !is_enclosed &&
         !(is_capitals && (scan->has_time || is_label))))
        return false;
    if (!is_capitals && scan->before == '[')
        prefer_next_level(rest, &severity);
    scan->severity = severity;
    return true;
}

/* Whether the line's sentence has begun with the word just taken. After a time, one word may still
 * be the name of a logger. */
static bool starts_sentence(struct scan *scan, struct slice word)
{
    struct slice after_letters = word;
    reading_take_letters(&after_letters);
    bool is_letters = after_letters.length == 0;
    if (scan->depth || ((is_letters || scan->has_level) && word.length == 1) ||
        (scan->before == ':' && !scan->has_level))
        return false;
    scan->may_have_time &= !is_letters;
    struct slice rest = scan->text;
    if (!reading_take(&rest, ' '))
        return false;
    bool goes_on = isalnum((unsigned char)first_of(rest));
    if (goes_on && !scan->has_time &&
        (is_letters || !decimal_is_digit(rest.data[0]) || decimal_span(word) < word.length))
        return true;
    if (!is_letters)
        return false;
    enum word_class class = vocabulary_classify(word);
    if (class == WORD_STREAM || !(goes_on || (first_of(rest) == '[' && class != WORD_UNKNOWN)))
        return false;
    return class >= WORD_PROSE || ++scan->plain_words > 1;
}

/* Takes a time or a word. False if nothing more is to be found. */
static bool take_word(struct scan *scan)
{
    if (scan->may_have_time && scan->text.data[0] <= 'Z' && scan_is_one_of(scan->before, " \t[|") &&
        take_time(scan->times, &scan->text, &scan->time)) {
        scan->has_time = true;
        scan->may_have_time = false;
        scan->before = scan->text.data[-1];
        return !scan->has_level;
    }
    if (!scan->has_level && take_phrase(scan))
        return false;
    struct slice word = header_word(HEADER_WORD_HOST, scan->text);
    word = slice_head(word, scan_for_marks(scan->text, ":", true));
    while (word.length < scan->text.length && is_word_byte(word.data[word.length]))
        word.length++;
    scan->text = slice_after(scan->text, word.length);
    /* The seconds of "05:06:07,250". */
    if (scan->before == ':' && decimal_is_digit(word.data[0]) && reading_take(&scan->text, ','))
        scan->text = slice_after(scan->text, decimal_span(scan->text));
    if (!scan->has_level && read_level(scan, word))
        scan->has_level = true;
    else if (starts_sentence(scan, word))
        return false;
    scan->before = 'a';
    return scan->may_have_time || !scan->has_level;
}

static void read_words(struct scan *scan)
{
    while (scan->text.length && scan->text.data[0] != '"') {
        char byte = scan->text.data[0];
        if (is_word_byte(byte)) {
            if (!take_word(scan))
                return;
            continue;
        }
        scan->depth += byte == '[' || byte == '(' || byte == '{';
        scan->depth -= scan->depth && (byte == ']' || byte == ')' || byte == '}');
        /* A level may be padded inside its brackets. */
        if (byte != ' ' || scan->before != '[')
            scan->before = byte;
        scan->text = slice_after(scan->text, 1);
    }
}

/* `is_dated` says that a time stands right before `text`. */
static struct scan scan_line(const struct timestamp_reader *times, struct slice text, bool is_dated)
{
    char room[REACH];
    struct scan scan = {.times = times,
                        .text = slice_head(text, REACH),
                        .before = *(is_dated ? text.data - 1 : " "),
                        .may_have_time = !is_dated};
    if (text.length && memchr(text.data, '\033', scan.text.length))
        scan.text = colours_remove(slice_head(text, 2 * sizeof room), room, sizeof room);
    if (scan.text.length && !read_glog(&scan) && !(is_dated && read_component(&scan)) &&
        !read_access(&scan)) {
        scan.has_time = is_dated;
        read_words(&scan);
    }
    scan.text = (struct slice){0};
    return scan;
}

/* Gives what follows a leading time, or the whole message. */
static struct slice read_line(const struct timestamp_reader *times, int64_t latest,
                              struct record *record)
{
    struct slice rest = record->message;
    bool has_time = plain_line_take_time(times, &rest, &record->time);
    struct scan scan = scan_line(times, rest, has_time);
    if (!has_time && scan.has_time && scan.time <= latest)
        record->time = scan.time;
    if (scan.has_level)
        record->severity = scan.severity;
    return rest;
}

void plain_line_read(const struct timestamp_reader *times, int64_t latest, struct record *record)
{
    read_line(times, latest, record);
}

/* "update-alternatives TIME: ", "Start-Date: TIME" or "Log started: TIME" */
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
        return words == 0 && taken.data[taken.length - 1] == ':';
    }
    return false;
}

void plain_line_read_from_file(const struct timestamp_reader *times, int64_t latest,
                               struct record *record)
{
    struct slice rest = read_line(times, latest, record);
    int64_t time = 0;
    if (rest.length == record->message.length && follows_label(times, rest, &time) &&
        time <= latest)
        record->time = time;
    if (rest.length)
        record->message = rest;
}

/* Most messages show by their first bytes that they start with no time. */
static bool may_be_dated(struct slice text)
{
    if (text.length < strlen("2026-03-04 05:06:07"))
        return false;
    const char *at = text.data + (text.data[0] == '[');
    return decimal_is_digit(at[1])
               ? scan_is_one_of(at[4], "-/") || scan_is_one_of(at[2], "-/") || at[8] == ':'
               : at != text.data && at[3] == ' ';
}

/* "INFO:" or "[DEBUG]" */
static bool may_start_with_level(struct slice text)
{
    reading_take(&text, '[');
    return text.length > 2 && isupper((unsigned char)text.data[2]);
}

void plain_line_read_wrapped(const struct timestamp_reader *times, struct record *record)
{
    struct slice rest = record->message;
    uint8_t given = record->severity;
    if (first_of(rest) >= 'a' && pair_header_may_start(rest)) {
        pair_header_read_wrapped(times, record);
    } else if (may_be_dated(rest) || (given == SEVERITY_ERR && may_start_with_level(rest))) {
        bool is_dated = plain_line_take_time(times, &rest, &(int64_t){0});
        struct scan scan = scan_line(times, rest, is_dated);
        /* Docker calls all of stderr an error, where many programs write their chatter too. */
        if (scan.has_level &&
            (scan.has_time || (given == SEVERITY_ERR && scan.severity >= SEVERITY_INFO)))
            record->severity = scan.severity;
    }
    /* One program's emergency is not the system's, which is written to every terminal. */
    if (record->severity < SEVERITY_CRIT && record->severity != given)
        record->severity = SEVERITY_CRIT;
}
