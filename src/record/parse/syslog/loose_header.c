#include "record/parse/syslog/loose_header.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/parse/level.h"
#include "record/parse/syslog/cisco_header.h"
#include "record/parse/syslog/host_word.h"
#include "record/parse/syslog/pair_header.h"
#include "record/parse/syslog/syslog_tag.h"
#include "record/parse/syslog/vocabulary.h"
#include "record/time/loose_time.h"

/* Further from the time of receipt, a long number is more likely a count or an id. */
#define EPOCH_REACH (DAY * 365 * 5)

enum { COMMA_PLACE = sizeof "2026-03-04 05:06:07" - 1 };

/* How strongly what came before a word says that a host stands there. */
enum expectation {
    HOST_UNLIKELY, /* no time, a library's time, or a Unix socket */
    HOST_POSSIBLE, /* a time such as applications write */
    HOST_LIKELY,   /* a time such as syslog has */
    HOST_CERTAIN   /* RFC 5424's version and a time */
};

struct header {
    struct slice host;
    struct slice level;
    struct slice device;
    struct syslog_tag tag;
    struct slice message;
};

static struct slice take_word(struct slice *text)
{
    struct slice word = header_word(HEADER_WORD_TAG, *text);
    struct slice rest = slice_after(*text, word.length);
    if (!reading_take_blanks(&rest))
        return (struct slice){0};
    *text = rest;
    return word;
}

static bool is_level(struct slice word)
{
    return word.length && host_word_level(word).length;
}

/* Reads a tag, and what some devices put before it. If there is none, all of it is the message. */
static bool read_tag(struct slice text, struct header *header)
{
    header->message = text;
    if (syslog_tag_take(&header->message, &header->tag) ||
        syslog_tag_take_before_json(&header->message, &header->tag))
        return true;
    struct slice word = take_word(&text);
    if (syslog_tag_ends(word) && syslog_tag_is_device(word)) {
        header->device = slice_head(word, word.length - 1);
        reading_take_text(&text, SLICE(": "));
        syslog_tag_take(&text, &header->tag);
        header->message = text;
        return true;
    }
    struct syslog_tag tag;
    if (word.length == 0 || !syslog_tag_take(&text, &tag))
        return false;
    /* In "ERROR db: slow" the level belongs to the message. */
    if (is_level(word) && (tag.pid.length || vocabulary_classify(word) != WORD_LEVEL))
        header->level = word;
    else if (!slice_equals(word, header->host) && !slice_equals(word, SLICE("-")))
        return false;
    header->tag = tag;
    header->message = text;
    return true;
}

static bool fits_tag(const struct header *header, enum expectation expectation)
{
    const struct syslog_tag *tag = &header->tag;
    if (header->device.length)
        return true;
    if (expectation == HOST_UNLIKELY)
        return tag->pid.length && host_word_is_evident(header->host);
    if (expectation == HOST_POSSIBLE && vocabulary_classify(tag->app) >= WORD_PROSE)
        return false;
    if (host_word_fits_tag(header->host, tag->app, tag->pid.length > 0))
        return true;
    /* "Büro-PC", "slot1/lb", "(none)" or a serial number */
    struct slice host = header->host;
    return tag->pid.length && expectation >= HOST_LIKELY &&
           (header_word(HEADER_WORD_HOST, host).length < host.length ||
            decimal_span(host) == host.length);
}

static bool fits_message(const struct header *header, enum expectation expectation,
                         const struct origin *origin)
{
    struct slice message = header->message;
    /* Only a file has no peer, and a syslog file names a host on every line. */
    if (!host_word_fits_message(header->host, message, origin->peer.length == 0))
        return false;
    if (expectation == HOST_LIKELY)
        return true;
    /* With no time before it, "eth0 rx,tx" is a message too. */
    if (host_word_starts_event(message))
        return expectation == HOST_POSSIBLE || message.data[0] == '%' ||
               !memchr(message.data, ',', header_word(HEADER_WORD_TAG, message).length);
    /* "shop.cart INFO paid" names a logger. */
    return expectation == HOST_POSSIBLE && host_word_is_evident(header->host) &&
           vocabulary_classify(reading_take_letters(&message)) != WORD_LEVEL;
}

/* AIX names the host in a phrase. */
static bool read_forwarded(struct slice text, struct header *header)
{
    if (!reading_take_text(&text, SLICE("Message forwarded from ")) &&
        !reading_take_text(&text, SLICE("Forwarded from ")))
        return false;
    struct slice word = take_word(&text);
    if (!syslog_tag_ends(word))
        return false;
    header->host = slice_head(word, word.length - 1);
    read_tag(text, header);
    return true;
}

