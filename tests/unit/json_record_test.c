#include "record/parse/json/json_record.h"

#include "payload_rig.h"
#include "record/format/format.h"
#include "record/parse/json/json_text.h"
#include "record/parse/relayed_fields.h"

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
    {"{\"@mt\":\"Got {message}\",\"message\":\"hi\"}",
     "|notice|peer|||Got {message}|{\"message\":\"hi\"}"},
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
    {"<13>Mar  1 00:00:00 vm web[7]: {\"level\":50,\"ts\":1772600767,\"host\":\"pod\"}",
     "2026-03-04T05:06:07.000000Z|err|vm|web|7|{\"level\":50,\"ts\":1772600767,\"host\":\"pod\"}|"
     "{\"level\":50,\"ts\":1772600767,\"host\":\"pod\"}"},
    {"<11>1 - - - - - [a b=\"1\"] @cee: {\"host\":\"vm\",\"a\":{\"b\":2}}",
     "|err|vm|||@cee: "
     "{\"host\":\"vm\",\"a\":{\"b\":2}}|{\"a.b\":\"1\",\"host\":\"vm\",\"a.b[2]\":2}"},
    {"<11>@cee: {\"msg\":\"x\"}", "|err|peer|||@cee: {\"msg\":\"x\"}|{\"msg\":\"x\"}"},
    {"<11>@cee:{\"msg\":\"x: y\"}", "|err|peer|||@cee:{\"msg\":\"x: y\"}|{\"msg\":\"x: y\"}"},
    {"<11>{\"msg\": \"x\"}", "|err|peer|||{\"msg\": \"x\"}|{\"msg\":\"x\"}"},

    /* Keys that only look like logpond's own, or like GELF's */
    {"{\"msg\":\"x\",\"received\":5,\"facility\":\"plant-2\",\"severity\":\"high\",\"peer\":"
     "\"bob\"}",
     "|notice|peer|||x|{\"received\":5,\"facility\":\"plant-2\",\"severity\":\"high\",\"peer\":"
     "\"bob\"}"},
    {"{\"time\":\"2026-03-04T05:06:07.250000Z\",\"received\":\"2026-03-04T05:06:07.250000Z\","
     "\"peer\":\"bob\",\"facility\":\"user\",\"severity\":\"err\",\"message\":\"x\",\"n\":1}",
     "2026-03-04T05:06:07.250000Z|err|peer|||x|{\"received\":\"2026-03-04T05:06:07.250000Z\","
     "\"peer\":\"bob\",\"n\":1}"},
    {"{\"short_message\":\"x\",\"version\":\"7.2\",\"_id\":1}",
     "|notice|peer|||x|{\"version\":\"7.2\",\"_id\":1}"},

    /* Slips */
    {"{\"msg\":\"C:\\dir\t\\x22\",\"a\":None,\"b\":007}",
     "|notice|peer|||C:\\dir\t\\x22|{\"a\":\"None\",\"b\":\"007\"}"},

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

static const char *const not_json[] = {
    "{",       "{}",      "{'msg':1}",           "{msg:1}", "{\"msg\"}",
    "{\"open", "{\"a\":", "{worker 1} \"a\": 2", "[1]",     "@cee: {\"a\"}"};

START_TEST(text_that_only_starts_with_a_brace_is_a_plain_line_even_if_cut)
{
    struct record record = rig_parse_frame((struct frame){slice_from_text(not_json[_i]), true});
    assert_slice(record.message, not_json[_i]);
    ck_assert_uint_eq(record.field_count, 1);
    ck_assert(!record.has_unread_fields);
}
END_TEST

static const struct {
    const char *text;
    const char *fields;
    bool has_unread_fields;
} broken[] = {
    {"{\"msg\":\"x\"", "{\"msg\":\"x\"}", false},
    {"{\"msg\":\"x\",}", "{\"msg\":\"x\"}", false},
    {"{\"msg\":\"x\"} and more", "{\"msg\":\"x\"}", false},
    {"{\"a\":{\"b\":1,\"key\":\"sec", "{\"a.b\":1,\"a.key\":\"sec\"}", false},
    {"{\"level\":\"emerg", "{\"level\":\"emerg\"}", false},
    {"{\"a\":[{\"b\":1},", "{\"a\":\"[{\\\"b\\\":1},\"}", false},
    {"{\"msg\":\"x\"}{\"key\":1}", "{\"msg\":\"x\"}", true},
    {"{\"msg\":\"a \"b\"\",\"key\" :1}", "{\"msg\":\"a \"}", true},
    {"{\"a\":[1,\"key\":2}", "{\"a\":\"[1,\\\"key\\\":2}\"}", true},
};

