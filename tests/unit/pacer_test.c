#include "unit.h"

#include "base/clock.h"
#include "pipeline/pacer.h"

enum { BATCH = 500, PARSE_TIME = 50, MOST_FOLLOWERS = 9 };

/* A leader parses batches for ten seconds, and followers that each take `follower_time` over a
 * batch run meanwhile, or only while it pauses. Gives the time that it paused. */
static int64_t run(struct pace *followers, size_t count, int64_t follower_time, bool has_own_cores)
{
    struct pacer pacer = {.cores = 2};
    struct pace leader;
    pacer_add(&pacer, &leader, 0);
    for (size_t i = 0; i < count; i++)
        pacer_add(&pacer, &followers[i], 0);
    int64_t paused = 0;
    int64_t followers_time = 0;
    for (int64_t now = 0; now < 10 * SECOND; now += PARSE_TIME) {
        bool pauses = pacer_holds_back(&pacer, &leader, now);
        paused += pauses ? PARSE_TIME : 0;
        if (!pauses) {
            pacer_note_cost(&pacer, PARSE_TIME);
            leader.position += BATCH;
            pacer_note_batch(&pacer, &leader, BATCH, false);
        }
        followers_time += pauses || has_own_cores ? PARSE_TIME : 0;
        for (; followers_time >= follower_time && followers[0].position < leader.position;
             followers_time -= follower_time) {
            for (size_t i = 0; i < count; i++) {
                followers[i].position += BATCH;
                pacer_note_batch(&pacer, &followers[i], BATCH,
                                 leader.position - followers[i].position < 40 * BATCH);
            }
        }
    }
    return paused;
}

START_TEST(quick_readers_that_wait_for_a_core_are_never_left_behind)
{
    struct pace followers[MOST_FOLLOWERS];
    ck_assert_int_gt(run(followers, MOST_FOLLOWERS, 3 * PARSE_TIME, false), SECOND);
    for (size_t i = 0; i < MOST_FOLLOWERS; i++)
        ck_assert(!followers[i].is_left_behind);
}
END_TEST

START_TEST(a_slow_reader_costs_the_leader_no_more_than_its_patience)
{
    static const int64_t times[] = {2 * PARSE_TIME, MILLISECOND, SECOND, HOUR};
    struct pace follower;
    ck_assert_int_le(run(&follower, 1, times[_i], true), 200 * MILLISECOND + 10 * SECOND / 50);
    ck_assert(follower.is_left_behind);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, quick_readers_that_wait_for_a_core_are_never_left_behind);
    tcase_add_loop_test(tests, a_slow_reader_costs_the_leader_no_more_than_its_patience, 0, 4);
}
