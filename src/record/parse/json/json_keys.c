#include "record/parse/json/json_keys.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/parse/json/json_key_table.h"
#include "record/parse/json/json_time.h"
#include "record/parse/level.h"
#include "record/priority.h"
#include "record/reading.h"

/* A header is usually this near to the time in its message, and zones differ by steps. */
#define SAME_MOMENT (30 * SECOND)
#define ZONE_STEP (15 * MINUTE)

_Static_assert((int)PART_COUNT <= JSON_MOST_USED_KEYS, "each part may use a key");

/* The scale of a level's number is the first one that has a sign here and knows the number. */
static const struct {
    unsigned signs;
    enum level_scale scale;
} scale_signs[] = {
    {SIGN_GELF, LEVEL_SCALE_SYSLOG},          {SIGN_WINDOWS, LEVEL_SCALE_WINDOWS},
    {SIGN_SYSLOG, LEVEL_SCALE_SYSLOG},        {SIGN_OPENTELEMETRY, LEVEL_SCALE_OPENTELEMETRY},
    {SIGN_PYTHON, LEVEL_SCALE_PYTHON},        {SIGN_DOTNET | SIGN_SERILOG_TIME, LEVEL_SCALE_DOTNET},
    {SIGN_NEXTCLOUD, LEVEL_SCALE_FROM_DEBUG}, {SIGN_MONOLOG, LEVEL_SCALE_MONOLOG},
};

