#include "sqlite_rig.h"

#include <inttypes.h>

#include "record/priority.h"
#include "record/time/time_text.h"

#define PICK(array) (array)[unit_random(COUNT_OF(array))]

enum { RECORDS = 1500, FILTERS = 600 };

/* With letters and an emoji that are newer than SQLite's tables, and FTS5's own syntax. */
static const char *const words[] = {
    "disk",    "DISK",   "full",   "fully", "192.0.2.7", "192.0.2.70", "2001:db8::1", "web-01",
    "Müller",  "MÜLLER", "Muller", "ΟΔΟΣ",  "οδος",      "İz",         "iz",          "Straße",
    "e\u0301", "é",      "ᲐᲑ", "აბ",    "ok🥲go",  "ok",         "日本語",      "a_b",
    "h=web1",  "s=3",    "NEAR",   "AND",   "^x",        "xfc",        "it's",        "terms:x",
};
static const char *const gaps[] = {" ", " ", " ", ": ", "-", "", "\n", "\"", "\xfc", "\\xfc", "*"};
static const char *const names[] = {"web1", "WEB1", "web-1",        "web.1", "web10",  "wéb",
                                    "WÉB",  "db",   "postfix/smtp", "w\xfc", "w\\xfc", ""};
static const char *const patterns[] = {"web1", "Web-1", "web*", "WEB?1", "web-*",
                                       "w?",   "w????", "wé*",  "*1",    "postfix/*",
                                       "db",   "",      "*"};
static const char *const comparisons[] = {
    "severity >= warning", "severity = info",     "severity < debug",  "severity >= debug",
    "facility = local0",   "peer = 192.0.2.0/31", "fields.n >= 500",   "fields.sd.k = w?",
    "fields.n != *",       "message ~ 'xfc'",     "message = '*k?d*'", "message ~ '(?i)müller'",
    "host in (web1, db)",  "app ~ '^w.$'",        "pid = 42",          "input = net",
    "message = disk"};

static struct record records[RECORDS];
static struct field fields[RECORDS][2];
static struct buffer messages[RECORDS];

/* The clock mostly runs on, and now and then jumps either way. */
static void store_random_records(bool some_are_unread)
{
    int64_t clock = START;
    for (size_t i = 0; i < RECORDS; i++) {
        clock += unit_random(100) ? unit_random(2) * SECOND : (unit_random(600) - 300L) * SECOND;
        for (uint32_t count = unit_random(6); count; count--)
            buffer_printf(&messages[i], "%s%s", PICK(words), PICK(gaps));
        if (unit_random(20) == 0)
            buffer_append_byte(&messages[i], '\0');
        struct record *record = &records[i];
        *record = rig_record(i + 1, NULL);
        record->received = clock;
        record->severity = (uint8_t)unit_random(SEVERITY_COUNT);
        record->facility = (uint8_t)unit_random(FACILITY_COUNT);
        record->host = slice_from_text(PICK(names));
        record->app = slice_from_text(PICK(names));
        record->message = buffer_slice(&messages[i]);
        fields[i][0] = (struct field){SLICE("n"), i % 2 ? SLICE("500") : SLICE("[1]"), FIELD_JSON};
        fields[i][1] = (struct field){SLICE("sd.k"), slice_from_text(PICK(names)),
                                      i % 3 ? FIELD_STRUCTURED : FIELD_TEXT};
        record->has_unread_fields = some_are_unread && unit_random(10) == 0;
        record->fields = fields[i];
        record->field_count = unit_random(3);
        record->structured_data = record->field_count == 2 ? SLICE("[sd k=\"v\"]") : SLICE("");
        assert_done(store_add(*record));
    }
    store_commit();
}

static void add_random_filter(struct buffer *out, unsigned depth)
{
    static const char *const relations[] = {"<", "<=", "=", ">=", ">", "!="};
    uint32_t kind = unit_random(depth ? 10 : 6);
    if (kind < 2) {
        buffer_printf(out, "\"%s %s\"", PICK(words), unit_random(4) ? "" : PICK(words));
    } else if (kind < 4) {
        buffer_printf(out, "%s = '%s'", kind == 2 ? "host" : "app", PICK(patterns));
    } else if (kind == 4) {
        buffer_printf(out, "%s", PICK(comparisons));
    } else if (kind == 5) {
        buffer_printf(out, "received %s ", PICK(relations));
        time_text_append(&(struct time_text){0}, PICK(records).received, out);
    } else {
        buffer_printf(out, "%s(", kind == 6 ? "not " : "");
        add_random_filter(out, depth - 1);
        buffer_printf(out, unit_random(2) ? " and " : " or ");
        add_random_filter(out, depth - 1);
        buffer_printf(out, ")");
    }
}

static void assert_agreement(struct search *search, const char *text)
{
    struct filter *filter = filter_parse(text, &rig.error);
    ck_assert_msg(filter, "%s: %s", text, rig.error.text);
    struct query query = QUERY_ALL;
    query.filter = filter;
    query.order = unit_random(2);
    if (unit_random(4) == 0) {
        query.received.since = PICK(records).received;
        query.received.until = query.received.since + unit_random(300) * SECOND;
    }
    struct query page = query;
    struct buffer found = {0};
    uint64_t undecided = search_gaps(search)->undecided;
    for (size_t before = SIZE_MAX; found.length != before;) {
        before = found.length;
        assert_done(store_collect(search, &page, 200, &found));
        query_resume(&page, search_reached(search));
    }

    struct filter_scratch *scratch = filter_scratch_new();
    size_t count = 0;
    for (size_t i = 0; i < RECORDS; i++) {
        const struct record *record =
            &records[query.order == QUERY_OLDEST_FIRST ? i : RECORDS - 1 - i];
        if (record->received < query.received.since || record->received >= query.received.until)
            continue;
        enum filter_verdict verdict = filter_judge(filter, record, scratch);
        undecided += verdict == FILTER_UNDECIDED;
        if (verdict != FILTER_PASSES)
            continue;
        if (count == found.length / sizeof(int64_t) ||
            ((int64_t *)found.data)[count++] != (int64_t)record->position)
            ck_abort_msg("%s is wrong at id %" PRIu64, text, record->position);
    }
    ck_assert_msg(count == found.length / sizeof(int64_t), "%s finds too much", text);
    ck_assert_msg(undecided == search_gaps(search)->undecided, "%s miscounts the undecided", text);
    filter_scratch_free(scratch);
    buffer_free(&found);
    filter_free(filter);
}

