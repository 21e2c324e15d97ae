#include "record/time/loose_time.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/scan_inline.h"
#include "record/reading.h"
#include "record/time/calendar.h"
#include "record/time/zone_abbreviation.h"

enum { EARLIEST_YEAR = 1970, LATEST_YEAR = 2099, EPOCH_DIGITS = 10, MOST_EPOCH_DIGITS = 19 };
enum { COMPACT_DATE_DIGITS = 8, LOWER_CASE = 0x20 };
enum { LONGEST_MONTH = sizeof "september" - 1, LONGEST_FOREIGN_MONTH = 5 };
enum { MOST_BEFORE_MINUTES = 48 };

struct parts {
    int year; /* 0 if none was written */
    int month;
    int day;
    bool may_swap;   /* the month and the day */
    bool is_compact; /* ISO 8601 with no separators */
    enum loose_time_style style;
    int64_t clock;
    bool has_offset;
    int32_t offset;
    struct slice zone;
};

ALWAYS_INLINE bool take_one_of(struct slice *text, const char *bytes)
{
    if (text->length == 0 || !scan_is_one_of(text->data[0], bytes))
        return false;
    *text = slice_after(*text, 1);
    return true;
}

/* A whole number of `least` to `most` digits. */
ALWAYS_INLINE bool take_digits(struct slice *text, size_t least, size_t most, int *number)
{
    size_t count = 0;
    int value = 0;
    for (; count <= most && count < text->length && decimal_is_digit(text->data[count]); count++)
        value = value * 10 + (text->data[count] - '0');
    if (count < least || count > most)
        return false;
    *number = value;
    *text = slice_after(*text, count);
    return true;
}

static bool is_at_end(struct slice text)
{
    take_one_of(&text, ":,");
    return text.length == 0 || text.data[0] == '%' || reading_take_blanks(&text);
}

/* Takes three letters or more of one of the names, and gives its number from 1, or else 0. */
static int take_name(struct slice *text, const char *const *names, int count)
{
    struct slice rest = *text;
    struct slice word = reading_take_letters(&rest);
    for (int i = 0; i < count && word.length >= 3 && word.length <= LONGEST_MONTH; i++) {
        if ((word.data[0] | LOWER_CASE) == names[i][0] &&
            (word.data[1] | LOWER_CASE) == names[i][1] &&
            strncasecmp(names[i], word.data, word.length) == 0) {
            *text = rest;
            return i + 1;
        }
    }
    return 0;
}

static void skip_weekday(struct slice *text)
{
    static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday"};
    struct slice initial = *text;
    if (take_one_of(&initial, "MTWFSmtwfs") && take_name(text, names, COUNT_OF(names))) {
        reading_take(text, ',');
        reading_take_blanks(text);
    }
}

ALWAYS_INLINE bool take_separator(struct slice *text)
{
    bool mark = take_one_of(text, "-/.:,_");
    return reading_take_blanks(text) || mark;
}

/* Some libraries abbreviate the month in the system's language. These differ from the English. */
static int find_foreign_month(struct slice word)
{
    static const char *const names[] = {" ene gen janv ",
                                        " fev f\xc3\xa9vr ",
                                        " m\xc3\xa4r m\xe4r m?r mrz mrt mars ",
                                        " abr avr ",
                                        " mai mei maj mag ",
                                        " giu juin ",
                                        " lug juil ",
                                        " ago ao\xc3\xbbt ",
                                        " set ",
                                        " okt ott out ",
                                        "",
                                        " dez dic des d\303\251c "};
    char wanted[LONGEST_FOREIGN_MONTH + sizeof "  "] = " ";
    for (size_t i = 0; i < word.length; i++)
        wanted[i + 1] = (char)tolower((unsigned char)word.data[i]);
    wanted[word.length + 1] = ' ';
    for (int i = 0; i < (int)COUNT_OF(names); i++) {
        if (strstr(names[i], wanted))
            return i + 1;
    }
    return 0;
}

