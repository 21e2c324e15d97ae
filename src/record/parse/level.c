#include "record/parse/level.h"

#include "base/memory.h"
#include "record/priority.h"
#include "record/reading.h"

#define NAME(text, severity)                                                                       \
    {                                                                                              \
        {text, sizeof(text) - 1}, severity                                                         \
    }

/* The commonest come first. A program's panic is not the whole system's, so it is no emergency. */
static const struct {
    struct slice name;
    uint8_t severity;
} names[] = {
    NAME("info", SEVERITY_INFO),        NAME("debug", SEVERITY_DEBUG),
    NAME("warn", SEVERITY_WARNING),     NAME("warning", SEVERITY_WARNING),
    NAME("error", SEVERITY_ERR),        NAME("trace", SEVERITY_DEBUG),
    NAME("information", SEVERITY_INFO), NAME("informational", SEVERITY_INFO),
    NAME("notice", SEVERITY_NOTICE),    NAME("err", SEVERITY_ERR),
    NAME("fatal", SEVERITY_CRIT),       NAME("critical", SEVERITY_CRIT),
    NAME("crit", SEVERITY_CRIT),        NAME("panic", SEVERITY_CRIT),
    NAME("dpanic", SEVERITY_CRIT),      NAME("alert", SEVERITY_ALERT),
    NAME("emerg", SEVERITY_EMERG),      NAME("emergency", SEVERITY_EMERG),
    NAME("verbose", SEVERITY_DEBUG),    NAME("silly", SEVERITY_DEBUG),
    NAME("http", SEVERITY_INFO),        NAME("exception", SEVERITY_ERR),
    NAME("severe", SEVERITY_ERR),       NAME("fine", SEVERITY_DEBUG),
    NAME("finer", SEVERITY_DEBUG),      NAME("finest", SEVERITY_DEBUG),
};

/* Go's slog writes a level between two named ones like "INFO+2". */
static struct slice without_offset(struct slice text)
{
    size_t end = text.length;
    while (end && decimal_is_digit(text.data[end - 1]))
        end--;
    bool has_offset =
        end && end < text.length && (text.data[end - 1] == '+' || text.data[end - 1] == '-');
    return has_offset ? slice_head(text, end - 1) : text;
}

static bool parse_number(uint64_t number, uint8_t *severity)
{
    static const uint8_t by_tens[] = {SEVERITY_DEBUG,   SEVERITY_DEBUG, SEVERITY_INFO,
                                      SEVERITY_WARNING, SEVERITY_ERR,   SEVERITY_CRIT};
    if (number >= SEVERITY_COUNT && number < 10)
        return false;
    *severity = number < SEVERITY_COUNT ? (uint8_t)number : by_tens[number / 10 - 1];
    return true;
}

/* The names are all letters, so one bit makes any byte that can match one lower case. */
static bool parse_name(struct slice text, uint8_t *severity)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].name.length != text.length)
            continue;
        size_t same = 0;
        while (same < text.length && (text.data[same] | 0x20) == names[i].name.data[same])
            same++;
        if (same == text.length) {
            *severity = names[i].severity;
            return true;
        }
    }
    return false;
}

bool level_parse(struct slice text, uint8_t *severity)
{
    if (text.length && !decimal_is_digit(text.data[0]) && parse_name(text, severity))
        return true;
    text = slice_trim(text);
    uint64_t number = 0;
    if (decimal_parse(text, 60, &number))
        return parse_number(number, severity);
    return parse_name(without_offset(text), severity);
}

bool level_parse_python(struct slice text, uint8_t *severity)
{
    static const uint8_t by_tens[] = {SEVERITY_DEBUG,   SEVERITY_DEBUG, SEVERITY_INFO,
                                      SEVERITY_WARNING, SEVERITY_ERR,   SEVERITY_CRIT};
    uint64_t number = 0;
    if (!decimal_parse(text, UINT64_MAX, &number))
        return false;
    *severity = number / 10 < COUNT_OF(by_tens) ? by_tens[number / 10] : SEVERITY_CRIT;
    return true;
}
