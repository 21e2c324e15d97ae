#include "record/number.h"

#include "base/decimal.h"
#include "record/reading.h"

static int take_sign(struct slice *text)
{
    if (reading_take(text, '-'))
        return -1;
    reading_take(text, '+');
    return 1;
}

static size_t take_digits(struct slice *text)
{
    size_t count = decimal_span(*text);
    *text = slice_after(*text, count);
    return count;
}

static bool parse_exponent(struct slice text, int64_t *exponent)
{
    if (!reading_take(&text, 'e') && !reading_take(&text, 'E'))
        return false;
    int sign = take_sign(&text);
    uint64_t size = 0;
    if (!decimal_parse(text, INT32_MAX, &size))
        return false;
    *exponent = sign * (int64_t)size;
    return true;
}

bool number_parse(struct slice text, struct number *number)
{
    int sign = take_sign(&text);
    struct slice digits = text;
    size_t whole = take_digits(&text);
    size_t fraction = reading_take(&text, '.') ? take_digits(&text) : 0;
    int64_t exponent = 0;
    if (whole + fraction == 0 || (text.length && !parse_exponent(text, &exponent)))
        return false;

    digits.length -= text.length;
    exponent += (int64_t)whole;
    reading_take(&digits, '.');
    while (reading_take(&digits, '0')) {
        exponent--;
        reading_take(&digits, '.');
    }
    *number = digits.length ? (struct number){sign, digits, exponent} : (struct number){0};
    return true;
}

/* Zeros follow the last digit for ever. */
static int next_digit(struct slice *digits)
{
    reading_take(digits, '.');
    if (digits->length == 0)
        return 0;
    int digit = digits->data[0] - '0';
    *digits = slice_after(*digits, 1);
    return digit;
}

int number_compare(const struct number *a, const struct number *b)
{
    if (a->sign != b->sign)
        return a->sign - b->sign;
    if (a->exponent != b->exponent)
        return a->exponent < b->exponent ? -a->sign : a->sign;

    struct slice left = a->digits;
    struct slice right = b->digits;
    int difference = 0;
    while (difference == 0 && (left.length || right.length))
        difference = next_digit(&left) - next_digit(&right);
    return a->sign * difference;
}

int64_t number_leading_digits(const struct number *number, int count)
{
    struct slice digits = number->digits;
    int64_t value = 0;
    while (count-- > 0)
        value = value * 10 + next_digit(&digits);
    return value;
}

bool number_is_json(struct slice text)
{
    reading_take(&text, '-');
    if (!reading_take(&text, '0') && !take_digits(&text))
        return false;
    if (reading_take(&text, '.') && !take_digits(&text))
        return false;
    int64_t exponent = 0;
    return text.length == 0 || parse_exponent(text, &exponent);
}
