/* Makes the messages that carry a record to a receiver: one, or numbered parts if it is too long.
 *
 *     <14>1 2026-03-04T05:06:07Z web1 shop - - - [part 1/3 of record 4711] Traceback (most...
 *
 * Each part has the record's header. Joined, what follows their marks is the rest of the text. */
#pragma once

#include "record/format/format.h"

/* With less, a header could leave no room for the text. */
enum { SYSLOG_MESSAGES_LEAST_LIMIT = 1024 };

struct syslog_messages_options {
    const struct format *format; /* borrowed; NULL for the one that suits the receiver */
    const struct zone *zone;
    bool is_local; /* the receiver is this machine's syslog daemon */
    bool keeps_newlines;
};

struct syslog_messages;

struct syslog_messages *syslog_messages_new(struct syslog_messages_options options);

/* Accepts NULL. */
void syslog_messages_free(struct syslog_messages *messages);

/* The record as one message, which is empty if it is not to be sent. Valid until the next call. */
struct slice syslog_messages_format(struct syslog_messages *messages, const struct record *record);

/* Whether a receiver with that limit has room for the text. */
bool syslog_messages_fit(struct slice text, size_t limit);

/* Gives how many parts the record takes, each of which fits `limit`. */
size_t syslog_messages_split(struct syslog_messages *messages, const struct record *record,
                             size_t limit);

/* The next of those parts. Valid until the next call. */
struct slice syslog_messages_next_part(struct syslog_messages *messages);
