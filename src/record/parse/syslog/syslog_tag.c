#include "record/parse/syslog/syslog_tag.h"

#include <ctype.h>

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
