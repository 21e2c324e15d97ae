#include "record/parse/level.h"

#include "base/memory.h"
#include "base/word_index.h"
#include "record/parse/colours.h"
#include "record/priority.h"
#include "record/reading.h"

enum { LONGEST_NAME = 24, MOST_STEPS = 13, NONE = SEVERITY_COUNT };

#define NAME(text, severity)                                                                       \
    {                                                                                              \
        {text, sizeof(text) - 1}, SEVERITY_##severity, true                                        \
    }
#define VALUE(text, severity)                                                                      \
    {                                                                                              \
        {text, sizeof(text) - 1}, SEVERITY_##severity, false                                       \
    }

/* A program's panic is not the whole system's, so it is no emergency. */
static const struct name {
    struct slice text;
    uint8_t severity;
    bool is_distinct; /* enough to be believed in a line of text */
} names[] = {
    NAME("info", INFO),
    NAME("debug", DEBUG),
    NAME("warn", WARNING),
    NAME("warning", WARNING),
    NAME("error", ERR),
    NAME("trace", DEBUG),
    NAME("information", INFO),
    NAME("informational", INFO),
    NAME("notice", NOTICE),
    NAME("err", ERR),
    NAME("fatal", CRIT),
    NAME("critical", CRIT),
    NAME("crit", CRIT),
    NAME("panic", CRIT),
    NAME("dpanic", CRIT),
    NAME("alert", ALERT),
    NAME("emerg", EMERG),
    NAME("emergency", EMERG),
    NAME("verbose", DEBUG),
    NAME("severe", ERR),
    NAME("fine", DEBUG),
    NAME("finer", DEBUG),
    NAME("finest", DEBUG),
    NAME("inf", INFO),
    NAME("dbg", DEBUG),
    NAME("wrn", WARNING),
    NAME("ftl", CRIT),
    NAME("vrb", DEBUG),
    NAME("trc", DEBUG),
    NAME("dbug", DEBUG),
    NAME("trce", DEBUG),
    NAME("eror", ERR),
    NAME("erro", ERR),
    NAME("debu", DEBUG),
    NAME("fata", CRIT),
    VALUE("silly", DEBUG),
    VALUE("http", INFO),
    VALUE("exception", ERR),
    VALUE("config", INFO),
    VALUE("audit_success", INFO),
    VALUE("successaudit", INFO),
    VALUE("audit success", INFO),
    VALUE("audit_failure", WARNING),
    VALUE("failureaudit", WARNING),
    VALUE("audit failure", WARNING),
};

_Static_assert(COUNT_OF(names) <= WORD_INDEX_MOST, "each name has a bit");

static struct word_index name_index;

static __attribute__((constructor)) void index_names(void)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        word_index_add(&name_index, names[i].text, i);
}

#define FROM(number, severity)                                                                     \
    {                                                                                              \
        (number) + 1, SEVERITY_##severity                                                          \
    }
#define NONE_FROM(number)                                                                          \
    {                                                                                              \
        (number) + 1, NONE                                                                         \
    }

