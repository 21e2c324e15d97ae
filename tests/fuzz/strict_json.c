#include "strict_json.h"

#define DIGITS "0123456789"

static bool take_one_of(struct slice *text, const char *set)
{
    bool found = text->length && text->data[0] && strchr(set, text->data[0]);
    *text = slice_after(*text, found);
    return found;
}

static bool take_word(struct slice *text, struct slice word)
{
    bool found = slice_starts_with(*text, word);
    *text = slice_after(*text, found ? word.length : 0);
    return found;
}

static bool take_digits(struct slice *text)
{
    bool found = false;
    while (take_one_of(text, DIGITS))
        found = true;
    return found;
}

static bool take_number(struct slice *text)
{
    take_one_of(text, "-");
    if (!take_one_of(text, "0") && !take_digits(text))
        return false;
    if (take_one_of(text, ".") && !take_digits(text))
        return false;
    if (!take_one_of(text, "eE"))
        return true;
    take_one_of(text, "+-");
    return take_digits(text);
}

static bool take_escape(struct slice *text)
{
    if (!take_one_of(text, "u"))
        return take_one_of(text, "\"\\/bfnrt");
    for (int i = 0; i < 4; i++) {
        if (!take_one_of(text, DIGITS "abcdefABCDEF"))
            return false;
    }
    return true;
}

static bool take_string(struct slice *text)
{
    if (!take_one_of(text, "\""))
        return false;
    while (text->length) {
        unsigned char byte = (unsigned char)text->data[0];
        *text = slice_after(*text, 1);
        if (byte == '"')
            return true;
        if (byte < ' ' || (byte == '\\' && !take_escape(text)))
            return false;
    }
    return false;
}

static bool take_value(struct slice *text);

static bool take_member(struct slice *text)
{
    return take_string(text) && take_one_of(text, ":") && take_value(text);
}

static bool take_list(struct slice *text, bool (*take_item)(struct slice *), const char *end)
{
    if (take_one_of(text, end))
        return true;
    do {
        if (!take_item(text))
            return false;
    } while (take_one_of(text, ","));
    return take_one_of(text, end);
}

static bool take_value(struct slice *text)
{
    if (take_one_of(text, "{"))
        return take_list(text, take_member, "}");
    if (take_one_of(text, "["))
        return take_list(text, take_value, "]");
    if (slice_starts_with(*text, SLICE("\"")))
        return take_string(text);
    return take_word(text, SLICE("true")) || take_word(text, SLICE("false")) ||
           take_word(text, SLICE("null")) || take_number(text);
}

bool strict_json_is_compact(struct slice text)
{
    return take_value(&text) && text.length == 0;
}
