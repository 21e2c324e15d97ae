#include "record/parse/json/json_record.h"

#include "payload_rig.h"
#include "record/parse/json/json_screen.h"

static void set_up(void)
{
    rig_open(PAYLOAD_TEXT);
}

static const char *const samples[][2] = {
    /* pino, bunyan */
    {"{\"level\":30,\"time\":1772600767250,\"pid\":7,\"hostname\":\"vm\",\"name\":\"shop\",\"msg\":"
     "\"paid\"}",
     "2026-03-04T05:06:07.250000Z|info|vm|shop|7|paid|{}"},
    {"{\"name\":\"shop\",\"hostname\":\"vm\",\"pid\":7,\"level\":50,\"msg\":\"no\",\"time\":\"2026-"
     "03-04T05:06:07.25Z\",\"v\":0}",
     "2026-03-04T05:06:07.250000Z|err|vm|shop|7|no|{\"v\":0}"},

    /* zap, logrus, slog, zerolog, winston */
    {"{\"level\":\"warn\",\"ts\":1772600767.25,\"logger\":\"db\",\"caller\":\"a.go:9\",\"msg\":"
     "\"slow\"}",
     "2026-03-04T05:06:07.250000Z|warning|peer|db||slow|{\"caller\":\"a.go:9\"}"},
    {"{\"level\":\"fatal\",\"msg\":\"end\",\"time\":\"2026-03-04T07:06:07.25+02:00\"}",
     "2026-03-04T05:06:07.250000Z|crit|peer|||end|{}"},
    {"{\"time\":\"2026-03-04T05:06:07.25Z\",\"level\":\"INFO+2\",\"msg\":\"new\",\"name\":\"Ann\","
     "\"level\":9}",
     "2026-03-04T05:06:07.250000Z|info|peer|||new|{\"name\":\"Ann\",\"level\":9}"},
    {"{\"level\":\"silly\",\"message\":\"hi\",\"service\":\"api\",\"timestamp\":\"2026-03-04T05:06:"
     "07.25Z\"}",
     "2026-03-04T05:06:07.250000Z|debug|peer|api||hi|{}"},

    /* structlog, python-json-logger */
    {"{\"event\": \"login\", \"level\": \"critical\", \"logger\": \"auth\", \"timestamp\": "
     "\"2026-03-04 06:06:07.25\"}",
     "2026-03-04T05:06:07.250000Z|crit|peer|auth||login|{}"},
    {"{\"asctime\": \"2026-03-04 06:06:07,250\", \"name\": \"a.b\", \"levelname\": \"WARNING\", "
     "\"process\": 7, \"message\": \"x\"}",
     "2026-03-04T05:06:07.250000Z|warning|peer|a.b|7|x|{}"},
    {"{\"levelno\":20,\"created\":1772600767.25,\"message\":\"x\"}",
     "2026-03-04T05:06:07.250000Z|info|peer|||x|{}"},

    /* Serilog */
    {"{\"@t\":\"2026-03-04T05:06:07.2500000Z\",\"@mt\":\"Hi "
     "{N}\",\"N\":1,\"SourceContext\":\"A.B\"}",
     "2026-03-04T05:06:07.250000Z|info|peer|A.B||Hi {N}|{\"N\":1}"},
    {"{\"@t\":\"2026-03-04T05:06:07.25Z\",\"@m\":\"no\",\"@l\":\"Error\",\"@x\":\"trace\"}",
     "2026-03-04T05:06:07.250000Z|err|peer|||no|{\"@x\":\"trace\"}"},
    {"{\"Timestamp\":\"2026-03-04T05:06:07.25Z\",\"Level\":\"Verbose\",\"MessageTemplate\":\"{N}\","
     "\"RenderedMessage\":\"1\",\"Properties\":{\"N\":1}}",
     "2026-03-04T05:06:07.250000Z|debug|peer|||1|{\"MessageTemplate\":\"{N}\",\"Properties.N\":1}"},

    /* log4j2, NXLog, MongoDB */
    {"{\"timeMillis\":1772600767250,\"level\":\"WARN\",\"loggerName\":\"a.B\",\"message\":\"x\"}",
     "2026-03-04T05:06:07.250000Z|warning|peer|a.B||x|{}"},
    {"{\"EventTime\":\"2026-03-04 06:06:07\",\"Hostname\":\"PC1\",\"Severity\":\"ERROR\","
     "\"SourceName\":\"Disk\",\"ProcessID\":4,\"Message\":\"x\"}",
     "2026-03-04T05:06:07.000000Z|err|PC1|Disk|4|x|{}"},
    {"{\"t\":{\"$date\":\"2026-03-04T05:06:07.250+00:00\"},\"msg\":\"x\"}",
     "2026-03-04T05:06:07.250000Z|notice|peer|||x|{}"},

    /* journalctl */
    {"{\"__REALTIME_TIMESTAMP\":\"1772600767250000\",\"PRIORITY\":\"3\",\"SYSLOG_FACILITY\":\"4\","
     "\"_HOSTNAME\":\"vm\",\"SYSLOG_IDENTIFIER\":\"sshd\",\"_PID\":\"7\",\"_UID\":\"0\","
     "\"MESSAGE\":\"no\"}",
     "2026-03-04T05:06:07.250000Z|err|vm|sshd|7|no|{\"_UID\":\"0\"}"},
    {"{ \"MESSAGE\" : [ 27, 104, 252 ] }", "|notice|peer|||\033h\374|{}"},
    {"{\"MESSAGE\":[1,256]}", "|notice|peer|||{\"MESSAGE\":[1,256]}|{\"MESSAGE\":[1,256]}"},

    /* GELF, ECS, Docker */
    {"{\"version\":\"1.1\",\"host\":\"vm\",\"short_message\":\"no\",\"full_message\":\"no\\nat "
     "x\",\"timestamp\":1772600767.25,\"level\":3,\"_id\":9,\"_host\":\"db\"}",
     "2026-03-04T05:06:07.250000Z|err|vm|||no|{\"full_message\":\"no\\nat "
     "x\",\"id\":9,\"host\":\"db\"}"},
    {"{\"@timestamp\":\"2026-03-04T05:06:07.25Z\",\"log.level\":\"error\",\"message\":\"no\","
     "\"host\":{\"name\":\"vm\"},\"process\":{\"pid\":7},\"service.name\":\"shop\"}",
     "2026-03-04T05:06:07.250000Z|err|vm|shop|7|no|{}"},
    {"{\"log\":\"up\\n\",\"stream\":\"stdout\",\"time\":\"2026-03-04T05:06:07.250000999Z\"}",
     "2026-03-04T05:06:07.250000Z|notice|peer|||up|{\"stream\":\"stdout\"}"},

    /* Under a syslog header */
    {"<13>Mar  1 00:00:00 vm web[7]: "
     "{\"level\":50,\"time\":1772600767250,\"pid\":7,\"hostname\":\"pod\",\"name\":\"shop\","
     "\"msg\":\"no\"}",
     "2026-03-04T05:06:07.250000Z|err|vm|web|7|no|{\"hostname\":\"pod\",\"name\":\"shop\"}"},
    {"<11>1 - - - - - [a b=\"1\"] @cee: {\"msg\":\"x\",\"host\":\"vm\",\"a\":{\"b\":2}}",
     "|err|vm|||x|{\"a.b\":\"1\",\"a.b[2]\":2}"},
    {"<11>@cee: {\"msg\":\"x\"}", "|err|peer|||x|{}"},
    {"<11>@cee:{\"msg\":\"x: y\"}", "|err|peer|||x: y|{}"},
    {"<11>{\"msg\": \"x\"}", "|err|peer|||x|{}"},

    /* Values that cannot be used */
    {"{\"msg\":\"x\",\"level\":\"loud\",\"time\":12.5,\"host\":3,\"pid\":null}",
     "|notice|peer|||x|{\"level\":\"loud\",\"time\":12.5,\"host\":3,\"pid\":null}"},
    {"{\"msg\":{\"a\":1}}", "|notice|peer|||{\"msg\":{\"a\":1}}|{\"msg.a\":1}"},
    {"{\"msg\":\"x\",\"peer\":\"a\",\"input\":\"b\",\"received\":\"c\"}",
     "|notice|peer|||x|{\"peer\":\"a\",\"input\":\"b\",\"received\":\"c\"}"},

    /* Types */
    {" {\"msg\":\"\",\"a\":{\"b\":{\"c\":0.10}},\"d\":[1, \"/\", "
     "{\"e\":null}],\"f\":{},\"g\":true} ",
     "|notice|peer||||{\"a.b.c\":0.10,\"d\":[1,\"/\",{\"e\":null}],\"f\":{},\"g\":true}"},
    {"{\"msg\":\"x\",\"a\":123456789012345678901234,\"b\":[-9223372036854775809],\"c\":1e999}",
     "|notice|peer|||x|{\"a\":123456789012345678901234,\"b\":[-9223372036854775809],\"c\":1e999}"},
    {"{\"msg\":\"x\",\"a\":NaN,\"b\":[-Infinity,\"\374\"]}",
     "|notice|peer|||x|{\"a\":\"NaN\",\"b\":[\"-Infinity\",\"\\\\xfc\"]}"},
    {"{\"msg\":\"x\",\"a\":1,\"a\":2,\"a[2]\":3,\"\":4,\"\":5}",
     "|notice|peer|||x|{\"a\":1,\"a[3]\":2,\"a[2]\":3,\"\":4,\"[2]\":5}"},
};

