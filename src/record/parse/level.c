#include "record/parse/level.h"

#include "base/memory.h"
#include "record/priority.h"
#include "record/reading.h"

/* The commonest come first. A program's panic is not the whole system's, so it is no emergency. */
static const struct {
    const char *name;
    uint8_t severity;
} names[] = {
    {"info", SEVERITY_INFO},        {"debug", SEVERITY_DEBUG},        {"warn", SEVERITY_WARNING},
    {"warning", SEVERITY_WARNING},  {"error", SEVERITY_ERR},          {"trace", SEVERITY_DEBUG},
    {"information", SEVERITY_INFO}, {"informational", SEVERITY_INFO}, {"notice", SEVERITY_NOTICE},
    {"err", SEVERITY_ERR},          {"fatal", SEVERITY_CRIT},         {"critical", SEVERITY_CRIT},
    {"crit", SEVERITY_CRIT},        {"panic", SEVERITY_CRIT},         {"dpanic", SEVERITY_CRIT},
    {"alert", SEVERITY_ALERT},      {"emerg", SEVERITY_EMERG},        {"emergency", SEVERITY_EMERG},
    {"verbose", SEVERITY_DEBUG},    {"silly", SEVERITY_DEBUG},        {"http", SEVERITY_INFO},
    {"exception", SEVERITY_ERR},    {"severe", SEVERITY_ERR},         {"fine", SEVERITY_DEBUG},
    {"finer", SEVERITY_DEBUG},      {"finest", SEVERITY_DEBUG},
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

bool level_parse(struct slice text, uint8_t *severity)
{
    text = slice_trim(text);
    uint64_t number = 0;
    if (decimal_parse(text, 60, &number))
        return parse_number(number, severity);
    text = without_offset(text);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_is_keyword(text, names[i].name)) {
            *severity = names[i].severity;
            return true;
        }
    }
    return false;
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
