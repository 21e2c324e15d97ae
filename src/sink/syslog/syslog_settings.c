#include "sink/syslog/syslog_settings.h"

#include "sink/sink_tls.h"
#include "sink/syslog/syslog_client.h"
#include "sink/syslog/syslog_messages.h"

static const char *const framing_names[] = {"auto", "newline", "octet-counted", NULL};

static bool parse_limit(const struct setting_value *value, void *field, struct error *error)
{
    struct slice text = slice_from_text(value->text);
    if (slice_is_keyword(text, "none"))
        *(uint64_t *)field = SIZE_MAX;
    else if (!slice_is_keyword(text, "auto") && !setting_size.parse(value, field, error))
        return error_add_fix(error, "or write auto or none");
    return true;
}

static const struct setting_type setting_limit = {.parse = parse_limit};

const struct setting syslog_settings[] = {
    {.key = "to",
     .type = &setting_endpoints,
     .offset = offsetof(struct syslog_settings, to),
     .initial = "unix:///dev/log",
     .schemes = SYSLOG_CLIENT_SCHEMES,
     .min = 1,
     .doc = "The receiver: unix:///PATH, or SCHEME://HOST:PORT with udp, tcp, tls, relp or "
            "relp+tls. Of several, the first that works is used."},
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct syslog_settings, format),
     .doc = "A format's name, or a template. By default the network gets rfc5424, marked so that "
            "another logpond restores the fields, and a Unix socket what syslog(3) writes, with "
            "host=NAME before the message."},
    {.key = "framing",
     .type = &setting_choice,
     .offset = offsetof(struct syslog_settings, framing),
     .initial = "auto",
     .choices = framing_names,
     .doc = "How tcp and tls part the records. With newline, one within a message is sent as \\n; "
            "octet-counted sends it as it is. auto counts rfc5424 and rfc3164 alone."},
    {.key = "max-record",
     .type = &setting_limit,
     .offset = offsetof(struct syslog_settings, max_record),
     .initial = "auto",
     .min = SYSLOG_MESSAGES_LEAST_LIMIT,
     .doc =
         "The longest message that the receiver takes, or none. A longer record goes in numbered "
         "parts. auto is 8000, which suits rsyslog, but none for another logpond over RELP, and "
         "for lines and datagrams that are not syslog."},
    {.key = "timeout",
     .type = &setting_duration,
     .offset = offsetof(struct syslog_settings, timeout),
     .initial = "20s",
     .min = SECOND,
     .max = DAY,
     .doc = "The sink connects anew when the receiver has taken nothing for this long."},
    SINK_TLS_SETTINGS(offsetof(struct syslog_settings, tls)),
    {0},
};

bool syslog_settings_parse_limit(const char *text, uint64_t *limit, struct error *error)
{
    const struct setting setting = {.type = &setting_limit, .min = SYSLOG_MESSAGES_LEAST_LIMIT};
    return parse_limit(&(struct setting_value){.setting = &setting, .text = text}, limit, error);
}

bool syslog_settings_use_tls(const struct syslog_settings *settings)
{
    for (size_t i = 0; i < settings->to.count; i++) {
        if (endpoint_is_tls(&settings->to.items[i]))
            return true;
    }
    return false;
}

/* Syslog is counted, as RFC 5425 demands and so that a message of many lines stays as it is. What
 * reads any other format expects lines. */
bool syslog_settings_end_lines(const struct syslog_settings *settings)
{
    if (settings->framing == SYSLOG_FRAMING_AUTO)
        return settings->format && !format_is_syslog(settings->format);
    return settings->framing == SYSLOG_FRAMING_NEWLINE;
}

void syslog_settings_claim(const void *untyped, struct sink_claims *claims)
{
    const struct syslog_settings *settings = untyped;
    claims->receivers = &settings->to;
    claims->receivers_key = "to";
    claims->reformats = settings->format;
    sink_claims_add_certificate(claims, "cert", settings->tls.cert);
    sink_claims_add_certificate(claims, "ca", settings->tls.ca);
}

bool syslog_settings_check(const void *untyped, struct error *error)
{
    const struct syslog_settings *settings = untyped;
    return syslog_settings_use_tls(settings) ||
           !(settings->tls.ca || settings->tls.cert || settings->tls.key) ||
           error_set(error, "ca, cert and key have no effect, and records would go unencrypted; "
                            "send to tls:// or relp+tls://, or remove them");
}

bool syslog_settings_probe(const void *untyped, struct error *error)
{
    const struct syslog_settings *settings = untyped;
    return !syslog_settings_use_tls(settings) || sink_tls_probe(&settings->tls, error);
}
