#include "record/rfc3164.h"

#include "base/memory.h"
#include "record/reading.h"

enum { MOST_WORD_LENGTH = 255 };

/* What a byte may be part of. Quotes, braces and "=" are in neither, so that the start of JSON or
 * of key=value pairs is left in the message. */
enum { IN_TAG = 1, IN_HOST = 2 };

#define IS_BETWEEN(byte, first, last) ((byte) >= (first) && (byte) <= (last))
#define IS_HOST_BYTE(byte)                                                                         \
    (IS_BETWEEN(byte, 'a', 'z') || IS_BETWEEN(byte, 'A', 'Z') || IS_BETWEEN(byte, '0', '9') ||     \
     (byte) == '-' || (byte) == '.' || (byte) == '_' || (byte) == ':')
#define IS_TAG_BYTE(byte)                                                                          \
    ((byte) > ' ' && (byte) != '[' && (byte) != ']' && (byte) != '"' && (byte) != '{' &&           \
     (byte) != '=')
#define USES_1(byte) (IS_TAG_BYTE(byte) * IN_TAG | IS_HOST_BYTE(byte) * IN_HOST)
#define USES_4(byte) USES_1(byte), USES_1((byte) + 1), USES_1((byte) + 2), USES_1((byte) + 3)
#define USES_16(byte) USES_4(byte), USES_4((byte) + 4), USES_4((byte) + 8), USES_4((byte) + 12)
#define USES_64(byte)                                                                              \
    USES_16(byte), USES_16((byte) + 16), USES_16((byte) + 32), USES_16((byte) + 48)

static const uint8_t uses[256] = {USES_64(0), USES_64(64), USES_64(128), USES_64(192)};

/* The run of bytes fit for `use` that starts `text`. */
static inline struct slice leading(struct slice text, unsigned use)
{
    text = slice_head(text, MOST_WORD_LENGTH);
    size_t length = 0;
    while (length < text.length && (uses[(unsigned char)text.data[length]] & use))
        length++;
    return (struct slice){text.data, length};
}

/* One colon ends a tag; two end an IPv6 address. */
static inline bool ends_like_tag(struct slice word)
{
    return word.length > 1 && word.data[word.length - 1] == ':' &&
           word.data[word.length - 2] != ':';
}

/* "[pid]: ". After a number, either the colon or the space may be missing. */
static inline bool take_pid(struct slice *text, struct slice *pid)
{
    if (!reading_take(text, '['))
        return false;
    *pid = leading(*text, IN_TAG);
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
    struct slice app = leading(text, IN_TAG);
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
static inline bool take_host(struct slice *text, struct slice *host)
{
    *host = leading(*text, IN_HOST);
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
    while (end < word.length && IS_BETWEEN(word.data[end], 'a', 'z'))
        end++;
    return (IS_BETWEEN(word.data[0], 'A', 'Z') && end == word.length) || is_level(word);
}

static inline bool take_time(struct slice *text, struct timestamp_reader *times, int64_t *time)
{
    return timestamp_take_rfc3164(times, text, time) || timestamp_take_rfc3339(times, text, time);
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
