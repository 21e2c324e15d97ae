#include "record/format/format.h"

#include <regex.h>

#include "base/utf8.h"
#include "record/priority.h"
#include "unit.h"
#include "utc.h"

static struct record record;
static struct format_options options;
static struct buffer line;

static void start_with_a_usual_record(void)
{
    struct error error;
    int64_t time = utc_time((struct civil_time){2026, 3, 4, 5, 6, 7, 89000});
    options = (struct format_options){.zone = zone_find(SLICE("+01:00"), &error)};
    record = (struct record){
        .time = time,
        .received = time + DAY,
        .facility = 4,
        .severity = SEVERITY_WARNING,
        .peer = SLICE("192.0.2.7"),
        .input = SLICE("net"),
        .host = SLICE("web1"),
        .app = SLICE("sshd"),
        .pid = SLICE("42"),
        .message = SLICE("hello"),
    };
}

static void add_fields(void)
{
    static struct field fields[4];
    fields[0] = (struct field){SLICE("a@1.b"), SLICE("c"), FIELD_STRUCTURED};
    fields[1] = (struct field){SLICE("status"), SLICE("500"), FIELD_JSON};
    fields[2] = (struct field){SLICE("who"), SLICE("a \"b\""), FIELD_TEXT};
    fields[3] = (struct field){SLICE("k= y"), SLICE(""), FIELD_TEXT};
    record.structured_data = SLICE("[a@1 b=\"c\"]");
    record.fields = fields;
    record.field_count = COUNT_OF(fields);
}

#define PAIRS "status=500 who=\"a \\\"b\\\"\" k\\x3d\\x20y=\"\""

static const char *written_as(const char *text)
{
    struct error error;
    struct format *format = format_parse(text, &error);
    if (!format)
        ck_abort_msg("%s", error.text);
    struct formatter *formatter = formatter_new(format, options);
    line.length = 0;
    formatter_append(formatter, &record, &line);
    formatter_free(formatter);
    format_free(format);
    return buffer_text(&line);
}

static void expect(const char *format, const char *expected)
{
    ck_assert_str_eq(written_as(format), expected);
}

static void expect_refusal(const char *format, const char *advice)
{
    struct error error;
    ck_assert_ptr_null(format_parse(format, &error));
    assert_contains(error.text, advice);
}

START_TEST(text_is_the_usual_line_of_a_log_file)
{
    expect("text", "2026-03-04T06:06:07.089000+01:00 web1 sshd[42]: hello");
    record.pid.length = 0;
    expect("TEXT", "2026-03-04T06:06:07.089000+01:00 web1 sshd: hello");
    record.app.length = 0;
    expect("text", "2026-03-04T06:06:07.089000+01:00 web1 hello");
    add_fields();
    expect("text", "2026-03-04T06:06:07.089000+01:00 web1 [a@1 b=\"c\"] hello " PAIRS);
    record.host.length = record.message.length = 0;
    expect("text", "2026-03-04T06:06:07.089000+01:00 - [a@1 b=\"c\"] " PAIRS);
}
END_TEST

START_TEST(a_space_forges_no_column)
{
    record.host = SLICE("a su:");
    record.app = SLICE("b c");
    record.pid = SLICE("1]:\t");
    assert_contains(written_as("text"), " a\\x20su: b\\x20c[1]:\\x09]: hello");
    assert_contains(written_as("rfc3164"), " a\\x20su: b\\x20c[1]:\\x09]: hello");
    assert_contains(written_as("rfc5424"), " a\\x20su: b\\x20c 1]:\\x09 - - hello");
}
END_TEST

START_TEST(json_has_what_is_present_and_always_a_message)
{
    record.msgid = SLICE("ID1");
    add_fields();
    expect("json", "{\"time\":\"2026-03-04T05:06:07.089000Z\","
                   "\"received\":\"2026-03-05T05:06:07.089000Z\",\"peer\":\"192.0.2.7\","
                   "\"input\":\"net\",\"host\":\"web1\",\"facility\":\"auth\","
                   "\"severity\":\"warning\",\"app\":\"sshd\",\"pid\":\"42\",\"msgid\":\"ID1\","
                   "\"message\":\"hello\",\"fields\":{\"a@1.b\":\"c\",\"status\":500,"
                   "\"who\":\"a \\\"b\\\"\",\"k= y\":\"\"}}");
    record = (struct record){0};
    expect("json", "{\"time\":\"1970-01-01T00:00:00.000000Z\","
                   "\"received\":\"1970-01-01T00:00:00.000000Z\",\"facility\":\"kern\","
                   "\"severity\":\"emerg\",\"message\":\"\"}");
}
END_TEST

START_TEST(pretty_aligns_characters_and_is_coloured_only_if_asked)
{
    expect("pretty", "Mar  4 06:06:07.089 warning web1            sshd[42]           hello");
    record.host = SLICE("büro");
    record.severity = SEVERITY_ERR;
    record.app.length = 0;
    expect("pretty", "Mar  4 06:06:07.089 err     büro            -                  hello");
    add_fields();
    assert_contains(written_as("pretty"), "hello a@1.b=c " PAIRS);
    options.colour = true;
    assert_contains(written_as("pretty"), "\033[31merr\033[0m     \033[");
}
END_TEST

