#include "record/rfc3164.h"

#include <ctype.h>

#include "base/memory.h"
#include "record/header_word.h"
#include "record/reading.h"

/* One colon ends a tag; two end an IPv6 address. */
static inline bool ends_like_tag(struct slice word)
{
    return word.length > 1 && word.data[word.length - 1] == ':' &&
           word.data[word.length - 2] != ':';
}

/* "[pid]: ". After a number, either the colon or the space may be missing. */
static inline __attribute__((always_inline)) bool take_pid(struct slice *text, struct slice *pid)
{
    if (!reading_take(text, '['))
        return false;
    *pid = header_word(HEADER_WORD_TAG, *text);
    *text = slice_after(*text, pid->length);
    if (pid->length == 0 || !reading_take(text, ']'))
        return false;
    bool colon = reading_take(text, ':');
    bool gap = reading_take_gap(text);
    return (colon && gap) || ((colon || gap) && decimal_span(*pid) == pid->length);
}

/* Sets the app, the pid and the message if `text` starts with "app: " or "app[pid]: ". */
static inline bool read_tag(struct slice text, struct record *record)
{
    struct slice app = header_word(HEADER_WORD_TAG, text);
    struct slice pid = {0};
    text = slice_after(text, app.length);
    if (ends_like_tag(app) && reading_take_gap(&text))
        app.length--;
    else if (app.length == 0 || !take_pid(&text, &pid))
        return false;
    record->app = app;
    record->pid = pid;
    record->message = text;
    return true;
}

/* A word that could be a name or an address, and has more after it. */
static inline __attribute__((always_inline)) bool take_host(struct slice *text, struct slice *host)
{
    *host = header_word(HEADER_WORD_HOST, *text);
    struct slice rest = slice_after(*text, host->length);
    if (host->length == 0 || ends_like_tag(*host) || !reading_take(&rest, ' '))
        return false;
    *text = rest;
    return true;
}

/* What applications write after a time. */
static bool is_level(struct slice word)
{
    static const char *const levels[] = {"trace",   "debug", "info",     "notice", "warn",
                                         "warning", "error", "critical", "fatal"};
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (slice_is_keyword(word, levels[i]))
            return true;
    }
    return false;
}

/* Punctuation, a count, a level, or a word like "Started". */
static bool looks_like_prose(struct slice word)
{
    if (word.data[0] == '-' || word.data[0] == '.' || decimal_span(word) == word.length)
        return true;
    size_t end = 1;
    while (end < word.length && islower((unsigned char)word.data[end]))
        end++;
    return (isupper((unsigned char)word.data[0]) && end == word.length) || is_level(word);
}

static inline __attribute__((always_inline)) bool
take_time(struct slice *text, struct timestamp_reader *times, int64_t *time)
{
    size_t length = timestamp_read_rfc3164(times, *text, time);
    if (length == 0)
        length = timestamp_read_rfc3339(times, *text, time);
    *text = slice_after(*text, length);
    return length > 0;
}

void rfc3164_parse(struct slice text, struct timestamp_reader *times, struct record *record)
{
    /* Only a time before it marks a word as the host. */
    bool has_time = take_time(&text, times, &record->time);
    record->message = text;
    struct slice host;
    if (!has_time || !take_host(&text, &host)) {
        read_tag(text, record);
    } else if (read_tag(text, record)) {
        record->host = host;
    } else if (!looks_like_prose(host)) {
        record->host = host;
        record->message = text;
    }
}

void rfc3164_parse_bare(struct slice text, struct timestamp_reader *times, struct record *record)
{
    int64_t time = 0;
    struct slice host;
    if (take_time(&text, times, &time) && take_host(&text, &host) && !is_level(host) &&
        read_tag(text, record)) {
        record->time = time;
        record->host = host;
    }
}