START_TEST(the_usual_keys_are_mapped_and_the_rest_keep_their_types)
{
    assert_slice(rig_show(rig_parse(slice_from_text(samples[_i][0]))), samples[_i][1]);
}
END_TEST

START_TEST(the_json_format_reads_back_as_the_same_record)
{
    struct slice json = rig_as_json(rig_parse(slice_from_text(samples[_i][0])));
    buffer_append(&rig.input, json);
    assert_slice(rig_as_json(rig_parse(json)), buffer_text(&rig.input));
}
END_TEST

START_TEST(any_damage_still_gives_valid_json)
{
    rig_mutate(slice_from_text(samples[_i][0]), 500);
}
END_TEST

static const char *const broken[] = {
    "{\"msg\":\"x\"",    "{\"msg\":\"x\",}", "{\"msg\":\"x\"} and {}",
    "{\"msg\":\"x\"}{}", "{'msg':1}",        "{msg:1}",
    "{\"msg\":\"x\\\"}", "{\"a\":1/**/}",    "[1]",
    "@cee: {\"a\"}"};

START_TEST(broken_json_is_a_plain_line)
{
    struct record record = rig_parse(slice_from_text(broken[_i]));
    assert_slice(record.message, broken[_i]);
    ck_assert_uint_eq(record.field_count, 0);
    assert_slice(rig_parse(SLICE("{\"msg\":\"next\"}")).message, "next");
}
END_TEST

