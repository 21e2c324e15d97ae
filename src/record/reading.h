/* The steps that parsers share. Each takes something from the front of `text` and returns true, or
 * leaves `text` as it was. */
#pragma once

#include "base/decimal.h"
#include "base/slice.h"

static inline bool reading_take(struct slice *text, char byte)
{
    if (text->length == 0 || text->data[0] != byte)
        return false;
    *text = slice_after(*text, 1);
    return true;
}

/* The space after a word, which the last word does without. */
static inline bool reading_take_gap(struct slice *text)
{
    return text->length == 0 || reading_take(text, ' ');
}

/* One space or tab, or more. */
static inline bool reading_take_blanks(struct slice *text)
{
    bool taken = false;
    while (reading_take(text, ' ') || reading_take(text, '\t'))
        taken = true;
    return taken;
}

static inline bool reading_take_text(struct slice *text, struct slice wanted)
{
    if (!slice_starts_with(*text, wanted))
        return false;
    *text = slice_after(*text, wanted.length);
    return true;
}

static inline bool reading_take_bom(struct slice *text)
{
    return reading_take_text(text, SLICE("\xef\xbb\xbf"));
}

/* The ASCII letters at the front, which may be none. */
static inline struct slice reading_take_letters(struct slice *text)
{
    size_t count = 0;
    while (count < text->length && (text->data[count] | 0x20) >= 'a' &&
           (text->data[count] | 0x20) <= 'z')
        count++;
    struct slice letters = slice_head(*text, count);
    *text = slice_after(*text, count);
    return letters;
}

/* The digits after a second's decimal point, as microseconds. */
static inline int64_t reading_take_fraction(struct slice *text)
{
    static const int32_t worth[] = {0, 100000, 10000, 1000, 100, 10, 1};
    size_t count = 0;
    int32_t digits = 0;
    for (; count < 6 && count < text->length && decimal_is_digit(text->data[count]); count++)
        digits = digits * 10 + (text->data[count] - '0');
    *text = slice_after(*text, count);
    *text = slice_after(*text, decimal_span(*text));
    return digits * worth[count];
}

/* One digit or more, up to `most_digits`, which is at most 9. */
static inline bool reading_take_number(struct slice *text, size_t most_digits, int *number)
{
    struct slice digits = slice_head(*text, most_digits);
    size_t count = 0;
    *number = 0;
    while (count < digits.length && decimal_is_digit(digits.data[count]))
        *number = *number * 10 + (digits.data[count++] - '0');
    *text = slice_after(*text, count);
    return count > 0;
}

/* "+02:00", "-0330", "+02" or "+00:19:32", as seconds east of UTC. */
static inline bool reading_take_offset(struct slice *text, int32_t *offset)
{
    struct slice rest = *text;
    bool west = reading_take(&rest, '-');
    int hours = 0;
    if (!(west || reading_take(&rest, '+')) || !reading_take_number(&rest, 2, &hours) || hours > 24)
        return false;
    int32_t seconds = hours * 3600;
    for (int unit = 60; unit > 0; unit /= 60) {
        struct slice next = rest;
        reading_take(&next, ':');
        if (next.length < 2 || next.data[0] < '0' || next.data[0] > '5' ||
            !decimal_is_digit(next.data[1]))
            break;
        seconds += ((next.data[0] - '0') * 10 + (next.data[1] - '0')) * unit;
        rest = slice_after(next, 2);
    }
    *offset = west ? -seconds : seconds;
    *text = rest;
    return true;
}
