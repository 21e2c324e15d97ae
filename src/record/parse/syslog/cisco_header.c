#include "record/parse/syslog/cisco_header.h"

#include <ctype.h>

#include "base/clock.h"
#include "record/parse/syslog/host_word.h"
#include "record/parse/syslog/syslog_tag.h"
#include "record/parse/syslog/vocabulary.h"
#include "record/time/calendar.h"
#include "record/time/loose_time.h"
#include "record/time/zone_abbreviation.h"

enum { MOST_PARTS = 6 };

struct chain {
    struct slice text; /* what is still to be read */
    struct field_list *fields;
    struct slice host;
    struct syslog_tag tag;
    struct loose_time time;
    bool has_time;
    bool marked; /* by a part that only these devices put before a time */
};

struct slice cisco_header_mnemonic(struct slice message)
{
    if (!reading_take(&message, '%'))
        return (struct slice){0};
    struct slice word = header_word(HEADER_WORD_HOST, message);
    const char *colon = memchr(word.data, ':', word.length);
    if (colon)
        word = slice_between(word.data, colon);
    for (size_t i = 1; i + 3 < word.length; i++) {
        if (word.data[i] == '-' && decimal_is_digit(word.data[i + 1]) && word.data[i + 2] == '-')
            return word;
    }
    return (struct slice){0};
}

/* "word: " or "word : " */
static bool take_part(struct slice *text, struct slice *part)
{
    *part = header_word(HEADER_WORD_TAG, *text);
    struct slice rest = slice_after(*text, part->length);
    if (syslog_tag_ends(*part))
        part->length--;
    else if (part->length == 0 || !reading_take_text(&rest, SLICE(" :")))
        return false;
    if (!reading_take_blanks(&rest))
        return false;
    *text = rest;
    return true;
}

/* The time was read in `zone`, and the operator's name for the right one may be in any case. */
static void correct_zone(struct loose_time *time, const struct zone *zone, struct slice name)
{
    char capitals[sizeof "CEST"];
    struct slice known = {capitals, slice_head(name, sizeof capitals).length};
    for (size_t i = 0; i < known.length; i++)
        capitals[i] = (char)toupper((unsigned char)name.data[i]);
    int64_t local = time->time + zone_offset_at(zone, time->time) * SECOND;
    int32_t offset = 0;
    if (!time->has_zone && zone_abbreviation_offset(known, zone, local, &offset) &&
        calendar_is_in_range(local - offset * SECOND))
        time->time = local - offset * SECOND;
    else
        time->unknown_zone = name;
}

/* A star or a dot before it says that the clock is not synchronised. */
static bool take_time(struct chain *chain, const struct timestamp_reader *times)
{
    struct slice rest = chain->text;
    bool flagged = reading_take(&rest, '*') || reading_take(&rest, '.');
    if (!loose_time_take(times, &rest, &chain->time) || chain->time.style == LOOSE_TIME_EPOCH)
        return false;
    chain->has_time = true;
    chain->marked |= flagged;
    chain->text = rest;
    /* The operator names the zone, and may call it anything. */
    struct slice name;
    if (chain->marked && !chain->time.ends_in_colon && take_part(&rest, &name) &&
        cisco_header_mnemonic(rest).length) {
        correct_zone(&chain->time, times->zone, name);
        chain->time.ends_in_colon = true;
        chain->text = rest;
    }
    field_list_add_text(chain->fields, SLICE("zone"), chain->time.unknown_zone);
    return true;
}

/* "RP/0/RSP0/CPU0:", and the host if one stands before it. */
static bool take_node(struct chain *chain)
{
    struct slice rest = chain->text;
    struct slice host = header_word(HEADER_WORD_HOST, rest);
    rest = slice_after(rest, host.length);
    if (syslog_tag_ends(host) || !reading_take_blanks(&rest)) {
        host = chain->host;
        rest = chain->text;
    }
    struct slice word = header_word(HEADER_WORD_TAG, rest);
    const char *colon = word.length ? memchr(word.data, ':', word.length) : NULL;
    struct slice node = colon ? slice_between(word.data, colon) : (struct slice){0};
    struct slice slot = node;
    reading_take_letters(&slot);
    if (!reading_take(&slot, '/') || decimal_span(slot) == 0 ||
        !memchr(slot.data, '/', slot.length))
        return false;
    chain->host = host;
    chain->marked = true;
    field_list_add_text(chain->fields, SLICE("node"), node);
    chain->text = slice_after(rest, node.length + 1);
    reading_take_blanks(&chain->text);
    return true;
}

/* "00:41:09" or "3w2d" */
static bool is_uptime(struct slice part)
{
    int count = 0;
    if (!reading_take_number(&part, 3, &count) || part.length == 0)
        return false;
    if (part.data[0] == ':')
        return part.length >= strlen(":mm:ss") && part.data[3] == ':';
    return strchr("ywd", part.data[0]) && part.length > 2 &&
           decimal_span(slice_after(part, 1)) == part.length - 2;
}

static bool take_other_part(struct chain *chain)
{
    struct slice part;
    if (!take_part(&chain->text, &part))
        return false;
    if (decimal_span(part) == part.length) {
        field_list_add_text(chain->fields, SLICE("sequence"), part);
        chain->marked = true;
    } else if (is_uptime(part)) {
        field_list_add_text(chain->fields, SLICE("uptime"), part);
    } else if (chain->tag.app.length == 0 && reading_take(&part, '*')) {
        chain->tag.app = part;
    } else if (chain->host.length == 0 && vocabulary_classify(part) < WORD_PROSE) {
        chain->host = part;
    } else {
        return false;
    }
    return true;
}

static bool read_chain(struct chain *chain, const struct timestamp_reader *times)
{
    chain->marked = reading_take(&chain->text, ':');
    reading_take_blanks(&chain->text);
    for (int part = 0; !cisco_header_mnemonic(chain->text).length; part++) {
        if (take_time(chain, times))
            break;
        if (part == MOST_PARTS || !(take_node(chain) || take_other_part(chain)))
            return false;
    }
    /* Debugging output has no mnemonic, so a tag there may as well be the text's first word. */
    struct slice rest = chain->text;
    struct syslog_tag tag;
    if (chain->marked && chain->tag.app.length == 0 && syslog_tag_take(&rest, &tag) &&
        (tag.pid.length || cisco_header_mnemonic(rest).length)) {
        chain->tag = tag;
        chain->text = rest;
    }
    return cisco_header_mnemonic(chain->text).length ||
           (chain->marked && chain->has_time && chain->time.ends_in_colon);
}

bool cisco_header_parse(struct slice text, const struct timestamp_reader *times,
                        struct field_list *fields, struct record *record)
{
    /* What starts with "2026-" is known only by a code, so its time need not be read twice. */
    if (decimal_span(text) == 4 && text.length > 4 &&
        (text.data[4] == '-' || text.data[4] == '/') && !memchr(text.data, '%', text.length))
        return false;
    struct chain chain = {.text = text, .fields = fields};
    size_t count_before = fields->count;
    if (!read_chain(&chain, times)) {
        fields->count = count_before;
        return false;
    }
    if (chain.has_time)
        record->time = chain.time.time;
    record->host = chain.host;
    record->app = chain.tag.app;
    record->pid = chain.tag.pid;
    record->msgid = cisco_header_mnemonic(chain.text);
    record->message = chain.text;
    return true;
}