/* Each step holds until the next. */
static const struct step {
    uint16_t after; /* its first number plus one, so that zero ends the list */
    uint8_t severity;
} scales[LEVEL_SCALE_COUNT][MOST_STEPS] = {
    /* Syslog's milder numbers, and the tens of pino and bunyan. */
    [LEVEL_SCALE_UNKNOWN] = {FROM(3, ERR), FROM(4, WARNING), FROM(5, NOTICE), FROM(6, INFO),
                             FROM(7, DEBUG), NONE_FROM(8), FROM(10, DEBUG), FROM(30, INFO),
                             FROM(40, WARNING), FROM(50, ERR), FROM(60, CRIT), NONE_FROM(61)},
    [LEVEL_SCALE_SYSLOG] = {FROM(0, EMERG), FROM(1, ALERT), FROM(2, CRIT), FROM(3, ERR),
                            FROM(4, WARNING), FROM(5, NOTICE), FROM(6, INFO), FROM(7, DEBUG),
                            NONE_FROM(8)},
    [LEVEL_SCALE_PYTHON] = {FROM(0, DEBUG), FROM(20, INFO), FROM(30, WARNING), FROM(40, ERR),
                            FROM(50, CRIT)},
    [LEVEL_SCALE_WINDOWS] = {FROM(0, INFO), FROM(1, CRIT), FROM(2, ERR), FROM(3, WARNING),
                             FROM(4, INFO), FROM(5, DEBUG), NONE_FROM(6)},
    [LEVEL_SCALE_OPENTELEMETRY] = {FROM(1, DEBUG), FROM(9, INFO), FROM(13, WARNING), FROM(17, ERR),
                                   FROM(21, CRIT), NONE_FROM(25)},
    [LEVEL_SCALE_DOTNET] = {FROM(0, DEBUG), FROM(2, INFO), FROM(3, WARNING), FROM(4, ERR),
                            FROM(5, CRIT), NONE_FROM(6)},
    [LEVEL_SCALE_FROM_DEBUG] = {FROM(0, DEBUG), FROM(1, INFO), FROM(2, WARNING), FROM(3, ERR),
                                FROM(4, CRIT), NONE_FROM(5)},
    [LEVEL_SCALE_MONOLOG] = {FROM(100, DEBUG), FROM(200, INFO), FROM(250, NOTICE),
                             FROM(300, WARNING), FROM(400, ERR), FROM(500, CRIT), FROM(550, ALERT),
                             FROM(600, EMERG), NONE_FROM(601)},
};

/* One bit makes any letter lower case, so it is set on both sides. */
static bool parse_name(struct slice text, bool must_be_distinct, uint8_t *severity)
{
    for (uint64_t bits = word_index_rows(&name_index, text); bits; bits &= bits - 1) {
        const struct name *name = &names[__builtin_ctzll(bits)];
        if (name->text.length != text.length)
            continue;
        size_t same = 0;
        while (same < text.length && (text.data[same] | 0x20) == (name->text.data[same] | 0x20))
            same++;
        if (same == text.length && (name->is_distinct || !must_be_distinct)) {
            *severity = name->severity;
            return true;
        }
    }
    return false;
}

/* A level between two named ones is "INFO+2" in Go, "INFO2" in OpenTelemetry and "trace2" in
 * Apache. */
static struct slice without_offset(struct slice text)
{
    size_t end = text.length;
    while (end && decimal_is_digit(text.data[end - 1]))
        end--;
    bool has_sign =
        end && end < text.length && (text.data[end - 1] == '+' || text.data[end - 1] == '-');
    return slice_head(text, end - has_sign);
}

bool level_parse_name(struct slice text, uint8_t *severity)
{
    if (text.length == 0 || decimal_is_digit(text.data[0]))
        return false;
    char room[LONGEST_NAME];
    return parse_name(text, false, severity) ||
           parse_name(without_offset(slice_trim(colours_remove(text, room, sizeof room))), false,
                      severity);
}

bool level_parse_word(struct slice word, uint8_t *severity)
{
    uint8_t found = 0;
    if (parse_name(word, true, severity))
        return true;
    /* "error2" may be a name of any kind, but "trace2" and "DEBUG2" hardly. */
    if (word.length < 2 || !decimal_is_digit(word.data[word.length - 1]) ||
        !parse_name(slice_head(word, word.length - 1), true, &found) || found != SEVERITY_DEBUG)
        return false;
    *severity = found;
    return true;
}

bool level_parse_letter(struct slice text, uint8_t *severity)
{
    static const char letters[SEVERITY_COUNT] = {[SEVERITY_CRIT] = 'F',
                                                 [SEVERITY_ERR] = 'E',
                                                 [SEVERITY_WARNING] = 'W',
                                                 [SEVERITY_INFO] = 'I',
                                                 [SEVERITY_DEBUG] = 'D'};
    text = without_offset(text);
    const char *found =
        text.length == 1 && text.data[0] ? memchr(letters, text.data[0], sizeof letters) : NULL;
    if (found)
        *severity = (uint8_t)(found - letters);
    return found != NULL;
}

bool level_parse_number(struct slice text, enum level_scale scale, uint8_t *severity)
{
    uint64_t number = 0;
    if (!decimal_parse(slice_trim(text), UINT64_MAX, &number))
        return false;
    uint8_t found = NONE;
    for (const struct step *step = scales[scale]; step->after && step->after - 1U <= number; step++)
        found = step->severity;
    if (found != NONE)
        *severity = found;
    return found != NONE;
}
