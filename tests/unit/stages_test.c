/* The stages that make rows, held to plain references on random records. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "query/aggregate/amount.h"
#include "query/aggregate/interval.h"
#include "query/pattern/blanking.h"
#include "query/row_builder.h"
#include "query/table/table_export.h"
#include "record/time/calendar.h"
#include "unit.h"

enum { MOST_SAMPLES = 30000, MOST_WORKERS = 5 };

/* So many records that are alike, with a host and a message that is also the field v. */
static struct sample {
    char host[16];
    char text[80];
    int64_t cents; /* what the text says, if it is a number */
    uint32_t count;
} samples[MOST_SAMPLES];
static size_t sample_count;

static struct sample *add_sample(const char *host, const char *text, uint32_t count)
{
    struct sample *sample = &samples[sample_count++];
    snprintf(sample->host, sizeof sample->host, "%s", host);
    snprintf(sample->text, sizeof sample->text, "%s", text);
    sample->count = count;
    return sample;
}

static void add_number(unsigned host, int64_t cents, uint32_t count)
{
    char name[16];
    char text[32];
    snprintf(name, sizeof name, "h%u", host);
    if (cents % 100 && unit_random(2))
        snprintf(text, sizeof text, "%" PRId64 "e-2", cents);
    else
        snprintf(text, sizeof text, "%.*f", cents % 100 ? 2 : 0, (double)cents / 100);
    add_sample(name, text, count)->cents = cents;
}

static void shuffle(void)
{
    for (size_t i = sample_count; i > 1; i--) {
        struct sample *other = &samples[unit_random((uint32_t)i)];
        struct sample last = samples[i - 1];
        samples[i - 1] = *other;
        *other = last;
    }
}

static void build_once(const struct statement *statement, size_t most_bytes, uint32_t worker_count,
                       struct table *table, struct buffer *text)
{
    struct answer_scope scope = {.range = TIME_RANGE_ALL, .most_bytes = most_bytes};
    struct query query = answer_query(statement, &scope);
    struct error error;
    struct row_builder *builder = row_builder_new(statement, &scope, &query, &error);
    do {
        shuffle();
        void *workers[MOST_WORKERS];
        for (uint32_t i = 0; i < worker_count; i++)
            workers[i] = row_builder_add_worker(builder);
        for (const struct sample *sample = samples; sample < samples + sample_count; sample++) {
            struct field field = {SLICE("v"), slice_from_text(sample->text), FIELD_TEXT};
            struct record record = {.host = slice_from_text(sample->host),
                                    .message = field.value,
                                    .fields = &field,
                                    .field_count = 1};
            uint32_t part = unit_random(sample->count);
            if (part)
                row_builder_add(workers[unit_random(worker_count)], &record, part);
            row_builder_add(workers[unit_random(worker_count)], &record, sample->count - part);
        }
    } while (row_builder_end_pass(builder));
    row_builder_finish(builder, table);
    row_builder_free(builder);
    for (size_t row = 0; row < table->row_count; row++)
        table_export_json(table, row, text);
    for (size_t i = 0; i < table->note_count; i++)
        buffer_append(text, slice_from_text(table->notes[i].text));
}

/* The answer lasts until the next call. It must not depend on the order or the workers. */
static const struct table *ask(const char *query, size_t most_bytes)
{
    static struct statement *statement;
    static struct table table;
    statement_free(statement);
    struct error error;
    statement = statement_parse(query, NULL, &error);
    ck_assert_msg(statement, "%s", error.text);
    struct buffer texts[2] = {0};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        table_free(&table);
        build_once(statement, most_bytes, i ? 2 + unit_random(MOST_WORKERS - 1) : 1, &table,
                   &texts[i]);
    }
    assert_slice(buffer_slice(&texts[0]), buffer_text(&texts[1]));
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    return &table;
}

