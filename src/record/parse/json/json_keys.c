#include "record/parse/json/json_keys.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/short_slice.h"
#include "record/parse/json/json_time.h"
#include "record/parse/level.h"
#include "record/priority.h"
#include "record/reading.h"

enum part {
    PART_MESSAGE,
    PART_LEVEL,
    PART_TIME,
    PART_HOST,
    PART_APP,
    PART_PID,
    PART_MSGID,
    PART_FACILITY,
    PART_COUNT
};

_Static_assert((int)PART_COUNT <= JSON_MOST_USED_KEYS, "each part may use a key");

/* Keys that tell which library wrote the object. */
enum sign {
    SIGN_PYTHON = 1,
    SIGN_HOSTNAME = 2,
    SIGN_LEVEL = 4,
    SIGN_SERILOG_TIME = 8,
    SIGN_SERILOG_LEVEL = 16
};

struct mapping {
    struct field_list *fields;
    size_t first;
    const struct timestamp_reader *times;
    struct record *record;
    unsigned signs;
};

enum outcome {
    UNUSABLE, /* the next key is tried */
    TAKEN,    /* the record has its value now */
    OVERRULED /* the header gave another value */
};

static const struct field *find(const struct mapping *mapping, struct slice key)
{
    return field_list_find(mapping->fields, mapping->first, key);
}

static bool is_integer(const struct field *member)
{
    return member->type == FIELD_JSON && decimal_span(member->value) == member->value.length;
}

static enum outcome take_message(struct mapping *mapping, const struct field *member)
{
    if (member->type != FIELD_TEXT)
        return UNUSABLE;
    mapping->record->message = member->value;
    return TAKEN;
}

/* journalctl writes a message that is not printable as an array of its bytes. */
static enum outcome take_journal_message(struct mapping *mapping, const struct field *member)
{
    struct slice rest = member->value;
    if (member->type == FIELD_TEXT || !reading_take(&rest, '['))
        return take_message(mapping, member);
    char *bytes = field_list_scratch(mapping->fields, rest.length / 2);
    size_t count = 0;
    do {
        int byte = 0;
        if (!reading_take_number(&rest, 3, &byte) || byte > UINT8_MAX)
            return UNUSABLE;
        bytes[count++] = (char)byte;
    } while (reading_take(&rest, ','));
    if (!reading_take(&rest, ']'))
        return UNUSABLE;
    mapping->record->message = (struct slice){bytes, count};
    return TAKEN;
}

static enum outcome take_level(struct mapping *mapping, const struct field *member)
{
    return level_parse(member->value, &mapping->record->severity) ? TAKEN : UNUSABLE;
}

static enum outcome take_python_level(struct mapping *mapping, const struct field *member)
{
    return level_parse_python(member->value, &mapping->record->severity) ? TAKEN : UNUSABLE;
}

static enum outcome take_facility(struct mapping *mapping, const struct field *member)
{
    struct error ignored;
    bool known = priority_parse_facility(member->value, &mapping->record->facility, &ignored);
    return known ? TAKEN : UNUSABLE;
}

static enum outcome take_time(struct mapping *mapping, const struct field *member)
{
    bool is_time = json_time_parse(mapping->times, member->value, &mapping->record->time);
    return is_time ? TAKEN : UNUSABLE;
}

static enum outcome take_python_time(struct mapping *mapping, const struct field *member)
{
    return mapping->signs & SIGN_PYTHON ? take_time(mapping, member) : UNUSABLE;
}

static enum outcome take_name(struct slice *name, const struct field *member, bool may_be_integer)
{
    bool is_text = member->type == FIELD_TEXT && member->value.length;
    if (!is_text && !(may_be_integer && is_integer(member)))
        return UNUSABLE;
    if (name->length && !slice_equals(*name, member->value))
        return OVERRULED;
    *name = member->value;
    return TAKEN;
}

static enum outcome take_host(struct mapping *mapping, const struct field *member)
{
    return take_name(&mapping->record->host, member, false);
}

