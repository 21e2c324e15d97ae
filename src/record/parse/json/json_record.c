#include "record/parse/json/json_record.h"

#include "base/memory.h"
#include "record/parse/json/json_time.h"
#include "record/parse/level.h"
#include "record/priority.h"
#include "record/reading.h"

/* The object's members are the fields from `first` on. */
struct mapping {
    struct field_list *fields;
    size_t first;
    const struct timestamp_reader *times;
    struct record *record;
    uint64_t outlines; /* of the members' keys; most keys sought are ruled out by these */
};

enum outcome {
    UNUSABLE, /* the member stays, and the next key is tried */
    TAKEN,    /* the record has its value now */
    OVERRULED /* the header gave another value, so the member stays */
};

typedef enum outcome take_member(struct mapping *mapping, const struct field *member);

struct rule {
    struct slice key;
    take_member *take;
};

#define RULE(key, take)                                                                            \
    {                                                                                              \
        {key, sizeof(key) - 1}, take                                                               \
    }

static uint64_t outline_of(struct slice key)
{
    return key.length ? UINT64_C(1) << (key.length * 8 + (unsigned char)key.data[0]) % 64 : 0;
}

static struct field *find(const struct mapping *mapping, struct slice key)
{
    if (!(mapping->outlines & outline_of(key)))
        return NULL;
    for (size_t i = mapping->first; i < mapping->fields->count; i++) {
        if (slice_equals(mapping->fields->fields[i].key, key))
            return &mapping->fields->fields[i];
    }
    return NULL;
}

static void drop(struct mapping *mapping, struct field *member)
{
    struct field_list *list = mapping->fields;
    if (member) {
        size_t later = --list->count - (size_t)(member - list->fields);
        memmove(member, member + 1, later * sizeof *member);
    }
}

static bool is_integer(const struct field *member)
{
    return member && member->type == FIELD_JSON &&
           decimal_span(member->value) == member->value.length;
}

static bool is_from_python(const struct mapping *mapping)
{
    return find(mapping, SLICE("levelname")) || find(mapping, SLICE("levelno")) ||
           find(mapping, SLICE("asctime"));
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
    bool is_logger = is_integer(find(mapping, SLICE("level"))) ||
                     find(mapping, SLICE("hostname")) || is_from_python(mapping);
    return is_logger ? take_app(mapping, member) : UNUSABLE;
}

static enum outcome take_pid(struct mapping *mapping, const struct field *member)
{
    return take_name(&mapping->record->pid, member, true);
}

static enum outcome take_python_pid(struct mapping *mapping, const struct field *member)
{
    return is_integer(member) && is_from_python(mapping) ? take_pid(mapping, member) : UNUSABLE;
}

static enum outcome take_msgid(struct mapping *mapping, const struct field *member)
{
    return take_name(&mapping->record->msgid, member, false);
}

/* In each list the first usable key wins. Each ends with an empty rule. */

static const struct rule message_rules[] = {
    RULE("short_message", take_message),
    RULE("msg", take_message),
    RULE("message", take_message),
    RULE("MESSAGE", take_journal_message),
    RULE("@m", take_message),
    RULE("@mt", take_message),
    RULE("RenderedMessage", take_message),
    RULE("MessageTemplate", take_message),
    RULE("Message", take_message),
    RULE("@message", take_message),
    RULE("event", take_message),
    RULE("log", take_message),
    RULE("full_message", take_message),
    RULE("fields.message", take_message),
    {{0}, NULL},
};

/* Names come before numbers, whose scales differ. */
static const struct rule level_rules[] = {
    RULE("levelname", take_level),
    RULE("level_name", take_level),
    RULE("levelno", take_python_level),
    RULE("level", take_level),
    RULE("severity", take_level),
    RULE("log.level", take_level),
    RULE("PRIORITY", take_level),
    RULE("@l", take_level),
    RULE("Level", take_level),
    RULE("LogLevel", take_level),
    RULE("@level", take_level),
    RULE("lvl", take_level),
    RULE("Severity", take_level),
    RULE("level_number", take_python_level),
    {{0}, NULL},
};

static const struct rule time_rules[] = {
    RULE("@timestamp", take_time),
    RULE("@t", take_time),
    RULE("time", take_time),
    RULE("timestamp", take_time),
    RULE("ts", take_time),
    RULE("__REALTIME_TIMESTAMP", take_time),
    RULE("Timestamp", take_time),
    RULE("asctime", take_time),
    RULE("datetime", take_time),
    RULE("timeMillis", take_time),
    RULE("EventTime", take_time),
    RULE("t.$date", take_time),
    {{0}, NULL},
};

static const struct rule python_time_rules[] = {RULE("created", take_time), {{0}, NULL}};

static const struct rule host_rules[] = {
    RULE("hostname", take_host),
    RULE("host", take_host),
    RULE("_HOSTNAME", take_host),
    RULE("host.name", take_host),
    RULE("host.hostname", take_host),
    RULE("Hostname", take_host),
    RULE("MachineName", take_host),
    RULE("Properties.MachineName", take_host),
    {{0}, NULL},
};

