#include "record/parse/syslog/syslog_tag.h"

#include <ctype.h>

#include "record/parse/json/json_text.h"

enum { HARDWARE_ADDRESS_DIGITS = 12 };

bool syslog_tag_is_device(struct slice word)
{
    if (word.length <= HARDWARE_ADDRESS_DIGITS || word.data[HARDWARE_ADDRESS_DIGITS] != ',')
        return false;
    for (size_t i = 0; i < HARDWARE_ADDRESS_DIGITS; i++) {
        if (!isxdigit((unsigned char)word.data[i]))
            return false;
    }
    return true;
}

/* "5120", "00:41:09", "192.0.2.1:80" or "02:00:00:aa:bb:01" */
static bool is_numeric(struct slice word)
{
    bool has_letters = false;
    for (size_t i = 0; i < word.length; i++) {
        unsigned char byte = (unsigned char)word.data[i];
        if (!isxdigit(byte) && byte != '.' && byte != ':')
            return false;
        has_letters |= isalpha(byte) != 0;
    }
    return !has_letters || memchr(word.data, ':', word.length);
}

bool syslog_tag_is_name(struct slice app)
{
    if (app.data[0] == '%' || app.data[0] == '@')
        return false;
    bool starts_event = slice_starts_with(app, SLICE("CEF:")) ||
                        slice_starts_with(app, SLICE("LEEF:")) || slice_equals(app, SLICE("CEF")) ||
                        slice_equals(app, SLICE("LEEF"));
    return !starts_event && !is_numeric(app) && !syslog_tag_is_device(app);
}

bool syslog_tag_take_before_json(struct slice *text, struct syslog_tag *tag)
{
    struct slice word = header_word(HEADER_WORD_TAG, *text);
    const char *colon = word.length ? memchr(word.data, ':', word.length) : NULL;
    if (!colon || colon == word.data)
        return false;
    struct slice app = slice_between(word.data, colon);
    struct slice message = slice_after(*text, app.length + 1);
    if (!json_may_be_object(message) || message.data[0] == ' ' ||
        json_find_object(message).length == 0 || !syslog_tag_is_name(app))
        return false;
    *tag = (struct syslog_tag){.app = app};
    *text = message;
    return true;
}