START_TEST(rfc5424_keeps_structured_data_and_other_fields)
{
    add_fields();
    expect("rfc5424",
           "<36>1 2026-03-04T05:06:07.089000Z web1 sshd 42 - [a@1 b=\"c\"] hello " PAIRS);
    record = (struct record){0};
    expect("rfc5424", "<0>1 1970-01-01T00:00:00.000000Z - - - - -");
    record.structured_data = SLICE("[a b=\"\n\xfc\\\"ü\xc2\x9b\"]");
    assert_contains(written_as("rfc5424"), " [a b=\"\\\\n\\\\xfc\\\"ü\\\\xc2\\\\x9b\"]");
}
END_TEST

START_TEST(rfc3164_can_leave_out_the_host)
{
    expect("rfc3164", "<36>Mar  4 06:06:07 web1 sshd[42]: hello");
    options.omit_host = true;
    record.time += 10 * DAY;
    expect("rfc3164", "<36>Mar 14 06:06:07 sshd[42]: hello");
}
END_TEST

START_TEST(raw_is_the_frame_on_one_line)
{
    record.raw = SLICE("<1>a\nb \r\n");
    expect("raw", "<1>a\\nb ");
    record.raw = (struct slice){0};
    expect("raw", "");
}
END_TEST

START_TEST(multiline_keeps_only_the_newlines_of_the_message)
{
    options.multiline = true;
    record.app = SLICE("a\n");
    record.message = SLICE("b\n\x1b");
    expect("rfc3164", "<36>Mar  4 06:06:07 web1 a\\n[42]: b\n\\x1b");
    assert_contains(written_as("rfc5424"), " a\\n 42 - - b\n\\x1b");
    expect("{app} {message}", "a\\n b\n\\x1b");
}
END_TEST

START_TEST(a_template_takes_any_field)
{
    add_fields();
    expect("{time} {date} {facility}.{Severity} { host }",
           "2026-03-04T06:06:07.089000+01:00 2026-03-05 auth.warning web1");
    expect("{received}", "2026-03-05T06:06:07.089000+01:00");
    expect("{msgid}|{fields.none}|{fields.a@1.b}", "-|-|c");
    expect("{{\"who\":\"{fields.who:json}\",\"n\":{fields.status}}}",
           "{\"who\":\"a \\\"b\\\"\",\"n\":500}");
}
END_TEST

START_TEST(each_mistake_gets_its_own_advice)
{
    expect_refusal("jsno", "did you mean \"json\"?");
    expect_refusal("", "use one of: text, json");
    expect_refusal("{mesage}", "did you mean \"message\"?");
    expect_refusal("{dat}", "did you mean \"date\"?");
    expect_refusal("{}", "unknown field");
    expect_refusal("{host {app}", "is not closed");
    expect_refusal("{\"host\":\"{host}\"}", "{{ for a brace");
    expect_refusal("{host}}", "}} for a brace");
    expect_refusal("{{host}}", "has no field");
    expect_refusal("{host}\n", "one line");
}
END_TEST

static struct slice random_part_of(struct slice noise)
{
    return slice_head(slice_after(noise, unit_random(100)), unit_random(2) ? unit_random(300) : 0);
}

static void randomise_record(void)
{
    static char bytes[400];
    static struct field field;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)unit_random(256);
    struct slice *values[] = {&record.host, &record.app,     &record.pid, &record.msgid,
                              &record.raw,  &record.message, &field.key,  &field.value};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        *values[i] = random_part_of((struct slice){bytes, sizeof bytes});
    record.fields = &field;
    record.field_count = 1;
}

START_TEST(any_record_is_one_line_of_harmless_utf8)
{
    static const char *const formats[] = {"text",    "json", "pretty",         "rfc5424",
                                          "rfc3164", "raw",  "{host}{message}"};
    for (size_t round = 0; round < 2000; round++) {
        randomise_record();
        const char *format = formats[round % COUNT_OF(formats)];
        written_as(format);
        for (struct slice rest = buffer_slice(&line); rest.length;) {
            uint32_t character = 0;
            size_t length = utf8_decode(rest, &character);
            if (length == 0 || (character != '\t' && utf8_is_control(character)))
                ck_abort_msg("%s gave %s", format, line.data);
            rest = slice_after(rest, length);
        }
    }
}
END_TEST

START_TEST(any_record_has_a_valid_rfc5424_header)
{
    regex_t header;
    ck_assert_int_eq(regcomp(&header,
                             "^<36>1 [-0-9T:.]+Z [!-~]{1,255} [!-~]{1,48} [!-~]{1,128} "
                             "[!-~]{1,32} - ",
                             REG_EXTENDED | REG_NOSUB),
                     0);
    for (int round = 0; round < 200; round++) {
        randomise_record();
        ck_assert_msg(regexec(&header, written_as("rfc5424"), 0, NULL, 0) == 0, "%.600s",
                      line.data);
    }
    regfree(&header);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_with_a_usual_record, NULL);
    tcase_add_test(tests, text_is_the_usual_line_of_a_log_file);
    tcase_add_test(tests, a_space_forges_no_column);
    tcase_add_test(tests, json_has_what_is_present_and_always_a_message);
    tcase_add_test(tests, pretty_aligns_characters_and_is_coloured_only_if_asked);
    tcase_add_test(tests, rfc5424_keeps_structured_data_and_other_fields);
    tcase_add_test(tests, rfc3164_can_leave_out_the_host);
    tcase_add_test(tests, raw_is_the_frame_on_one_line);
    tcase_add_test(tests, multiline_keeps_only_the_newlines_of_the_message);
    tcase_add_test(tests, a_template_takes_any_field);
    tcase_add_test(tests, each_mistake_gets_its_own_advice);
    tcase_add_test(tests, any_record_is_one_line_of_harmless_utf8);
    tcase_add_test(tests, any_record_has_a_valid_rfc5424_header);
}
