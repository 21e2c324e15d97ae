#include "record/parse/parser.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "record/parse/syslog/header_word.h"
#include "record/priority.h"
#include "record/time/calendar.h"
#include "unit.h"

#define BOM "\xef\xbb\xbf"
#define HEADER_5424 "<13>1 2026-03-04T05:06:07Z vm shop - - "
#define HEADER_3164 "<13>Mar  4 05:06:07 "

static struct parser *parser;
static struct origin origin;
static struct buffer shown;

static int64_t at(int year, int month, int day, int hour, int minute)
{
    return calendar_days(year, month, day) * DAY + hour * HOUR + minute * MINUTE;
}

static void set_up(void)
{
    setenv("TZ", "Asia/Tokyo", 1);
    parser = parser_new();
    origin = (struct origin){.received = at(2026, 3, 5, 0, 0),
                             .peer = SLICE("peer"),
                             .input = SLICE("main"),
                             .zone = SLICE("UTC")};
}

static void tear_down(void)
{
    parser_free(parser);
    buffer_free(&shown);
}

static struct record parse_with(struct parser *with, struct frame frame)
{
    struct record record;
    memset(&record, 0xff, sizeof record);
    parser_set_origin(with, &origin);
    parser_parse(with, frame, &record);
    return record;
}

static struct record parse(const char *line)
{
    return parse_with(parser, (struct frame){.bytes = slice_from_text(line)});
}

/* host|app|pid|msgid|message, then |key=value for each field. */
static struct slice show_in(struct buffer *out, struct record record)
{
    out->length = 0;
    buffer_append(out, record.host);
    struct slice parts[] = {record.app, record.pid, record.msgid, record.message};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append_byte(out, '|');
        buffer_append(out, parts[i]);
    }
    for (size_t i = 0; i < record.field_count; i++) {
        buffer_printf(out, "|%.*s=", SLICE_PRINTF(record.fields[i].key));
        buffer_append(out, record.fields[i].value);
    }
    return buffer_slice(out);
}

static struct slice show(struct record record)
{
    return show_in(&shown, record);
}

static const char *const forms[][2] = {
    {"<13>1 2026-03-04T05:06:07.5+01:00 vm shop 7 ID - paid", "vm|shop|7|ID|paid"},
    {"<13>1 - - - - - -", "peer||||"},
    {"<13>1 - - -x - - - -y", "peer|-x|||-y"},
    {BOM HEADER_5424 "- " BOM "paid\r\n", "vm|shop|||paid"},
    {HEADER_5424 "-   two\n\tlines", "vm|shop|||  two\n\tlines"},
    {HEADER_5424 "-5 degrees", "vm|shop|||-5 degrees"},
    {HEADER_5424 "[a b=\"1\" c=\"\"][d@1 b=\"]\"] [x] y", "vm|shop|||[x] y|a.b=1|a.c=|d@1.b=]"},
    {HEADER_5424 "[a b=\"\\\"\\]\\/\\\\\"]", "vm|shop||||a.b=\"]\\/\\"},
    {HEADER_5424 "[a b=\"1\" b=\"2\"][a b=\"3\"] x", "vm|shop|||x|a.b=1|a.b[2]=2|a.b[3]=3"},
    {HEADER_5424 "[a.b c=\"1\"][a b.c=\"2\"] x", "vm|shop|||x|a.b.c=1|a.b.c[2]=2"},
    {HEADER_5424 "[mark] x", "vm|shop|||x|mark="},
    {HEADER_5424 "[a b=\"1\"][c d=2] x", "vm|shop|||[a b=\"1\"][c d=2] x"},
    {HEADER_5424 "[a b=\"1\"]x", "vm|shop|||[a b=\"1\"]x"},
    {HEADER_5424 "[a b=\"open\\", "vm|shop|||[a b=\"open\\"},
    {"<13>1 - 0 at half time for us", "peer||||1 - 0 at half time for us"},
    {"<13>1 2026-03-04T05:06:07Z vm", "peer||||vm"},

    {HEADER_3164 "db1 sshd[901]: opened", "db1|sshd|901||opened"},
    {HEADER_3164 "db1 sshd[901] opened", "db1|sshd|901||opened"},
    {HEADER_3164 "db1 sshd[901]:opened", "db1|sshd|901||opened"},
    {HEADER_3164 "db1 kernel:  indented", "db1|kernel||| indented"},
    {HEADER_3164 "db1 kernel:", "db1|kernel|||"},
    {HEADER_3164 "db1 (sd-pam)[main]: x", "db1|(sd-pam)|main||x"},
    {HEADER_3164 "db1 acme/shop:1.4[8]: x", "db1|acme/shop:1.4|8||x"},
    {HEADER_3164 "2001:db8:: unbound: x", "2001:db8::|unbound|||x"},
    {HEADER_3164 "Garage hostapd: x", "Garage|hostapd|||x"},
    {HEADER_3164 "backup[77]: step: one", "peer|backup|77||step: one"},
    {HEADER_3164 "udhcpc: lease: ok", "peer|udhcpc|||lease: ok"},
    {HEADER_3164 "vm Started in 2 s", "vm||||Started in 2 s"},
    {HEADER_3164 "vm my app: x", "vm||||my app: x"},
    {HEADER_3164 "vm [main] x", "vm||||[main] x"},
    {HEADER_3164 "vm list[i] is empty", "vm||||list[i] is empty"},
    {HEADER_3164 "vm CEF:0|Acme", "vm||||CEF:0|Acme"},
    {HEADER_3164 "vm {\"a\": 1}", "vm||||{\"a\": 1}|a=1"},
    {HEADER_3164 "Started in 2 s", "peer||||Started in 2 s"},
    {HEADER_3164 "ERROR no disk", "peer||||ERROR no disk"},
    {HEADER_3164 "25 parcels left", "peer||||25 parcels left"},
    {HEADER_3164 "rebooting", "peer||||rebooting"},
    {"<13>2026-03-04T05:06:07.1+00:00 db1 cron[1]: x", "db1|cron|1||x"},
    {"<13>billing[4100]: declined", "peer|billing|4100||declined"},
    {"<13>gateway is: slow", "peer||||gateway is: slow"},
    {"Mar  4 05:06:07 mail2 postfix/qmgr[7]: 4F: gone", "mail2|postfix/qmgr|7||4F: gone"},

    {"", "peer||||"},
    {"<13>", "peer||||"},
    {"<192>too high", "peer||||<192>too high"},
    {"<>empty", "peer||||<>empty"},
    {"note: plain ", "peer||||note: plain "},
    {"2026-03-04T05:06:07Z pool is full", "peer||||2026-03-04T05:06:07Z pool is full"},
    {"2026-03-04T05:06:07Z WARN db: slow", "peer||||2026-03-04T05:06:07Z WARN db: slow"},
};

