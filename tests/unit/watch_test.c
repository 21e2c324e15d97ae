/* The engine of alerts, on a clock that the tests move. */
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "alert/watch_private.h"
#include "base/name_table.h"

#define START (INT64_C(1800000000) * SECOND)
#define GUESSING "query = failed | extract \"from {ip} port\"\nwhen = count >= 20 in 5m by ip"

struct saved {
    struct name_entry entry;
    struct buffer key, value;
};

static struct rig {
    struct alert *alert;
    struct watch *watch;
    int64_t now;
    const char *peer;
    int firing, resolved, full;
    struct buffer said; /* each notice's time, message and fields */
    struct name_table saved;
} rig;

static void note(void *context, const struct alert_notice *notice)
{
    (void)context;
    bool is_full = slice_starts_with(notice->fields, SLICE("{\"state\":\"full\""));
    bool is_firing = slice_starts_with(notice->fields, SLICE("{\"state\":\"firing\""));
    ++*(is_full ? &rig.full : is_firing ? &rig.firing : &rig.resolved);
    buffer_printf(&rig.said, "%lld %.*s %.*s\n", (long long)(notice->time - START),
                  SLICE_PRINTF(notice->message), SLICE_PRINTF(notice->fields));
}

static struct alert *read_alert(const char *lines, struct buffer *mistakes)
{
    char *text = memory_printf("[alert a]\n%s\n", lines);
    struct ini ini = {0};
    struct problems problems = {0};
    ini_read_text(&ini, "ini", slice_from_text(text), &problems);
    struct alert *alert = alert_read(&ini.sections[0], &problems);
    problems_describe(&problems, mistakes);
    problems_free(&problems);
    ini_free(&ini);
    free(text);
    return alert;
}

static void stop(void)
{
    for (struct name_entry *entry = name_table_next(&rig.saved, NULL), *next; entry; entry = next) {
        next = name_table_next(&rig.saved, entry);
        name_table_remove(&rig.saved, entry);
        struct saved *saved = CONTAINER_OF(entry, struct saved, entry);
        buffer_free(&saved->key);
        buffer_free(&saved->value);
        free(saved);
    }
    name_table_free(&rig.saved);
    watch_free(rig.watch);
    alert_free(rig.alert);
    buffer_free(&rig.said);
    rig = (struct rig){.now = START, .peer = "192.0.2.1"};
}

static void start(const char *lines)
{
    stop();
    rig.alert = read_alert(lines, &rig.said);
    ck_assert_msg(rig.alert, "%s", buffer_text(&rig.said));
    rig.watch = watch_new(rig.alert, note, NULL);
    watch_advance(rig.watch, rig.now);
}

static void store(void *context, struct slice key, struct slice value)
{
    (void)context;
    struct name_entry *entry = name_table_find(&rig.saved, key);
    struct saved *saved =
        entry ? CONTAINER_OF(entry, struct saved, entry) : memory_zeroed(sizeof *saved);
    if (!entry) {
        buffer_append(&saved->key, key);
        saved->entry.name = buffer_slice(&saved->key);
        name_table_add(&rig.saved, &saved->entry);
    }
    saved->value.length = 0;
    buffer_append(&saved->value, value);
}

static void restart(int64_t downtime)
{
    watch_save(rig.watch, false, store, NULL);
    watch_free(rig.watch);
    rig.watch = watch_new(rig.alert, note, NULL);
    for (struct name_entry *entry = NULL; (entry = name_table_next(&rig.saved, entry));) {
        struct saved *saved = CONTAINER_OF(entry, struct saved, entry);
        if (saved->value.length)
            watch_restore(rig.watch, entry->name, buffer_slice(&saved->value));
    }
    rig.now += downtime;
}

static void pass(int64_t time)
{
    for (int64_t end = rig.now + time; rig.now < end;)
        watch_advance(rig.watch, rig.now += end - rig.now < SECOND ? end - rig.now : SECOND);
}

static void send_at(int64_t time, const char *host, const char *message)
{
    struct record record = {.time = time,
                            .received = rig.now,
                            .peer = slice_from_text(rig.peer),
                            .input = SLICE("net"),
                            .host = slice_from_text(host),
                            .message = slice_from_text(message)};
    watch_feed(rig.watch, record_set_of(&record));
}

static void fail_at(int64_t time, int ip, int count)
{
    char message[64];
    snprintf(message, sizeof message, "failed from ip%d port 22", ip);
    while (count--)
        send_at(time, "web", message);
}

