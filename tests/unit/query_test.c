/* The search, on a source in memory whose parts overlap and whose ids do not follow its places. */
#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/context.h"
#include "query/left_out.h"

enum { RECORDS = 12000, HOSTS = 26, HUGE = 700000 };

/* Records are numbered in the order of their places. */
static struct {
    size_t part_count;
    size_t overlap; /* so many parts at a time take records in turn */
    size_t length;  /* of a message */
    size_t damaged; /* this part, counted from 1 */
    size_t failing; /* the same */
    atomic_size_t reads;
    atomic_size_t opens;
    atomic_bool cancelled;
    size_t cancel_at; /* this read */
    int64_t read_time;
} shelf;

static char text[HUGE];
static struct error error;

static struct place place_of(size_t number)
{
    return (struct place){(int64_t)number / 2, 2 * RECORDS - (int64_t)(number ^ 1)};
}

static size_t number_of(const struct record *record)
{
    return (2 * RECORDS - record->position) ^ 1;
}

static size_t part_of(size_t number)
{
    size_t group = number * (shelf.part_count / shelf.overlap) / RECORDS;
    return group * shelf.overlap + number % shelf.overlap;
}

/* The host "z" is rare, and the clock of "c" is an hour slow. */
static char host_of(size_t number)
{
    return (char)(number % 5000 == 17 ? 'z' : 'a' + number * 7 / 3 % (HOSTS - 1));
}

static struct record record_of(size_t number)
{
    static const char names[] = "abcdefghijklmnopqrstuvwxyz";
    int64_t received = DAY + (int64_t)number * SECOND;
    return (struct record){.position = (uint64_t)place_of(number).id,
                           .received = received,
                           .time = received - (host_of(number) == 'c' ? HOUR : 5 * SECOND),
                           .severity = (uint8_t)(number % 7),
                           .has_unread_fields = number % 11 == 0,
                           .host = {&names[host_of(number) - 'a'], 1},
                           .message = {text, number % 4001 == 9 ? HUGE : shelf.length}};
}

static void *shelf_open(const char *location, struct error *unused)
{
    (void)unused;
    shelf.opens++;
    return memory_strdup(location);
}

static bool shelf_plan(void *source, const struct query *query, struct scan *scan,
                       struct error *unused)
{
    (void)source, (void)query, (void)unused;
    struct part *parts = memory_zeroed(shelf.part_count * sizeof *parts);
    for (size_t number = 0; number < RECORDS; number++) {
        struct part *part = &parts[part_of(number)];
        if (part->records++ == 0)
            part->first = place_of(number);
        part->last = place_of(number);
        part->locator = text + part_of(number);
    }
    for (size_t i = 0; i < shelf.part_count; i++)
        scan_add_part(scan, parts[i * 7 % shelf.part_count]);
    free(parts);
    return true;
}

/* It leaves every test to the search. */
static bool shelf_read(void *source, const struct part *part, const struct query *query,
                       struct scan *scan, struct error *failure)
{
    (void)source;
    size_t index = (size_t)((const char *)part->locator - text);
    if (++shelf.reads == shelf.cancel_at)
        shelf.cancelled = true;
    if (index + 1 == shelf.failing || index + 1 == shelf.damaged) {
        error_set(failure, "part %zu is bad", index + 1);
        if (index + 1 == shelf.damaged)
            scan_report_damage(scan, part->records, failure);
        return index + 1 == shelf.damaged;
    }
    for (int64_t until = clock_steady() + shelf.read_time; clock_steady() < until;)
        continue;
    size_t first = 2 * (size_t)part->first.stamp;
    size_t last = 2 * (size_t)part->last.stamp + 1;
    for (size_t i = first; i <= last; i++) {
        size_t number = query->order == QUERY_NEWEST_FIRST ? last - (i - first) : i;
        if (part_of(number) != index)
            continue;
        struct record record = record_of(number);
        if (!scan_offer(scan, &record, place_of(number).stamp))
            break;
    }
    return true;
}

static struct search *open_shelf(size_t part_count, size_t overlap)
{
    static const struct source_type type = {
        .open = shelf_open, .plan = shelf_plan, .read = shelf_read, .close = free};
    memset(&shelf, 0, sizeof shelf);
    shelf.part_count = part_count;
    shelf.overlap = overlap;
    return search_open((struct source_address){.type = &type, .location = ""}, &error);
}

/* What was visited, or is expected to be. */
struct numbers {
    size_t count;
    size_t list[RECORDS];
};

static struct numbers found;

static bool note(void *context, const struct record *record, struct place place)
{
    (void)context;
    if (found.count == RECORDS || place.id != (int64_t)record->position)
        ck_abort_msg("too many records, or one in the wrong place");
    found.list[found.count++] = number_of(record);
    return true;
}