/* ONTAP names it in brackets, as in "[node1:disk.failed:error]: ". */
static bool read_bracketed(struct slice text, struct header *header)
{
    const char *end = memchr(text.data, ']', slice_head(text, HEADER_WORD_MOST_LENGTH).length);
    if (!end || text.data[0] != '[' ||
        !slice_starts_with(slice_after(text, (size_t)(end - text.data)), SLICE("]: ")))
        return false;
    struct slice inside = slice_between(text.data + 1, end);
    const char *first = memchr(inside.data, ':', inside.length);
    const char *last = memrchr(inside.data, ':', inside.length);
    if (first == last || first == inside.data)
        return false;
    struct slice host = slice_between(inside.data, first);
    /* The last part of an event starts with a small letter, unlike that of a Java class. */
    const char *dot = memrchr(first, '.', (size_t)(last - first));
    if (header_word(HEADER_WORD_HOST, host).length < host.length ||
        decimal_span(host) == host.length || !dot || !islower((unsigned char)dot[1]) ||
        vocabulary_classify(slice_between(last + 1, end)) != WORD_LEVEL)
        return false;
    *header = (struct header){.host = host, .message = text};
    return true;
}

/* Before a code such as %ASA-6-302013, "word:" is a firewall's name. Switches put a program's name
 * there, so with other codes the word must look like a host. */
static bool is_host_before_code(struct slice word, struct slice code)
{
    static const char *const firewalls[] = {"ASA-", "FTD-", "FWSM-", "PIX-"};
    for (size_t i = 0; i < COUNT_OF(firewalls); i++) {
        if (slice_starts_with(code, slice_from_text(firewalls[i])))
            return true;
    }
    bool is_capitalised =
        isupper((unsigned char)word.data[0]) && islower((unsigned char)word.data[1]);
    return code.length && (memchr(word.data, '.', word.length) ||
                           (!is_capitalised && decimal_is_digit(word.data[word.length - 2])));
}

static bool read_host(struct slice text, enum expectation expectation, const struct origin *origin,
                      struct header *header)
{
    struct slice word = take_word(&text);
    word.length -= syslog_tag_ends(word) && is_host_before_code(word, cisco_header_mnemonic(text));
    if (word.length == 0 || syslog_tag_ends(word) || slice_equals(word, SLICE("-")) ||
        is_level(word))
        return false;
    if (reading_take_text(&text, SLICE(": ")))
        reading_take_blanks(&text);
    header->host = word;
    bool has_tag = read_tag(text, header);
    if (expectation != HOST_UNLIKELY && slice_equals(word, origin->host))
        return true;
    if (expectation == HOST_CERTAIN)
        return header_word(HEADER_WORD_HOST, word).length == word.length;
    if (has_tag)
        return fits_tag(header, expectation);
    return origin->payload != PAYLOAD_LOCAL && fits_message(header, expectation, origin);
}

/* "user.info web1 app: " */
static bool read_level_first(struct slice text, enum expectation expectation,
                             const struct origin *origin, struct header *header)
{
    *header = (struct header){.level = take_word(&text)};
    return is_level(header->level) && vocabulary_classify(header->level) != WORD_LEVEL &&
           read_host(text, expectation, origin, header) && header->tag.app.length;
}

static struct header read_header(struct slice text, enum expectation expectation,
                                 const struct origin *origin)
{
    struct header header = {0};
    if (read_forwarded(text, &header) ||
        (expectation >= HOST_LIKELY && text.length && read_bracketed(text, &header)) ||
        read_host(text, expectation, origin, &header) ||
        read_level_first(text, expectation, origin, &header))
        return header;
    header = (struct header){0};
    /* After syslog's time, "error: " is a tag. Otherwise it is how the message starts. */
    if (read_tag(text, &header) && expectation < HOST_LIKELY && header.tag.pid.length == 0 &&
        vocabulary_classify(header.tag.app) >= WORD_PROSE)
        return (struct header){.message = text};
    return header;
}

static void apply(const struct header *header, struct field_list *fields, struct record *record)
{
    record->host = header->host;
    record->app = header->tag.app;
    record->pid = header->tag.pid;
    record->msgid = cisco_header_mnemonic(header->message);
    record->message = header->message;
    field_list_add_text(fields, SLICE("level"), header->level);
    field_list_add_text(fields, SLICE("device"), header->device);
}

static bool is_empty(const struct header *header)
{
    return header->host.length == 0 && header->tag.app.length == 0 && header->device.length == 0;
}