static bool table_has_note(const struct table *table, enum note_kind kind)
{
    for (size_t i = 0; i < table->note_count; i++) {
        if (table->notes[i].kind == kind)
            return true;
    }
    return false;
}

static int compare_cents(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* The numbers of one host's records, each as often as it occurs, in order. */
static size_t list_cents(struct slice host, int64_t *cents)
{
    size_t count = 0;
    for (const struct sample *sample = samples; sample < samples + sample_count; sample++) {
        for (uint32_t i = 0; i < sample->count && slice_is_keyword(host, sample->host); i++)
            cents[count++] = sample->cents;
    }
    qsort(cents, count, sizeof *cents, compare_cents);
    return count;
}

static void assert_near(const struct cell *cell, double cents, double share)
{
    char *text = slice_to_text(cell->text);
    double value = strtod(text, NULL);
    free(text);
    ck_assert_msg(fabs(value - cents / 100) <= fabs(cents / 100) * (share + 1e-14),
                  "%.*s is not %f", SLICE_PRINTF(cell->text), cents / 100);
}

START_TEST(functions_agree_with_a_plain_reference)
{
    bool is_many = _i >= 4;
    int64_t unit = _i % 2 ? 100 : 1;
    int64_t lowest = _i % 4 < 2 ? 0 : -3000;
    for (sample_count = 0; sample_count < (is_many ? MOST_SAMPLES : 400);)
        add_number(
            unit_random(is_many ? 2 : 30),
            (lowest + (is_many ? unit_random(1U << (14 + unit_random(12))) : unit_random(5000))) *
                unit,
            1 + unit_random(3));
    const struct table *table = ask("| stats count, sum(v), min(v), max(v), avg(v), p0(v), p1(v), "
                                    "p50(v), p95(v), p99.9(v), p100(v) by host",
                                    64 * MIB);
    ck_assert_uint_eq(table->row_count, is_many ? 2 : 30);
    ck_assert(table_has_note(table, NOTE_APPROXIMATE) == is_many);
    static int64_t cents[3 * MOST_SAMPLES];
    for (size_t row = 0; row < table->row_count; row++) {
        const struct cell *cells = table_row(table, row);
        size_t count = list_cents(cells[0].text, cents);
        int64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += cents[i];
        ck_assert(row == 0 || cells[1].number <= table_row(table, row - 1)[1].number);
        assert_near(&cells[1], 100 * (double)count, 0);
        assert_near(&cells[2], (double)sum, 0);
        assert_near(&cells[3], (double)cents[0], 0);
        assert_near(&cells[4], (double)cents[count - 1], 0);
        assert_near(&cells[5], (double)sum / (double)count, 0);
        static const size_t thousandths[] = {0, 10, 500, 950, 999, 1000};
        for (size_t i = 0; i < COUNT_OF(thousandths); i++) {
            size_t rank = (count * thousandths[i] + 999) / 1000;
            assert_near(&cells[6 + i], (double)cents[rank ? rank - 1 : 0], is_many ? 0.01 : 0);
            ck_assert(unit == 1 || !memchr(cells[6 + i].text.data, '.', cells[6 + i].text.length));
        }
    }
}
END_TEST

START_TEST(distinct_is_exact_while_small_and_then_near)
{
    static const uint32_t sizes[] = {1, 8192, 8193, MOST_SAMPLES};
    for (sample_count = 0; sample_count < MOST_SAMPLES;) {
        char text[32];
        snprintf(text, sizeof text, "10.%zu", sample_count % sizes[_i]);
        add_sample("a", text, 1);
    }
    const struct table *table = ask("| stats distinct(v) by host", 64 * MIB);
    ck_assert(table_has_note(table, NOTE_APPROXIMATE) == (_i >= 2));
    assert_near(&table->cells[1], 100.0 * sizes[_i], _i >= 2 ? 0.01 : 0);
}
END_TEST

START_TEST(groups_past_the_memory_keep_the_largest_whole)
{
    enum { HEAVY = 5, HEAVY_SAMPLES = 200 };
    sample_count = 0;
    for (unsigned i = 0; i < HEAVY * HEAVY_SAMPLES; i++)
        add_number(i % HEAVY, 100, 1 + i % HEAVY);
    for (unsigned host = HEAVY; host < 20000; host++)
        add_number(host, 100, 1);

    const struct table *table = ask("| top 5 host", 64 * KIB);
    ck_assert(table->row_count == HEAVY && table->note_count == 0);
    for (size_t row = 0; row < HEAVY; row++) {
        ck_assert(table_row(table, row)[0].text.data[1] == (char)('4' - row));
        ck_assert(table_row(table, row)[1].number == (double)((HEAVY - row) * HEAVY_SAMPLES));
    }
    ck_assert(table_has_note(ask("| top 6 host", 64 * KIB), NOTE_CUT));
    table = ask("| top 2 host", 64 * KIB);
    ck_assert(table->row_count == 2 && table->note_count == 0);
    assert_slice(table_row(table, 1)[1].text, "800");

    table = ask("| stats count, sum(v), p50(v) by host | where count > 1", 256 * KIB);
    ck_assert(table->row_count == HEAVY && table_has_note(table, NOTE_CUT));
    assert_slice(table->cells[2].text, "1000");
    table = ask("| stats sum(host) by host", 64 * KIB);
    ck_assert(strstr(table->notes[1].text, "leaves out 22995 values"));
}
END_TEST

START_TEST(lengths_of_time_count_where_there_are_no_numbers)
{
    static const char *const texts[] = {"30ms", "1.25s", "1h1m0.5s", "250\u00b5s", "7ns",
                                        "5m",   "ms",    "1sms",     "3 s",        "2xs"};
    sample_count = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_sample("a", texts[i], 1);
    const struct table *table = ask("| stats sum(v), p50(v), count", MIB);
    assert_slice(table->cells[0].text, "3661780.250007");
    assert_slice(table->cells[1].text, "30");
    assert_slice(table->cells[2].text, "10");
    assert_contains(table->notes[0].text, "sum(v) is in milliseconds");
    assert_contains(table->notes[1].text, "leaves out 5 values");

    add_sample("a", "4", 1);
    assert_slice(ask("| stats sum(v)", MIB)->cells[0].text, "4");
}
END_TEST

START_TEST(top_breaks_ties_by_the_values)
{
    sample_count = 0;
    for (unsigned i = 0; i < 1000; i++)
        add_number(i / 2, i % 2 ? 100 : 1000, 1 + (i == 999));
    const struct table *table = ask("| top 4 host, v", MIB);
    struct buffer text = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        table_export_csv(table, row, &text);
        buffer_append_byte(&text, ' ');
    }
    assert_slice(buffer_slice(&text), "h499,1,2 h0,1,1 h0,10,1 h1,1,1 ");
    buffer_free(&text);
}
END_TEST