static bool note_each(struct search *search, const struct query *query, uint64_t limit)
{
    return search_each(search, query, &(struct search_visitor){note, NULL, limit, NULL}, &error);
}

/* `step` is added each time, so -1 counts down. */
static void assert_found(size_t first, int step, size_t count)
{
    ck_assert_uint_eq(found.count, count);
    for (size_t i = 0; i < count; i++) {
        if (found.list[i] != first + i * (size_t)step)
            ck_abort_msg("record %zu came at %zu", found.list[i], i);
    }
    found.count = 0;
}

static const struct {
    size_t part_count;
    size_t overlap;
} layouts[] = {{1, 1}, {30, 1}, {30, 5}, {200, 200}};

/* In the background the batches are small, so that the parts are read many times. */
START_TEST(parts_are_merged_in_order_whatever_their_overlap)
{
    struct search *search = open_shelf(layouts[_i].part_count, layouts[_i].overlap);
    search_run_in_background(search);
    shelf.length = 1000;
    struct query query = QUERY_ALL;
    ck_assert(note_each(search, &query, 0));
    assert_found(RECORDS - 1, -1, RECORDS);
    query.order = QUERY_OLDEST_FIRST;
    while (found.count < RECORDS) {
        ck_assert(note_each(search, &query, 2999));
        query_resume(&query, search_reached(search));
    }
    assert_found(0, 1, RECORDS);
    search_close(search);
}
END_TEST

START_TEST(the_newest_few_cost_one_read_and_no_thread)
{
    struct search *search = open_shelf(30, 1);
    bool more = false;
    struct search_visitor visitor = {note, NULL, 100, NULL};
    ck_assert(search_newest(search, &QUERY_ALL, &visitor, &more, &error) && more);
    assert_found(RECORDS - 100, 1, 100);
    ck_assert(shelf.reads == 1 && shelf.opens == 1);
    search_close(search);
}
END_TEST

static void *no_state(void *context)
{
    return context;
}

static enum filter_verdict keep_even(void *state, struct record *record)
{
    (void)state;
    size_t number = number_of(record);
    record->app = SLICE("refined");
    return number % 2 == 0 ? FILTER_PASSES : number % 10 == 1 ? FILTER_UNDECIDED : FILTER_FAILS;
}

static bool note_refined(void *context, const struct record *record, struct place place)
{
    if (!slice_equals(record->app, SLICE("refined")))
        ck_abort_msg("a record is not refined");
    return note(context, record, place);
}

/* The long messages are too many to hold. */
START_TEST(the_newest_come_oldest_first_with_the_undecided_among_them_counted_once)
{
    struct search *search = open_shelf(30, 5);
    shelf.length = _i ? 4000 : 10;
    bool more = false;
    struct search_refiner refiner = {no_state, keep_even, NULL};
    struct search_visitor visitor = {note_refined, NULL, 5000, &refiner};
    ck_assert(search_newest(search, &QUERY_ALL, &visitor, &more, &error) && more);
    assert_found(2000, 2, 5000);
    ck_assert_uint_eq(search_gaps(search)->undecided, 1000);
    search_close(search);
}
END_TEST

static atomic_uchar times_gathered[RECORDS];

static void tick(void *state, const struct record *record, uint64_t count)
{
    (void)state;
    times_gathered[number_of(record)] += count;
}

static const struct search_gatherer ticker = {no_state, tick, NULL};

START_TEST(passes_that_run_out_of_time_add_up_to_the_whole)
{
    struct search *search = open_shelf(30, 3);
    shelf.read_time = 2 * MILLISECOND;
    struct query query = QUERY_ALL;
    int64_t timeout = MILLISECOND / 2;
    for (bool done = false; !done; timeout += timeout / 8) {
        search_set_timeout(search, timeout);
        done = _i ? search_gather(search, &query, &ticker, &error) : note_each(search, &query, 0);
        for (size_t i = 0; _i && !done && error.code == ETIME && i < RECORDS; i++)
            times_gathered[i] = !place_is_before(place_of(i), query.before);
        ck_assert(done || error.code == ETIMEDOUT || (_i && error.code == ETIME));
        query_resume(&query, search_reached(search));
    }
    for (size_t i = RECORDS; _i && i-- > 0;) {
        if (times_gathered[i] == 1)
            found.list[found.count++] = i;
    }
    assert_found(RECORDS - 1, -1, RECORDS);
    search_close(search);
}
END_TEST

START_TEST(damage_is_told_once_and_only_where_the_answer_reaches_it)
{
    struct search *search = open_shelf(30, 1);
    shelf.damaged = 28;
    struct error told;
    ck_assert(note_each(search, &QUERY_ALL, 800) && !search_describe_damage(search, &told));
    found.count = 0;
    ck_assert(note_each(search, &QUERY_ALL, 0) && found.count == RECORDS - 400);
    ck_assert(search_gather(search, &QUERY_ALL, &ticker, &error));
    ck_assert(search_describe_damage(search, &told));
    assert_contains(told.text, "up to 400 records could not be read: part 28 is bad");
    search_close(search);
}
END_TEST

