#include "record/extract/extractor.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "record/parse/parser.h"
#include "unit.h"

static struct extractor *parse(const char *text)
{
    struct error error;
    struct extractor *extractor = extractor_parse(text, &(size_t){0}, &error);
    ck_assert_msg(extractor, "%s: %s", text, error.text);
    return extractor;
}

/* The fields afterwards, as "key=text key:json". A bar comes before the members of the message. */
static const char *outcome(struct extractor *extractor, struct record record)
{
    static struct buffer text;
    struct extractor_scratch *scratch = extractor_scratch_new();
    struct arena memory = {0};
    enum extractor_result result = extractor_apply(extractor, &record, scratch, &memory);
    extractor_scratch_free(scratch);
    text.length = 0;
    for (size_t i = 0; i < record.field_count; i++) {
        struct field field = record.fields[i];
        buffer_printf(&text, "%s%s%.*s%c%.*s", i ? " " : "",
                      i == record_fields_beside_message(&record) ? "| " : "",
                      SLICE_PRINTF(field.key), field.type == FIELD_JSON ? ':' : '=',
                      SLICE_PRINTF(field.value));
    }
    arena_free(&memory);
    extractor_free(extractor);
    return result == EXTRACTOR_FOUND     ? buffer_text(&text)
           : result == EXTRACTOR_GAVE_UP ? "gave up"
                                         : "none";
}

static const char *of_message(const char *extractor, const char *message)
{
    return outcome(parse(extractor), (struct record){.message = slice_from_text(message)});
}

#define GET "[10/Oct/2000:13:55:36 -0700] \"GET /a HTTP/1.0\" "
#define GOT "timestamp=10/Oct/2000:13:55:36 -0700 "