static const struct rule app_rules[] = {
    RULE("app", take_app),
    RULE("SYSLOG_IDENTIFIER", take_app),
    RULE("_COMM", take_app),
    RULE("service.name", take_app),
    RULE("service", take_app),
    RULE("logger", take_app),
    RULE("logger_name", take_app),
    RULE("loggerName", take_app),
    RULE("log.logger", take_app),
    RULE("name", take_logger_name),
    RULE("SourceContext", take_app),
    RULE("Properties.SourceContext", take_app),
    RULE("SourceName", take_app),
    RULE("_app", take_app),
    RULE("_logger", take_app),
    RULE("_logger_name", take_app),
    {{0}, NULL},
};

static const struct rule pid_rules[] = {
    RULE("pid", take_pid),
    RULE("_PID", take_pid),
    RULE("SYSLOG_PID", take_pid),
    RULE("process.pid", take_pid),
    RULE("process", take_python_pid),
    RULE("ProcessId", take_pid),
    RULE("Properties.ProcessId", take_pid),
    RULE("ProcessID", take_pid),
    RULE("_pid", take_pid),
    {{0}, NULL},
};

static const struct rule msgid_rules[] = {RULE("msgid", take_msgid), {{0}, NULL}};

static const struct rule facility_rules[] = {
    RULE("facility", take_facility),
    RULE("SYSLOG_FACILITY", take_facility),
    {{0}, NULL},
};

static bool apply(struct mapping *mapping, const struct rule *rules)
{
    for (const struct rule *rule = rules; rule->take; rule++) {
        struct field *member = find(mapping, rule->key);
        enum outcome outcome = member ? rule->take(mapping, member) : UNUSABLE;
        if (outcome == TAKEN)
            drop(mapping, member);
        if (outcome != UNUSABLE)
            return true;
    }
    return false;
}

static void strip_prefix(struct mapping *mapping, struct slice prefix)
{
    for (size_t i = mapping->first; i < mapping->fields->count; i++) {
        struct slice *key = &mapping->fields->fields[i].key;
        if (slice_starts_with(*key, prefix))
            *key = slice_after(*key, prefix.length);
        mapping->outlines |= outline_of(*key);
    }
}

/* Another logpond's receipt gives way to this one's, as it does when syslog carries the record. */
static void drop_earlier_receipt(struct mapping *mapping)
{
    if (find(mapping, SLICE("received")) && find(mapping, SLICE("facility")) &&
        find(mapping, SLICE("severity"))) {
        drop(mapping, find(mapping, SLICE("received")));
        drop(mapping, find(mapping, SLICE("peer")));
        drop(mapping, find(mapping, SLICE("input")));
    }
}

static void tidy_gelf(struct mapping *mapping)
{
    struct field *full = find(mapping, SLICE("full_message"));
    if (full && slice_equals(full->value, mapping->record->message))
        drop(mapping, full);
    drop(mapping, find(mapping, SLICE("version")));
    strip_prefix(mapping, SLICE("_"));
}

static void map(struct mapping *mapping, bool has_priority)
{
    for (size_t i = mapping->first; i < mapping->fields->count; i++)
        mapping->outlines |= outline_of(mapping->fields->fields[i].key);
    bool is_gelf = find(mapping, SLICE("short_message"));
    bool is_python = is_from_python(mapping);
    drop_earlier_receipt(mapping);
    /* Serilog's compact format leaves out the level Information. */
    if (find(mapping, SLICE("@t")) && !find(mapping, SLICE("@l")))
        mapping->record->severity = SEVERITY_INFO;

    /* These two go first, since they tell the library by keys that the others take. */
    apply(mapping, app_rules);
    apply(mapping, pid_rules);
    apply(mapping, host_rules);
    apply(mapping, msgid_rules);
    apply(mapping, message_rules);
    apply(mapping, level_rules);
    if (!is_python || !apply(mapping, python_time_rules))
        apply(mapping, time_rules);
    if (!has_priority)
        apply(mapping, facility_rules);

    strip_prefix(mapping, SLICE("fields."));
    if (is_gelf)
        tidy_gelf(mapping);
}

void json_record_parse(const struct timestamp_reader *times, bool has_priority,
                       struct field_list *fields, struct record *record)
{
    struct slice cookie = SLICE("@cee:");
    struct slice text = slice_trim(record->message);
    if (slice_starts_with(text, cookie))
        text = slice_trim(slice_after(text, cookie.length));
    struct mapping mapping = {fields, fields->count, times, record, 0};
    if (!slice_starts_with(text, SLICE("{")) || text.data[text.length - 1] != '}' ||
        !json_fields_parse(text, fields))
        return;
    /* In a header with no tag, the cookie looks like one. */
    if (slice_equals(record->app, SLICE("@cee")))
        record->app = (struct slice){0};
    map(&mapping, has_priority);
}
