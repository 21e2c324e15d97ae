/* The "app: " or "app[pid]: " before a BSD syslog message. */
#pragma once

#include "record/parse/syslog/header_word.h"
#include "record/reading.h"

struct syslog_tag {
    struct slice app;
    struct slice pid;
};

/* One colon ends a tag; two end an IPv6 address. */
static inline bool syslog_tag_ends(struct slice word)
{
    return word.length > 1 && word.data[word.length - 1] == ':' &&
           word.data[word.length - 2] != ':';
}

/* "[pid]: ". After a number the colon or the space may be missing, and before JSON the space. */
ALWAYS_INLINE bool syslog_tag_take_pid(struct slice *text, struct slice *pid)
{
    if (!reading_take(text, '['))
        return false;
    *pid = header_word(HEADER_WORD_TAG, *text);
    *text = slice_after(*text, pid->length);
    if (pid->length == 0 || !reading_take(text, ']'))
        return false;
    bool colon = reading_take(text, ':');
    bool gap = reading_take_gap(text);
    return (colon && gap) || ((colon || gap) && decimal_span(*pid) == pid->length) ||
           (colon && slice_starts_with(*text, SLICE("{\"")));
}

/* Not a number, an address, a device's code for an event, or the start of CEF or LEEF. */
bool syslog_tag_is_name(struct slice app);

/* "020000aabb01,U6-Lite-6.6.1", the hardware address and model that UniFi puts before the tag. */
bool syslog_tag_is_device(struct slice word);

/* The "app:" of `app:{"a":1}` or `app:@cee:{"a":1}`, where no space follows the tag. */
bool syslog_tag_take_before_json(struct slice *text, struct syslog_tag *tag);

/* If there is no tag, leaves `text` and `tag` as they were. */
ALWAYS_INLINE bool syslog_tag_take(struct slice *text, struct syslog_tag *tag)
{
    struct slice app = header_word(HEADER_WORD_TAG, *text);
    struct slice pid = {0};
    struct slice rest = slice_after(*text, app.length);
    if (syslog_tag_ends(app) && reading_take_gap(&rest)) {
        app.length--;
        /* Whatever is no name starts with a hexadecimal digit, a capital or a sign. */
        if (app.data[0] <= 'f' && !syslog_tag_is_name(app))
            return false;
    } else if (app.length == 0 || app.data[0] == '%' || !syslog_tag_take_pid(&rest, &pid)) {
        return false;
    }
    *tag = (struct syslog_tag){app, pid};
    *text = rest;
    return true;
}

/* A shortcut for "app: " and "app[pid]: " within two blocks. If it fails, syslog_tag_take decides.
 * No branch asks whether there is a pid, since a processor cannot predict that. */
ALWAYS_INLINE bool syslog_tag_take_usual(struct slice *text, struct syslog_tag *tag)
{
#ifdef __SSE2__
    enum { REACH = 2 * SCAN_BLOCK };
    const char *at = text->data;
    if (text->length < REACH + sizeof "]: ")
        return false;
    uint64_t stops = header_word_stops(HEADER_WORD_TAG, at) |
                     header_word_stops(HEADER_WORD_TAG, at + SCAN_BLOCK) << SCAN_BLOCK;
    /* In "app[pid]: " these are the two brackets. In "app: " the first is the space. */
    size_t first = (size_t)__builtin_ctzll(stops | UINT64_C(1) << REACH);
    size_t second = (size_t)__builtin_ctzll((stops & (stops - 1)) | UINT64_C(1) << REACH);
    size_t has_pid = at[first] == '[';
    size_t pid_length = (second - first - 1) & -has_pid;
    size_t app_length = first + has_pid - 1;
    size_t colon = app_length + pid_length + 2 * has_pid;
    /* Whatever is no name starts with a hexadecimal digit, a capital or a sign. */
    size_t is_name = has_pid | (at[0] > 'f');
    if (first < 2 || first == REACH || memcmp(at + colon, ": ", 2) != 0 || at[0] == '%' ||
        at[colon - 1] == ':' || (size_t)((at[colon - 1] == ']') & (pid_length != 0)) != has_pid ||
        !(is_name || syslog_tag_is_name((struct slice){at, app_length})))
        return false;
    *tag = (struct syslog_tag){{at, app_length}, {at + first + 1, pid_length}};
    *text = slice_after(*text, colon + 2);
    return true;
#else
    return syslog_tag_take(text, tag);
#endif
}
