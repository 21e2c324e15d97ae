#include "record/priority.h"

#include "base/decimal.h"
#include "base/spelling.h"

#define NAME(literal)                                                                              \
    {                                                                                              \
        (const char[PRIORITY_NAME_SIZE + 1]){literal}, sizeof(literal) - 1                         \
    }

struct alias {
    const char *name;
    uint8_t number;
};

struct vocabulary {
    const char *noun;
    const struct slice *names;
    size_t count;
    const struct alias *aliases; /* ends with a NULL name */
};

const struct slice priority_severity_names[SEVERITY_COUNT] = {
    NAME("emerg"),   NAME("alert"),  NAME("crit"), NAME("err"),
    NAME("warning"), NAME("notice"), NAME("info"), NAME("debug"),
};

static const struct alias severity_aliases[] = {
    {"emergency", SEVERITY_EMERG},
    {"panic", SEVERITY_EMERG},
    {"critical", SEVERITY_CRIT},
    {"error", SEVERITY_ERR},
    {"warn", SEVERITY_WARNING},
    {"informational", SEVERITY_INFO},
    {NULL, 0},
};

const struct slice priority_facility_names[FACILITY_COUNT] = {
    NAME("kern"),     NAME("user"),   NAME("mail"),   NAME("daemon"), NAME("auth"),
    NAME("syslog"),   NAME("lpr"),    NAME("news"),   NAME("uucp"),   NAME("cron"),
    NAME("authpriv"), NAME("ftp"),    NAME("ntp"),    NAME("audit"),  NAME("alert"),
    NAME("clock"),    NAME("local0"), NAME("local1"), NAME("local2"), NAME("local3"),
    NAME("local4"),   NAME("local5"), NAME("local6"), NAME("local7"),
};

static const struct alias facility_aliases[] = {{"kernel", 0}, {"security", 4}, {NULL, 0}};

static bool find(struct vocabulary vocabulary, struct slice text, uint8_t *number)
{
    for (size_t i = 0; i < vocabulary.count; i++) {
        if (slice_is_keyword(text, vocabulary.names[i].data)) {
            *number = (uint8_t)i;
            return true;
        }
    }
    for (const struct alias *alias = vocabulary.aliases; alias->name; alias++) {
        if (slice_is_keyword(text, alias->name)) {
            *number = alias->number;
            return true;
        }
    }
    return false;
}

static bool parse(struct vocabulary vocabulary, struct slice text, uint8_t *number,
                  struct error *error)
{
    uint64_t digits = 0;
    if (decimal_parse(text, vocabulary.count - 1, &digits)) {
        *number = (uint8_t)digits;
        return true;
    }
    if (find(vocabulary, text, number))
        return true;
    struct spelling spelling = spelling_of(text);
    for (size_t i = 0; i < vocabulary.count; i++)
        spelling_offer(&spelling, vocabulary.names[i].data);
    error_set(error, "unknown %s \"%.*s\"", vocabulary.noun, SLICE_PRINTF(text));
    return spelling_advise(&spelling, error);
}

bool priority_parse_severity(struct slice text, uint8_t *severity, struct error *error)
{
    struct vocabulary severities = {"severity", priority_severity_names, SEVERITY_COUNT,
                                    severity_aliases};
    return parse(severities, text, severity, error);
}

static const struct vocabulary facilities = {"facility", priority_facility_names, FACILITY_COUNT,
                                             facility_aliases};

bool priority_is_facility(struct slice text)
{
    return find(facilities, text, &(uint8_t){0});
}

bool priority_parse_facility(struct slice text, uint8_t *facility, struct error *error)
{
    return parse(facilities, text, facility, error);
}