static const char *const cases[][3] = {
    {"\"from {ip} port\"", "Failed password for ann from 192.0.2.7 port 22", "ip=192.0.2.7"},
    {"'FAILED password for {u} from'", "Failed Password for Ann Lee from x", "u=Ann Lee"},
    {"\"from {ip} port\"", "port 22 from x", "none"},
    {"\"user {u} from\"", "Invalid user  from x", "u="},
    {"\"id={id}\"", "pid=7 user_id=8 id=9, more", "id:9"},
    {"\"took={t}ms\"", "took=-0.25ms", "t:-0.25"},
    {"\"{a} {b} {c} {d}\"", "007 12e3 1. 1234567890123456", "a=007 b=12e3 c=1. d=1234567890123456"},
    {"\"from {ip}\"", "from fe80:: port 1", "ip=fe80::"},
    {"\"msg={m}\"", "msg=\"a \\\" b\" c", "m=a \\\" b"},
    {"\"{n} bytes\"", "sent 15 bytes", "n:15"},
    {"\"{head...}: {_} {rest...}\"", "a b: c d e.", "head=a b rest=d e."},
    {"\"{{\\\"a\\\":{fields.a}}}\"", "x {\"a\":1}", "a:1"},
    {"'C:\\temp\\\\{file} '", "in c:\\temp\\x.txt now", "file=x.txt"},
    {"\"[{a}]\"", "{no} [yes]", "a=yes"},
    {"~ \"(?<ip>\\S+) port (?<port>\\d+)(?<ssh> ssh)?\"", "from ::1 port 22", "ip=::1 port:22"},
    {"~\"(a)(b)(?<c>c*)\"", "\xff ab", "c="},
    {"~ \"(?J)(?<n>a)|(?<n>b)\"", "b", "n=b"},
    {"~ \"(?<a>A)\"", "a", "none"},
    {"pairs", "level=info msg=\"a \\\"b\\\"\\n\" n=5 id=\"5\" q='x y' cut=\"a b",
     "level=info msg=a \"b\"\n n:5 id=5 q=x y cut=a b"},
    {"pairs", "[1.5] drop:IN=eth0 OUT= MAC=00:11 LEN=52 SYN LEN=32 [SRC=10.0.0.1 ]",
     "IN=eth0 OUT= MAC=00:11 LEN:52 LEN[2]:32 SRC=10.0.0.1"},
    {"pairs",
     "a=1 b= c=2.5 d=x,e=3 f==g abcdefghijklmnop=0123456789abcdef h=0123456789abcdefg =i j=k(l) "
     "m='n o' {\"q\":\" r=s \"} t=u and enough words to follow them all",
     "a:1 b= c:2.5 d=x e:3 abcdefghijklmnop=0123456789abcdef h=0123456789abcdefg j=k(l) m=n o "
     "t=u"},
    {"pairs", "7C: to=<a@b>, relay=mx[192.0.2.25]:25, delay=0.38, status=sent (250 Ok)",
     "to=<a@b> relay=mx[192.0.2.25]:25 delay:0.38 status=sent"},
    {"pairs", "for root(uid=0) a=1,b=2;c=3 dn=cn=x,dc=y url=/p?q=1&r=2 --größe=3",
     "uid:0 a:1 b:2 c:3 dn=cn=x,dc=y url=/p?q=1&r=2 größe:3"},
    {"pairs", "GET /p?q=1&r=2 a == b YWJj== 1=1", "none"},
    {"pairs",
     "x CEF:0|Acme|Wall\\|2|1.0|100|worm stopped|10|src=10.0.0.1 msg=a b\\=c \\\\ d e= "
     "request=http://h/?a=1 spt=12",
     "cef.vendor=Acme cef.product=Wall|2 cef.version:1.0 cef.id:100 cef.name=worm stopped "
     "cef.severity:10 src=10.0.0.1 msg=a b=c \\ d e= request=http://h/?a=1 spt:12"},
    {"pairs", "a=\"CEF:0|b\" c=d e", "a=CEF:0|b c=d"},
    {"JSON", "{} {x} {\"y\"} got { \"a\":{\"b\":[1, 2]},\"c\":\"d\\te\",\"c\":1} in 5 ms",
     "a.b:[1,2] c=d\te c[2]:1"},
    {"json", "no {object}", "none"},
    {"access", "192.0.2.1 - - " GET "200 -",
     GOT "client=192.0.2.1 method=GET path=/a protocol=HTTP/1.0 status:200"},
    {"access", "shop.example:443 ::1 - ann lee " GET "404 15 \"http://r/\" \"A \\\"b\\\"\" rt=0.1",
     GOT "vhost=shop.example client=::1 user=ann lee method=GET path=/a protocol=HTTP/1.0 "
         "status:404 bytes:15 referer=http://r/ agent=A \\\"b\\\" extra=rt=0.1"},
    {"access", "10.0.0.1, 10.0.0.2 id 7 [2000-10-10T13:55:36Z] \"PUT /a b?c=d\" 201 0 \"-\" \"cut",
     "timestamp=2000-10-10T13:55:36Z client=10.0.0.1 user=7 method=PUT path=/a b query=c=d "
     "status:201 bytes:0 agent=cut"},
    {"access", "h - - [10/Oct/2000:13:55:36 -0700] \"\\x16\\x03\" 400 157 \"-\" \"-\"",
     GOT "client=h request=\\x16\\x03 status:400 bytes:157"},
    {"access",
     "::1:575 [12/Jan/2026:09:00:00.833] https~ shop/web-1 0/0/2/72/+75 200 +14 - - ---- "
     "2/1/1/1/0 0/0 {a|b} \"GET https://shop.example/x?y HTTP/2.0\"",
     "timestamp=12/Jan/2026:09:00:00.833 client=::1 frontend=https backend=shop server=web-1 "
     "took:75 status:200 bytes:14 termination=---- method=GET path=/x query=y protocol=HTTP/2.0"},
    {"access", "h:1 [12/Jan/2026:09:00:00.833] tcp db/one 0/0/5007 212 -- 0/0/0/0/3 0/0", "none"},
    {"access", "job [2026-01-12 09:00] \"nightly\" took 5", "none"},
};

START_TEST(each_form_gives_its_fields)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(of_message(cases[i][0], cases[i][1]), cases[i][2]);
}
END_TEST