static void expect_sum(const char *first, uint64_t times, const char *second, const char *expected)
{
    struct amount sum;
    struct amount term;
    ck_assert(amount_parse(slice_from_text(first), &term));
    ck_assert(amount_parse(slice_from_text(second), &sum));
    amount_add(&sum, &term, times);
    amount_carry(&sum);
    struct buffer text = {0};
    amount_append(&sum, &text);
    assert_slice(buffer_slice(&text), expected);
    buffer_free(&text);
}

START_TEST(sums_are_exact)
{
    expect_sum("0.1", 1, ".2", "0.3");
    expect_sum("-0", 1, "+00", "0");
    expect_sum("1e30", 1, "-1e-27", "999999999999999999999999999999.999999999999999999999999999");
    expect_sum("-1000000000", 1, "0.5", "-999999999.5");
    expect_sum("-0.25", 4, "1", "0");
    expect_sum("999999999.999999999", 20000000000, "20", "20000000000000000000");
    static const char *const others[] = {"12ms", "1,5", " 1", "0x10", "NaN", "inf", "-", "1e36"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!amount_parse(slice_from_text(others[i]), &(struct amount){0}), "%s",
                      others[i]);
}
END_TEST

START_TEST(each_time_lies_in_one_interval)
{
    static const char *const zones[] = {"UTC", "+05:45", "CET-1CEST,M3.5.0,M10.5.0/3",
                                        "CST5CDT,M3.2.0/0,M11.1.0/1"};
    static const char *const lengths[] = {"5m", "1h", "2h", "6h", "1d", "1w", "1mo", "1y"};
    static const int days[][2] = {{3, 8}, {3, 29}, {10, 25}, {11, 1}};
    struct error error;
    const struct zone *zone = zone_find(slice_from_text(zones[_i]), &error);
    for (int round = 0; round < 4000; round++) {
        struct interval every;
        const char *length = lengths[unit_random(COUNT_OF(lengths))];
        ck_assert(interval_parse(slice_from_text(length), &every, &error));
        const int *day = days[unit_random(COUNT_OF(days))];
        int64_t time = calendar_days(2026, day[0], day[1]) * DAY + unit_random(30000) * SECOND;
        int64_t start = interval_start(every, zone, time);
        int64_t next = interval_next(every, zone, start);
        ck_assert_msg(start <= time && time < next && interval_start(every, zone, start) == start &&
                          interval_start(every, zone, next - 1) == start,
                      "%s at %" PRId64, length, time);
    }
}
END_TEST