static bool take_month_name(struct slice *text, struct parts *parts)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    struct slice word = {text->data, 0};
    while (word.length < text->length && word.length < LONGEST_MONTH &&
           (unsigned char)text->data[word.length] >= '?' && text->data[word.length] != '_')
        word.length++;
    /* A number follows any month, which spares most words the search. */
    struct slice rest = slice_after(*text, word.length);
    parts->month = 0;
    if (word.length >= 3 && take_separator(&rest) && decimal_span(slice_head(rest, 1))) {
        parts->month = take_name(text, names, COUNT_OF(names));
        if (parts->month == 0 && word.length <= LONGEST_FOREIGN_MONTH &&
            (parts->month = find_foreign_month(word)) != 0)
            *text = slice_after(*text, word.length);
    }
    parts->style = parts->month ? LOOSE_TIME_SYSLOG : LOOSE_TIME_DIGITS;
    return parts->month != 0;
}

static bool take_month(struct slice *text, struct parts *parts)
{
    parts->style = LOOSE_TIME_DIGITS;
    return take_digits(text, 1, 2, &parts->month) || take_month_name(text, parts);
}

static bool take_day(struct slice *text, struct parts *parts)
{
    return take_digits(text, 1, 2, &parts->day);
}

static bool take_year(struct slice *text, struct parts *parts)
{
    return take_digits(text, 4, 4, &parts->year) && parts->year != 0;
}

static bool take_compact_date(struct slice *text, struct parts *parts)
{
    parts->is_compact = true;
    parts->style = LOOSE_TIME_SYSLOG;
    return reading_take_number(text, 4, &parts->year) && parts->year != 0 &&
           reading_take_number(text, 2, &parts->month) &&
           reading_take_number(text, 2, &parts->day) && take_one_of(text, "Tt");
}

/* The commonest date, "2026-03-04 " before a digit, in a few steps. */
static bool take_iso_date(struct slice *text, struct parts *parts)
{
    const char *at = text->data;
    int numbers[3];
    if (text->length <= strlen("2026-03-04 ") || at[0] != '2' || at[1] != '0' ||
        !timestamp_read_three_pairs(at + 2, '-', numbers) || (at[10] != ' ' && at[10] != 'T') ||
        !decimal_is_digit(at[11]))
        return false;
    parts->year = 2000 + numbers[0];
    parts->month = numbers[1];
    parts->day = numbers[2];
    parts->style = at[10] == 'T' ? LOOSE_TIME_SYSLOG : LOOSE_TIME_DIGITS;
    *text = slice_after(*text, strlen("2026-03-04 "));
    return true;
}

/* Also takes the separator between the date and the clock. */
static bool take_date(struct slice *text, struct parts *parts)
{
    if (take_iso_date(text, parts))
        return true;
    size_t digits = decimal_span(slice_head(*text, COMPACT_DATE_DIGITS));
    if (digits == COMPACT_DATE_DIGITS)
        return take_compact_date(text, parts);
    if (digits == 0)
        return take_month_name(text, parts) && take_separator(text) && take_day(text, parts) &&
               take_separator(text) &&
               (decimal_span(*text) != 4 || (take_year(text, parts) && take_separator(text)));
    if (digits == 4) {
        if (!take_year(text, parts) || !take_separator(text) || !take_month(text, parts) ||
            !take_separator(text) || !take_day(text, parts))
            return false;
        if (!take_one_of(text, "Tt"))
            return take_separator(text);
        parts->style = LOOSE_TIME_SYSLOG;
        return true;
    }
    if (!take_day(text, parts))
        return false;
    bool dotted = slice_starts_with(*text, SLICE("."));
    if (!take_separator(text) || !take_month(text, parts))
        return false;
    parts->may_swap = parts->style == LOOSE_TIME_DIGITS && !dotted;
    return take_separator(text) && take_year(text, parts) && take_separator(text);
}

static int64_t take_fraction(struct slice *text)
{
    struct slice rest = *text;
    if (!take_one_of(&rest, ".,:") || decimal_span(slice_head(rest, 1)) == 0)
        return 0;
    *text = rest;
    return reading_take_fraction(text);
}