static void hear(int first, int end)
{
    for (char host[16]; first < end; first++) {
        snprintf(host, sizeof host, "h%d", first);
        send_at(rig.now, host, "alive");
    }
}

#define assert_told(fired, ended)                                                                  \
    ck_assert_msg(rig.firing == (fired) && rig.resolved == (ended), "%d and %d: %.1500s",          \
                  rig.firing, rig.resolved, buffer_text(&rig.said))
#define assert_said(part)                                                                          \
    ck_assert_msg(strstr(buffer_text(&rig.said), part), "%.1500s", rig.said.data)

static const char *const mistakes[][2] = {
    {"", "ini:1: this alert would fire for every record"},
    {"query = a | stats count", "ini:2: "},
    {"query = a\nwhen = count >= 20", "ini:3: when: \"in\" with a length of time is missing"},
    {"when = cuont > 1 in 5m", "count"},
    {"when = count > many in 5m", "expected a number"},
    {"when = count >= 0 in 5m", "always true"},
    {"when = count = 5 in 5m", "use >= or <="},
    {"when = max(time) > 5 in 5m", "silent"},
    {"when = silent by host", "expected a length of time"},
    {"when = silent 5m per host", "\"by\" or the end"},
};

START_TEST(a_mistake_is_explained)
{
    ck_assert(!read_alert(mistakes[_i][0], &rig.said));
    assert_said(mistakes[_i][1]);
}
END_TEST

START_TEST(a_count_fires_at_its_record_repeats_and_resolves)
{
    start(GUESSING "\nrepeat = 2m");
    fail_at(rig.now, 1, 19);
    pass(MINUTE);
    assert_told(0, 0);
    fail_at(rig.now, 1, 1);
    assert_told(1, 0);
    assert_said("a is firing for ip = ip1: 20 records in 5m (count >= 20). Example: \"web failed");
    assert_said("{\"state\":\"firing\",\"count\":20,\"ip\":\"ip1\",\"query\":");
    fail_at(rig.now, 1, 50000);
    pass(2 * MINUTE - SECOND);
    assert_told(1, 0);
    pass(HOUR);
    assert_told(3, 1);
    ck_assert_uint_eq(watch_counts(rig.watch).groups, 0);
}
END_TEST

START_TEST(a_count_about_its_threshold_does_not_flap)
{
    start(GUESSING "\nrepeat = 1d");
    for (int i = 0; i < 1000; i++, pass(10 * SECOND + unit_random(10) * SECOND))
        fail_at(rig.now, 1, 1);
    ck_assert_int_ge(rig.firing, 1);
    ck_assert_int_le(rig.firing, 3);
}
END_TEST

START_TEST(a_fault_that_keeps_coming_back_is_soon_announced_only_after_repeat)
{
    start("query = failed\nwhen = count >= 1 in 1m\nrepeat = 1h");
    for (int i = 0; i < 6; i++, pass(10 * MINUTE))
        fail_at(rig.now, 1, 1);
    assert_told(6, 5);
    for (int i = 0; i < 30; i++, pass(10 * MINUTE))
        fail_at(rig.now, 1, 1);
    assert_told(11, 5);
    pass(2 * HOUR);
    assert_told(11, 6);
    ck_assert_uint_eq(watch_counts(rig.watch).groups, 0);
}
END_TEST

START_TEST(a_relapse_within_repeat_is_announced_at_once_and_resolved_later)
{
    start("query = failed\nwhen = count >= 1 in 1m\nrepeat = 1h");
    for (int bout = 0; bout < 3; bout++) {
        fail_at(rig.now, 1, 1);
        assert_told(bout + 1, bout);
        pass(MINUTE + (30 * SECOND << bout) - SECOND);
        assert_told(bout + 1, bout);
        pass(2 * SECOND);
        assert_told(bout + 1, bout + 1);
    }
    pass(HOUR);
    fail_at(rig.now, 1, 1);
    pass(91 * SECOND);
    assert_told(4, 4);
}
END_TEST

START_TEST(an_alert_is_found_by_its_name_in_any_case)
{
    start(GUESSING);
    size_t index = 1;
    struct error error;
    ck_assert(alert_find(&rig.alert, 1, "it", SLICE("A"), &index, &error) && index == 0);
    ck_assert(!alert_find(&rig.alert, 0, "it", SLICE("a"), &index, &error));
    ck_assert_str_eq(error.text, "it has no alert \"a\"");
}
END_TEST