START_TEST(an_epoch_time_is_exact_in_any_unit)
{
    static const char *const times[] = {"1772600767.123457", "1.772600767123457e9",
                                        "1772600767123.457", "1772600767123457",
                                        "1772600767123457999"};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        rig.input.length = 0;
        buffer_printf(&rig.input, "{\"ts\":%s}", times[i]);
        ck_assert_int_eq(rig_parse(buffer_slice(&rig.input)).time, INT64_C(1772600767123457));
    }
}
END_TEST

START_TEST(a_header_keeps_its_facility)
{
    ck_assert_uint_eq(rig_parse(SLICE("{\"SYSLOG_FACILITY\":\"4\"}")).facility, 4);
    ck_assert_uint_eq(rig_parse(SLICE("<134>a: {\"SYSLOG_FACILITY\":\"4\"}")).facility, 16);
}
END_TEST

/* Whether {"a":[ITEM,ITEM,...0]} is read as JSON. */
static bool reads_array_of(struct slice item, size_t count)
{
    rig.input.length = 0;
    buffer_append(&rig.input, SLICE("{\"a\":["));
    rig_repeat(item, count);
    buffer_append(&rig.input, SLICE("0]}"));
    return rig_parse(buffer_slice(&rig.input)).field_count == 1;
}

static bool reads_depth(size_t depth)
{
    rig.input.length = 0;
    rig_repeat(SLICE("{\"a\":"), depth);
    buffer_append_byte(&rig.input, '0');
    rig_repeat(SLICE("}"), depth);
    return rig_parse(buffer_slice(&rig.input)).field_count == 1;
}

