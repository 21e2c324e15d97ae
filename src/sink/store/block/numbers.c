#include "sink/store/block/numbers.h"

#include <sys/param.h>

#include "sink/store/block/padded.h"

/* The parts of the form. */
enum { STRIP_COUNT_MASK = 0x0f, BY_DIFFERENCE = 0x10, UNIT_SHIFT = 5 };

/* Many senders give whole seconds or milliseconds. */
static const int64_t units[] = {1, MILLISECOND, SECOND};

/* The arithmetic is unsigned throughout, so that it may wrap. */
static uint64_t fold_sign(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static uint64_t unfold_sign(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

static unsigned count_bits(uint64_t value)
{
    return 63 - (unsigned)__builtin_clzll(value << 1 | 1 | (value & UINT64_C(1) << 63));
}

ALWAYS_INLINE bool divide_all(int64_t *values, uint32_t count, int64_t unit)
{
    for (uint32_t i = 0; i < count; i++) {
        if (values[i] % unit)
            return false;
    }
    for (uint32_t i = 0; i < count; i++)
        values[i] /= unit;
    return true;
}

/* Differences of values that are merely scattered are no shorter, and compress worse. */
static bool are_differences_better(const int64_t *values, uint32_t count, int64_t least)
{
    enum { SAMPLE = 64 };
    unsigned plain = 0;
    unsigned differences = 0;
    for (uint32_t i = 1; i < count; i += count / SAMPLE + 1) {
        plain += count_bits((uint64_t)values[i] - (uint64_t)least);
        differences += count_bits(fold_sign((uint64_t)values[i] - (uint64_t)values[i - 1]));
    }
    return 4 * differences < 3 * plain;
}

static enum strip_kind kind_of(unsigned strip, unsigned strips)
{
    return strip + 1 == strips ? STRIP_TOP_BYTES : STRIP_LOW_BYTES;
}

/* Turns the values into distances, and gives all their bits together. */
ALWAYS_INLINE uint64_t make_distances(uint64_t *values, uint32_t count, uint64_t base,
                                      bool by_difference)
{
    uint64_t all_bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t value = values[i];
        all_bits |= values[i] = by_difference ? fold_sign(value - base) : value - base;
        base = by_difference ? value : base;
    }
    return all_bits;
}

void numbers_write(int64_t *values, uint32_t count, struct page_writer *pages, struct buffer *out,
                   struct buffer *scratch)
{
    unsigned unit = divide_all(values, count, SECOND) ? 2 : divide_all(values, count, MILLISECOND);
    int64_t least = values[0];
#pragma GCC unroll 4
    for (uint32_t i = 1; i < count; i++)
        least = MIN(least, values[i]);
    bool by_difference = are_differences_better(values, count, least);
    uint64_t base = (uint64_t)(by_difference ? values[0] : least);
    uint64_t *distances = (uint64_t *)values;
    uint64_t all_bits = by_difference ? make_distances(distances, count, base, true)
                                      : make_distances(distances, count, base, false);
    unsigned strips = (count_bits(all_bits) + 7) / 8;
    buffer_append_byte(out,
                       (char)(strips | (by_difference ? BY_DIFFERENCE : 0) | unit << UNIT_SHIFT));
    wire_put_varint(out, fold_sign(base));
    scratch->length = 0;
    char *bytes = buffer_reserve(scratch, count);
    for (unsigned strip = 0; strip < strips; strip++) {
#pragma GCC unroll 4
        for (uint32_t i = 0; i < count; i++)
            bytes[i] = (char)(distances[i] >> 8 * strip);
        page_writer_add(pages, kind_of(strip, strips), (struct slice){bytes, count});
    }
}

void numbers_take(struct numbers *numbers, struct wire_reader *wire, struct strip_cursor *cursor,
                  uint32_t count)
{
    uint8_t form = wire_take_u8(wire);
    unsigned strips = form & STRIP_COUNT_MASK;
    if (strips > sizeof(uint64_t) || form >> UNIT_SHIFT >= COUNT_OF(units)) {
        *wire = (struct wire_reader){.failed = true};
        form = 0;
        strips = 0;
    }
    uint64_t base = unfold_sign(wire_take_varint(wire)) * (uint64_t)units[form >> UNIT_SHIFT];
    *numbers = (struct numbers){*cursor, count, form, base, NULL, NULL};
    for (unsigned strip = 0; strip < strips; strip++)
        strip_cursor_next(cursor, kind_of(strip, strips), count);
}

bool numbers_may_have(const struct numbers *numbers, uint64_t value)
{
    unsigned strips = numbers->form & STRIP_COUNT_MASK;
    uint64_t distance = (value - numbers->base) / (uint64_t)units[numbers->form >> UNIT_SHIFT];
    return numbers->form & BY_DIFFERENCE || count_bits(distance) <= 8 * strips;
}

/* Fills in one of `values` and `indexes`, and gives the greatest number. */
ALWAYS_INLINE uint64_t join(const struct numbers *numbers, const uint8_t *const *bytes,
                            unsigned strips, bool by_difference, uint64_t *restrict values,
                            uint32_t *restrict indexes)
{
    uint64_t unit = (uint64_t)units[numbers->form >> UNIT_SHIFT];
    uint64_t base = numbers->base;
    uint64_t greatest = 0;
    for (uint32_t i = 0, count = numbers->count; i < count; i++) {
        uint64_t distance = 0;
        for (unsigned strip = 0; strip < strips; strip++)
            distance |= (uint64_t)bytes[strip][i] << 8 * strip;
        uint64_t value =
            by_difference ? base += unfold_sign(distance) * unit : base + distance * unit;
        greatest = MAX(greatest, value);
        if (indexes)
            indexes[i] = (uint32_t)value;
        else if (values)
            values[i] = value;
    }
    return greatest;
}

/* The commonest forms get loops of their own. Gives UINT64_MAX after a failure. */
ALWAYS_INLINE uint64_t load(const struct numbers *numbers, struct page_reader *pages,
                            uint64_t *values, uint32_t *indexes)
{
    unsigned strips = numbers->form & STRIP_COUNT_MASK;
    struct strip_cursor cursor = numbers->strips;
    const uint8_t *bytes[sizeof(uint64_t)];
    for (unsigned strip = 0; strip < strips; strip++) {
        bytes[strip] = (const uint8_t *)page_reader_get_strip(
            pages, strip_cursor_next(&cursor, kind_of(strip, strips), numbers->count));
        if (!bytes[strip])
            return UINT64_MAX;
    }
    bool by_difference = numbers->form & BY_DIFFERENCE;
    if (strips == 1)
        return by_difference ? join(numbers, bytes, 1, true, values, indexes)
                             : join(numbers, bytes, 1, false, values, indexes);
    if (strips == 2)
        return by_difference ? join(numbers, bytes, 2, true, values, indexes)
                             : join(numbers, bytes, 2, false, values, indexes);
    return join(numbers, bytes, strips, by_difference, values, indexes);
}

const int64_t *numbers_load(struct numbers *numbers, struct page_reader *pages)
{
    if (numbers->values)
        return numbers->values;
    uint64_t *values = arena_take(&pages->memory, numbers->count * sizeof *values);
    load(numbers, pages, values, NULL);
    return numbers->values = pages->failure ? NULL : (const int64_t *)values;
}

uint32_t *numbers_load_indexes(struct numbers *numbers, struct page_reader *pages, uint32_t limit)
{
    if (numbers->indexes)
        return numbers->indexes;
    uint32_t *indexes = arena_take(&pages->memory, numbers->count * sizeof *indexes);
    bool are_below = load(numbers, pages, NULL, indexes) < limit;
    return numbers->indexes = are_below || page_reader_fail(pages) ? indexes : NULL;
}
