/* BSD syslog: TIME HOST APP[PID]: MESSAGE. The time may also be an RFC 3339 one. Senders leave out
 * any part and add their own, and such headers take the slower way through loose_header.h. */
#pragma once

#include "record/origin.h"
#include "record/parse/field_list.h"
#include "record/parse/syslog/syslog_tag.h"
#include "record/parse/syslog/vocabulary.h"
#include "record/time/timestamp.h"

/* Settles most hosts without a look at the whole word. */
ALWAYS_INLINE bool rfc3164_is_surely_host(struct slice word, const struct syslog_tag *tag)
{
    return word.data[0] >= 'a' && (decimal_is_digit(word.data[word.length - 1]) ||
                                   (tag->pid.length && !vocabulary_may_end_in_label(word)));
}

/* Reads the commonest header with no call: a time in the same second as the record before, a plain
 * host and a plain tag. That gives the same record as the two functions below. For any other text,
 * it returns false and changes nothing. */
ALWAYS_INLINE bool rfc3164_parse_quickly(struct slice text, const struct timestamp_reader *times,
                                         struct record *record)
{
    if (!timestamp_take_known_second(times, &text))
        return false;
    struct slice host = header_word(HEADER_WORD_HOST, text);
    struct slice rest = slice_after(text, host.length);
    struct syslog_tag tag;
    if (host.length == 0 || host.data[host.length - 1] == ':' || !reading_take(&rest, ' ') ||
        !syslog_tag_take_usual(&rest, &tag) || !rfc3164_is_surely_host(host, &tag))
        return false;
    record->time = times->second.time;
    record->host = host;
    record->app = tag.app;
    record->pid = tag.pid;
    record->message = rest;
    return true;
}

/* Reads what follows the priority into a record that holds the defaults. Whatever is in doubt stays
 * in the message. */
void rfc3164_parse(struct slice text, const struct origin *origin, struct timestamp_reader *times,
                   struct field_list *fields, struct record *record);

/* For text with no priority, such as a line of a syslog file. Much else starts with a time, so the
 * message stays whole unless the rest of a header is there too. */
void rfc3164_parse_bare(struct slice text, const struct origin *origin,
                        struct timestamp_reader *times, struct field_list *fields,
                        struct record *record);
