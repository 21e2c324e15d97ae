#include "record/mask/cards.h"

#include <ctype.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "record/mask/characters.h"
#include "record/mask/key_value.h"

/* A form in a URL has + for a space. */
#define SEPARATORS " -+"
#define LENGTH(digits) (1U << (digits))

enum { PREFIX = 4, MOST_DIGITS = 19, SHORTEST_GROUP = 3, LONGEST_GROUP = 6, LONGEST_TEXT = 32 };
enum { FROM_16 = LENGTH(16) | LENGTH(17) | LENGTH(18) | LENGTH(19) };

static const struct issuer {
    unsigned first, last; /* of the first four digits */
    unsigned lengths;
} issuers[] = {
    {2200, 2204, FROM_16},                              /* Mir */
    {2221, 2720, LENGTH(16)},                           /* Mastercard */
    {3000, 3059, LENGTH(14) | LENGTH(16)},              /* Diners Club */
    {3400, 3499, LENGTH(15)},                           /* American Express */
    {3528, 3589, FROM_16},                              /* JCB */
    {3600, 3699, LENGTH(14) | LENGTH(16)},              /* Diners Club */
    {3700, 3799, LENGTH(15)},                           /* American Express */
    {3800, 3999, LENGTH(14) | LENGTH(16)},              /* Diners Club */
    {4000, 4999, LENGTH(13) | LENGTH(16) | LENGTH(19)}, /* Visa */
    {5018, 5020, FROM_16},                              /* Maestro, Dankort */
    {5038, 5038, FROM_16},                              /* Maestro */
    {5100, 5599, LENGTH(16)},                           /* Mastercard */
    {5893, 5893, FROM_16},                              /* Maestro */
    {6011, 6011, FROM_16},                              /* Discover */
    {6200, 6299, FROM_16},                              /* UnionPay */
    {6304, 6304, FROM_16},                              /* Maestro */
    {6440, 6599, FROM_16},                              /* Discover, RuPay */
    {6759, 6763, FROM_16},                              /* Maestro */
};

/* Returns the lengths that a card starting here may have, as LENGTH bits. No card starts within a
 * word or a decimal fraction. */
static unsigned lengths_at(const struct secrets *secrets, size_t at)
{
    char before = secrets_byte(secrets, at - 1);
    bool is_within = isalnum((unsigned char)before) ||
                     (before == '.' && decimal_is_digit(secrets_byte(secrets, at - 2)));
    bool starts_track = before == 'B' && secrets_byte(secrets, at - 2) == '%';
    struct slice digits = slice_head(slice_after(secrets->text, at), PREFIX);
    uint64_t prefix = 0;
    if ((is_within && !starts_track && !characters_follows_escape(secrets, at)) ||
        !decimal_parse(digits, UINT64_MAX, &prefix))
        return 0;
    for (size_t i = 0; i < COUNT_OF(issuers); i++) {
        if (prefix >= issuers[i].first && prefix <= issuers[i].last)
            return issuers[i].lengths;
    }
    return 0;
}

static bool passes_luhn(const char *digits, size_t count)
{
    unsigned sum = 0;
    for (bool doubles = false; count; doubles = !doubles) {
        unsigned digit = (unsigned)(digits[--count] - '0') << doubles;
        sum += digit / 10 + digit % 10;
    }
    return sum % 10 == 0;
}

/* Whether the digits are the value of a trace or span id. Such ids are random, so some pass for
 * cards, but nobody types a card there. */
static bool is_trace_id(const struct secrets *secrets, size_t at)
{
    static const char *const keys[] = {"trace_id", "traceid",   "trace-id", "span_id",
                                       "spanid",   "parent_id", "parentid", "parent-id"};
    size_t end = at;
    while (at - end < strlen("\\\": \\\"") && secrets_byte_in(secrets, end - 1, "\\=: " QUOTES))
        end--;
    for (size_t i = 0; end < at && i < COUNT_OF(keys); i++) {
        if (secrets_is_at(secrets, end - strlen(keys[i]), keys[i]))
            return true;
    }
    return false;
}

/* Checks for a card after each group of digits, since an expiry date or a second card can follow
 * with the same separator. */
void cards_find(struct secrets *secrets, size_t at)
{
    unsigned lengths = lengths_at(secrets, at);
    char digits[MOST_DIGITS];
    size_t count = 0;
    for (size_t next = at; lengths;) {
        size_t group = next;
        size_t end = next = secrets_skip(secrets, group, DIGITS);
        size_t size = end - group;
        if (size == 0 || count + size > MOST_DIGITS || (group > at && size > LONGEST_GROUP))
            return;
        memcpy(digits + count, secrets->text.data + group, size);
        count += size;
        if (lengths & LENGTH(count) && !isalpha((unsigned char)secrets_byte(secrets, end)) &&
            passes_luhn(digits, count) && !is_trace_id(secrets, at))
            secrets_mark(secrets, secrets_mask_for(secrets, MASK_CARD), at, end, MARKED);
        /* A dot separates groups only if they have four digits. Any other dot is a decimal
         * point. */
        bool is_dotted = secrets_byte(secrets, at + PREFIX) == '.';
        if (!characters_take(secrets, &next, is_dotted ? "." : SEPARATORS) ||
            size < SHORTEST_GROUP || ((group == at || is_dotted) && size != PREFIX))
            return;
    }
}

void cards_find_cut(struct secrets *secrets)
{
    size_t end = secrets->text.length;
    for (size_t at = end > LONGEST_TEXT ? end - LONGEST_TEXT : 0; at < end; at++) {
        if (secrets_skip(secrets, at, DIGITS SEPARATORS ".%") == end && lengths_at(secrets, at))
            secrets_mark(secrets, secrets_mask_for(secrets, MASK_CARD), at, end, MARKED);
    }
}