START_TEST(each_form_gives_its_parts)
{
    assert_slice(show(parse(forms[_i][0])), forms[_i][1]);
}
END_TEST

START_TEST(a_plain_line_takes_the_defaults)
{
    struct slice bytes = SLICE("a\0b\r\n\0");
    struct record record = parse_with(parser, (struct frame){.bytes = bytes});
    ck_assert(slice_equals(record.message, SLICE("a\0b")));
    ck_assert(slice_equals(record.raw, bytes));
    ck_assert_int_eq(record.time, origin.received);
    ck_assert_int_eq(record.received, origin.received);
    ck_assert_int_eq(record.facility, FACILITY_USER);
    ck_assert_int_eq(record.severity, SEVERITY_NOTICE);
    assert_slice(record.peer, "peer");
    assert_slice(record.input, "main");
    assert_slice(record.structured_data, "");
}
END_TEST

START_TEST(the_priority_holds_facility_and_severity)
{
    ck_assert_int_eq(parse("<0>x").facility, 0);
    ck_assert_int_eq(parse("<0>x").severity, SEVERITY_EMERG);
    ck_assert_int_eq(parse("<191>x").facility, 23);
    ck_assert_int_eq(parse("<191>x").severity, SEVERITY_DEBUG);
}
END_TEST

START_TEST(the_origins_host_wins)
{
    origin.host = SLICE("fw1");
    assert_slice(show(parse(HEADER_3164 "vm app: x")), "fw1|app|||x");
}
END_TEST

START_TEST(a_cut_frame_is_marked_whatever_it_holds)
{
    struct frame frame = {SLICE(HEADER_5424 "[truncated] x"), true};
    struct record record = parse_with(parser, frame);
    assert_slice(show(record), "vm|shop|||x|truncated=true|truncated[2]=");
    assert_slice(record.structured_data, "[truncated]");
    ck_assert_int_eq(record.fields[0].type, FIELD_JSON);
    ck_assert_int_eq(record.fields[1].type, FIELD_STRUCTURED);
    ck_assert_int_eq(parse("whole").field_count, 0);
}
END_TEST