/* Whether it shows a line with no priority to be syslog. */
static bool is_convincing(const struct header *header, enum expectation expectation,
                          struct slice line)
{
    if (header->tag.pid.length)
        return true;
    if (header->host.length == 0)
        return false;
    if (header->tag.app.length)
        return expectation >= HOST_LIKELY || host_word_is_evident(header->host);
    /* Hardly anything else starts with a month's name, a clock and such a word. */
    return host_word_starts_event(header->message) ||
           (!decimal_is_digit(line.data[0]) && host_word_is_evident(header->host));
}

static bool take_time(struct slice *text, const struct timestamp_reader *times,
                      struct loose_time *time, enum expectation *expectation)
{
    bool has_version = reading_take_text(text, SLICE("1 "));
    /* Only logging libraries write "2026-03-04 05:06:07,250", and then a thread or a logger. */
    bool has_comma = text->length > COMMA_PLACE + 1 && text->data[COMMA_PLACE] == ',' &&
                     decimal_is_digit(text->data[COMMA_PLACE + 1]);
    if (!loose_time_take(times, text, time))
        return false;
    /* A relay may have put its own time before the sender's. */
    struct slice rest = *text;
    struct loose_time second;
    if (loose_time_may_start(rest) && loose_time_take(times, &rest, &second) &&
        second.style == LOOSE_TIME_SYSLOG &&
        host_word_is_evident(header_word(HEADER_WORD_HOST, rest))) {
        *time = second;
        *text = rest;
    }
    if (has_version)
        *expectation = HOST_CERTAIN;
    else if (time->style == LOOSE_TIME_SYSLOG)
        *expectation = HOST_LIKELY;
    else
        *expectation = has_comma ? HOST_UNLIKELY : HOST_POSSIBLE;
    return has_version || time->style != LOOSE_TIME_EPOCH ||
           llabs(time->time - times->received) < EPOCH_REACH;
}

/* Some devices put their name before the time. */
static bool read_host_first(struct slice text, const struct timestamp_reader *times,
                            struct field_list *fields, struct record *record)
{
    struct header header = {.host = take_word(&text)};
    struct loose_time time;
    if (!host_word_is_evident(header.host) || !loose_time_take(times, &text, &time) ||
        time.style != LOOSE_TIME_SYSLOG)
        return false;
    read_tag(text, &header);
    record->time = time.time;
    field_list_add_text(fields, SLICE("zone"), time.unknown_zone);
    apply(&header, fields, record);
    return true;
}

static void read_untimed(struct slice text, const struct origin *origin,
                         const struct timestamp_reader *times, struct field_list *fields,
                         struct record *record)
{
    struct header header = read_header(text, HOST_UNLIKELY, origin);
    if (!is_empty(&header))
        apply(&header, fields, record);
    else if (!read_host_first(text, times, fields, record))
        pair_header_read(text, true, times, record);
}

/* "INFO paid", as most applications go on after their time. Only a pid would make it a header. */
static bool is_level_and_message(struct slice text)
{
    struct slice word = take_word(&text);
    struct syslog_tag tag;
    return vocabulary_may_end_in_label(word) && vocabulary_classify(word) == WORD_LEVEL &&
           !(syslog_tag_take(&text, &tag) && tag.pid.length);
}

__attribute__((noinline)) void loose_header_parse(struct slice text, bool had_priority,
                                                  const struct origin *origin,
                                                  const struct timestamp_reader *times,
                                                  struct field_list *fields, struct record *record)
{
    record->message = text;
    reading_take_blanks(&text);
    if (cisco_header_parse(text, times, fields, record))
        return;
    struct slice rest = text;
    struct loose_time time;
    enum expectation expectation = HOST_UNLIKELY;
    if (!take_time(&rest, times, &time, &expectation)) {
        if (had_priority)
            read_untimed(text, origin, times, fields, record);
        else
            pair_header_read(text, false, times, record);
        return;
    }
    if (!had_priority && is_level_and_message(rest))
        return;
    struct header header = read_header(rest, expectation, origin);
    if (had_priority ? is_empty(&header) && time.style == LOOSE_TIME_EPOCH
                     : !is_convincing(&header, expectation, text))
        return;
    record->time = time.time;
    if (!had_priority && header.level.length)
        level_parse_name(host_word_level(header.level), &record->severity);
    /* An application's own line stays whole. */
    if (expectation <= HOST_POSSIBLE && is_empty(&header))
        return;
    field_list_add_text(fields, SLICE("zone"), time.unknown_zone);
    apply(&header, fields, record);
}
