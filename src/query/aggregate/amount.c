#include "query/aggregate/amount.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/decimal.h"
#include "record/number.h"

#define BILLION INT64_C(1000000000)

/* Below this, a limb has room for one more product of two numbers of up to a billion. */
#define CARRY_DUE (INT64_C(1) << 62)

enum { LIMB_DIGITS = 9, UNITS = 3, MOST_WHOLE_DIGITS = 36 };

bool amount_parse(struct slice text, struct amount *amount)
{
    static const int64_t powers[LIMB_DIGITS] = {1,      10,      100,      1000,     10000,
                                                100000, 1000000, 10000000, 100000000};
    *amount = (struct amount){0};
    uint64_t small = 0;
    if (decimal_parse(text, BILLION - 1, &small)) {
        amount->limbs[UNITS] = (int64_t)small;
        return true;
    }
    struct number number;
    if (!number_parse(text, &number) || number.exponent > MOST_WHOLE_DIGITS)
        return false;
    int64_t place = number.exponent - 1 + UNITS * LIMB_DIGITS;
    for (size_t i = 0; i < number.digits.length && place >= 0; i++) {
        if (number.digits.data[i] == '.')
            continue;
        int64_t digit = number.digits.data[i] - '0';
        amount->limbs[place / LIMB_DIGITS] += number.sign * digit * powers[place % LIMB_DIGITS];
        place--;
    }
    return true;
}

struct amount amount_from_integer(int64_t integer)
{
    struct amount amount = {0};
    for (int i = UNITS; integer; i++, integer /= BILLION)
        amount.limbs[i] = integer % BILLION;
    return amount;
}

int64_t amount_to_integer(const struct amount *amount)
{
    const int64_t *whole = amount->limbs + UNITS;
    return (whole[2] * BILLION + whole[1]) * BILLION + whole[0];
}

/* Returns -1, 0 or 1: the sign of the highest limb in use. */
static int sign_of(const struct amount *amount)
{
    return amount_compare(amount, &(struct amount){0});
}

/* Afterwards all limbs have one sign, and all but the last are smaller than a billion. */
void amount_carry(struct amount *sum)
{
    int64_t *limbs = sum->limbs;
    for (int i = 0; i + 1 < AMOUNT_LIMBS; i++) {
        limbs[i + 1] += limbs[i] / BILLION;
        limbs[i] %= BILLION;
    }
    int64_t sign = sign_of(sum);
    for (int i = 0; i + 1 < AMOUNT_LIMBS; i++) {
        if (limbs[i] * sign < 0) {
            limbs[i] += sign * BILLION;
            limbs[i + 1] -= sign;
        }
    }
}

void amount_add(struct amount *sum, const struct amount *term, uint64_t times)
{
    for (uint64_t now; (now = MIN(times, (uint64_t)BILLION)); times -= now) {
        bool is_due = false;
        for (int i = 0; i < AMOUNT_LIMBS; i++) {
            sum->limbs[i] += term->limbs[i] * (int64_t)now;
            is_due |= sum->limbs[i] > CARRY_DUE || sum->limbs[i] < -CARRY_DUE;
        }
        if (is_due)
            amount_carry(sum);
    }
}

int amount_compare(const struct amount *a, const struct amount *b)
{
    for (int i = AMOUNT_LIMBS; i-- > 0;) {
        if (a->limbs[i] != b->limbs[i])
            return a->limbs[i] < b->limbs[i] ? -1 : 1;
    }
    return 0;
}

double amount_to_double(const struct amount *amount)
{
    const int64_t *limbs = amount->limbs;
    _Static_assert(UNITS == 3 && AMOUNT_LIMBS == 8, "these are all the other limbs");
    if (!(limbs[0] | limbs[1] | limbs[2] | limbs[4] | limbs[5] | limbs[6] | limbs[7]))
        return (double)limbs[UNITS];
    double whole = 0;
    for (int i = AMOUNT_LIMBS; i-- > UNITS;)
        whole = whole * BILLION + (double)limbs[i];
    double fraction = 0;
    for (int i = 0; i < UNITS; i++)
        fraction = (fraction + (double)limbs[i]) / BILLION;
    return whole + fraction;
}

void amount_append(const struct amount *amount, struct buffer *out)
{
    int64_t sign = sign_of(amount);
    int highest = AMOUNT_LIMBS - 1;
    while (highest > UNITS && !amount->limbs[highest])
        highest--;
    buffer_printf(out, "%s%" PRId64, sign < 0 ? "-" : "", sign * amount->limbs[highest]);
    for (int i = highest; i-- > 0;)
        buffer_printf(out, "%s%09" PRId64, i == UNITS - 1 ? "." : "", sign * amount->limbs[i]);
    while (out->data[out->length - 1] == '0')
        out->length--;
    out->length -= out->data[out->length - 1] == '.';
}