static void apply_half_of_day(struct slice *text, int *hour)
{
    struct slice rest = *text;
    reading_take_blanks(&rest);
    if (rest.length < 2 || rest.data[1] != 'M')
        return;
    struct slice word = reading_take_letters(&rest);
    bool afternoon = slice_equals(word, SLICE("PM"));
    if ((!afternoon && !slice_equals(word, SLICE("AM"))) || *hour > 12 ||
        !(is_at_end(rest) || rest.data[0] == '.'))
        return;
    *hour = *hour % 12 + (afternoon ? 12 : 0);
    *text = rest;
}

/* The hour, the minute and the second. The first branch is a shortcut for the usual form. */
static bool take_clock_numbers(struct slice *text, bool is_compact, int numbers[3])
{
    size_t usual = strlen("05:06:07");
    if (text->length > usual && !decimal_is_digit(text->data[usual]) &&
        timestamp_read_three_pairs(text->data, ':', numbers)) {
        *text = slice_after(*text, usual);
        return true;
    }
    if (is_compact && decimal_span(slice_head(*text, 7)) == 6)
        return reading_take_number(text, 2, &numbers[0]) &&
               reading_take_number(text, 2, &numbers[1]) &&
               reading_take_number(text, 2, &numbers[2]);
    return take_digits(text, 1, 2, &numbers[0]) && reading_take(text, ':') &&
           take_digits(text, 2, 2, &numbers[1]) && reading_take(text, ':') &&
           take_digits(text, 2, 2, &numbers[2]);
}

static bool take_clock(struct slice *text, struct parts *parts)
{
    int numbers[3];
    if (!take_clock_numbers(text, parts->is_compact, numbers))
        return false;
    int hour = numbers[0];
    int minute = numbers[1];
    int second = numbers[2];
    int64_t fraction = take_fraction(text);
    size_t before = text->length;
    apply_half_of_day(text, &hour);
    bool is_twelve_hour = text->length < before;
    /* Cisco's call managers write the fraction after "PM", and Huawei a counter after it. */
    if (fraction == 0 && is_twelve_hour)
        fraction = take_fraction(text);
    else if (slice_starts_with(*text, SLICE(".")))
        take_fraction(text);
    parts->clock = hour * HOUR + minute * MINUTE + second * SECOND + fraction;
    return hour < 24 && minute < 60 && second <= 60;
}

static void take_offset(struct slice *text, struct parts *parts)
{
    struct slice rest = *text;
    bool apart = reading_take_blanks(&rest);
    bool named = reading_take_text(&rest, SLICE("UTC")) || reading_take_text(&rest, SLICE("GMT"));
    size_t before = rest.length;
    int32_t offset = 0;
    if (!(take_one_of(&rest, apart ? "Z" : "Zz") || reading_take_offset(&rest, &offset)) ||
        !is_at_end(rest))
        return;
    /* On its own, "-10" may start the message. */
    if (apart && !named && before - rest.length < strlen("+hhmm") &&
        !slice_starts_with(rest, SLICE(":")))
        return;
    parts->has_offset = true;
    parts->offset = offset;
    *text = rest;
}

static void take_zone(struct slice *text, struct parts *parts)
{
    struct slice rest = *text;
    reading_take_blanks(&rest);
    if (take_one_of(&rest, "+-ZzUG"))
        take_offset(text, parts);
    rest = *text;
    reading_take_blanks(&rest);
    struct slice name = reading_take_letters(&rest);
    if (name.length && (zone_abbreviation_is_known(name) || slice_equals(name, SLICE("DST"))) &&
        is_at_end(rest)) {
        parts->zone = name;
        *text = rest;
    }
}

/* As in "2000 files copied". */
static bool is_counted(struct slice text)
{
    reading_take_blanks(&text);
    struct slice noun = reading_take_letters(&text);
    if (noun.length == 0 || !islower((unsigned char)noun.data[0]) || !reading_take_gap(&text))
        return false;
    reading_take_letters(&text);
    return !take_one_of(&text, ":[%");
}