static enum outcome take_app(struct mapping *mapping, const struct field *member)
{
    return take_name(&mapping->record->app, member, false);
}

/* "name" is the logger's for pino, bunyan and Python. Elsewhere it is as likely a customer's. */
static enum outcome take_logger_name(struct mapping *mapping, const struct field *member)
{
    bool is_logger = mapping->signs & (SIGN_HOSTNAME | SIGN_PYTHON) ||
                     (mapping->signs & SIGN_LEVEL && is_integer(find(mapping, SLICE("level"))));
    return is_logger ? take_app(mapping, member) : UNUSABLE;
}

static enum outcome take_pid(struct mapping *mapping, const struct field *member)
{
    return take_name(&mapping->record->pid, member, true);
}

static enum outcome take_python_pid(struct mapping *mapping, const struct field *member)
{
    return is_integer(member) && mapping->signs & SIGN_PYTHON ? take_pid(mapping, member)
                                                              : UNUSABLE;
}

static enum outcome take_msgid(struct mapping *mapping, const struct field *member)
{
    return take_name(&mapping->record->msgid, member, false);
}

#define RULE(key, part, take, sign)                                                                \
    {                                                                                              \
        {key, sizeof(key) - 1}, take, part, sign                                                   \
    }

/* For each part, the first usable key wins. */
static const struct rule {
    struct slice key;
    enum outcome (*take)(struct mapping *mapping, const struct field *member);
    uint8_t part;
    uint8_t sign;
} rules[] = {
    RULE("short_message", PART_MESSAGE, take_message, 0),
    RULE("msg", PART_MESSAGE, take_message, 0),
    RULE("message", PART_MESSAGE, take_message, 0),
    RULE("MESSAGE", PART_MESSAGE, take_journal_message, 0),
    RULE("@m", PART_MESSAGE, take_message, 0),
    RULE("@mt", PART_MESSAGE, take_message, 0),
    RULE("RenderedMessage", PART_MESSAGE, take_message, 0),
    RULE("MessageTemplate", PART_MESSAGE, take_message, 0),
    RULE("Message", PART_MESSAGE, take_message, 0),
    RULE("@message", PART_MESSAGE, take_message, 0),
    RULE("event", PART_MESSAGE, take_message, 0),
    RULE("log", PART_MESSAGE, take_message, 0),
    RULE("full_message", PART_MESSAGE, take_message, 0),
    RULE("fields.message", PART_MESSAGE, take_message, 0),

    /* Names come before numbers, whose scales differ. */
    RULE("levelname", PART_LEVEL, take_level, SIGN_PYTHON),
    RULE("level_name", PART_LEVEL, take_level, 0),
    RULE("levelno", PART_LEVEL, take_python_level, SIGN_PYTHON),
    RULE("level", PART_LEVEL, take_level, SIGN_LEVEL),
    RULE("severity", PART_LEVEL, take_level, 0),
    RULE("log.level", PART_LEVEL, take_level, 0),
    RULE("PRIORITY", PART_LEVEL, take_level, 0),
    RULE("@l", PART_LEVEL, take_level, SIGN_SERILOG_LEVEL),
    RULE("Level", PART_LEVEL, take_level, 0),
    RULE("LogLevel", PART_LEVEL, take_level, 0),
    RULE("@level", PART_LEVEL, take_level, 0),
    RULE("lvl", PART_LEVEL, take_level, 0),
    RULE("Severity", PART_LEVEL, take_level, 0),
    RULE("level_number", PART_LEVEL, take_python_level, 0),

    RULE("created", PART_TIME, take_python_time, 0),
    RULE("@timestamp", PART_TIME, take_time, 0),
    RULE("@t", PART_TIME, take_time, SIGN_SERILOG_TIME),
    RULE("time", PART_TIME, take_time, 0),
    RULE("timestamp", PART_TIME, take_time, 0),
    RULE("ts", PART_TIME, take_time, 0),
    RULE("__REALTIME_TIMESTAMP", PART_TIME, take_time, 0),
    RULE("Timestamp", PART_TIME, take_time, 0),
    RULE("asctime", PART_TIME, take_time, SIGN_PYTHON),
    RULE("datetime", PART_TIME, take_time, 0),
    RULE("timeMillis", PART_TIME, take_time, 0),
    RULE("EventTime", PART_TIME, take_time, 0),
    RULE("t.$date", PART_TIME, take_time, 0),

    RULE("hostname", PART_HOST, take_host, SIGN_HOSTNAME),
    RULE("host", PART_HOST, take_host, 0),
    RULE("_HOSTNAME", PART_HOST, take_host, 0),
    RULE("host.name", PART_HOST, take_host, 0),
    RULE("host.hostname", PART_HOST, take_host, 0),
    RULE("Hostname", PART_HOST, take_host, 0),
    RULE("MachineName", PART_HOST, take_host, 0),
    RULE("Properties.MachineName", PART_HOST, take_host, 0),

    RULE("app", PART_APP, take_app, 0),
    RULE("SYSLOG_IDENTIFIER", PART_APP, take_app, 0),
    RULE("_COMM", PART_APP, take_app, 0),
    RULE("service.name", PART_APP, take_app, 0),
    RULE("service", PART_APP, take_app, 0),
    RULE("logger", PART_APP, take_app, 0),
    RULE("logger_name", PART_APP, take_app, 0),
    RULE("loggerName", PART_APP, take_app, 0),
    RULE("log.logger", PART_APP, take_app, 0),
    RULE("name", PART_APP, take_logger_name, 0),
    RULE("SourceContext", PART_APP, take_app, 0),
    RULE("Properties.SourceContext", PART_APP, take_app, 0),
    RULE("SourceName", PART_APP, take_app, 0),
    RULE("_app", PART_APP, take_app, 0),
    RULE("_logger", PART_APP, take_app, 0),
    RULE("_logger_name", PART_APP, take_app, 0),

    RULE("pid", PART_PID, take_pid, 0),
    RULE("_PID", PART_PID, take_pid, 0),
    RULE("SYSLOG_PID", PART_PID, take_pid, 0),
    RULE("process.pid", PART_PID, take_pid, 0),
    RULE("process", PART_PID, take_python_pid, 0),
    RULE("ProcessId", PART_PID, take_pid, 0),
    RULE("Properties.ProcessId", PART_PID, take_pid, 0),
    RULE("ProcessID", PART_PID, take_pid, 0),
    RULE("_pid", PART_PID, take_pid, 0),

    RULE("msgid", PART_MSGID, take_msgid, 0),

    RULE("facility", PART_FACILITY, take_facility, 0),
    RULE("SYSLOG_FACILITY", PART_FACILITY, take_facility, 0),
};

