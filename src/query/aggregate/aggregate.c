#include "query/aggregate/aggregate.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "query/aggregate/amount.h"
#include "query/aggregate/distinct.h"
#include "query/aggregate/percentile.h"
#include "record/reading.h"

enum { LONGEST_TIME_NUMBER = 24 };

/* The state of a sum, an average, a minimum or a maximum. */
struct total {
    uint64_t count;
    struct amount amount;
};

struct example {
    uint64_t longest; /* the longest length seen, which bounds the memory in any order */
    struct buffer text;
};

static const char *const names[] = {
    [AGGREGATE_COUNT] = "count", [AGGREGATE_SUM] = "sum", [AGGREGATE_MIN] = "min",
    [AGGREGATE_MAX] = "max",     [AGGREGATE_AVG] = "avg", [AGGREGATE_DISTINCT] = "distinct",
};

const char *aggregate_function_word(size_t index)
{
    static const char *const percentiles[] = {"p50", "p90", "p95", "p99", NULL};
    return index < COUNT_OF(names) ? names[index] : percentiles[index - COUNT_OF(names)];
}

/* Reads the 95 or the 99.9 after a p. */
static bool parse_share(struct slice text, uint32_t *share)
{
    struct slice whole = slice_head(text, decimal_span(text));
    struct slice decimals = slice_after(text, whole.length);
    uint64_t percent = 0;
    uint64_t thousandths = 0;
    if (!decimal_parse(whole, 100, &percent) ||
        (decimals.length && (!reading_take(&decimals, '.') || decimals.length > 3 ||
                             !decimal_parse(decimals, 999, &thousandths))))
        return false;
    for (size_t i = decimals.length; i < 3; i++)
        thousandths *= 10;
    *share = (uint32_t)(percent * 1000 + thousandths);
    return *share <= PERCENTILE_ALL;
}

bool aggregate_parse_function(struct slice word, struct aggregate *aggregate, struct error *error)
{
    if (slice_is_keyword(slice_head(word, 1), "p") && decimal_span(slice_after(word, 1))) {
        aggregate->function = AGGREGATE_PERCENTILE;
        return parse_share(slice_after(word, 1), &aggregate->share) ||
               error_set(error, "%.*s is no percentile; write one like p50, p95 or p99.9",
                         SLICE_PRINTF(word));
    }
    struct spelling spelling = spelling_of(word);
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        aggregate->function = (enum aggregate_function)i;
        if (slice_is_keyword(word, names[i]))
            return true;
        spelling_offer(&spelling, names[i]);
    }
    spelling_offer(&spelling, "p95");
    error_set(error, "unknown function \"%.*s\"", SLICE_PRINTF(word));
    return spelling_advise(&spelling, error);
}

size_t aggregate_state_size(const struct aggregate *aggregate)
{
    static const size_t sizes[] = {
        [AGGREGATE_COUNT] = sizeof(uint64_t),
        [AGGREGATE_SUM] = sizeof(struct total),
        [AGGREGATE_MIN] = sizeof(struct total),
        [AGGREGATE_MAX] = sizeof(struct total),
        [AGGREGATE_AVG] = sizeof(struct total),
        [AGGREGATE_DISTINCT] = sizeof(struct distinct),
        [AGGREGATE_PERCENTILE] = sizeof(struct percentile),
        [AGGREGATE_EXAMPLE] = sizeof(struct example),
    };
    return roundup(sizes[aggregate->function], sizeof(uint64_t));
}

void aggregate_free_state(const struct aggregate *aggregate, void *state)
{
    if (aggregate->function == AGGREGATE_DISTINCT)
        distinct_free(state);
    else if (aggregate->function == AGGREGATE_PERCENTILE)
        key_counts_free(&((struct percentile *)state)->values);
    else if (aggregate->function == AGGREGATE_EXAMPLE)
        buffer_free(&((struct example *)state)->text);
}

size_t aggregate_bytes(const struct aggregate *aggregate, const void *state)
{
    switch (aggregate->function) {
    case AGGREGATE_DISTINCT:
        return distinct_bytes(state, aggregate->most_exact);
    case AGGREGATE_PERCENTILE:
        return percentile_bytes(state, aggregate->most_exact);
    case AGGREGATE_EXAMPLE:
        return 2 * (size_t)((const struct example *)state)->longest;
    default:
        return 0;
    }
}

static void offer_example(struct example *example, struct slice text, uint64_t longest)
{
    struct slice kept = buffer_slice(&example->text);
    example->longest = MAX(example->longest, longest);
    if (text.length && (!kept.length || text.length < kept.length ||
                        (text.length == kept.length && slice_compare(text, kept) < 0))) {
        example->text.length = 0;
        buffer_append(&example->text, text);
    }
}

