#include "input/file/rotated_file.h"

#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"

enum { MOST_COUNT_DIGITS = 4, LEAST_DATE_DIGITS = 6 };

static bool take_suffix(struct slice *text, const char *suffix)
{
    size_t length = strlen(suffix);
    bool has = text->data && text->length > length &&
               memcmp(text->data + text->length - length, suffix, length) == 0;
    text->length -= has ? length : 0;
    return has;
}

struct slice rotated_file_unpacked(const char *path)
{
    static const char *const suffixes[] = {".gz", ".zst", ".xz", ".bz2", ".lz4"};
    struct slice text = {path, strlen(path)};
    for (size_t i = 0; i < COUNT_OF(suffixes) && !take_suffix(&text, suffixes[i]); i++)
        continue;
    return text;
}

/* Where the date that ends `name` starts, with the mark before it, or the name's length. */
static size_t find_date(struct slice name)
{
    size_t found = name.length;
    size_t digits = 0;
    for (size_t at = name.length; at-- > 1 && strchr("0123456789-_.:TZ", name.data[at]);) {
        digits += decimal_is_digit(name.data[at]);
        struct slice rest = slice_after(name, at + 1);
        size_t span = decimal_span(rest);
        /* It starts with a year, or is a count of seconds. */
        if (strchr("-_.", name.data[at]) && digits >= LEAST_DATE_DIGITS && span >= 4 &&
            (slice_starts_with(rest, SLICE("20")) || (span == 10 && rest.data[0] == '1')))
            found = at;
    }
    return found;
}

/* The same for a count, as in ".2". The last number of an IP address is not a count. */
static size_t find_count(struct slice name)
{
    size_t at = name.length;
    while (at && decimal_is_digit(name.data[at - 1]))
        at--;
    size_t before = at ? at - 1 : 0;
    while (before && decimal_is_digit(name.data[before - 1]))
        before--;
    bool is_count = at > 1 && at < name.length && name.length - at <= MOST_COUNT_DIGITS &&
                    name.data[at - 1] == '.' &&
                    !(before && before < at - 1 && name.data[before - 1] == '.');
    return is_count ? at - 1 : name.length;
}

struct parts {
    struct slice before, mark, after; /* the mark is what rotation has put in */
    bool is_count;
};

static struct parts split(const char *path)
{
    struct slice whole = rotated_file_unpacked(path);
    const char *name = basename(path);
    const char *end = whole.data + whole.length;
    const char *ends[] = {end, memrchr(name, '.', (size_t)(end - name))};
    for (size_t i = 0; i < COUNT_OF(ends) && ends[i]; i++) {
        struct slice stem = slice_between(name, ends[i]);
        size_t date = find_date(stem);
        size_t at = date < stem.length ? date : find_count(stem);
        if (at < stem.length)
            return (struct parts){slice_between(path, name + at), slice_after(stem, at),
                                  slice_between(ends[i], end), at != date};
    }
    take_suffix(&whole, ".old");
    return (struct parts){whole, SLICE(""), SLICE(""), false};
}

char *rotated_file_series(const char *path)
{
    struct parts parts = split(path);
    return memory_printf("%.*s%.*s", SLICE_PRINTF(parts.before), SLICE_PRINTF(parts.after));
}

bool rotated_file_is_counted(const char *path)
{
    return split(path).is_count;
}

int rotated_file_compare(const char *series, const char *a, const char *b)
{
    int liveness = (strcmp(a, series) == 0) - (strcmp(b, series) == 0);
    if (liveness)
        return liveness;
    struct parts first = split(a);
    struct parts second = split(b);
    if (first.is_count != second.is_count)
        return second.is_count - first.is_count;
    if (first.is_count)
        return (int)(strtol(second.mark.data + 1, NULL, 10) -
                     strtol(first.mark.data + 1, NULL, 10));
    return first.mark.length && second.mark.length
               ? strverscmp(first.mark.data, second.mark.data)
               : (first.mark.length == 0) - (second.mark.length == 0);
}

struct slice rotated_file_stem(const char *series)
{
    const char *name = basename(series);
    const char *dot = strrchr(name + 1, '.');
    return dot ? slice_between(name, dot) : slice_from_text(name);
}