struct mapping {
    struct field_list *fields;
    size_t first;
    const struct timestamp_reader *times;
    struct record *record;
    unsigned signs;
    bool is_dated;                    /* by a header or a wrapper */
    const struct field *level_number; /* the first, which counts only if no level has a name */
    uint8_t its_severity;
    const struct field *local_time; /* the first, which counts only if no time is exact */
    int64_t its_time;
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

static bool note_number(struct mapping *mapping, const struct field *member, enum level_scale scale)
{
    if (!mapping->level_number && level_parse_number(member->value, scale, &mapping->its_severity))
        mapping->level_number = member;
    return mapping->level_number != NULL;
}

static enum outcome take_level_on(enum level_scale scale, struct mapping *mapping,
                                  const struct field *member)
{
    if (level_parse_name(member->value, &mapping->record->severity))
        return TAKEN;
    note_number(mapping, member, scale);
    return UNUSABLE;
}

static bool has_syslog_facility(const struct mapping *mapping)
{
    struct error ignored;
    return mapping->signs & SIGN_FACILITY &&
           priority_parse_facility(find(mapping, SLICE("facility"))->value, &(uint8_t){0},
                                   &ignored);
}

static enum outcome take_level(struct mapping *mapping, const struct field *member)
{
    if (level_parse_name(member->value, &mapping->record->severity))
        return TAKEN;
    unsigned signs = mapping->signs | (has_syslog_facility(mapping) ? SIGN_SYSLOG : 0);
    for (size_t i = 0; i < COUNT_OF(scale_signs); i++) {
        if (signs & scale_signs[i].signs && note_number(mapping, member, scale_signs[i].scale))
            return UNUSABLE;
    }
    note_number(mapping, member, LEVEL_SCALE_UNKNOWN);
    return UNUSABLE;
}

static enum outcome take_level_name(struct mapping *mapping, const struct field *member)
{
    return level_parse_name(member->value, &mapping->record->severity) ? TAKEN : UNUSABLE;
}

static enum outcome take_level_letter(struct mapping *mapping, const struct field *member)
{
    return level_parse_letter(member->value, &mapping->record->severity) ? TAKEN : UNUSABLE;
}

static enum outcome take_syslog_level(struct mapping *mapping, const struct field *member)
{
    return take_level_on(LEVEL_SCALE_SYSLOG, mapping, member);
}

static enum outcome take_python_level(struct mapping *mapping, const struct field *member)
{
    return take_level_on(LEVEL_SCALE_PYTHON, mapping, member);
}

static enum outcome take_otel_level(struct mapping *mapping, const struct field *member)
{
    struct slice name = member->value;
    if (reading_take_text(&name, SLICE("SEVERITY_NUMBER_")))
        return level_parse_name(name, &mapping->record->severity) ? TAKEN : UNUSABLE;
    return take_level_on(LEVEL_SCALE_OPENTELEMETRY, mapping, member);
}

static enum outcome take_facility(struct mapping *mapping, const struct field *member)
{
    struct error ignored;
    bool known = priority_parse_facility(member->value, &mapping->record->facility, &ignored);
    return known ? TAKEN : UNUSABLE;
}

static bool is_same_moment_in_other_zone(int64_t time, int64_t other)
{
    int64_t gap = llabs(time - other) + SAME_MOMENT;
    return gap >= ZONE_STEP && gap < DAY && gap % ZONE_STEP <= 2 * SAME_MOMENT;
}

/* A program's zone is often not its host's, which shows beside the time of a header or a wrapper.
 */
static enum outcome take_time(struct mapping *mapping, const struct field *member)
{
    struct record *record = mapping->record;
    int64_t time = 0;
    enum json_time_kind kind = json_time_parse(mapping->times, member->value, &time);
    if (kind == JSON_TIME_EXACT) {
        record->time = time;
        return TAKEN;
    }
    if (kind == JSON_TIME_LOCAL && !mapping->local_time &&
        !(mapping->is_dated && is_same_moment_in_other_zone(time, record->time))) {
        mapping->local_time = member;
        mapping->its_time = time;
    }
    return UNUSABLE;
}

/* Loggers use "time", "timestamp" and "ts", and so does their programs' data. The logger's is the
 * recent one. */
static enum outcome take_bare_time(struct mapping *mapping, const struct field *member)
{
    if (!(mapping->signs & SIGN_TIMESTAMP))
        return take_time(mapping, member);
    const struct field *rival = find(mapping, SLICE("timestamp"));
    if (!rival)
        rival = find(mapping, SLICE("ts"));
    int64_t received = mapping->record->received;
    int64_t own = 0;
    int64_t other = 0;
    bool gives_way = json_time_parse(mapping->times, member->value, &own) != JSON_TIME_NONE &&
                     json_time_parse(mapping->times, rival->value, &other) == JSON_TIME_EXACT &&
                     llabs(other - received) < DAY && llabs(own - received) > DAY + ZONE_STEP;
    return gives_way ? UNUSABLE : take_time(mapping, member);
}

/* Log4j and protocol buffers give the nanoseconds in a member of their own. */
static enum outcome take_seconds(struct mapping *mapping, const struct field *member)
{
    if (take_time(mapping, member) == UNUSABLE)
        return UNUSABLE;
    const struct field *rest = find(mapping, SLICE("instant.nanoOfSecond"));
    uint64_t nanoseconds = 0;
    if ((rest || (rest = find(mapping, SLICE("timestamp.nanos")))) &&
        decimal_parse(rest->value, 999999999, &nanoseconds))
        mapping->record->time += (int64_t)nanoseconds / 1000;
    return TAKEN;
}

/* Fluent Bit puts "date" first, as a number or with a fraction. Any other may be a birthday. */
static enum outcome take_shipping_time(struct mapping *mapping, const struct field *member)
{
    bool fits = member == &mapping->fields->fields[mapping->first] &&
                (member->type == FIELD_JSON ||
                 (member->value.length && memchr(member->value.data, '.', member->value.length)));
    return fits ? take_time(mapping, member) : UNUSABLE;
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

/* As "Hostname" is in Serilog's "Connecting to {Hostname}". */
static bool is_in_template(const struct mapping *mapping, struct slice key)
{
    const struct field *template = find(mapping, SLICE("@mt"));
    for (struct slice rest = template ? template->value : (struct slice){0}; rest.length;) {
        if (!reading_take(&rest, '{'))
            rest = slice_after(rest, 1);
        else if (reading_take_text(&rest, key) && !reading_take_letters(&rest).length)
            return true;
    }
    return false;
}

static enum outcome take_host(struct mapping *mapping, const struct field *member)
{
    if (mapping->signs & SIGN_SERILOG_MESSAGE && is_in_template(mapping, member->key))
        return UNUSABLE;
    return take_name(&mapping->record->host, member, false);
}

/* Express calls the host that a client asked for "hostname". It is the sender's after all beside
 * the "pid" of pino and bunyan, or where another key has the request's host, as in nginx. */
static enum outcome take_hostname(struct mapping *mapping, const struct field *member)
{
    if (!(mapping->signs & (SIGN_REQUEST | SIGN_SYSTEM_CALL)) || mapping->signs & SIGN_SHIPPER ||
        find(mapping, SLICE("pid")))
        return take_host(mapping, member);
    const struct field *other = find(mapping, SLICE("host"));
    if (!other)
        other = find(mapping, SLICE("http_host"));
    return other && !slice_starts_with(other->value, member->value) ? take_host(mapping, member)
                                                                    : UNUSABLE;
}

/* A plain "host" is as often the one that a client asked for, or that a program connected to. */
static enum outcome take_own_host(struct mapping *mapping, const struct field *member)
{
    unsigned signs = mapping->signs;
    struct slice name = member->value;
    if (!(signs & SIGN_GELF) && signs & SIGN_REQUEST)
        return UNUSABLE;
    if (signs & (SIGN_GELF | SIGN_SHIPPER) || name.length == 0)
        return take_host(mapping, member);
    const char *colon = memchr(name.data, ':', name.length);
    bool has_port = colon && (name.data[0] == '[' || colon == memrchr(name.data, ':', name.length));
    bool is_blank = (name.length <= 2 && !isalnum((unsigned char)name.data[0])) ||
                    slice_equals(name, SLICE("0.0.0.0"));
    return signs & SIGN_TARGET || has_port || is_blank ? UNUSABLE : take_host(mapping, member);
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

static enum outcome take_integer_pid(struct mapping *mapping, const struct field *member)
{
    return is_integer(member) ? take_pid(mapping, member) : UNUSABLE;
}

static enum outcome take_msgid(struct mapping *mapping, const struct field *member)
{
    return take_name(&mapping->record->msgid, member, false);
}

static enum outcome (*const takers[])(struct mapping *mapping, const struct field *member) = {
    [TAKE_MESSAGE] = take_message,
    [TAKE_JOURNAL_MESSAGE] = take_journal_message,
    [TAKE_LEVEL] = take_level,
    [TAKE_PYTHON_LEVEL] = take_python_level,
    [TAKE_SYSLOG_LEVEL] = take_syslog_level,
    [TAKE_LEVEL_NAME] = take_level_name,
    [TAKE_OTEL_LEVEL] = take_otel_level,
    [TAKE_LEVEL_LETTER] = take_level_letter,
    [TAKE_TIME] = take_time,
    [TAKE_BARE_TIME] = take_bare_time,
    [TAKE_SECONDS] = take_seconds,
    [TAKE_SHIPPING_TIME] = take_shipping_time,
    [TAKE_HOST] = take_host,
    [TAKE_HOSTNAME] = take_hostname,
    [TAKE_OWN_HOST] = take_own_host,
    [TAKE_APP] = take_app,
    [TAKE_LOGGER_NAME] = take_logger_name,
    [TAKE_PID] = take_pid,
    [TAKE_INTEGER_PID] = take_integer_pid,
    [TAKE_MSGID] = take_msgid,
    [TAKE_FACILITY] = take_facility,
};

enum { WORD_BITS = 64 };

void json_keys_apply(const struct timestamp_reader *times, enum json_setting setting, bool is_dated,
                     struct field_list *fields, size_t first, size_t end, struct record *record,
                     struct json_used_keys *used)
{
    unsigned signs = 0;
    uint64_t present[JSON_MOST_KEYS / WORD_BITS] = {0}; /* a bit for each key */
    size_t places[JSON_MOST_KEYS];
    /* Backwards, so that the first of a repeated key is the one that counts. */
    for (size_t place = end; place-- > first;) {
        const struct json_key *known = json_key_find(fields->fields[place].key);
        if (!known)
            continue;
        size_t number = (size_t)(known - json_key_table);
        signs |= known->sign;
        if (known->part == PART_NONE)
            continue;
        present[number / WORD_BITS] |= UINT64_C(1) << number % WORD_BITS;
        places[number] = place;
    }
    struct mapping mapping = {.fields = fields,
                              .first = first,
                              .times = times,
                              .record = record,
                              .signs = signs,
                              .is_dated = is_dated};
    unsigned settled = (setting == JSON_ALONE ? 0 : 1U << PART_MESSAGE) |
                       (setting == JSON_AFTER_PRIORITY ? 1U << PART_FACILITY : 0);
    /* Serilog's compact format leaves out the level Information, and its keys with no "@" are the
     * program's data. */
    if ((signs & (SIGN_SERILOG_TIME | SIGN_SERILOG_LEVEL)) == SIGN_SERILOG_TIME) {
        record->severity = SEVERITY_INFO;
        if (signs & SIGN_SERILOG_MESSAGE)
            settled |= 1U << PART_LEVEL;
    }
    used->count = 0;
    for (size_t word = 0; word < COUNT_OF(present); word++) {
        for (uint64_t bits = present[word]; bits; bits &= bits - 1) {
            size_t number = word * WORD_BITS + (size_t)__builtin_ctzll(bits);
            const struct json_key *known = &json_key_table[number];
            if (settled >> known->part & 1 || known->needs & ~signs)
                continue;
            enum outcome outcome = takers[known->take](&mapping, &fields->fields[places[number]]);
            if (outcome != UNUSABLE)
                settled |= 1U << known->part;
            if (outcome == TAKEN)
                used->places[used->count++] = places[number];
        }
    }
    used->has_time = settled >> PART_TIME & 1;
    if (!used->has_time && mapping.local_time) {
        used->has_time = true;
        record->time = mapping.its_time;
        used->places[used->count++] = (size_t)(mapping.local_time - fields->fields);
    }
    used->has_level_name = settled >> PART_LEVEL & 1;
    if (!used->has_level_name && mapping.level_number) {
        record->severity = mapping.its_severity;
        used->places[used->count++] = (size_t)(mapping.level_number - fields->fields);
    }
    used->has_message = setting == JSON_ALONE && settled >> PART_MESSAGE & 1;
}

bool json_keys_is_level(struct slice key)
{
    const struct json_key *known = json_key_find(key);
    return known && known->part == PART_LEVEL && !known->needs;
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
        size_t place = (size_t)(quote - text.data);
        if (place > tail.length && slice_equals(slice_between(quote - tail.length, quote), tail) &&
            (start || !isalnum((unsigned char)text.data[place - tail.length - 1])))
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
    for (size_t i = 0; i < json_key_count; i++) {
        if (json_key_table[i].part != PART_NONE &&
            kinds[json_key_table[i].part] == property->kind &&
            may_have_key(text, json_key_table[i].key))
            return true;
    }
    return false;
}
