/* The setting types that are numbers: counts, sizes, durations and modes. */
#include "config/setting_types.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/duration.h"

/* Each is 1024 times the one before, and the first is 1024 bytes. */
static const char size_prefixes[] = "KMGT";

struct bound_text {
    char text[24];
};

static struct bound_text describe_bound(const struct setting *setting, uint64_t bound)
{
    struct bound_text out;
    if (setting->type == &setting_duration) {
        struct duration_text duration = duration_format((int64_t)bound);
        memcpy(out.text, duration.text, sizeof out.text);
        return out;
    }
    size_t power = 0;
    while (setting->type == &setting_size && size_prefixes[power] && bound && bound % 1024 == 0) {
        bound /= 1024;
        power++;
    }
    snprintf(out.text, sizeof out.text, "%" PRIu64 "%c", bound,
             power ? size_prefixes[power - 1] : 0);
    return out;
}

static bool store_in_range(const struct setting_value *value, uint64_t number, bool overflowed,
                           uint64_t *field, struct error *error)
{
    const struct setting *setting = value->setting;
    uint64_t most = setting->max ? setting->max : UINT64_MAX;
    if (overflowed || number > most)
        return error_set(error, "%.64s is too large; use at most %s", value->text,
                         describe_bound(setting, most).text);
    if (number < setting->min)
        return error_set(error, "%.64s is too small; use at least %s", value->text,
                         describe_bound(setting, setting->min).text);
    *field = number;
    return true;
}

static bool parse_number(const struct setting_value *value, void *field, struct error *error)
{
    struct slice text = slice_from_text(value->text);
    if (decimal_span(text) != text.length)
        return error_set(error, "\"%.64s\" is not a whole number; use digits alone", value->text);
    uint64_t number = 0;
    bool fits = decimal_parse(text, UINT64_MAX, &number);
    return store_in_range(value, number, !fits, field, error);
}

static struct slice take_digits(struct slice *text)
{
    struct slice digits = slice_head(*text, decimal_span(*text));
    *text = slice_after(*text, digits.length);
    return digits;
}

/* The bytes in a unit such as "K", "kb" or "KiB", or 0 if it is none. */
static uint64_t unit_size(struct slice unit)
{
    if (unit.length == 0 || slice_is_keyword(unit, "B") || slice_is_keyword(unit, "bytes"))
        return 1;
    const char *prefix = strchr(size_prefixes, toupper((unsigned char)unit.data[0]));
    struct slice rest = slice_after(unit, 1);
    if (!prefix || (rest.length && !slice_is_keyword(rest, "B") && !slice_is_keyword(rest, "iB") &&
                    !slice_is_keyword(rest, "i")))
        return 0;
    return UINT64_C(1024) << 10 * (prefix - size_prefixes);
}

/* The digits after a decimal point, times `unit`, rounded down. */
static uint64_t fraction_of(uint64_t unit, struct slice digits)
{
    uint64_t part = 0;
    for (size_t i = digits.length; i > 0; i--)
        part = (part + (uint64_t)(digits.data[i - 1] - '0') * unit) / 10;
    return part;
}

static bool parse_size(const struct setting_value *value, void *field, struct error *error)
{
    struct slice rest = slice_from_text(value->text);
    struct slice whole = take_digits(&rest);
    struct slice fraction = {0};
    if (slice_starts_with(rest, SLICE("."))) {
        rest = slice_after(rest, 1);
        fraction = take_digits(&rest);
    }
    uint64_t unit = unit_size(slice_trim(rest));
    if (whole.length == 0 || unit == 0 || (unit == 1 && fraction.length))
        return error_set(error, "\"%.64s\" is not a size; write it like 512, 64K, 100M or 1.5G",
                         value->text);
    uint64_t units = 0;
    bool fits = decimal_parse(whole, UINT64_MAX / unit, &units);
    return store_in_range(value, units * unit + fraction_of(unit, fraction), !fits, field, error);
}

static bool parse_duration(const struct setting_value *value, void *field, struct error *error)
{
    int64_t duration = 0;
    return duration_parse(slice_from_text(value->text), &duration, error) &&
           store_in_range(value, (uint64_t)duration, false, field, error);
}

static bool parse_mode(const struct setting_value *value, void *field, struct error *error)
{
    const char *digits = value->text + (strncmp(value->text, "0o", 2) == 0 ? 2 : 0);
    size_t count = strspn(digits, "01234567");
    unsigned long mode = strtoul(digits, NULL, 8);
    if (digits[count] || count < 3 || mode > 0777)
        return error_set(error, "\"%.64s\" is not a mode; write it in octal up to 0777, like 0640",
                         value->text);
    *(mode_t *)field = (mode_t)mode;
    return true;
}

const struct setting_type setting_number = {.parse = parse_number};
const struct setting_type setting_size = {.parse = parse_size};
const struct setting_type setting_mode = {.parse = parse_mode};
const struct setting_type setting_duration = {.parse = parse_duration};