enum { RULE_COUNT = COUNT_OF(rules), SLOT_BITS = 11, SLOT_COUNT = 1 << SLOT_BITS, WORD_BITS = 64 };

/* A hash table of the rules' numbers, counted from 1. It is so sparse that most other keys meet an
 * empty slot. */
static uint8_t slots[SLOT_COUNT];

static inline size_t slot_of(struct slice key)
{
    const unsigned char *bytes = (const unsigned char *)key.data;
    uint32_t outline = (uint32_t)key.length << 16 | bytes[key.length - 1] * 256U | bytes[0];
    return outline * 0x9e3779b1U >> (32 - SLOT_BITS);
}

static __attribute__((constructor)) void fill_slots(void)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        size_t slot = slot_of(rules[i].key);
        while (slots[slot])
            slot = (slot + 1) % SLOT_COUNT;
        slots[slot] = (uint8_t)(i + 1);
    }
}

static inline const struct rule *rule_for(struct slice key)
{
    if (key.length == 0)
        return NULL;
    for (size_t slot = slot_of(key); slots[slot]; slot = (slot + 1) % SLOT_COUNT) {
        if (short_slice_equals(key, rules[slots[slot] - 1].key))
            return &rules[slots[slot] - 1];
    }
    return NULL;
}

void json_keys_apply(const struct timestamp_reader *times, enum json_setting setting,
                     struct field_list *fields, size_t first, size_t end, struct record *record,
                     struct json_used_keys *used)
{
    unsigned signs = 0;
    uint64_t present[RULE_COUNT / WORD_BITS + 1] = {0}; /* a bit for each rule */
    size_t places[RULE_COUNT];
    /* Backwards, so that the first of a repeated key is the one that counts. */
    for (size_t place = end; place-- > first;) {
        const struct rule *rule = rule_for(fields->fields[place].key);
        if (!rule)
            continue;
        size_t number = (size_t)(rule - rules);
        present[number / WORD_BITS] |= UINT64_C(1) << number % WORD_BITS;
        places[number] = place;
        signs |= rule->sign;
    }
    struct mapping mapping = {fields, first, times, record, signs};
    /* Serilog's compact format leaves out the level Information. */
    if ((signs & (SIGN_SERILOG_TIME | SIGN_SERILOG_LEVEL)) == SIGN_SERILOG_TIME)
        record->severity = SEVERITY_INFO;