START_TEST(broken_json_keeps_its_text_and_the_fields_before_the_break)
{
    struct slice text = slice_from_text(broken[_i].text);
    struct record record = rig_parse(text);
    assert_slice(record.message, broken[_i].text);
    format_json_fields(&record, &rig.shown);
    assert_slice(buffer_slice(&rig.shown), broken[_i].fields);
    ck_assert_uint_eq(record.severity, SEVERITY_NOTICE);
    ck_assert(record.has_unread_fields == broken[_i].has_unread_fields);
    ck_assert(rig_parse_frame((struct frame){text, true}).has_unread_fields);
    ck_assert(!rig_parse(SLICE("next")).has_unread_fields);
}
END_TEST

START_TEST(structured_data_is_unread_only_if_cut_or_past_a_limit)
{
    struct slice text = SLICE("<13>1 2026-03-04T05:06:07Z vm a - - [auth key=\"sec");
    ck_assert(rig_parse_frame((struct frame){text, true}).has_unread_fields);
    ck_assert(!rig_parse(text).has_unread_fields);
    text = SLICE("<13>1 2026-03-04T05:06:07Z vm a - - [auth key=\"1\"] a long tex");
    ck_assert(!rig_parse_frame((struct frame){text, true}).has_unread_fields);
    buffer_printf(&rig.input, "<13>1 2026-03-04T05:06:07Z vm a - - [%065d key=\"1\"] x", 0);
    ck_assert(rig_parse(buffer_slice(&rig.input)).has_unread_fields);
}
END_TEST

static struct slice written(const char *name, struct record record)
{
    struct error error;
    struct format *format = format_parse(name, &error);
    struct formatter *formatter = formatter_new(format, (struct format_options){0});
    rig.shown.length = 0;
    formatter_append(formatter, &record, &rig.shown);
    formatter_free(formatter);
    format_free(format);
    return buffer_slice(&rig.shown);
}

static struct slice end_of(struct slice line, const char *wanted)
{
    ck_assert_uint_ge(line.length, strlen(wanted));
    return slice_after(line, line.length - strlen(wanted));
}

static const char *const bodies[] = {
    "{\"msg\":\"login\",\"user\":{\"id\":7},\"level\":\"error\"}",
    "@cee: { \"msg\" : \"a\\n\\u00e9\", \"a\": [1, 2], \"a\": null, \"\": \"\", \"fields\": "
    "{\"b\": 1.10} }",
    "{\"short_message\":\"x\",\"_id\":1,\"time\":\"2026-03-04 05:06:07\",\"received\":5}",
    "{\"msg\":\"broken\",\"a\":\"of",
};

START_TEST(a_body_is_written_as_it_was_sent_also_by_a_second_server)
{
    static const char *const formats[] = {"text", "pretty", "rfc3164", "rfc5424", "{message}"};
    buffer_printf(&rig.input, "<38>Mar  4 05:06:07 web1 sso[1]: %s", bodies[_i]);
    struct record record = rig_parse(buffer_slice(&rig.input));
    for (int server = 0; server < 2; server++) {
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            assert_slice(end_of(written(formats[i], record), bodies[_i]), bodies[_i]);
        record = rig_parse(rig_as_json(record));
    }
}
END_TEST

START_TEST(a_relayed_body_gives_the_same_record_in_another_zone)
{
    buffer_printf(&rig.input, "<38>Mar  4 05:06:07 web1 notice sso[1]: %s", bodies[_i]);
    struct record record = rig_parse(buffer_slice(&rig.input));
    char *first = slice_to_text(rig_show(record));
    record.structured_data = relayed_fields_describe(&record, &rig.input);
    rig.origin.zone = SLICE("-07:00");
    assert_slice(rig_show(rig_parse(written("rfc5424", record))), first);
    free(first);
}
END_TEST