START_TEST(a_match_fires_once_in_each_repeat)
{
    start("query = failed\nrepeat = 30m");
    for (int i = 0; i < 3; i++, pass(9 * MINUTE))
        fail_at(rig.now - DAY, 1, 1000);
    assert_told(1, 0);
    pass(3 * MINUTE);
    fail_at(rig.now, 1, 1);
    assert_told(2, 0);
    struct record own = {.input = SLICE("alerts"), .message = SLICE("failed")};
    pass(2 * HOUR);
    own.received = rig.now;
    watch_feed(rig.watch, record_set_of(&own));
    assert_told(2, 1);
}
END_TEST

START_TEST(own_times_tell_a_backlog_from_a_burst)
{
    start(_i ? "query = failed\nwhen = distinct(message) >= 20 in 5m" : GUESSING);
    for (int i = 0; i < 1000; i++)
        fail_at(rig.now - (1000 - i) * 17 * SECOND, _i * i, 1);
    pass(HOUR);
    for (int i = 0; i < 40; i++, pass(MINUTE))
        fail_at(0, _i * i, 1); /* a clock that has stopped */
    assert_told(0, 0);
    for (int i = 0; i < 20; i++, pass(10 * SECOND))
        fail_at(rig.now + 2 * HOUR, _i * i, 1);
    assert_told(1, 0);
    pass(2 * HOUR);
    for (int i = 0; i < 20; i++, pass(10 * SECOND))
        fail_at(rig.now - i % 2 * 7 * HOUR, _i * i, 1);
    assert_told(2, 1);
    pass(2 * HOUR);
    for (int i = 0; i < 1000; i++)
        fail_at(rig.now - DAY + i * MINUTE - (i / 20 == 9 ? i % 20 * 59 * SECOND : 0), _i * i, 1);
    pass(SECOND);
    assert_told(3, 2);
}
END_TEST

START_TEST(a_jump_or_a_stop_neither_fires_nor_resolves)
{
    start(GUESSING);
    fail_at(rig.now, 1, 20);
    fail_at(rig.now, 2, 15);
    restart(_i ? DAY : -DAY);
    pass(SECOND);
    fail_at(rig.now, 2, 15);
    pass(4 * MINUTE);
    assert_told(1, 0);
    fail_at(rig.now, 3, 15);
    restart(10 * SECOND);
    pass(SECOND);
    fail_at(rig.now, 3, 5);
    assert_told(2, 0);
}
END_TEST

START_TEST(other_functions_fire_within_a_second)
{
    start("query = | extract pairs\nwhen = p95(took) > 0.5s in 5m by host");
    for (int i = 0; i < 100; i++)
        send_at(rig.now, "web", i < 95 ? "took=20" : "took=900ms");
    pass(MINUTE);
    assert_told(0, 0);
    send_at(rig.now, "web", "took=800");
    pass(SECOND);
    assert_said("p95(took) is 800 over 101 records");
    pass(HOUR);
    assert_told(1, 1);
}
END_TEST

static const char *const whens_of_values[][3] = {
    {"max(took) > 500", "took=10", "took=9s"},
    {"p95(took) > 500", "took=10", "took=9000"},
    {"avg(took) > 500", "took=10", "took=9000"},
    {"min(free) < 10", "free=80", "free=2"},
};

START_TEST(the_example_is_past_the_threshold)
{
    const char *const *row = whens_of_values[_i];
    char text[100];
    snprintf(text, sizeof text, "query = | extract pairs\nwhen = %s in 5m\nrepeat = 2m", row[0]);
    start(text);
    for (int i = 0; i < 300; i++, pass(SECOND)) {
        const char *lines[] = {"no value", row[1], row[i >= 20 ? 2 : 1], row[1]};
        for (size_t n = 0; n < COUNT_OF(lines); n++)
            send_at(rig.now, "web", lines[n]);
    }
    assert_told(3, 0);
    snprintf(text, sizeof text, "Example: \"web %s\"", row[2]);
    int examples = 0;
    for (const char *at = buffer_text(&rig.said); (at = strstr(at, text)); at++)
        examples++;
    ck_assert_msg(examples == 3, "%.1500s", rig.said.data);
}
END_TEST

