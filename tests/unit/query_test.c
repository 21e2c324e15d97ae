/* src/query on a source that is no database, whose tokens are not its ids. */
#include "unit.h"

#include <stdlib.h>

#include "base/clock.h"
#include "query/context.h"
#include "query/summary.h"

#define TOKEN_OF(id) (1000 - (id))

/* The host of each record, from id 1 on. */
static const char hosts[] = "abababab";
enum { RECORDS = sizeof hosts - 1 };

static struct error error;

static struct record record_of(int64_t id)
{
    return (struct record){
        .position = (uint64_t)id, .received = id * SECOND, .host = {&hosts[id - 1], 1}};
}

static void *array_open(const char *location, struct error *unused)
{
    (void)unused;
    return memory_strdup(location);
}

/* It has no index, so it leaves even the range to the search. */
static bool array_scan(void *source, const struct query *query, struct scan *scan,
                       struct error *failure)
{
    (void)source;
    for (int64_t i = 0; i < RECORDS; i++) {
        int64_t id = query->oldest_first ? i + 1 : RECORDS - i;
        struct record record = record_of(id);
        if ((query->after.is_set && TOKEN_OF(id) >= query->after.value) ||
            (query->before.is_set && TOKEN_OF(id) <= query->before.value))
            continue;
        if (!scan_offer(scan, &record, TOKEN_OF(id)))
            break;
    }
    return scan_may_continue(scan, failure);
}

/* It knows of 100 more records like the first. */
static bool array_count(void *source, const struct query *query, struct scan *scan,
                        struct summary *summary, struct error *failure)
{
    ck_assert_uint_eq(query->fields, QUERY_FIELD(PROPERTY_HOST) | QUERY_FIELD(PROPERTY_SEVERITY) |
                                         QUERY_FIELD(PROPERTY_RECEIVED));
    struct record first = record_of(1);
    summary_add(summary, &first, 100);
    return array_scan(source, query, scan, failure);
}

static bool array_fetch(void *source, const int64_t *ids, size_t count, size_t *done,
                        struct scan *scan, struct error *failure)
{
    (void)source, (void)count;
    struct record record = record_of(ids[0]);
    scan_offer(scan, &record, TOKEN_OF(ids[0]));
    *done = 1;
    return scan_may_continue(scan, failure);
}

static struct search *open_search(void)
{
    static const struct source_type type = {.open = array_open,
                                            .scan = array_scan,
                                            .count = array_count,
                                            .fetch = array_fetch,
                                            .close = free};
    return search_open((struct source_address){&type, ""}, &error);
}

static void assert_ids(struct id_list *list, const char *digits)
{
    ck_assert_uint_eq(list->count, strlen(digits));
    for (size_t i = 0; i < list->count; i++)
        ck_assert_int_eq(list->ids[i], digits[i] - '0');
    id_list_free(list);
}

START_TEST(a_page_goes_on_from_the_sources_own_token)
{
    struct search *search = open_search();
    struct query query = QUERY_ALL;
    query.host = SLICE("A");
    query.since = 2 * SECOND;
    query.oldest_first = _i;
    struct id_list list = {0};
    for (int page = 0; page < 3; page++) {
        ck_assert(search_collect(search, &query, 2, &list, NULL, &error));
        query_resume(&query, search_progress(search).token);
    }
    assert_ids(&list, _i ? "357" : "753");
    search_close(search);
}
END_TEST

START_TEST(a_context_does_not_take_an_id_for_a_token)
{
    struct search *search = open_search();
    struct id_list list = {0};
    ck_assert(context_collect(search, 4, 1, &list, &error));
    id_list_sort(&list);
    assert_ids(&list, "246");
    search_close(search);
}
END_TEST

START_TEST(ready_counts_add_up_with_records)
{
    struct search *search = open_search();
    struct query query = QUERY_ALL;
    struct summary summary = {0};
    ck_assert(summary_count_by(&summary, SLICE("host"), MIB, &error) &&
              summary_count_by_time(&summary, search, &query, 9 * SECOND, 2, &error) &&
              search_count(search, &query, &summary, &error));
    ck_assert_uint_eq(summary.total, 108);
    ck_assert_int_eq(query.since, SECOND);
    ck_assert_int_eq(summary.histogram.width, 5 * SECOND);
    ck_assert_uint_eq(summary.histogram.buckets[0][0], 104);
    ck_assert_uint_eq(summary.histogram.buckets[1][0], 4);
    struct top_values top = value_counts_top(&summary.fields[0], 1);
    assert_slice(top.values[0]->entry.name, "a");
    ck_assert_uint_eq(top.values[0]->records, 104);
    ck_assert_uint_eq(top.others, 4);
    free((void *)top.values);
    summary_free(&summary);
    search_close(search);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_page_goes_on_from_the_sources_own_token, 0, 2);
    tcase_add_test(tests, a_context_does_not_take_an_id_for_a_token);
    tcase_add_test(tests, ready_counts_add_up_with_records);
}