START_TEST(the_fields_beside_a_json_message_are_still_written)
{
    struct record record = rig_parse(SLICE("{\"log\":\"{\\\"a\\\":1}\",\"a\":2}"));
    for (int server = 0; server < 2; server++) {
        assert_slice(end_of(written("text", record), "{\"a\":1} a=2"), "{\"a\":1} a=2");
        record = rig_parse(rig_as_json(record));
    }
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

/* Parses {"a":OPENING...0CLOSING...,"key":1}, which must give its last member. */
static struct record parse_large(const char *opening, const char *closing, size_t count)
{
    rig.input.length = 0;
    buffer_append(&rig.input, SLICE("{\"a\":"));
    rig_repeat(slice_from_text(opening), count);
    buffer_append_byte(&rig.input, '0');
    rig_repeat(slice_from_text(closing), count);
    buffer_append(&rig.input, SLICE(",\"key\":1}"));
    struct record record = rig_parse(buffer_slice(&rig.input));
    assert_slice(record.fields[record.field_count - 1].key, "key");
    ck_assert(!record.has_unread_fields);
    return record;
}

START_TEST(wide_and_deep_json_is_read_to_its_end)
{
    ck_assert_uint_eq(parse_large("", ",\"abc\":0", 100000).field_count, 100002);
    ck_assert_uint_eq(parse_large("", ",\"a\\\"\":\"\\n\"", 100000).field_count, 100002);
    ck_assert_uint_eq(parse_large("{\"\":", "}", 200000).field_count, 2);
    ck_assert_uint_eq(parse_large("[\"]\",", "]", 200000).field_count, 2);
    ck_assert_int_eq(parse_large("[\"\t\374\",", "]", 2).fields[0].type, FIELD_JSON);
    ck_assert_int_eq(parse_large("[", "]", JSON_MOST_DEPTH).fields[0].type, FIELD_JSON);
    ck_assert_int_eq(parse_large("[", "]", JSON_MOST_DEPTH + 1).fields[0].type, FIELD_TEXT);
}
END_TEST

START_TEST(a_flood_of_tiny_members_is_unread)
{
    buffer_append_byte(&rig.input, '{');
    rig_repeat(SLICE("\"\":0,"), 70000);
    buffer_append(&rig.input, SLICE("\"key\":1}"));
    struct record record = rig_parse(buffer_slice(&rig.input));
    ck_assert(record.has_unread_fields);
    ck_assert_uint_eq(record.field_count, 65536);
}
END_TEST

START_TEST(an_array_full_of_binary_bytes_is_text)
{
    buffer_append(&rig.input, SLICE("{\"a\":[\""));
    rig_repeat(SLICE("\001\374"), 1000);
    buffer_append(&rig.input, SLICE("\"]}"));
    struct field field = rig_parse(buffer_slice(&rig.input)).fields[0];
    ck_assert_int_eq(field.type, FIELD_TEXT);
    ck_assert_uint_eq(field.value.length, 2004);
}
END_TEST

START_TEST(nested_keys_past_their_room_are_unread_and_stay_in_the_message)
{
    buffer_printf(&rig.input, "{\"msg\":\"x\",\"%0120d\":{", 0);
    rig_repeat(SLICE("\"a\":0,"), 20000);
    buffer_append(&rig.input, SLICE("\"b\":0},\"key\":1}"));
    struct record record = rig_parse(buffer_slice(&rig.input));
    ck_assert(record.has_unread_fields);
    ck_assert_uint_lt(record.field_count, 20000);
    ck_assert_uint_eq(record.message.length, rig.input.length);
    assert_slice(record.fields[record.field_count - 1].key, "key");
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
    ck_assert(slice_equals(record.fields[0].key, SLICE("a\0b\U0002d800")));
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
    tcase_add_loop_test(tests, text_that_only_starts_with_a_brace_is_a_plain_line_even_if_cut, 0,
                        COUNT_OF(not_json));
    tcase_add_loop_test(tests, broken_json_keeps_its_text_and_the_fields_before_the_break, 0,
                        COUNT_OF(broken));
    tcase_add_test(tests, structured_data_is_unread_only_if_cut_or_past_a_limit);
    tcase_add_loop_test(tests, a_body_is_written_as_it_was_sent_also_by_a_second_server, 0,
                        COUNT_OF(bodies));
    tcase_add_loop_test(tests, a_relayed_body_gives_the_same_record_in_another_zone, 0,
                        COUNT_OF(bodies));
    tcase_add_test(tests, the_fields_beside_a_json_message_are_still_written);
    tcase_add_test(tests, an_epoch_time_is_exact_in_any_unit);
    tcase_add_test(tests, half_a_character_in_broken_json_does_not_reach_the_next_record);
    tcase_add_test(tests, a_header_keeps_its_facility);
    tcase_add_test(tests, wide_and_deep_json_is_read_to_its_end);
    tcase_add_test(tests, an_array_full_of_binary_bytes_is_text);
    tcase_add_test(tests, a_flood_of_tiny_members_is_unread);
    tcase_add_test(tests, nested_keys_past_their_room_are_unread_and_stay_in_the_message);
    tcase_add_test(tests, a_long_key_is_not_repeated_for_each_member);
    tcase_add_test(tests, long_text_in_an_array_keeps_its_characters_whole);
    tcase_add_test(tests, an_escaped_pair_is_one_character_in_every_plane);
    tcase_add_test(tests, a_key_goes_on_after_a_nul);
}