START_TEST(a_percentile_of_many_busy_hosts_fits_and_is_exact_at_its_threshold)
{
    start("query = | extract pairs\nwhen = p50(took) > 1001 in 1m by host");
    char host[16];
    char message[16];
    for (int i = 0; i < 20; i++, pass(3 * SECOND)) {
        for (int n = 0; n < 100 * 100; n++) {
            snprintf(host, sizeof host, "h%d", n / 100);
            snprintf(message, sizeof message, "took=%d", 952 + n % 100 + (n < 100));
            send_at(rig.now, host, message);
        }
    }
    assert_told(1, 0);
    assert_said("host = h0: p50(took) is 1002 ");
    ck_assert_uint_eq(watch_counts(rig.watch).evicted, 0);
}
END_TEST

START_TEST(too_few_fires_only_after_a_whole_window)
{
    start("when = count < 5 in 10m");
    pass(9 * MINUTE);
    assert_told(0, 0);
    for (int i = 0; i < 60; i++, pass(2 * MINUTE))
        hear(0, i ? 1 : 5);
    assert_told(0, 0);
    pass(5 * MINUTE);
    assert_told(1, 0);
    hear(0, 5);
    pass(6 * MINUTE);
    assert_told(1, 1);
}
END_TEST

START_TEST(a_silent_host_is_noticed_across_a_restart)
{
    start("when = silent 10m by host");
    hear(0, 1000);
    pass(9 * MINUTE);
    hear(2, 1000);
    restart(DAY);
    for (int i = 0; i < 3; i++) {
        pass(3 * MINUTE);
        hear(2, 1000);
    }
    assert_told(0, 0);
    pass(2 * MINUTE);
    assert_told(2, 0);
    hear(0, 1);
    ck_assert_uint_eq(watch_forget(rig.watch, &SLICE("host=h1"), 1), 1);
    assert_told(2, 2);
}
END_TEST

START_TEST(forgetting_a_route_spares_the_hosts_that_still_send)
{
    struct slice route = _i ? SLICE("input=net") : SLICE("peer=192.0.2.1");
    start("when = silent 10m by host");
    hear(0, 3);
    for (int i = 0; i < 12; i++, pass(MINUTE))
        hear(1, 3);
    ck_assert_uint_eq(watch_forget(rig.watch, &route, 1), 1);
    assert_told(1, 1);
    pass(11 * MINUTE);
    assert_told(3, 1);
}
END_TEST

START_TEST(a_dead_relay_or_input_is_one_notice)
{
    start("when = silent 10m by host");
    for (int i = 0; i < 40; i++, pass(MINUTE)) {
        rig.peer = "relay";
        if (i < 4 || i >= 25)
            hear(i % 4 * 100 + (i > 4), i % 4 * 100 + 100 + (i > 4 && i % 4 < 3));
        rig.peer = "other";
        if (_i || i < 4 || i >= 25)
            hear(1000, 1020);
        if (i == 24)
            assert_told(1, 0);
    }
    assert_said(_i ? "firing for peer = relay" : "firing for input = net");
    assert_said("firing for host = h0:");
    assert_told(2, 1);
}
END_TEST

START_TEST(many_groups_are_a_few_notices_and_a_summary)
{
    start(GUESSING);
    for (int ip = 0; ip < 5000; ip++)
        fail_at(rig.now, ip, 20);
    pass(SECOND);
    assert_told(9, 0);
    assert_said("firing for 4992 more groups");
    pass(HOUR);
    assert_told(9, 9);
}
END_TEST

START_TEST(invented_groups_push_out_no_attack_and_no_known_host)
{
    start(_i ? "when = silent 10m by host"
             : "query = | extract \"from {ip} port\"\n"
               "when = count >= 3 in 5m by ip");
    hear(0, 1);
    for (int ip = 1; ip <= 180000; ip++) {
        if (_i)
            hear(ip, ip + 1);
        else
            fail_at(rig.now, ip % 60000 ? ip : 0, 1);
        if (ip % 10000 == 1)
            pass(SECOND);
    }
    ck_assert_int_eq(rig.full, 1);
    ck_assert_uint_lt(watch_counts(rig.watch).groups, 60000);
    if (_i)
        ck_assert_uint_eq(watch_forget(rig.watch, &SLICE("h0"), 1), 1);
    else
        assert_told(1, 0);
}
END_TEST

START_TEST(a_new_host_is_watched_among_invented_ones)
{
    start("when = silent 1m by host");
    for (int i = 0; i < 8; i++, pass(2 * SECOND)) {
        if (i == 4 || i == 6)
            send_at(rig.now, "new", "alive");
        rig.peer = "inventor";
        hear(i * 15000, (i + 1) * 15000);
        rig.peer = "192.0.2.1";
    }
    pass(30 * SECOND);
    hear(0, 1); /* so that the input is not silent as a whole */
    pass(25 * SECOND);
    hear(0, 1);
    pass(20 * SECOND);
    assert_said("firing for host = new:");
    ck_assert_uint_gt(watch_forget(rig.watch, &SLICE("peer=inventor"), 1), 20000);
}
END_TEST