/* These limits delete nothing here, but make for many blocks and volumes. */
START_TEST(a_search_finds_what_filter_judge_passes)
{
    store_open("keep = 20m\nkeep-size = 1M");
    store_random_records(_i == 2);
    ck_assert_int_eq(store_ask("SELECT count(*) FROM entries"), RECORDS);
    ck_assert_int_gt(store_ask("SELECT count(*) FROM volumes"), 3);
    if (_i == 1)
        store_ask("DELETE FROM volumes WHERE first % 2 RETURNING 1");

    struct search *search = store_search();
    struct buffer text = {0};
    for (int i = 0; i < FILTERS; i++, text.length = 0) {
        add_random_filter(&text, 3);
        assert_agreement(search, buffer_text(&text));
    }
    for (int depth = 0; depth < 60; depth++)
        buffer_printf(&text, "disk %s (", depth % 2 ? "and" : "or");
    buffer_printf(&text, "full%.60s",
                  "))))))))))))))))))))))))))))))))))))))))))))))))))))))))))))");
    assert_agreement(search, buffer_text(&text));
    buffer_free(&text);
    search_close(search);
}
END_TEST

static bool compare_with_original(void *count, const struct record *record, struct place place)
{
    const struct record *original = &records[place.id - 1];
    for (enum property_kind kind = PROPERTY_PEER; kind < PROPERTY_FIELD; kind++) {
        struct property property = {.kind = kind};
        ck_assert(
            slice_equals(property_text(&property, record), property_text(&property, original)));
    }
    ck_assert(record->time == original->time && record->received == original->received);
    ck_assert(slice_equals(record->structured_data, original->structured_data));
    ck_assert_uint_eq(record->field_count, original->field_count);
    for (size_t i = 0; i < record->field_count; i++) {
        struct field a = record->fields[i];
        struct field b = original->fields[i];
        ck_assert(slice_equals(a.key, b.key) && slice_equals(a.value, b.value) && a.type == b.type);
    }
    ++*(size_t *)count;
    return true;
}

START_TEST(records_come_back_byte_for_byte)
{
    store_open("");
    store_random_records(false);
    struct search *search = store_search();
    size_t count = 0;
    assert_done(search_each(search, &QUERY_ALL,
                            &(struct search_visitor){compare_with_original, &count, 0, NULL},
                            &rig.error));
    ck_assert_uint_eq(count, RECORDS);
    search_close(search);
}
END_TEST

static struct search *store_hosts(const char *letters)
{
    store_open("");
    for (int i = 0; letters[i]; i++) {
        struct record record = rig_record(0, "text");
        record.host = (struct slice){&letters[i], 1};
        record.received = START + i * SECOND;
        record.severity = (uint8_t)(i % 2);
        assert_done(store_add(record));
    }
    store_commit();
    return store_search();
}

START_TEST(a_deadline_or_a_cancel_ends_a_search_and_not_its_connection)
{
    struct search *search = store_hosts("abc");
    struct buffer list = {0};
    atomic_bool cancel = _i;
    search_watch_cancellation(search, &cancel);
    search_set_timeout(search, _i ? NEVER : -1);
    ck_assert(!store_collect(search, &QUERY_ALL, 9, &list));
    ck_assert_int_eq(rig.error.code, _i ? ECANCELED : ETIMEDOUT);
    cancel = false;
    search_set_timeout(search, NEVER);
    assert_done(store_collect(search, &QUERY_ALL, 9, &list));
    ck_assert_uint_eq(list.length, 3 * sizeof(int64_t));
    buffer_free(&list);
    search_close(search);
}
END_TEST

START_TEST(a_row_that_was_edited_into_nonsense_is_named)
{
    static const char *const edits[] = {
        "UPDATE entries SET severity = 8 WHERE id = 2 RETURNING 1",
        "UPDATE entries SET exact = x'3105ff000000' WHERE id = 2 RETURNING 1"};
    struct search *search = store_hosts("abc");
    store_ask(edits[_i]);
    struct buffer list = {0};
    assert_done(store_collect(search, &QUERY_ALL, 9, &list));
    ck_assert_uint_eq(list.length, 2 * sizeof(int64_t));
    ck_assert_uint_eq(search_gaps(search)->damaged_records, 1);
    assert_contains(search_gaps(search)->damage.text, "the row with id 2");
    buffer_free(&list);
    search_close(search);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 60);
    tcase_add_checked_fixture(tests, NULL, rig_close);
    tcase_add_loop_test(tests, a_search_finds_what_filter_judge_passes, 0, 3);
    tcase_add_test(tests, records_come_back_byte_for_byte);
    tcase_add_loop_test(tests, a_deadline_or_a_cancel_ends_a_search_and_not_its_connection, 0, 2);
    tcase_add_loop_test(tests, a_row_that_was_edited_into_nonsense_is_named, 0, 2);
}