/* Adds an amount that stands for `count` values. A sum adds it `times` times. */
static void add_to_total(enum aggregate_function function, struct total *total,
                         const struct amount *amount, uint64_t count, uint64_t times)
{
    if (function == AGGREGATE_SUM || function == AGGREGATE_AVG)
        amount_add(&total->amount, amount, times);
    else if (!total->count ||
             (amount_compare(amount, &total->amount) < 0) == (function == AGGREGATE_MIN))
        total->amount = *amount;
    total->count += count;
}

/* Reads a length of time that ends in seconds or less, such as 30ms, 1.2s or 1m30s. A lone 5m could
 * be metres or millions. */
static bool parse_milliseconds(struct slice text, struct amount *sum)
{
    static const struct {
        const char *name;
        int exponent;
        uint64_t times;
    } units[] = {{"ms", 0, 1},       {"s", 3, 1},   {"us", -3, 1}, {"\u00b5s", -3, 1},
                 {"\u03bcs", -3, 1}, {"ns", -6, 1}, {"m", 3, 60},  {"h", 3, 3600}};
    *sum = (struct amount){0};
    if (text.data[text.length - 1] != 's')
        return false;
    while (text.length) {
        size_t length = decimal_span(text);
        if (length < text.length && text.data[length] == '.')
            length += 1 + decimal_span(slice_after(text, length + 1));
        struct slice number = slice_head(text, length);
        text = slice_after(text, length);
        size_t i = 0;
        while (i < COUNT_OF(units) && !reading_take_text(&text, slice_from_text(units[i].name)))
            i++;
        if (i == COUNT_OF(units) || length > LONGEST_TIME_NUMBER)
            return false;
        char scaled[LONGEST_TIME_NUMBER + sizeof "e-6"];
        if (units[i].exponent)
            number =
                (struct slice){scaled, (size_t)snprintf(scaled, sizeof scaled, "%.*se%d",
                                                        SLICE_PRINTF(number), units[i].exponent)};
        struct amount term;
        if (!amount_parse(number, &term))
            return false;
        amount_add(sum, &term, units[i].times);
    }
    amount_carry(sum);
    return true;
}

static enum aggregate_reading read_number(const struct aggregate *aggregate, struct slice value,
                                          struct amount *amount)
{
    if (amount_parse(value, amount))
        return AGGREGATE_TAKEN;
    if (!parse_milliseconds(value, amount))
        return AGGREGATE_NO_NUMBER;
    return aggregate->takes_durations ? AGGREGATE_TAKEN : AGGREGATE_DURATION;
}

static bool is_of_time(const struct aggregate *aggregate)
{
    return property_is_time(&aggregate->property);
}

enum aggregate_reading aggregate_add(const struct aggregate *aggregate, void *state,
                                     const struct record *record, uint64_t count)
{
    enum aggregate_function function = aggregate->function;
    if (function == AGGREGATE_COUNT) {
        *(uint64_t *)state += count;
        return AGGREGATE_TAKEN;
    }
    struct amount amount;
    struct slice value = property_text(&aggregate->property, record);
    if (is_of_time(aggregate)) {
        amount = amount_from_integer(aggregate->property.kind == PROPERTY_TIME ? record->time
                                                                               : record->received);
        add_to_total(function, state, &amount, count, count);
    } else if (value.length == 0) {
        return AGGREGATE_ABSENT;
    } else if (function == AGGREGATE_DISTINCT) {
        distinct_add(state, value, aggregate->most_exact);
    } else if (function == AGGREGATE_EXAMPLE) {
        value = slice_head(value, AGGREGATE_LONGEST_EXAMPLE);
        offer_example(state, value, value.length);
    } else {
        enum aggregate_reading reading = read_number(aggregate, value, &amount);
        if (reading != AGGREGATE_TAKEN)
            return reading;
        if (function == AGGREGATE_PERCENTILE)
            percentile_add(state, amount_to_double(&amount), count, aggregate->most_exact);
        else
            add_to_total(function, state, &amount, count, count);
    }
    return AGGREGATE_TAKEN;
}