    unsigned settled = (setting == JSON_ALONE ? 0 : 1U << PART_MESSAGE) |
                       (setting == JSON_AFTER_PRIORITY ? 1U << PART_FACILITY : 0);
    used->count = 0;
    for (size_t word = 0; word < COUNT_OF(present); word++) {
        for (uint64_t bits = present[word]; bits; bits &= bits - 1) {
            size_t number = word * WORD_BITS + (size_t)__builtin_ctzll(bits);
            const struct rule *rule = &rules[number];
            if (settled >> rule->part & 1)
                continue;
            enum outcome outcome = rule->take(&mapping, &fields->fields[places[number]]);
            if (outcome != UNUSABLE)
                settled |= 1U << rule->part;
            if (outcome == TAKEN)
                used->places[used->count++] = places[number];
        }
    }
    used->has_message = setting == JSON_ALONE && settled >> PART_MESSAGE & 1;
}

bool json_keys_is_level(struct slice key)
{
    const struct rule *rule = rule_for(key);
    return rule && rule->part == PART_LEVEL;
}

/* Looks only for the key's last letters and digits, since nesting or an escape may part the rest.
 */
static bool may_have_key(struct slice text, struct slice key)
{
    size_t start = key.length;
    while (start && isalnum((unsigned char)key.data[start - 1]))
        start--;
    struct slice tail = slice_after(key, start);
    const char *end = text.data + text.length;
    for (const char *quote = text.data; (quote = memchr(quote, '"', (size_t)(end - quote)));
         quote++) {
        if ((size_t)(quote - text.data) >= tail.length &&
            slice_equals(slice_between(quote - tail.length, quote), tail))
            return true;
    }
    return false;
}

bool json_keys_may_give(struct slice text, const struct property *property)
{
    static const enum property_kind kinds[PART_COUNT] = {
        [PART_MESSAGE] = PROPERTY_MESSAGE, [PART_LEVEL] = PROPERTY_SEVERITY,
        [PART_TIME] = PROPERTY_TIME,       [PART_HOST] = PROPERTY_HOST,
        [PART_APP] = PROPERTY_APP,         [PART_PID] = PROPERTY_PID,
        [PART_MSGID] = PROPERTY_MSGID,     [PART_FACILITY] = PROPERTY_FACILITY,
    };
    /* Such an escape can spell a letter of any key. */
    if (memmem(text.data, text.length, "\\u00", strlen("\\u00")))
        return true;
    if (property->kind == PROPERTY_FIELD)
        return may_have_key(text, property->key);
    for (size_t i = 0; i < RULE_COUNT; i++) {
        if (kinds[rules[i].part] == property->kind && may_have_key(text, rules[i].key))
            return true;
    }
    return false;
}