START_TEST(past_a_limit_the_line_is_plain)
{
    ck_assert(reads_array_of(SLICE("0,"), JSON_MOST_VALUES - 2));
    ck_assert(!reads_array_of(SLICE("0,"), JSON_MOST_VALUES - 1));
    ck_assert(reads_array_of(SLICE("{},"), JSON_MOST_CONTAINERS - 2));
    ck_assert(!reads_array_of(SLICE("{},"), JSON_MOST_CONTAINERS - 1));
    ck_assert(reads_array_of(SLICE("\"{[,,,\\\"'\","), 5000));
    ck_assert(reads_depth(JSON_MOST_DEPTH));
    ck_assert(!reads_depth(JSON_MOST_DEPTH + 1));
}
END_TEST

START_TEST(a_long_key_is_not_repeated_for_each_member)
{
    buffer_append(&rig.input, SLICE("{\""));
    rig_repeat(SLICE("k"), 500000);
    buffer_append(&rig.input, SLICE("\":{\"a\":1,\"b\":2}}"));
    struct record record = rig_parse(buffer_slice(&rig.input));
    ck_assert_uint_eq(record.field_count, 1);
    assert_slice(record.fields[0].value, "{\"a\":1,\"b\":2}");
}
END_TEST

START_TEST(long_text_in_an_array_keeps_its_characters_whole)
{
    buffer_append(&rig.input, SLICE("{\"a\":[\""));
    rig_repeat(SLICE("€"), 300000);
    buffer_append(&rig.input, SLICE("\"]}"));
    struct record record = rig_parse(buffer_slice(&rig.input));
    ck_assert_uint_eq(record.fields[0].value.length, 900004);
}
END_TEST

START_TEST(half_a_character_in_broken_json_does_not_reach_the_next_record)
{
    rig_parse(SLICE("{\"msg\":\"\\ud83d\\uZ\"}"));
    assert_slice(rig_parse(SLICE("{\"msg\":\"caf\\u00e9\"}")).message, "café");
}
END_TEST

START_TEST(an_escaped_pair_is_one_character_in_every_plane)
{
    static const char *const cases[][2] = {
        {"{\"msg\":\"\\ud800\\udc00\"}", "\U00010000"},
        {"{\"msg\":\"\\ud836\\udc00\"}", "\U0001d800"},
        {"{\"msg\":\"a\\uD877\\uDFFFb\"}", "a\U0002dfffb"},
        {"{\"msg\":\"\\udbff\\udfff\"}", "\U0010ffff"},
        {"{\"msg\":\"\\ud83d\\ud83d\\ude00\\ude00\"}", "\ufffd\U0001f600\ufffd"},
        {"{\"msg\":\"\\\\ud83d\\\\ude00\\ud83d\"}", "\\ud83d\\ude00\ufffd"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_slice(rig_parse(slice_from_text(cases[i][0])).message, cases[i][1]);
}
END_TEST

START_TEST(a_key_goes_on_after_a_nul)
{
    struct record record = rig_parse(SLICE("{\"a\\u0000b\\ud876\\udc00\":\"c\\u0000d\"}"));
    ck_assert_uint_eq(record.field_count, 1);
    assert_slice(record.fields[0].key, "a\\x00b\U0002d800");
    ck_assert(slice_equals(record.fields[0].value, SLICE("c\0d")));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, rig_close);
    tcase_add_loop_test(tests, the_usual_keys_are_mapped_and_the_rest_keep_their_types, 0,
                        COUNT_OF(samples));
    tcase_add_loop_test(tests, the_json_format_reads_back_as_the_same_record, 0, COUNT_OF(samples));
    tcase_add_loop_test(tests, any_damage_still_gives_valid_json, 0, COUNT_OF(samples));
    tcase_add_loop_test(tests, broken_json_is_a_plain_line, 0, COUNT_OF(broken));
    tcase_add_test(tests, an_epoch_time_is_exact_in_any_unit);
    tcase_add_test(tests, half_a_character_in_broken_json_does_not_reach_the_next_record);
    tcase_add_test(tests, a_header_keeps_its_facility);
    tcase_add_test(tests, past_a_limit_the_line_is_plain);
    tcase_add_test(tests, a_long_key_is_not_repeated_for_each_member);
    tcase_add_test(tests, long_text_in_an_array_keeps_its_characters_whole);
    tcase_add_test(tests, an_escaped_pair_is_one_character_in_every_plane);
    tcase_add_test(tests, a_key_goes_on_after_a_nul);
}