START_TEST(times_keep_their_fraction_and_offset)
{
    int64_t time = at(2026, 3, 4, 5, 6);
    ck_assert_int_eq(parse("<13>2026-03-04T05:06:00.088609923Z x").time, time + 88609);
    ck_assert_int_eq(parse("<13>1 2026-03-04t01:36:00.5-03:30 - - - - -").time, time + 500000);
    ck_assert_int_eq(parse("<13>2026-03-04T06:06:00+0100 x").time, time);
    ck_assert_int_eq(parse("<13>2026-03-04T05:05:60Z x").time, time);
    ck_assert_int_eq(parse("<13>MAR 04 05:06:00.25 x").time, time + 250000);
}
END_TEST

START_TEST(an_impossible_time_stays_in_the_message)
{
    static const char *const lines[] = {
        "<13>Feb 30 05:06:07 vm x",        "<13>Mar  0 05:06:07 vm x",
        "<13>Mar  4 24:06:07 vm x",        "<13>Mar  4 05:06:070 vm x",
        "<13>2026-02-29T05:06:07Z vm x",   "<13>2026-13-01T05:06:07Z vm x",
        "<13>0001-01-01T00:00:00+01:00 x", "<13>9999-12-31T23:59:59-01:00 x",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_slice(parse(lines[i]).message, lines[i] + strlen("<13>"));
        ck_assert_int_eq(parse(lines[i]).time, origin.received);
    }
}
END_TEST

START_TEST(a_time_with_no_year_takes_the_nearest)
{
    origin.received = at(2027, 1, 1, 0, 1);
    ck_assert_int_eq(parse("<13>Dec 31 23:59:00 x").time, at(2026, 12, 31, 23, 59));
    origin.received = at(2026, 12, 31, 23, 59);
    ck_assert_int_eq(parse("<13>Jan  1 00:01:00 x").time, at(2027, 1, 1, 0, 1));
    ck_assert_int_eq(parse("<13>Jul  2 11:00:00 x").time, at(2027, 7, 2, 11, 0));
    ck_assert_int_eq(parse("<13>Jul  2 13:00:00 x").time, at(2026, 7, 2, 13, 0));
    ck_assert_int_eq(parse("<13>Feb 29 00:00:00 x").time, at(2028, 2, 29, 0, 0));
    origin.received = at(2025, 12, 1, 0, 0);
    ck_assert_int_eq(parse("<13>Feb 29 00:00:00 x").time, at(2024, 2, 29, 0, 0));
}
END_TEST

START_TEST(a_time_with_no_zone_is_in_the_origins_or_else_the_servers)
{
    origin.zone = SLICE("Europe/Berlin");
    ck_assert_int_eq(parse("<13>2026-03-04T12:00:00 x").time, at(2026, 3, 4, 11, 0));
    ck_assert_int_eq(parse("<13>Mar  4 12:00:00 x").time, at(2026, 3, 4, 11, 0));
    origin.zone = SLICE("Europe/Atlantis");
    ck_assert_int_eq(parse("<13>Mar  4 12:00:00 x").time, at(2026, 3, 4, 3, 0));
    origin.zone = SLICE("");
    ck_assert_int_eq(parse("<13>Mar  4 12:00:00 x").time, at(2026, 3, 4, 3, 0));
}
END_TEST

START_TEST(times_are_right_while_the_clocks_go_back)
{
    origin.zone = SLICE("Europe/Berlin");
    origin.received = at(2026, 10, 25, 0, 30);
    ck_assert_int_eq(parse("<13>Oct 25 02:30:00 x").time, origin.received);
    origin.received += HOUR;
    ck_assert_int_eq(parse("<13>Oct 25 02:30:00 x").time, origin.received);
    ck_assert_int_eq(parse("<13>Oct 25 12:00:00 x").time, at(2026, 10, 25, 11, 0));
}
END_TEST

START_TEST(a_huge_number_of_parameters_keep_their_order_and_values)
{
    enum { COUNT = 100000 };
    struct buffer line = {0};
    buffer_printf(&line, HEADER_5424 "[id");
    for (int i = 0; i < COUNT; i++)
        buffer_printf(&line, " p%d=\"\\]%d\"", i % 1000, i);
    buffer_printf(&line, "] end");
    struct record record = parse(buffer_text(&line));
    ck_assert_int_eq(record.field_count, COUNT);
    assert_slice(record.fields[0].key, "id.p0");
    assert_slice(record.fields[0].value, "]0");
    assert_slice(record.fields[COUNT - 1].key, "id.p999[100]");
    assert_slice(record.fields[COUNT - 1].value, "]99999");
    assert_slice(show(parse(HEADER_5424 "[a b=\"1\"] x")), "vm|shop|||x|a.b=1");
    buffer_free(&line);
}
END_TEST