START_TEST(invented_hosts_that_have_gone_make_room_first)
{
    start("when = silent 1m by host");
    hear(0, 60000);
    pass(3 * MINUTE);
    rig.peer = "relay";
    hear(100000, 120000);
    pass(MINUTE);
    ck_assert_uint_eq(watch_forget(rig.watch, &SLICE("peer=relay"), 1), 20000);
}
END_TEST

START_TEST(a_senders_text_stays_text)
{
    start("query = failed\nwhen = count > 0 in 1m by host");
    send_at(rig.now, "a' $(b)*\x1b", "failed\n\x1b[2J");
    ck_assert(!strchr(buffer_text(&rig.said), '\x1b'));
    ck_assert_ptr_eq(strchr(rig.said.data, '\n'), rig.said.data + rig.said.length - 1);
    assert_said("for host = \"a' $(b)*\\x1b\":");
    assert_said("a'\\'' $(b)");
}
END_TEST

static const char *const whens[] = {"count >= 6 in 1m by host",    "count < 2 in 1m by host",
                                    "sum(n) > 3000 in 1m by host", "avg(n) < 200 in 1m by host",
                                    "p90(n) > 980 in 1m by host",  "distinct(n) > 90 in 1m",
                                    "silent 40s by host"};

/* Frees both. */
static void assert_said_the_same(char *said[2])
{
    size_t same = 0;
    while (said[0][same] && said[0][same] == said[1][same])
        same++;
    ck_assert_msg(said[0][same] == said[1][same], "%.300s\nbecame\n%.300s", said[0] + same,
                  said[1] + same);
    free(said[0]);
    free(said[1]);
}

START_TEST(restarts_change_no_notice)
{
    char *lines = memory_printf("query = | extract pairs\nwhen = %s\nrepeat = 3m", whens[_i]);
    char *said[2];
    uint32_t dice[3000];
    for (size_t i = 0; i < COUNT_OF(dice); i++)
        dice[i] = unit_random(1 << 30);
    for (int restarts = 0; restarts < 2; restarts++) {
        start(lines);
        for (size_t i = 0; i < COUNT_OF(dice); i++) {
            char host[16];
            char message[16];
            snprintf(host, sizeof host, "h%u", dice[i] % 23);
            snprintf(message, sizeof message, "n=%u", dice[i] / 23 % 1000);
            send_at(rig.now - (dice[i] % 7 ? 0 : dice[i] % 5 * MINUTE), host, message);
            pass(dice[i] % 199 ? dice[i] % SECOND : 2 * MINUTE);
            if (restarts && dice[i] % 11 == 0)
                restart(0);
        }
        ck_assert(rig.firing > 2 && rig.resolved > 2);
        said[restarts] = memory_strdup(buffer_text(&rig.said));
    }
    assert_said_the_same(said);
    free(lines);
}
END_TEST

static const char *const fed_alerts[] = {
    "query = severity >= err\nwhen = count >= 3 in 1m by host, app",
    "query = app = a* | extract pairs | where n > 300\nwhen = count >= 2 in 1m by user",
    "query = | extract pairs | where n > 990\nwhen = count >= 2 in 1m",
    "query = | extract pairs\nwhen = p90(n) > 900 in 1m by host",
    "query = | extract pairs | where n > 500\nwhen = silent 40s by user",
    "when = silent 20s by app, host",
    "when = silent 20s by host"};

/* Each set of them arrives at once, or else spread out. Some hosts differ only past the length that
 * counts, and each user has an escape, so that its value lies in the stages' own memory. */