START_TEST(a_mistake_has_a_place_and_a_fix)
{
    static const struct {
        const char *text;
        size_t offset;
        const char *fix;
    } mistakes[] = {
        {" ", 1, "pairs, json or access"},
        {"pars", 0, "did you mean \"pairs\""},
        {"logfmt", 0, "did you mean \"pairs\""},
        {"from {ip}", 0, "write \"from {ip}\""},
        {"json message", 5, "remove this"},
        {" \"a {b}", 1, "add \""},
        {"\"a {b\"", 3, "add }"},
        {"\"{a} b}\"", 6, "write }}"},
        {"\"{a}{b}\"", 4, "in between"},
        {"\"{a} {a}\"", 5, "rename one"},
        {"\"a {} b\"", 3, "{user}"},
        {"\"(?<a>b) {_}\"", 1, "~ before"},
        {"~ a", 2, "in quotes"},
        {"~ \"(a)\"", 3, "named group"},
        {"~ \"(?<a>b))\"", 10, "PCRE2"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct error error;
        size_t offset = 99;
        ck_assert(!extractor_parse(mistakes[i].text, &offset, &error));
        assert_contains(error.text, mistakes[i].fix);
        ck_assert_msg(offset == mistakes[i].offset, "%s: %zu", mistakes[i].text, offset);
    }
}
END_TEST

START_TEST(new_fields_replace_old_ones_and_come_before_the_members_of_the_message)
{
    struct parser *parser = parser_new();
    struct record record;
    struct slice line = SLICE("<13>1 - h a - - [s k=\"v\"] {\"a\":\"x=1 s.k=2\",\"b\":2}");
    parser_parse(parser, (struct frame){.bytes = line}, &record);
    ck_assert_str_eq(outcome(parse("'x={x} '"), record), "s.k=v x:1 | a=x=1 s.k=2 b:2");
    ck_assert_str_eq(outcome(parse("'x={s.k} '"), record), "s.k:1 | a=x=1 s.k=2 b:2");
    ck_assert_str_eq(outcome(parse("'x={b} '"), record), "s.k=v b:1 a=x=1 s.k=2");
    ck_assert_str_eq(outcome(parse("json"), record), "s.k=v | a=x=1 s.k=2 b:2");
    line = SLICE("<13>Jan  1 00:00:00 h CEF:0|v|p|1|2|n|3|msg=a b");
    parser_parse(parser, (struct frame){.bytes = line}, &record);
    assert_contains(outcome(parse("pairs"), record), "cef.severity:3 msg=a b");
    parser_free(parser);
}
END_TEST

START_TEST(only_wanted_keys_are_made)
{
    const struct slice keys[] = {SLICE("b"), SLICE("a[2]")};
    struct record record = {.message = SLICE("a=1 b=2 a=3 {\"b\":4,\"c\":5}")};
    const char *const tries[][2] = {{"pairs", ""}, {"json", "b:4"}, {"pairs", "a:1 b:2 a[2]:3"}};
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        struct extractor *extractor = parse(tries[i][0]);
        extractor_want_only(extractor, keys, i);
        ck_assert_str_eq(outcome(extractor, record), tries[i][1]);
    }
}
END_TEST

static void append_random(struct buffer *out, const char *bytes, size_t length)
{
    while (length--)
        buffer_append_byte(out, bytes[unit_random((uint32_t)strlen(bytes))]);
}

START_TEST(a_pattern_agrees_with_the_regular_expression_that_it_stands_for)
{
    for (int round = 0; round < 1000; round++) {
        struct buffer texts[3] = {0};
        append_random(&texts[0], "aB=", 1 + unit_random(3));
        append_random(&texts[1], "aB= ", 1 + unit_random(3));
        append_random(&texts[2], "aAbB=\x1d ", unit_random(120));
        const char *first = buffer_text(&texts[0]);
        const char *second = buffer_text(&texts[1]);
        char *holes = memory_printf("'%s{x}%s'", first, second);
        char *regex =
            memory_printf("~ '(?i)%s%s(?<x>.*?)%s'", *first == '=' ? "" : "\\b", first, second);
        char *expected = memory_strdup(of_message(regex, buffer_text(&texts[2])));
        ck_assert_str_eq(of_message(holes, buffer_text(&texts[2])), expected);
        free(expected);
        free(regex);
        free(holes);
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            buffer_free(&texts[i]);
    }
}
END_TEST

/* Work that grew with the square of the length would pass the test's time limit. */
START_TEST(a_huge_message_is_read_in_one_pass_or_given_up)
{
    static const char *const tries[][3] = {
        {"json", "{\"", "none"},
        {"pairs", "k", "none"},
        {"pairs", "a=1,", "a:1 a[2]:1"},
        {"access", " [1", "none"},
        {"'a{x}b'", "a ", "none"},
        {"~ '(?<x>a.*b.*c)d'", "abd c", "none"},
        {"~ '(?<x>a.*)\\1c$'", "abc ", "gave up"},
    };
    for (size_t i = 0; i < COUNT_OF(tries); i++) {
        struct buffer message = {0};
        while (message.length < 256 * KIB)
            buffer_append(&message, slice_from_text(tries[i][1]));
        const char *all = of_message(tries[i][0], buffer_text(&message));
        assert_slice(slice_head(slice_from_text(all), 10), tries[i][2]);
        buffer_free(&message);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, each_form_gives_its_fields);
    tcase_add_test(tests, a_mistake_has_a_place_and_a_fix);
    tcase_add_test(tests, new_fields_replace_old_ones_and_come_before_the_members_of_the_message);
    tcase_add_test(tests, only_wanted_keys_are_made);
    tcase_add_test(tests, a_pattern_agrees_with_the_regular_expression_that_it_stands_for);
    tcase_add_test(tests, a_huge_message_is_read_in_one_pass_or_given_up);
}
