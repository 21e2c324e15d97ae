#include "record/parse/syslog/rfc5424.h"

#include "base/scan_inline.h"
#include "record/parse/syslog/host_word.h"
#include "record/parse/syslog/structured_data.h"
#include "record/reading.h"
#include "record/time/loose_time.h"

enum { HOST, APP, PID, MSGID, WORD_COUNT };

static inline bool take_nil(struct slice *text)
{
    struct slice rest = *text;
    if (!reading_take(&rest, '-') || !reading_take_gap(&rest))
        return false;
    *text = rest;
    return true;
}

/* The nil value gives an empty word. Senders overstep the RFC's lengths, so none is enforced. */
static inline bool take_word(struct slice *text, struct slice *word)
{
    *word = (struct slice){0};
    reading_take(text, ' ');
    if (take_nil(text))
        return true;
    size_t length = scan_for_marks(*text, "", true);
    while (length < text->length && (unsigned char)text->data[length] > ' ')
        length++;
    *word = slice_head(*text, length);
    *text = slice_after(*text, length);
    return length > 0 && reading_take_gap(text);
}

static bool take_structured_data(struct slice *text, struct field_list *fields,
                                 struct slice *elements)
{
    if (take_nil(text))
        return true;
    *elements = slice_head(*text, structured_data_parse(*text, fields));
    *text = slice_after(*text, elements->length);
    return elements->length > 0 && reading_take_gap(text);
}

/* With no structured data to mark where the header ends, its last words may be the message's.
 * Heroku ends the header with a nil msgid, and Docker with the app once more. */
static bool end_short_header(struct slice words[WORD_COUNT], struct slice *text)
{
    struct slice msgid = words[MSGID];
    if (msgid.length == 0 || slice_equals(msgid, words[APP]) ||
        slice_starts_with(*text, SLICE("[")))
        return true;
    *text = slice_between(msgid.data, text->data + text->length);
    words[MSGID] = (struct slice){0};
    return decimal_span(words[PID]) == words[PID].length && !host_word_starts_event(words[APP]);
}

static __attribute__((noinline)) bool
take_loose_time(struct slice *text, const struct timestamp_reader *times, int64_t *time)
{
    struct slice rest = *text;
    struct loose_time found;
    if (!loose_time_take(times, &rest, &found) || found.unknown_zone.length)
        return false;
    *time = found.time;
    *text = rest;
    return true;
}

bool rfc5424_parse(struct slice text, bool is_cut, const struct timestamp_reader *times,
                   struct field_list *fields, struct record *record)
{
    reading_take(&text, ' ');
    if (!reading_take(&text, '1') || !reading_take(&text, ' '))
        return false;
    int64_t time = record->time;
    size_t time_length = timestamp_read_rfc3339(times, text, &time);
    text = slice_after(text, time_length);
    bool has_time = time_length > 0 || take_loose_time(&text, times, &time);
    if (!has_time && !take_nil(&text))
        return false;
    struct slice words[WORD_COUNT];
    for (size_t i = 0; i < WORD_COUNT; i++) {
        if (!take_word(&text, &words[i]))
            return false;
    }
    /* With neither a time nor structured data, "1 - " may as well start a sentence. */
    struct slice elements = {0};
    bool is_read = take_structured_data(&text, fields, &elements);
    if (!is_read && !structured_data_is_unread(text, is_cut) &&
        !(has_time && end_short_header(words, &text)))
        return false;
    reading_take_bom(&text);

    record->time = time;
    record->host = words[HOST];
    record->app = words[APP];
    record->pid = words[PID];
    record->msgid = words[MSGID];
    record->structured_data = elements;
    record->message = text;
    /* A cut right after an element may have taken more of them. */
    record->has_unread_fields =
        elements.length ? is_cut && text.length == 0 : structured_data_is_unread(text, is_cut);
    return true;
}