static void invent_records(struct record *records, size_t count, struct arena *memory)
{
    static const char *const apps[] = {"", "a", "ab", "b"};
    int64_t now = START;
    for (size_t i = 0, gap = 0; i < count; i++) {
        if (i % RECORD_SET_MOST == 0) {
            now += unit_random(SECOND / 2);
            gap = unit_random(3) ? 0 : MILLISECOND + unit_random(2 * SECOND);
        }
        now += gap;
        char *host = arena_take(memory, 600);
        char *message = arena_take(memory, 64);
        uint32_t number = (uint32_t)i / 500 * 3 + unit_random(12);
        snprintf(host, 600, "%0*u", number % 11 ? 1 : 520, number);
        snprintf(message, 64, "n=%u user=\"u\\\"%u\"", unit_random(1000), number);
        records[i] = (struct record){.time = now - (unit_random(4) ? 0 : unit_random(300) * SECOND),
                                     .received = now,
                                     .severity = unit_random(8),
                                     .input = unit_random(20) ? SLICE("net") : SLICE(ALERT_INPUT),
                                     .host = slice_from_text(unit_random(20) ? host : ""),
                                     .app = slice_from_text(apps[unit_random(COUNT_OF(apps))]),
                                     .message = slice_from_text(message)};
    }
}

START_TEST(batches_and_the_cache_of_groups_change_no_notice)
{
    enum { SETS = 8, BATCH = SETS * RECORD_SET_MOST, COUNT = 12 * BATCH };
    struct arena memory = {0};
    struct record *records = arena_take(&memory, COUNT * sizeof *records);
    invent_records(records, COUNT, &memory);
    struct record_index *indexes = record_index_new(records, COUNT, &memory);
    char *said[2];
    for (int is_plain = 0; is_plain < 2; is_plain++) {
        start(fed_alerts[_i]);
        for (size_t first = 0; first < COUNT; first += BATCH) {
            struct record_set sets[SETS];
            for (size_t i = 0; i < SETS; i++)
                sets[i] = record_index_set(indexes, first + i * RECORD_SET_MOST, COUNT);
            if (!is_plain)
                watch_feed_sets(rig.watch, sets, SETS);
            for (size_t i = first; is_plain && i < first + BATCH; i++) {
                memset(rig.watch->cache, 0, rig.watch->cache_size * sizeof *rig.watch->cache);
                watch_feed(rig.watch, record_set_of(&records[i]));
            }
            ck_assert_int_eq(rig.watch->wall, records[first + BATCH - 1].received);
            if (first % (5 * BATCH) == 0)
                watch_forget(rig.watch, NULL, 0);
        }
        ck_assert_int_gt(rig.firing, 2);
        said[is_plain] = memory_strdup(buffer_text(&rig.said));
    }
    assert_said_the_same(said);
    arena_free(&memory);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, stop);
    tcase_add_loop_test(tests, a_mistake_is_explained, 0, COUNT_OF(mistakes));
    tcase_add_test(tests, a_count_fires_at_its_record_repeats_and_resolves);
    tcase_add_test(tests, a_count_about_its_threshold_does_not_flap);
    tcase_add_test(tests, a_fault_that_keeps_coming_back_is_soon_announced_only_after_repeat);
    tcase_add_test(tests, a_relapse_within_repeat_is_announced_at_once_and_resolved_later);
    tcase_add_test(tests, an_alert_is_found_by_its_name_in_any_case);
    tcase_add_test(tests, a_match_fires_once_in_each_repeat);
    tcase_add_loop_test(tests, own_times_tell_a_backlog_from_a_burst, 0, 2);
    tcase_add_loop_test(tests, a_jump_or_a_stop_neither_fires_nor_resolves, 0, 2);
    tcase_add_test(tests, other_functions_fire_within_a_second);
    tcase_add_loop_test(tests, the_example_is_past_the_threshold, 0, COUNT_OF(whens_of_values));
    tcase_add_test(tests, a_percentile_of_many_busy_hosts_fits_and_is_exact_at_its_threshold);
    tcase_add_test(tests, too_few_fires_only_after_a_whole_window);
    tcase_add_test(tests, a_silent_host_is_noticed_across_a_restart);
    tcase_add_loop_test(tests, forgetting_a_route_spares_the_hosts_that_still_send, 0, 2);
    tcase_add_loop_test(tests, a_dead_relay_or_input_is_one_notice, 0, 2);
    tcase_add_test(tests, many_groups_are_a_few_notices_and_a_summary);
    tcase_add_loop_test(tests, invented_groups_push_out_no_attack_and_no_known_host, 0, 2);
    tcase_add_test(tests, a_new_host_is_watched_among_invented_ones);
    tcase_add_test(tests, invented_hosts_that_have_gone_make_room_first);
    tcase_add_test(tests, a_senders_text_stays_text);
    tcase_add_loop_test(tests, restarts_change_no_notice, 0, COUNT_OF(whens));
    tcase_add_loop_test(tests, batches_and_the_cache_of_groups_change_no_notice, 0,
                        COUNT_OF(fed_alerts));
}