void aggregate_merge(const struct aggregate *aggregate, void *into, const void *from)
{
    if (aggregate->function == AGGREGATE_COUNT) {
        *(uint64_t *)into += *(const uint64_t *)from;
    } else if (aggregate->function == AGGREGATE_DISTINCT) {
        distinct_merge(into, from, aggregate->most_exact);
    } else if (aggregate->function == AGGREGATE_PERCENTILE) {
        percentile_merge(into, from, aggregate->most_exact);
    } else if (aggregate->function == AGGREGATE_EXAMPLE) {
        const struct example *example = from;
        offer_example(into, buffer_slice(&example->text), example->longest);
    } else {
        struct total total = *(const struct total *)from;
        amount_carry(&total.amount);
        if (total.count)
            add_to_total(aggregate->function, into, &total.amount, total.count, 1);
    }
}

/* A double holds 15 decimal digits for sure, and whole numbers in full up to 2^53. */
static struct cell double_cell(double value, int digits, struct arena *memory)
{
    char text[64];
    if (value == trunc(value) && fabs(value) <= 0x1p53)
        snprintf(text, sizeof text, "%.0f", value);
    else
        snprintf(text, sizeof text, "%.*g", digits, value);
    return table_number_cell(slice_from_text(text), value, memory);
}

static struct cell total_result(const struct aggregate *aggregate, struct total total,
                                struct arena *memory)
{
    if (!total.count && aggregate->function != AGGREGATE_SUM)
        return (struct cell){.type = CELL_ABSENT};
    if (is_of_time(aggregate))
        return (struct cell){.type = CELL_TIME, .time = amount_to_integer(&total.amount)};
    amount_carry(&total.amount);
    double value = amount_to_double(&total.amount);
    if (aggregate->function == AGGREGATE_AVG)
        return double_cell(value / (double)total.count, 15, memory);
    struct buffer text = {0};
    amount_append(&total.amount, &text);
    struct cell cell = table_number_cell(buffer_slice(&text), value, memory);
    buffer_free(&text);
    return cell;
}

struct cell aggregate_result(const struct aggregate *aggregate, const void *state,
                             struct arena *memory)
{
    const struct percentile *percentile = state;
    switch (aggregate->function) {
    case AGGREGATE_COUNT:
        return table_count_cell(*(const uint64_t *)state, memory);
    case AGGREGATE_DISTINCT:
        return table_count_cell(distinct_count(state, aggregate->most_exact), memory);
    case AGGREGATE_PERCENTILE:
        return percentile->total ? double_cell(percentile_find(percentile, aggregate->share),
                                               percentile->is_rounded ? 4 : 15, memory)
                                 : (struct cell){.type = CELL_ABSENT};
    case AGGREGATE_EXAMPLE:
        return table_text_cell(buffer_slice(&((const struct example *)state)->text), memory);
    default:
        return total_result(aggregate, *(const struct total *)state, memory);
    }
}

double aggregate_error(const struct aggregate *aggregate, const void *state)
{
    if (aggregate->function == AGGREGATE_DISTINCT && ((const struct distinct *)state)->registers)
        return distinct_error(aggregate->most_exact);
    bool is_percentile = aggregate->function == AGGREGATE_PERCENTILE;
    return is_percentile && ((const struct percentile *)state)->is_rounded ? 0.01 : 0;
}

bool aggregate_read_number(struct slice text, bool takes_durations, double *number)
{
    struct amount amount;
    if (!amount_parse(text, &amount) &&
        !(takes_durations && text.length && parse_milliseconds(text, &amount)))
        return false;
    *number = amount_to_double(&amount);
    return true;
}

void aggregate_save(const struct aggregate *aggregate, const void *state, struct buffer *out)
{
    if (aggregate->function == AGGREGATE_DISTINCT) {
        distinct_save(state, aggregate->most_exact, out);
    } else if (aggregate->function == AGGREGATE_PERCENTILE) {
        percentile_save(state, out);
    } else {
        struct total total = *(const struct total *)state;
        amount_carry(&total.amount);
        wire_put_varint(out, total.count);
        for (size_t i = 0; i < AMOUNT_LIMBS; i++)
            wire_put_varint(out, (uint64_t)total.amount.limbs[i]);
    }
}

void aggregate_load(const struct aggregate *aggregate, void *state, struct wire_reader *reader)
{
    if (aggregate->function == AGGREGATE_DISTINCT) {
        distinct_load(state, aggregate->most_exact, reader);
    } else if (aggregate->function == AGGREGATE_PERCENTILE) {
        percentile_load(state, reader);
    } else {
        struct total *total = state;
        total->count = wire_take_varint(reader);
        for (size_t i = 0; i < AMOUNT_LIMBS; i++) {
            int64_t limb = (int64_t)wire_take_varint(reader);
            total->amount.limbs[i] = limb % 1000000000;
            reader->failed |= total->amount.limbs[i] != limb;
        }
    }
}
