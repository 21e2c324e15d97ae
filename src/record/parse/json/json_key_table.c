#include "record/parse/json/json_key_table.h"

#include "base/memory.h"

#define RULE(key, part, take, sign)                                                                \
    {                                                                                              \
        {key, sizeof(key) - 1}, take, part, sign, 0                                                \
    }
#define RULE_IF(needs, key, part, take)                                                            \
    {                                                                                              \
        {key, sizeof(key) - 1}, take, part, 0, needs                                               \
    }
#define SIGN(key, sign) RULE(key, PART_NONE, 0, sign)

const struct json_key json_key_table[] = {
    RULE("short_message", PART_MESSAGE, TAKE_MESSAGE, SIGN_GELF),
    RULE("msg", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("message", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("MESSAGE", PART_MESSAGE, TAKE_JOURNAL_MESSAGE, 0),
    RULE("@m", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("@mt", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("RenderedMessage", PART_MESSAGE, TAKE_MESSAGE, SIGN_DOTNET),
    RULE("MessageTemplate", PART_MESSAGE, TAKE_MESSAGE, SIGN_DOTNET),
    RULE("Message", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("@message", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE_IF(SIGN_OPENTELEMETRY, "body", PART_MESSAGE, TAKE_MESSAGE),
    RULE_IF(SIGN_OPENTELEMETRY, "Body", PART_MESSAGE, TAKE_MESSAGE),
    RULE_IF(SIGN_OPENTELEMETRY, "body.stringValue", PART_MESSAGE, TAKE_MESSAGE),
    RULE("event", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("log", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("full_message", PART_MESSAGE, TAKE_MESSAGE, 0),
    RULE("fields.message", PART_MESSAGE, TAKE_MESSAGE, 0),

    RULE("levelname", PART_LEVEL, TAKE_LEVEL, SIGN_PYTHON),
    RULE("level_name", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("levelno", PART_LEVEL, TAKE_PYTHON_LEVEL, SIGN_PYTHON),
    RULE("level", PART_LEVEL, TAKE_LEVEL, SIGN_LEVEL),
    RULE("severity", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("log.level", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("PRIORITY", PART_LEVEL, TAKE_SYSLOG_LEVEL, 0),
    RULE("@l", PART_LEVEL, TAKE_LEVEL, SIGN_SERILOG_LEVEL),
    RULE("Level", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("LogLevel", PART_LEVEL, TAKE_LEVEL, SIGN_DOTNET),
    RULE("@level", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("lvl", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("Severity", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("level_number", PART_LEVEL, TAKE_PYTHON_LEVEL, 0),
    RULE("LEVEL", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("logLevel", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("loglevel", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("log_level", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("levelName", PART_LEVEL, TAKE_LEVEL, 0),
    RULE("SEVERITY", PART_LEVEL, TAKE_SYSLOG_LEVEL, 0),
    RULE("severityText", PART_LEVEL, TAKE_LEVEL_NAME, SIGN_OPENTELEMETRY),
    RULE("SeverityText", PART_LEVEL, TAKE_LEVEL_NAME, SIGN_OPENTELEMETRY),
    RULE("severity_text", PART_LEVEL, TAKE_LEVEL_NAME, SIGN_OPENTELEMETRY),
    RULE("severityNumber", PART_LEVEL, TAKE_OTEL_LEVEL, SIGN_OPENTELEMETRY),
    RULE("SeverityNumber", PART_LEVEL, TAKE_OTEL_LEVEL, SIGN_OPENTELEMETRY),
    RULE("severity_number", PART_LEVEL, TAKE_OTEL_LEVEL, SIGN_OPENTELEMETRY),
    RULE("LevelDisplayName", PART_LEVEL, TAKE_LEVEL_NAME, SIGN_WINDOWS),
    RULE_IF(SIGN_WINDOWS, "EventType", PART_LEVEL, TAKE_LEVEL_NAME),
    RULE_IF(SIGN_GELF, "_level", PART_LEVEL, TAKE_LEVEL_NAME),
    RULE_IF(SIGN_GELF, "_level_name", PART_LEVEL, TAKE_LEVEL_NAME),
    RULE_IF(SIGN_GELF, "_severity", PART_LEVEL, TAKE_LEVEL_NAME),
    RULE_IF(SIGN_MONGODB, "s", PART_LEVEL, TAKE_LEVEL_LETTER),

    RULE_IF(SIGN_PYTHON, "created", PART_TIME, TAKE_TIME),
    RULE("@timestamp", PART_TIME, TAKE_TIME, 0),
    RULE("@t", PART_TIME, TAKE_TIME, SIGN_SERILOG_TIME),
    RULE("time", PART_TIME, TAKE_TIME, 0),
    RULE("timestamp", PART_TIME, TAKE_TIME, 0),
    RULE("ts", PART_TIME, TAKE_TIME, 0),
    RULE("__REALTIME_TIMESTAMP", PART_TIME, TAKE_TIME, 0),
    RULE("Timestamp", PART_TIME, TAKE_TIME, 0),
    RULE("asctime", PART_TIME, TAKE_TIME, SIGN_PYTHON),
    RULE("datetime", PART_TIME, TAKE_TIME, 0),
    RULE("timeMillis", PART_TIME, TAKE_TIME, 0),
    RULE("EventTime", PART_TIME, TAKE_TIME, 0),
    RULE("t.$date", PART_TIME, TAKE_TIME, SIGN_MONGODB),
    RULE("timeUnixNano", PART_TIME, TAKE_TIME, SIGN_OPENTELEMETRY),
    RULE("time_unix_nano", PART_TIME, TAKE_TIME, SIGN_OPENTELEMETRY),
    RULE("observedTimeUnixNano", PART_TIME, TAKE_TIME, SIGN_OPENTELEMETRY),
    RULE("TimeCreated", PART_TIME, TAKE_TIME, 0),
    RULE("TimeGenerated", PART_TIME, TAKE_TIME, 0),
    RULE("ISODATE", PART_TIME, TAKE_TIME, SIGN_SYSLOG),
    RULE("TIMESTAMP", PART_TIME, TAKE_TIME, 0),
    RULE("instant.epochSecond", PART_TIME, TAKE_TIME, 0),
    RULE("time_iso8601", PART_TIME, TAKE_TIME, 0),
    RULE("time_local", PART_TIME, TAKE_TIME, 0),
    RULE("date", PART_TIME, TAKE_SHIPPING_TIME, 0),

    RULE("hostname", PART_HOST, TAKE_HOST, SIGN_HOSTNAME),
    RULE("host", PART_HOST, TAKE_OWN_HOST, 0),
    RULE("_HOSTNAME", PART_HOST, TAKE_HOST, 0),
    RULE("winlog.computer_name", PART_HOST, TAKE_HOST, 0),
    RULE("host.name", PART_HOST, TAKE_HOST, 0),
    RULE("host.hostname", PART_HOST, TAKE_HOST, 0),
    RULE("Hostname", PART_HOST, TAKE_HOST, 0),
    RULE("MachineName", PART_HOST, TAKE_HOST, 0),
    RULE("Properties.MachineName", PART_HOST, TAKE_HOST, 0),
    RULE("HOSTNAME", PART_HOST, TAKE_HOST, 0),
    RULE_IF(SIGN_SYSLOG, "HOST", PART_HOST, TAKE_OWN_HOST),
    RULE_IF(SIGN_WINDOWS, "Computer", PART_HOST, TAKE_HOST),
    RULE_IF(SIGN_WINDOWS, "ComputerName", PART_HOST, TAKE_HOST),
    RULE("resource.host.name", PART_HOST, TAKE_HOST, 0),
    RULE("resource.attributes.host.name", PART_HOST, TAKE_HOST, 0),
    RULE("Resource.host.name", PART_HOST, TAKE_HOST, 0),

    RULE("app", PART_APP, TAKE_APP, 0),
    RULE("SYSLOG_IDENTIFIER", PART_APP, TAKE_APP, 0),
    RULE("_COMM", PART_APP, TAKE_APP, 0),
    RULE("service.name", PART_APP, TAKE_APP, 0),
    RULE("service", PART_APP, TAKE_APP, 0),
    RULE("logger", PART_APP, TAKE_APP, 0),
    RULE("logger_name", PART_APP, TAKE_APP, 0),
    RULE("loggerName", PART_APP, TAKE_APP, 0),
    RULE("log.logger", PART_APP, TAKE_APP, 0),
    RULE("name", PART_APP, TAKE_LOGGER_NAME, 0),
    RULE("SourceContext", PART_APP, TAKE_APP, 0),
    RULE("Properties.SourceContext", PART_APP, TAKE_APP, 0),
    RULE("SourceName", PART_APP, TAKE_APP, 0),
    RULE("_app", PART_APP, TAKE_APP, 0),
    RULE("_logger", PART_APP, TAKE_APP, 0),
    RULE("_logger_name", PART_APP, TAKE_APP, 0),
    RULE_IF(SIGN_SYSLOG, "PROGRAM", PART_APP, TAKE_APP),
    RULE("ProviderName", PART_APP, TAKE_APP, SIGN_WINDOWS),
    RULE("winlog.provider_name", PART_APP, TAKE_APP, SIGN_WINDOWS),
    RULE("resource.service.name", PART_APP, TAKE_APP, 0),
    RULE("resource.attributes.service.name", PART_APP, TAKE_APP, 0),
    RULE("Resource.service.name", PART_APP, TAKE_APP, 0),

    RULE("pid", PART_PID, TAKE_PID, 0),
    RULE("_PID", PART_PID, TAKE_PID, 0),
    RULE("SYSLOG_PID", PART_PID, TAKE_PID, 0),
    RULE("process.pid", PART_PID, TAKE_PID, 0),
    RULE_IF(SIGN_PYTHON, "process", PART_PID, TAKE_INTEGER_PID),
    RULE("ProcessId", PART_PID, TAKE_PID, 0),
    RULE("Properties.ProcessId", PART_PID, TAKE_PID, 0),
    RULE("ProcessID", PART_PID, TAKE_PID, 0),
    RULE("_pid", PART_PID, TAKE_PID, 0),
    RULE_IF(SIGN_SYSLOG, "PID", PART_PID, TAKE_PID),

    RULE("msgid", PART_MSGID, TAKE_MSGID, 0),

    RULE("facility", PART_FACILITY, TAKE_FACILITY, SIGN_SYSLOG),
    RULE("SYSLOG_FACILITY", PART_FACILITY, TAKE_FACILITY, SIGN_SYSLOG),
    RULE("FACILITY", PART_FACILITY, TAKE_FACILITY, SIGN_SYSLOG),

    SIGN("funcName", SIGN_PYTHON),
    SIGN("pathname", SIGN_PYTHON),
    SIGN("EventID", SIGN_WINDOWS),
    SIGN("EventRecordID", SIGN_WINDOWS),
    SIGN("winlog.event_id", SIGN_WINDOWS),
    SIGN("reqId", SIGN_NEXTCLOUD),
    SIGN("channel", SIGN_MONOLOG),
    SIGN("@version", SIGN_SHIPPER),
    SIGN("received", SIGN_SHIPPER),
    SIGN("request", SIGN_REQUEST),
    SIGN("request_uri", SIGN_REQUEST),
    SIGN("request_method", SIGN_REQUEST),
    SIGN("uri", SIGN_REQUEST),
    SIGN("method", SIGN_REQUEST),
    SIGN("remote_addr", SIGN_REQUEST),
    SIGN("remote_ip", SIGN_REQUEST),
    SIGN("client_ip", SIGN_REQUEST),
    SIGN("clientip", SIGN_REQUEST),
    SIGN("http_user_agent", SIGN_REQUEST),
    SIGN("user_agent", SIGN_REQUEST),
    SIGN("upstream_addr", SIGN_REQUEST),
    SIGN("body_bytes_sent", SIGN_REQUEST),
    SIGN("request_time", SIGN_REQUEST),
    SIGN("http_referer", SIGN_REQUEST),
    SIGN("port", SIGN_TARGET),
    SIGN("path", SIGN_TARGET),
    SIGN("url", SIGN_TARGET),
    SIGN("database", SIGN_TARGET),
};

const size_t json_key_count = COUNT_OF(json_key_table);
_Static_assert(COUNT_OF(json_key_table) <= JSON_MOST_KEYS, "each key has a bit and a slot");

uint8_t json_key_slots[JSON_KEY_SLOTS];

static __attribute__((constructor)) void fill_slots(void)
{
    for (size_t i = 0; i < json_key_count; i++) {
        size_t slot = json_key_slot(json_key_table[i].key);
        while (json_key_slots[slot])
            slot = (slot + 1) % JSON_KEY_SLOTS;
        json_key_slots[slot] = (uint8_t)(i + 1);
    }
}
