#include "record/parse/syslog/rfc3164.h"

#include "record/parse/syslog/host_word.h"
#include "record/parse/syslog/loose_header.h"
#include "record/parse/syslog/pair_header.h"
#include "record/time/loose_time.h"

/* A whole header, or one with a pid and no host, as syslog(3) writes it. */
static bool read_usual_header(struct slice text, struct timestamp_reader *times,
                              struct record *record)
{
    int64_t time = 0;
    size_t length = timestamp_read_rfc3164(times, text, &time);
    bool is_rfc3339 = length == 0;
    if (is_rfc3339 && (length = timestamp_read_rfc3339(times, text, &time)) == 0)
        return false;
    text = slice_after(text, length);
    struct slice host = header_word(HEADER_WORD_HOST, text);
    struct slice rest = slice_after(text, host.length);
    bool has_host = host.length > 0 && !syslog_tag_ends(host) && reading_take(&rest, ' ');
    if (has_host)
        text = rest;
    struct syslog_tag tag;
    if (!syslog_tag_take_usual(&text, &tag) && !syslog_tag_take(&text, &tag))
        return false;
    if (has_host ? !rfc3164_is_surely_host(host, &tag) &&
                       !host_word_fits_tag(host, tag.app, tag.pid.length > 0)
                 : tag.pid.length == 0)
        return false;
    /* Applications write such a time too. */
    if (is_rfc3339 && has_host && tag.pid.length == 0 && host_word_names_thread(host))
        return false;
    record->time = time;
    if (has_host)
        record->host = host;
    record->app = tag.app;
    record->pid = tag.pid;
    record->message = text;
    return true;
}

void rfc3164_parse(struct slice text, const struct origin *origin, struct timestamp_reader *times,
                   struct field_list *fields, struct record *record)
{
    if (!read_usual_header(text, times, record))
        loose_header_parse(text, true, origin, times, fields, record);
}

/* Most plain lines show at once that they start with no time, counter or pairs. */
static bool may_have_header(struct slice text)
{
    if (text.length == 0 || text.data[0] == '{' || text.data[0] == '[')
        return false;
    size_t digits = decimal_span(slice_head(text, HEADER_WORD_MOST_LENGTH));
    struct slice rest = slice_after(text, digits);
    if (digits > 0 && reading_take(&rest, ':'))
        return true;
    if (reading_take(&text, '*') || reading_take(&text, '.') || reading_take(&text, '%'))
        return true;
    return loose_time_may_start(text) || pair_header_may_start(text);
}

void rfc3164_parse_bare(struct slice text, const struct origin *origin,
                        struct timestamp_reader *times, struct field_list *fields,
                        struct record *record)
{
    if (!may_have_header(text))
        return;
    if (!read_usual_header(text, times, record))
        loose_header_parse(text, false, origin, times, fields, record);
    /* "2026-03-04T05:06:07Z worker-1 ERROR: " or "... main.go:12 db: " is an application's own
     * line. */
    if (record->pid.length == 0 && record->app.length && decimal_is_digit(text.data[0]) &&
        ((vocabulary_may_end_in_label(record->app) && record->app.data[0] <= 'Z' &&
          vocabulary_classify(record->app) == WORD_LEVEL) ||
         (record->host.length && memchr(record->host.data, ':', record->host.length) &&
          !host_word_is_evident(record->host)))) {
        record->host = record->app = (struct slice){0};
        record->time = record->received;
        record->message = text;
    }
}