START_TEST(an_overlong_id_is_not_copied_into_keys)
{
    char *line = memory_printf(HEADER_5424 "[%065d a=\"1\"] x", 0);
    struct record record = parse(line);
    ck_assert_int_eq(record.field_count, 0);
    assert_slice(record.message, line + strlen(HEADER_5424));
    free(line);
}
END_TEST

START_TEST(a_word_ends_at_the_same_bytes_wherever_they_stand)
{
    enum header_word_kind kind = _i;
    char text[40];
    for (size_t place = 0; place < sizeof text; place++) {
        for (int byte = 0; byte < 256; byte++) {
            memset(text, 'a', sizeof text);
            text[place] = (char)byte;
            ck_assert_int_eq(header_word(kind, (struct slice){text, sizeof text}).length,
                             header_word_allows(kind, (char)byte) ? sizeof text : place);
        }
    }
}
END_TEST

/* In a block of just its size, so that the address sanitizer sees any read outside it. */
static struct slice mutated(const char *line)
{
    static const char telling[] = " -:[]\"\\=<>.019+TZ\n";
    size_t length = strlen(line);
    if (unit_random(3) == 0)
        length = unit_random(length + 1);
    char *bytes = memory_resize(NULL, length ? length : 1, 1);
    for (size_t i = 0; i < length; i++)
        bytes[i] = line[i];
    for (uint32_t changes = unit_random(4); length && changes; changes--) {
        bytes[unit_random(length)] =
            unit_random(4) ? telling[unit_random(sizeof telling)] : (char)unit_random(256);
    }
    return (struct slice){bytes, length};
}

static bool is_sound(struct record record)
{
    for (size_t i = 0; i < record.field_count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (slice_equals(record.fields[i].key, record.fields[j].key))
                return false;
        }
    }
    const char *end = record.raw.data + record.raw.length;
    for (const char *rest = record.message.data + record.message.length; rest != end; rest++) {
        if (!strchr("\r\n", *rest))
            return false;
    }
    return record.time >= CALENDAR_EARLIEST && record.time <= CALENDAR_LATEST &&
           record.facility < FACILITY_COUNT && record.severity < SEVERITY_COUNT &&
           record.host.length > 0;
}

START_TEST(a_mutated_line_gives_a_sound_record_whatever_came_before)
{
    struct buffer shown_afresh = {0};
    for (int round = 0; round < 100000; round++) {
        origin.received = at(2025, 1, 1, unit_random(20000), 0);
        origin.zone = unit_random(8) ? SLICE("Europe/Berlin") : SLICE("-08:00");
        struct frame frame = {mutated(forms[unit_random(COUNT_OF(forms))][0]), !unit_random(8)};
        struct parser *fresh = parser_new();
        struct record record = parse_with(parser, frame);
        struct record afresh = parse_with(fresh, frame);
        if (!is_sound(record) || record.time != afresh.time ||
            !slice_equals(show(record), show_in(&shown_afresh, afresh)))
            ck_abort_msg("wrong for \"%.*s\"", SLICE_PRINTF(frame.bytes));
        parser_free(fresh);
        free((void *)frame.bytes.data);
    }
    buffer_free(&shown_afresh);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, each_form_gives_its_parts, 0, COUNT_OF(forms));
    tcase_add_test(tests, a_plain_line_takes_the_defaults);
    tcase_add_test(tests, the_priority_holds_facility_and_severity);
    tcase_add_test(tests, the_origins_host_wins);
    tcase_add_test(tests, a_cut_frame_is_marked_whatever_it_holds);
    tcase_add_test(tests, times_keep_their_fraction_and_offset);
    tcase_add_test(tests, an_impossible_time_stays_in_the_message);
    tcase_add_test(tests, a_time_with_no_year_takes_the_nearest);
    tcase_add_test(tests, a_time_with_no_zone_is_in_the_origins_or_else_the_servers);
    tcase_add_test(tests, times_are_right_while_the_clocks_go_back);
    tcase_add_test(tests, a_huge_number_of_parameters_keep_their_order_and_values);
    tcase_add_test(tests, an_overlong_id_is_not_copied_into_keys);
    tcase_add_loop_test(tests, a_word_ends_at_the_same_bytes_wherever_they_stand, HEADER_WORD_HOST,
                        HEADER_WORD_TAG + 1);
    tcase_add_test(tests, a_mutated_line_gives_a_sound_record_whatever_came_before);
}