static void expect_blanked(const char *message, const char *expected)
{
    struct buffer pattern = {0};
    struct buffer shown = {0};
    blanking_append(slice_from_text(message), &pattern);
    blanking_show(buffer_slice(&pattern), &shown);
    assert_slice(buffer_slice(&shown), expected);
    buffer_free(&pattern);
    buffer_free(&shown);
}

START_TEST(what_is_sure_to_vary_is_blanked)
{
    expect_blanked("took 12ms,  since Mon Jan 4.", "took <*>, since <*> <*> <*>.");
    expect_blanked("java.io.IOException: 用户12登录 müller7",
                   "java.io.IOException: 用户<*>登录 <*>");
    expect_blanked("to=<a@b> via mx.example.org[fe::ab]: I/O", "to=<<*>> via <*>[<*>]: I/O");
    expect_blanked("\"GET /a?b=c,d\" id=deadbeef C:\\temp", "\"GET <*>\" id=<*> <*>");
    expect_blanked("got {\"msg\":\"row 7 gone\",\"a\": \"x\\\", y\",\"b\":{\"c\":[true,\"]\"]}} ok",
                   "got {\"msg\":\"row <*> gone\",\"a\":<*>,\"b\":{\"c\":<*>}} ok");
}
END_TEST

START_TEST(words_that_vary_are_blanked_and_events_stay_apart)
{
    static const char *const names[] = {"ann", "bo", "carla", "dmitri", "failed"};
    sample_count = 0;
    for (size_t i = 0; i < 20; i++) {
        char text[80];
        snprintf(text, sizeof text, "%s wrote to %s as %s", names[i / 4], names[i % 4],
                 names[i / 4]);
        add_sample("a", text, 1);
    }
    add_sample("a", "session opened for user root", 3);
    add_sample("a", "session opened for user ann", 3);
    add_sample("a", "session closed for user root", 5);
    const struct table *table = ask("| patterns", MIB);
    static const char *const expected[] = {"<*> wrote to <*> as <*>", "session opened for user <*>",
                                           "session closed for user root",
                                           "failed wrote to <*> as failed"};
    for (size_t row = 0; row < table->row_count && row < COUNT_OF(expected); row++)
        assert_slice(table_row(table, row)[1].text, expected[row]);
    ck_assert_uint_eq(table->row_count, COUNT_OF(expected));
}
END_TEST

