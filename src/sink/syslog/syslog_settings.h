/* The keys of a syslog sink. */
#pragma once

#include "config/setting_types.h"
#include "net/tls.h"
#include "record/format/format.h"
#include "sink/sink_claims.h"

enum syslog_framing { SYSLOG_FRAMING_AUTO, SYSLOG_FRAMING_NEWLINE, SYSLOG_FRAMING_OCTET_COUNTED };

struct syslog_settings {
    struct endpoint_list to;
    struct format *format; /* NULL for the one that suits the receiver */
    unsigned framing;
    uint64_t max_record; /* 0 for what suits the receiver */
    int64_t timeout;
    struct tls_files tls;
};

extern const struct setting syslog_settings[];

/* Reads a value of max-record. It leaves `limit` alone for auto. */
bool syslog_settings_parse_limit(const char *text, uint64_t *limit, struct error *error);

bool syslog_settings_use_tls(const struct syslog_settings *settings);

/* Whether a newline follows each record on tcp and tls, in place of a count. */
bool syslog_settings_end_lines(const struct syslog_settings *settings);

/* As sink_type's `claim`, `check` and `probe`. */
void syslog_settings_claim(const void *untyped, struct sink_claims *claims);
bool syslog_settings_check(const void *untyped, struct error *error);
bool syslog_settings_probe(const void *untyped, struct error *error);
