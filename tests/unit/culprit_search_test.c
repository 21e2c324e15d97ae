#include "unit.h"

#include "base/clock.h"
#include "sink/runner/culprit_search.h"

enum { RECORD_COUNT = 3000 };
enum fate { WAITING, DELIVERED, SET_ASIDE };

/* A runner and its destination, with a clock of their own. */
static struct world {
    struct culprit_search search;
    bool is_definite;
    bool is_bad[RECORD_COUNT];
    enum fate fates[RECORD_COUNT];
    size_t cursor;
    int64_t now;
    int64_t down_until;
    unsigned tries;
} world;

static bool accepts(size_t first, size_t end)
{
    world.tries++;
    world.now += MILLISECOND;
    bool accepted = world.now >= world.down_until;
    for (size_t i = first; i < end; i++)
        accepted &= !world.is_bad[i] || world.fates[i] != WAITING;
    for (size_t i = first; accepted && i < end; i++)
        world.fates[i] = world.fates[i] == WAITING ? DELIVERED : world.fates[i];
    return accepted;
}

static bool try_witness(void)
{
    uint64_t distance = culprit_search_witness_distance(&world.search);
    size_t witness = world.cursor;
    for (size_t i = witness + 1; distance && i < RECORD_COUNT; i++) {
        if (world.fates[i] == WAITING) {
            witness = i;
            distance--;
        }
    }
    if (witness == world.cursor || !accepts(witness, witness + 1))
        return culprit_search_witness_failed(&world.search, distance > 0);
    culprit_search_witness_accepted(&world.search, witness, world.now);
    return true;
}

static bool try_stride(void)
{
    uint64_t count = 0;
    size_t end = world.cursor;
    for (; end < RECORD_COUNT && (!world.search.stride || count < world.search.stride); end++)
        count += world.fates[end] == WAITING;
    if (!accepts(world.cursor, end))
        return culprit_search_refused(&world.search, count, world.cursor, world.is_definite,
                                      world.now);
    if (world.search.stride)
        culprit_search_accepted(&world.search, count);
    return true;
}

static void run_until(int64_t deadline)
{
    while (world.cursor < RECORD_COUNT && world.now < deadline) {
        if (world.fates[world.cursor] != WAITING) {
            world.cursor++;
        } else if (world.search.has_culprit) {
            ck_assert_uint_eq(world.search.suspect, world.cursor);
            world.fates[world.cursor] = SET_ASIDE;
            culprit_search_set_aside(&world.search, world.now);
        } else if (!(world.search.wants_witness ? try_witness() : try_stride())) {
            world.now += 5 * SECOND;
        }
    }
}

/* Bad records after the last good one have no witness, and wait. */
static void assert_only_bad_records_are_set_aside(void)
{
    size_t last_good = RECORD_COUNT - 1;
    while (world.is_bad[last_good])
        last_good--;
    for (size_t i = 0; i < RECORD_COUNT; i++)
        ck_assert(world.is_bad[i] ? world.fates[i] != DELIVERED : world.fates[i] == DELIVERED);
    ck_assert_uint_lt(world.tries, 40 * RECORD_COUNT);
}

START_TEST(every_good_record_is_delivered_whatever_the_bad_ones_and_the_outage)
{
    static const unsigned percentages[] = {0, 1, 10, 50, 95};
    for (unsigned round = 0; round < 20; round++) {
        world = (struct world){.is_definite = _i, .down_until = unit_random(3) * HOUR};
        for (size_t i = 0; i < RECORD_COUNT; i++)
            world.is_bad[i] = unit_random(100) < percentages[round % COUNT_OF(percentages)];
        run_until(world.down_until - MINUTE);
        for (size_t i = 0; i < RECORD_COUNT; i++)
            ck_assert(world.fates[i] == WAITING);
        run_until(12 * HOUR);
        assert_only_bad_records_are_set_aside();
    }
}
END_TEST

START_TEST(a_long_row_of_bad_records_is_passed_in_minutes)
{
    world = (struct world){.is_definite = _i};
    for (size_t i = 0; i + 1 < RECORD_COUNT; i++)
        world.is_bad[i] = true;
    run_until(2 * MINUTE);
    ck_assert_uint_eq(world.cursor, RECORD_COUNT);
    assert_only_bad_records_are_set_aside();
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_good_record_is_delivered_whatever_the_bad_ones_and_the_outage,
                        0, 2);
    tcase_add_loop_test(tests, a_long_row_of_bad_records_is_passed_in_minutes, 0, 2);
}