static bool take_late_year(struct slice *text, int64_t received, struct parts *parts)
{
    struct slice rest = *text;
    int year = 0;
    if (!reading_take_blanks(&rest) || !take_digits(&rest, 4, 4, &year) || !is_at_end(rest) ||
        year < EARLIEST_YEAR || year > LATEST_YEAR)
        return false;
    if (abs(year - calendar_from_time(received).year) > 1 && is_counted(rest))
        return false;
    parts->year = year;
    *text = rest;
    return true;
}

static bool find_midnight(const struct timestamp_reader *reader, const struct parts *parts,
                          int64_t *midnight)
{
    if (parts->year == 0)
        return timestamp_nearest_midnight(reader, parts->month, parts->day, parts->clock, midnight);
    bool found = calendar_is_date(parts->year, parts->month, parts->day);
    if (found)
        *midnight = calendar_days(parts->year, parts->month, parts->day) * DAY;
    int other_month = parts->day;
    int other_day = parts->month;
    if (!parts->may_swap || !calendar_is_date(parts->year, other_month, other_day))
        return found;
    int64_t other = calendar_days(parts->year, other_month, other_day) * DAY;
    if (!found || llabs(other - reader->received) < llabs(*midnight - reader->received))
        *midnight = other;
    return true;
}

static bool take_calendar_time(const struct timestamp_reader *reader, struct slice *text,
                               struct loose_time *found)
{
    struct parts parts = {0};
    if (decimal_span(slice_head(*text, 1)) == 0)
        skip_weekday(text);
    if (!take_date(text, &parts) || !take_clock(text, &parts))
        return false;
    take_zone(text, &parts);
    if (parts.year == 0 && take_late_year(text, reader->received, &parts) && !parts.zone.length)
        take_zone(text, &parts);
    int64_t midnight = 0;
    if (!find_midnight(reader, &parts, &midnight))
        return false;
    int64_t local = midnight + parts.clock;
    if (parts.has_offset ||
        zone_abbreviation_offset(parts.zone, reader->zone, local, &parts.offset)) {
        found->time = local - parts.offset * SECOND;
        found->has_zone = true;
    } else {
        found->time = zone_local_to_time(reader->zone, local, reader->received);
        found->unknown_zone = parts.zone;
    }
    found->style = parts.style;
    return calendar_is_in_range(found->time);
}

/* From 2001 to 2065. */
static bool take_epoch(struct slice *text, struct loose_time *found)
{
    if (text->length < EPOCH_DIGITS || !decimal_is_digit(text->data[4]))
        return false;
    size_t count = decimal_span(slice_head(*text, MOST_EPOCH_DIGITS + 1));
    uint64_t seconds = 0;
    if (count < EPOCH_DIGITS || (count - EPOCH_DIGITS) % 3 != 0 || text->data[0] == '0' ||
        !decimal_parse(slice_head(*text, EPOCH_DIGITS), UINT64_C(2999999999), &seconds))
        return false;
    *text = slice_after(*text, EPOCH_DIGITS);
    found->time = (int64_t)seconds * SECOND +
                  (count > EPOCH_DIGITS ? reading_take_fraction(text) : take_fraction(text));
    found->style = LOOSE_TIME_EPOCH;
    return true;
}

bool loose_time_may_start(struct slice text)
{
    size_t digits = decimal_span(slice_head(text, EPOCH_DIGITS));
    if (digits > 0)
        return digits <= 2 || digits == 4 || digits == COMPACT_DATE_DIGITS ||
               digits == EPOCH_DIGITS;
    if (text.length == 0 || !memchr(text.data, ':', slice_head(text, MOST_BEFORE_MINUTES).length))
        return false;
    struct parts parts;
    skip_weekday(&text);
    return decimal_span(slice_head(text, 1)) > 0 || take_month_name(&text, &parts);
}

bool loose_time_take(const struct timestamp_reader *reader, struct slice *text,
                     struct loose_time *found)
{
    struct slice rest = *text;
    *found = (struct loose_time){0};
    if (!(take_epoch(&rest, found) || take_calendar_time(reader, &rest, found)) || !is_at_end(rest))
        return false;
    reading_take(&rest, ',');
    reading_take_blanks(&rest);
    found->ends_in_colon = is_at_end(rest) && reading_take(&rest, ':');
    reading_take_blanks(&rest);
    *text = rest;
    return true;
}