START_TEST(a_failure_or_a_cancellation_ends_the_pass)
{
    struct search *search = open_shelf(200, 1);
    search_watch_cancellation(search, &shelf.cancelled);
    *(_i % 2 ? &shelf.failing : &shelf.cancel_at) = 100;
    ck_assert(_i < 2 ? !note_each(search, &QUERY_ALL, 0)
                     : !search_gather(search, &QUERY_ALL, &ticker, &error));
    assert_contains(error.text, _i % 2 ? "part 100 is bad" : "cancelled");
    ck_assert_uint_le(found.count, RECORDS / 2);
    assert_found(RECORDS - 1, -1, found.count);
    search_close(search);
}
END_TEST

static bool is_marked[RECORDS];

static bool note_neighbour(void *context, const struct record *record, bool is_match)
{
    is_marked[number_of(record)] = is_match;
    return note(context, record, place_of(number_of(record)));
}

static void want_neighbours(bool *wanted, size_t match, int step, size_t reach)
{
    for (size_t i = match + (size_t)step; reach && i < RECORDS; i += (size_t)step) {
        wanted[i] |= host_of(i) == host_of(match);
        reach -= host_of(i) == host_of(match);
    }
}

START_TEST(a_context_is_the_same_hosts_records_on_either_side)
{
    static const char *const filters[] = {"host = z", "severity = emerg and host in (b, z, k)",
                                          "severity = emerg or host = z"};
    struct search *search = open_shelf(30, 3);
    shelf.length = 12000; /* so that not all of the longest answer is held */
    struct query query = QUERY_ALL;
    struct filter *filter = filter_parse(filters[_i], &error);
    query.filter = filter;
    query.received = (struct time_range){DAY + 4900 * SECOND, DAY + 5900 * SECOND};
    static bool wanted[RECORDS];
    static bool matches[RECORDS];
    ck_assert(note_each(search, &query, 130) && found.count);
    for (; found.count; found.count--) {
        size_t match = found.list[found.count - 1];
        wanted[match] = matches[match] = true;
        want_neighbours(wanted, match, 1, 3);
        want_neighbours(wanted, match, -1, 3);
    }
    bool more = false;
    struct context_request request = {130, NULL, 3, note_neighbour, NULL};
    ck_assert(context_visit(search, &query, &request, &more, &error) && more == (_i == 2));
    size_t count = 0;
    for (size_t i = 0; i < RECORDS; i++) {
        if (wanted[i] && (count == found.count || found.list[count++] != i))
            ck_abort_msg("record %zu is missing", i);
    }
    ck_assert_uint_eq(found.count, count);
    ck_assert_mem_eq(is_marked, matches, sizeof matches);
    filter_free(filter);
    search_close(search);
}
END_TEST

START_TEST(a_wrong_clock_is_named_and_an_ordinary_delay_is_not)
{
    struct search *search = open_shelf(30, 1);
    struct query query = QUERY_ALL;
    query.time = (struct time_range){DAY + 1000 * SECOND, DAY + 1075 * SECOND};
    struct buffer told = {0};
    ck_assert(left_out_describe(search, &query, NULL, &told, &(bool){false}, &error));
    ck_assert_str_eq(buffer_text(&told),
                     "3 records were received in this range but are dated outside it, from c");
    told.length = 0;
    struct filter *filter = filter_parse("host != c or fields.x = 1", &error);
    query.filter = filter;
    query.time.until = DAY + 3000 * SECOND;
    ck_assert(left_out_describe(search, &query, NULL, &told, &(bool){false}, &error) &&
              told.length == 0);
    ck_assert_uint_eq(search_gaps(search)->undecided, 0);
    filter_free(filter);
    buffer_free(&told);
    search_close(search);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, parts_are_merged_in_order_whatever_their_overlap, 0,
                        COUNT_OF(layouts));
    tcase_add_test(tests, the_newest_few_cost_one_read_and_no_thread);
    tcase_add_loop_test(
        tests, the_newest_come_oldest_first_with_the_undecided_among_them_counted_once, 0, 2);
    tcase_add_loop_test(tests, passes_that_run_out_of_time_add_up_to_the_whole, 0, 2);
    tcase_add_test(tests, damage_is_told_once_and_only_where_the_answer_reaches_it);
    tcase_add_loop_test(tests, a_failure_or_a_cancellation_ends_the_pass, 0, 4);
    tcase_add_loop_test(tests, a_context_is_the_same_hosts_records_on_either_side, 0, 3);
    tcase_add_test(tests, a_wrong_clock_is_named_and_an_ordinary_delay_is_not);
}
