#include "base/duration.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/memory.h"

#define LONGEST (36500 * DAY)

/* Longest first. Each unit's names are a list, the one for writing first. */
static const struct unit {
    int64_t length;
    const char *names;
} units[] = {
    {365 * DAY, "y year years"},           {30 * DAY, "mo month months"},
    {7 * DAY, "w week weeks weekly"},      {DAY, "d day days daily"},
    {HOUR, "h hr hour hours hourly"},      {MINUTE, "m min mins minute minutes"},
    {SECOND, "s sec secs second seconds"}, {MILLISECOND, "ms"},
};

static int64_t unit_length(struct slice word)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        struct slice names = slice_from_text(units[i].names);
        for (struct slice name; (name = slice_next_item(&names)).length;) {
            if (name.length == word.length && strncasecmp(name.data, word.data, word.length) == 0)
                return units[i].length;
        }
    }
    return 0;
}

/* Takes a number and its unit off the front, and gives their product, or -1. */
static int64_t take_term(struct slice *text, bool is_first)
{
    struct slice digits = slice_head(*text, decimal_span(*text));
    struct slice rest = slice_trim(slice_after(*text, digits.length));
    struct slice word = {rest.data, 0};
    while (word.length < rest.length && isalpha((unsigned char)word.data[word.length]))
        word.length++;
    *text = slice_trim(slice_after(rest, word.length));

    /* Elsewhere "1M" is a month, and taking it for a minute could delete a month of logs. */
    int64_t unit = slice_equals(word, SLICE("M")) ? 0 : unit_length(word);
    uint64_t count = 1;
    bool counted = digits.length
                       ? decimal_parse(digits, (uint64_t)(LONGEST / (unit ? unit : 1)), &count)
                       : is_first && word.length > 2;
    return unit && counted ? (int64_t)count * unit : -1;
}

bool duration_parse(struct slice text, int64_t *duration, struct error *error)
{
    struct slice rest = slice_trim(text);
    int64_t sum = 0;
    int64_t term = 0;
    do {
        term = take_term(&rest, sum == 0);
        sum += term;
    } while (term >= 0 && sum <= LONGEST && rest.length);
    *duration = sum;
    return (term >= 0 && sum <= LONGEST) ||
           error_set(error,
                     "\"%.*s\" is not a length of time; write it like 90s, 15m, 12h, 30d or 6mo",
                     SLICE_PRINTF(slice_head(text, 64)));
}

struct duration_text duration_format(int64_t duration)
{
    struct duration_text out = {"0s"};
    const struct unit *unit = units;
    while (unit < units + COUNT_OF(units) && (unit->length > DAY || unit->length > duration))
        unit++;
    if (unit == units + COUNT_OF(units))
        return out;
    int length = snprintf(out.text, sizeof out.text, "%" PRId64 "%.*s", duration / unit->length,
                          (int)strcspn(unit->names, " "), unit->names);
    int64_t rest = unit->length > SECOND ? duration % unit->length / unit[1].length : 0;
    if (rest)
        snprintf(out.text + length, sizeof out.text - (size_t)length, "%" PRId64 "%c", rest,
                 unit[1].names[0]);
    return out;
}
