#include "record/time/zone_table.h"

#include <endian.h>
#include <stdlib.h>

#include "base/memory.h"
#include "record/reading.h"
#include "record/time/calendar.h"

enum { HEADER_SIZE = 44, VERSION_AT = 4, COUNTS_AT = 20, TYPE_SIZE = 6, MOST_OFFSET = 26 * 3600 };

/* The counts in a header, in their order there. */
enum count { UT_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, TIMES, TYPES, NAME_BYTES, COUNT_KINDS };

/* The arrays of a data block that matter here. */
struct block {
    size_t time_size;
    size_t time_count;
    size_t type_count;
    const char *times;
    const char *type_of_time;
    const char *types;
};

static uint32_t read_32(const char *at)
{
    uint32_t value = 0;
    memcpy(&value, at, sizeof value);
    return be32toh(value);
}

static int64_t read_time(const struct block *block, size_t index)
{
    const char *at = block->times + index * block->time_size;
    if (block->time_size == sizeof(int32_t))
        return (int32_t)read_32(at);
    return (int64_t)((uint64_t)read_32(at) << 32 | read_32(at + 4));
}

static bool read_offset(const struct block *block, size_t type, int32_t *offset)
{
    if (type >= block->type_count)
        return false;
    *offset = (int32_t)read_32(block->types + type * TYPE_SIZE);
    return *offset > -MOST_OFFSET && *offset < MOST_OFFSET;
}

/* A header and its data. */
static bool take_block(struct slice *file, size_t time_size, struct block *block)
{
    if (file->length < HEADER_SIZE || !slice_starts_with(*file, SLICE("TZif")))
        return false;
    uint64_t counts[COUNT_KINDS];
    for (size_t i = 0; i < COUNT_KINDS; i++)
        counts[i] = read_32(file->data + COUNTS_AT + i * sizeof(uint32_t));
    uint64_t size = HEADER_SIZE + counts[TIMES] * (time_size + 1) + counts[TYPES] * TYPE_SIZE +
                    counts[NAME_BYTES] + counts[LEAP_SECONDS] * (time_size + 4) +
                    counts[STANDARD_FLAGS] + counts[UT_FLAGS];
    if (size > file->length)
        return false;
    block->time_size = time_size;
    block->time_count = (size_t)counts[TIMES];
    block->type_count = (size_t)counts[TYPES];
    block->times = file->data + HEADER_SIZE;
    block->type_of_time = block->times + block->time_count * time_size;
    block->types = block->type_of_time + block->time_count;
    *file = slice_after(*file, (size_t)size);
    return true;
}

/* Also sets the rule to keep the last offset, for a file that has none of its own. */
static bool read_transitions(const struct block *block, struct zone_table *table)
{
    if (!read_offset(block, 0, &table->first_offset))
        return false;
    int32_t offset = table->first_offset;
    for (size_t i = 0; i < table->count; i++) {
        int64_t second = read_time(block, i);
        if (!read_offset(block, (unsigned char)block->type_of_time[i], &offset) ||
            (i > 0 && second <= table->transitions[i - 1].second))
            return false;
        table->transitions[i] = (struct zone_transition){second, offset};
    }
    table->rule = (struct zone_rule){.standard = offset, .daylight = offset};
    return true;
}

static bool read_footer(struct slice footer, struct zone_rule *rule)
{
    if (!reading_take(&footer, '\n'))
        return false;
    const char *end = memchr(footer.data, '\n', footer.length);
    return end && (end == footer.data || zone_rule_parse(slice_between(footer.data, end), rule));
}

bool zone_table_parse(struct slice file, struct zone_table *table)
{
    /* From version 2 on, the block is repeated with wider times, and a footer follows. */
    struct slice rest = file;
    struct block block;
    if (!take_block(&rest, sizeof(int32_t), &block))
        return false;
    bool wide = file.data[VERSION_AT] != 0;
    if (wide && !take_block(&rest, sizeof(int64_t), &block))
        return false;

    struct zone_table parsed = {.count = block.time_count};
    if (parsed.count)
        parsed.transitions = memory_resize(NULL, parsed.count, sizeof *parsed.transitions);
    if (!read_transitions(&block, &parsed) || (wide && !read_footer(rest, &parsed.rule))) {
        free(parsed.transitions);
        return false;
    }
    *table = parsed;
    return true;
}

int32_t zone_table_offset_at(const struct zone_table *table, int64_t time)
{
    int64_t second = calendar_floor(time, SECOND);
    if (table->count == 0 || second >= table->transitions[table->count - 1].second)
        return zone_rule_offset_at(&table->rule, time);
    const struct zone_transition *found = table->transitions;
    if (second < found->second)
        return table->first_offset;
    for (size_t span = table->count; span > 1; span -= span / 2) {
        if (found[span / 2].second <= second)
            found += span / 2;
    }
    return found->offset;
}