START_TEST(a_mistake_gets_its_column_and_a_fix)
{
    static const struct {
        const char *query;
        size_t column;
        const char *fix;
    } mistakes[] = {
        {"m\u00fcller | sort -count", 10, "top 10"},
        {"a | head 5", 5, "--limit"},
        {"a | grep b", 5, "where"},
        {"a |= \"b\"", 4, "where"},
        {"a | json", 5, "extract json"},
        {"a | stast count", 5, "\"stats\""},
        {"a |", 3, "remove it"},
        {"message ~ a|b", 13, "quotes"},
        {"(a | b) | top host", 4, "\"or\""},
        {"{app=\"a\"}", 1, "braces"},
        {"SELECT * FROM logs", 1, "SQL"},
        {"app = a stats count", 9, "put |"},
        {"hots = a | top host", 1, "\"host\""},
        {"| stats count()", 14, "write count"},
        {"| stats dc(ip)", 9, "distinct("},
        {"| stats avg took", 9, "avg(took)"},
        {"| stats p999(a)", 9, "p99.9"},
        {"| stats sum(time)", 13, "min and max"},
        {"| stats count as n", 15, "named as it is written"},
        {"| stats count by time", 18, "every 5m"},
        {"| stats count by a span=5m", 20, "every 5m"},
        {"| stats count every 5", 21, "15m"},
        {"| stats count by count", 9, "fields.count"},
        {"| top 0 a", 7, "top 10 host"},
        {"| top a | top b", 11, "only where"},
        {"| top a | like b", 11, "put like before"},
        {"| top a | exactly a b", 11, "put exactly before"},
        {"| like link is up", 8, "quotes round the whole pattern"},
        {"| like \"a\" and \"b\"", 12, "put except"},
        {"| exactly host = a", 16, "no operator"},
        {"| exactly \"a\"", 14, "exactly host"},
        {"app = a like \"b <*>\"", 9, "put |"},
        {"exactly host \"A\"", 1, "put |"},
        {" \"error | top host\"", 2, "take them off"},
        {" \" app = a | stats cont\"", 20, "\"count\""},
        {"\"app = \\\"\u00fc\\\" | stats cont\"", 22, "\"count\""},
        {"\"'app = a | stats cont'\"", 19, "\"count\""},
        {"\"app = \\\"a\\\" | top\"", 19, "ends too soon"},
        {"| where \"app = \\\"a\\\" and severity > x\"", 37, "unknown severity"},
        {"| top a | where b > 1", 17, "a, count"},
        {"| where a => 1", 11, ">="},
        {"| where p95(a) > 1", 9, "after the stats"},
        {"a | extract \"b {c\"", 16, "add }"},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        size_t column = 0;
        ck_assert_msg(!statement_parse(mistakes[i].query, &column, &error), "%s",
                      mistakes[i].query);
        assert_contains(error.text, mistakes[i].fix);
        ck_assert_msg(column == mistakes[i].column, "%s", error.text);
    }
    ck_assert(!filter_parse("app = a | top host", &error));
    assert_contains(error.text, "a stage cannot be part of a filter");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, functions_agree_with_a_plain_reference, 0, 8);
    tcase_add_loop_test(tests, distinct_is_exact_while_small_and_then_near, 0, 4);
    tcase_add_test(tests, groups_past_the_memory_keep_the_largest_whole);
    tcase_add_test(tests, lengths_of_time_count_where_there_are_no_numbers);
    tcase_add_test(tests, top_breaks_ties_by_the_values);
    tcase_add_test(tests, sums_are_exact);
    tcase_add_loop_test(tests, each_time_lies_in_one_interval, 0, 4);
    tcase_add_test(tests, what_is_sure_to_vary_is_blanked);
    tcase_add_test(tests, words_that_vary_are_blanked_and_events_stay_apart);
    tcase_add_test(tests, a_mistake_gets_its_column_and_a_fix);
}
