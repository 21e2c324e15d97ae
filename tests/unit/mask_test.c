#include <stdio.h>
#include <stdlib.h>

#include "record/mask/mask.h"
#include "record/mask/prefilter.h"
#include "record/parse/json/json_text.h"
#include "spool/batch.h"
#include "unit.h"

enum { ALL = MASK_CARD | MASK_PASSWORD | MASK_TOKEN };

struct setup {
    const char *pattern; /* in place of the built-in masks */
    const char *encoding;
    bool is_cut;
    size_t filler; /* the length of a frame before it, which moves it within the scan's blocks */
};

/* Masks the text where it lies, by way of a batch. */
static void hide(struct setup setup, struct buffer *text)
{
    struct error error;
    struct regex *regex = setup.pattern ? regex_compile_with_groups(slice_from_text(setup.pattern),
                                                                    &(size_t){0}, &error)
                                        : NULL;
    struct mask mask = {.kinds = regex ? 0 : ALL, .patterns = {&regex, regex != NULL}};
    struct masker *masker = masker_new((struct mask_list){&mask, 1});
    struct batch_builder batch = {0};
    batch_begin_run(&batch, &(struct origin){.encoding = slice_from_text(setup.encoding)});
    memset(batch_frame_room(&batch, setup.filler), 'x', setup.filler);
    batch_add_placed_frame(&batch, setup.filler, false);
    batch_add_frame(&batch, (struct frame){buffer_slice(text), setup.is_cut});
    batch_end_run(&batch);
    batch_mask(&batch, 0, masker);
    memcpy(text->data, batch.bytes.data + batch.bytes.length - text->length, text->length);
    buffer_free(&batch.bytes);
    masker_free(masker);
    regex_free(regex);
}

static void expect(struct setup setup, const char *sent, const char *expected)
{
    for (setup.filler = 0; setup.filler < 64; setup.filler += 7) {
        struct buffer text = {0};
        buffer_append(&text, slice_from_text(sent));
        hide(setup, &text);
        assert_slice(buffer_slice(&text), expected);
        buffer_free(&text);
    }
}

/* What stands between backticks is to be hidden, and nothing else. */
static void expect_marked(struct setup setup, const char *marked)
{
    struct buffer sent = {0};
    struct buffer expected = {0};
    for (bool is_secret = false; *marked; marked++) {
        is_secret ^= *marked == '`';
        if (*marked == '`')
            continue;
        buffer_append_byte(&sent, *marked);
        buffer_append_byte(&expected, (char)(is_secret ? '*' : *marked));
    }
    expect(setup, buffer_text(&sent), buffer_text(&expected));
    buffer_free(&sent);
    buffer_free(&expected);
}

static const char *const texts[] = {
    "`4111111111111111`",
    "paid `4111 1111 1111 1111` 123, `5500-0000-0000-0004` and `3782 822463 10005`.",
    "q=%20`4111+1111+1111+1111`&x {\"m\":\"a\\n`6011111111111117`\"} %B`4111111111111111`^",
    "order 4111111111111112 1234567812345670 at 1700000000000004 20260112090001",
    "trace a4111111111111111 4111111111111111f 0.4111111111111111 94111111111111111",
    "user=bo password=`a&b,c\"d` next=1 DB_PASS=`x`, newPassword2: `y` pwd = `z`;a=1",
    "PASSWORD=\"`a b\\\"c`\" secret='`d e`' :api_key => \"`f`\" password= user=bo",
    "GET /?user%5Bpassword%5D=`a`&access_token=`b`&key=`c`&page=2&sig=`d` HTTP/1.1",
    "next=%2F%3Ftoken%3D`abc` \"GET /?token=`abc`\" 200",
    "postgres://bo:`p@s`@db:5432/x a://b:`p/s`@c http://web:80/a@b {\"u\":\"ftp:\\/\\/a:`b`@c\"}",
    "Authorization: Basic `Ym86eA==` next proxy-authorization: Bearer `abc` end",
    "Authorization: Digest `username=\"bo\", response=\"abc\"` end Cookie: `a=1; b=2` end",
    "sent Bearer `a1b2c3d4` and `eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln` as a bearer token",
    "<13>1 - h a - - [x@1 password=\"`a\\]b`\" m=\"token=`c`\" n=\"password:\"] hello",
    "{\"password\" : \"`a\\\"b\\\\`\",\"m\":\"enter password:\",\"token\":null,\"n\":1}",
    "{\"body\":\"{\\\"Password\\\":\\\"`a\\\\\\\"b`\\\",\\\"n\\\":1}\",\"m\":\"pw=`x`\"}",
    "{\"secret\":{\"`a`\":[\"`b}`\",true]},\"h\":[{\"name\":\"X-Api-Key\",\"value\":\"`c`\"}]}",
    "{'password': '`a`', 'n': 1} <password>`b c`</password> run --token `d` PASSWORD '`e''f`'",
    "Failed password for root, bypass=1 tokens=5 password_length=8 key=a PWD=/root ; monkey=1",
    "passwd: pam_unix(passwd:chauthtok): changed, /etc/passwd: gone, Accepted publickey for bo",
    "{u'pw': u'`a b`'} pw=Some(\"`a b`\") [\"pw\"]=> string(3) \"`a b`\" \"pw\";s:1:\"`a`\";",
    "{\\x22pw\\x22:\\x22`a \\x5C\\x22b`\\x22} {&quot;pw&quot;:&quot;`a b`&quot;} pw='`a'b`' c",
    "q=%7B%22pw%22%3A+%22`a`%22%7D&pw=`%22a%22b`&n=1 1,\"{\"\"pw\"\":\"\"`a b`\"\"}\"",
    "{\"m\":\"{\\n\\\"pw\\\":\\n\\\"`a`\\\"} {\\u0022pw\\u0022:\\u0022`a b`\\u0022} pw:\\t`c`\"}",
    "<i name=\"pw\" value=\"`a`\"/><D Name=\"pw\">`b`</D><w:Pw T=\"x\">`c`</w:Pw><n>1</n>",
    "[(b'cookie', b'`a`')] [\"--token\",\"`b`\",\"c\"] [\"pw\",\"name\",\"age\"] pw -> `d`",
    "form-data; name=\"pw\"\r\n\r\n`a`\r\nuser[pw][0]=`b` API key: `c` DBPASS=`d` cache key: e",
    "-----BEGIN RSA PRIVATE KEY-----`\nMIIE\n`-----END RSA PRIVATE KEY----- read",
    "\033[36mpw\033[0m=`a` \033[1;2mpw=\033[0m\"`a b`\" #033[0m`4111111111111111`",
    "`4111.1111.1111.1111` `4111%201111%201111%201111` 4111.111111 111111",
    "trace_id=4111111111111111 {\"spanId\": 4111111111111111} id=`4111111111111111`",
    "no token: connection refused (using password: YES) passwd: password changed for bo",
    "pw: `invalid` n=1 password: `swordfish` user: bo A::Token::check http://secret:80/",
    "password authentication failed for user \"bo\" <label for=\"password\">Name</label>",
    "{\"m\":\"\\u003cpassword\\u003e`a b`\\u003c/password\\u003e\\u003cn\\u003e1\"}",
    "{\"m\":\"\\u003Cw:Pw T=\\\"x\\\"\\u003E`a\\\"b`\\u003C\\/w:Pw\\u003E\"}",
    "{\"m\":\"\\u003cpw a=\\\"1\\\"/\\u003ec \\\"pw\\\"=\\u003e\\\"`b c`\\\"\"}",
    "{\"m\":\"\\u003cD Name=\\\"pw\\\"\\u003e`a`\\u003c/D\\u003e\"}",
    "{\"u\":\"\\u003cpw\\u003e\",\"n\":1}",
    "{\"m\":\"{\\\"x\\\":\\\"\\\\u003cpw\\\\u003e`a`\\\\u003c/pw\\\\u003e\\\"}\"}",
    "&lt;pw&gt;`a b`&lt;/pw&gt; x=%3Cpw%3E`c`%3C%2Fpw%3E <pw>`d&lt;/e`</pw> f",
    "{\"m\":\"no <token>` here`\",\"a\":[\"&lt;pw&gt;\"],\"level\":\"error\"}",
    "<pw>`a\",\"b`</pw>",
    "secrets:#012  `db: a`#012x: 1 {'m': 'pw:\\n  `db: {a: \"b\", c: d}`\\nn: 1'}",
    "{\"pw\":\n  \"`a`\", \"n\": \"b\"}",
    "\"secrets\":\n  `\"db\": \"a\"\n  \"mq\": \"b\"`\n\"n\": 1",
    "key=`a`&q=1 args=sig=`YQ==`&b[]=1 \"auth=`c`&amp;d=1\" url.query=sig=`e` n=1",
    "{\"url.query\":\"sig=`a`\",\"m\":\"{\\\"QUERY_STRING\\\": \\\"key=`b`\\\"}\"}",
    "key=user42 took=3 sig=11 key=AT&T slow query key=a query: key=b u=/?a=1&b=2",
    "{\"m\":\"sig=11\",\"n\":\"key=user42\",\"u\":\"a&b=1\",\"q\":\"key=`c\\u0026d=1`\"}",
    "[{\"value\":\"`a \\\"value\\\":1`\",\"name\":\"DB_PASSWORD\"},{\"value\":\"b\"}]",
    "{\"m\":\"{\\\"Value\\\": \\\"`a b`\\\", \\\"Key\\\": \\\"/prod/db/password\\\"}\"}",
    "[{\"value\":{\"`value`\":[\"`a`\"]},\"name\":\"API key\"}]",
    "[{\"value\":\"b\"},{\"name\":\"pw\"}]",
    "{'value': '`a`', 'name': 'pw'} <i value=\"`b`\" name=\"pw\"/> value=`c`&name=token",
    "<i value=\"`a`\" name=\"pw\"></i> name=a value=1 name=pw value=`b`",
    "{\"value\":\"a\",\"name\":\"key\"} {\"value\":\"b\",\"type\":\"token\"}",
    "{\"value\":null,\"name\":\"pw\"}",
};

START_TEST(secrets_are_hidden_and_nothing_else)
{
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect_marked((struct setup){0}, texts[i]);
}
END_TEST

static void append_quoted(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\n' || text.data[i] == '\r' || text.data[i] == '\t')
            buffer_printf(out, "\\%c",
                          text.data[i] == '\n'   ? 'n'
                          : text.data[i] == '\r' ? 'r'
                                                 : 't');
        else
            buffer_printf(out, strchr("\"\\", text.data[i]) ? "\\%c" : "%c", text.data[i]);
    }
    buffer_append_byte(out, '"');
}

static const char *const yaml_texts[] = {
    "secrets:\n    `db: a`",
    "password: |\n    `a b`",
    "cfg:\n  secrets:\n    `db: \"a\", 'b'\n\n# c\n    mq:\n      - d\\ne`\n  x: 1",
    "cfg:\r\n  db password: >-\r\n    `a\r\n    b`\r\n  x: 1",
    "passwords:\n`- a\n- b`\nusers:\n- pw:\n    `c`\n  n: 1\n- bo",
    "secrets: `&all # c\n  db: a`\ntoken: `!!binary |\n  YQ==`\nx: 1",
    "a:\n  \"secrets\":\n    `db: b`\n  x: 1",
    "env:\n- name: DB_PASSWORD\n  value: |\n    `a`\n- name: HOST\n  value: b",
    "a:\n  pw:\n  x: 1\n  token: `b`\n  y: 2\npw:\nz: 3\npw: `!c`\nn: 4",
    "- value: `a`\n  name: PW\n- value: |\n    `b c`\n  name: PW\n- value: d\n- name: PW",
    "value: `a`\nname: PW",
    "bad token:\n\tat A.b(A.java:1)",
    "cannot refresh token: \n    at refresh (/a.js:1:2)\n    at main (/a.js:3:4)",
    "pw: |\n  `at noon`\nsecrets:\n  `a: |\n    at one`",
};

START_TEST(yaml_is_hidden_as_it_is_and_within_strings)
{
    for (size_t i = 0; i < COUNT_OF(yaml_texts); i++) {
        struct buffer text = {0};
        buffer_append(&text, slice_from_text(yaml_texts[i]));
        for (size_t depth = 0; depth < 3; depth++) {
            expect_marked((struct setup){0}, buffer_text(&text));
            struct buffer outer = {0};
            buffer_append(&outer, SLICE("{\"a\":\"\\n      b\",\"m\":"));
            append_quoted(&outer, buffer_slice(&text));
            buffer_append(&outer, SLICE(",\"n\":1}"));
            buffer_free(&text);
            text = outer;
        }
        buffer_free(&text);
    }
}
END_TEST

START_TEST(the_scan_is_the_same_on_every_processor)
{
    static const char *const starts[] = {
        "pW=a", "KEY=", "jwt:",          "://a",           ":\\/\\",       "eyJh", "psk\xff",
        "Pass", "cook", "secr",          "cred",           "toke",         "auth", "Bear",
        "sig=", "sign", "4222222222222", "4111 1111 1111", "3782-822463-1"};
    for (size_t i = 0; i < COUNT_OF(starts) * 100; i++) {
        size_t at = i / COUNT_OF(starts);
        struct buffer text = {0};
        buffer_printf(&text, "%.*s%*s%s%*s", at < 24 ? 0 : 24, "at 2026-01-12 09:00:01, ",
                      (int)(at < 24 ? at : at - 24), "", starts[i % COUNT_OF(starts)],
                      (int)(i % 2 * 70), "");
        ck_assert_uint_eq(prefilter_next(buffer_slice(&text), 0), at);
        ck_assert_uint_eq(prefilter_next_by_bytes(buffer_slice(&text), 0), at);
        buffer_free(&text);
    }
}
END_TEST

START_TEST(a_field_tells_that_its_value_is_a_query)
{
    struct masker *masker = masker_new((struct mask_list){&(struct mask){.kinds = ALL}, 1});
    struct field fields[] = {{SLICE("url.query"), SLICE("sig=11"), FIELD_TEXT},
                             {SLICE("key"), SLICE("sig=11"), FIELD_TEXT}};
    struct record record = {.fields = fields, .field_count = COUNT_OF(fields)};
    struct arena memory = {0};
    masker_hide_record(masker, &record, &memory);
    assert_slice(record.fields[0].value, "sig=**");
    assert_slice(record.fields[1].value, "sig=11");
    arena_free(&memory);
    masker_free(masker);
}
END_TEST

START_TEST(a_number_in_json_becomes_a_string)
{
    expect((struct setup){0}, "{\"c\":[4111111111111111],\"pw\":-1.5e3,\"token\":7}",
           "{\"c\":[\"**************\"],\"pw\":\"****\",\"token\":0}");
    expect((struct setup){0}, "{\"m\":\"{\\\"pw\\\":123456}\"}",
           "{\"m\":\"{\\\"pw\\\":\\\"**\\\"}\"}");
}
END_TEST

START_TEST(utf16_is_searched_though_no_input_reads_it)
{
    for (size_t start = 0; start <= 2; start += 2) {
        struct buffer text = {0};
        buffer_append(&text, slice_after(SLICE("\xff\xfep\0w\0=\0\xfc\0b\0 \0c\0"), start));
        hide((struct setup){0}, &text);
        ck_assert_mem_eq(text.data + 2 - start, "p\0w\0=\0*\0*\0 \0c\0", text.length - 2 + start);
        buffer_free(&text);
    }
}
END_TEST

START_TEST(a_secret_at_a_cut_is_hidden)
{
    static const char *const cut[] = {"card `4111 1111 11`", "{\"password\":\"`ab c`",
                                      "at db://bo:`hunt`", "Bearer `abc`", "`eyJhbGci`"};
    for (size_t i = 0; i < COUNT_OF(cut); i++)
        expect_marked((struct setup){.is_cut = true}, cut[i]);
    expect_marked((struct setup){"\\d{3}-\\d\\d-\\d{4}", .is_cut = true}, "ssn `123-45-6`");
}
END_TEST

START_TEST(patterns_hide_their_groups_and_keep_the_syntax)
{
    expect_marked((struct setup){.pattern = "ssn=([0-9-]+)"}, "ssn=`1-2` x ssn=`3`");
    expect_marked((struct setup){.pattern = "id=(\\S+)"}, "id=`grün\xff!` x");
    expect_marked((struct setup){.pattern = "(a)b(c)|d+"}, "`a`b`c` `dd`");
    expect_marked((struct setup){.pattern = "id=(\\S+)"}, "<13>1 - h a - - [x m=\"id=`7`\"] hello");
    expect_marked((struct setup){.pattern = "\\d+|k.*"},
                  "<13>x [fields@32473 length=\"9\" types=\"tt\"] `k` `a`=`1` `b`=\"`c`\"");
    expect_marked((struct setup){"Schlüssel (\\S+)", .encoding = "ISO-8859-1"},
                  "Schl\xfcssel `gr\xfcn` \xe4");
    /* The second byte of this character is a backslash. */
    expect_marked((struct setup){.encoding = "CP932"}, "pw=\"`\x95\x5c`\" x=\"\x95\x5c\"");
}
END_TEST

START_TEST(a_pattern_that_gives_up_hides_the_message)
{
    expect_marked((struct setup){.pattern = "(a+)+\\1!|ssn=(\\d+)"},
                  "<13>Jan  1 00:00:00 web cron: `aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa ! ssn=1`");
}
END_TEST

/* Each 9 in it is a secret, and so is every value if it `is_secret`. */
static void append_random_json(struct buffer *out, unsigned depth, bool is_secret)
{
    static const char *const pieces[] = {"a", " ", "\\\"", "\\\\", "\\n", "\\u00fc", "{",
                                         "]", ":", ",",    "'",    "pw=", "ü"};
    unsigned kind = depth ? unit_random(depth < 4 ? 5 : 2) : 4;
    if (kind == 0) {
        buffer_printf(out, "%.*s", 1 + (int)unit_random(8), is_secret ? "99999999" : "12345678");
    } else if (kind == 1) {
        buffer_append_byte(out, '"');
        for (unsigned left = unit_random(6); left; left--)
            buffer_printf(out, "%s%s", pieces[unit_random(COUNT_OF(pieces))], is_secret ? "9" : "");
        buffer_append_byte(out, '"');
    } else if (kind == 2) {
        struct buffer inner = {0};
        buffer_append(&inner, SLICE("{\"token\":"));
        append_random_json(&inner, depth + 1, true);
        buffer_append_byte(&inner, '}');
        append_quoted(out, buffer_slice(&inner));
        buffer_free(&inner);
    } else {
        buffer_append_byte(out, kind == 3 ? '[' : '{');
        for (unsigned left = 1 + unit_random(3); left; left--) {
            bool has_secret_key = kind == 4 && unit_random(2);
            if (kind == 4)
                buffer_printf(out, "\"%s\":", has_secret_key ? "Password" : "name");
            append_random_json(out, depth + 1, is_secret || has_secret_key);
            buffer_append_byte(out, (char)(left > 1 ? ',' : kind == 3 ? ']' : '}'));
        }
    }
}

START_TEST(random_json_stays_valid_and_loses_its_secrets)
{
    static const char *const patterns[] = {NULL, NULL, NULL, "9", "9.*", ".?9.?"};
    for (size_t round = 0; round < 3000; round++) {
        struct buffer text = {0};
        append_random_json(&text, 0, false);
        char *sent = slice_to_text(buffer_slice(&text));
        hide((struct setup){.pattern = patterns[round % COUNT_OF(patterns)]}, &text);
        struct json_cursor cursor = json_cursor_of(buffer_slice(&text));
        struct json_value value;
        bool is_valid = json_take_value(&cursor, &value) && value.text.length == text.length;
        ck_assert_msg(is_valid && !strchr(buffer_text(&text), '9'), "%s became %s", sent,
                      buffer_text(&text));
        free(sent);
        buffer_free(&text);
    }
}
END_TEST

START_TEST(repeated_openings_finish_on_a_long_record)
{
    static const char *const pieces[] = {"password=",
                                         "pw:[",
                                         "a://b:",
                                         "4111 ",
                                         "\\",
                                         "{\"",
                                         "eyJ-",
                                         "<pw>",
                                         "Cookie: a=1; ",
                                         "pw=&quot;",
                                         "('pw',\"",
                                         "<pw a=",
                                         "pw[",
                                         "[0m",
                                         "\\u003cpw\\u003e",
                                         "&lt;pw a=",
                                         "pw: #",
                                         "\n pw:",
                                         "\\n pw: |",
                                         "\\r",
                                         "key=",
                                         "value:[ name=pw ",
                                         "value=",
                                         "name=pw ",
                                         "-BEGIN PRIVATE KEY-----"};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        struct buffer text = {0};
        buffer_append(&text, SLICE("pw=9 pw="));
        while (text.length < 128 * KIB)
            buffer_append(&text, slice_from_text(pieces[i]));
        buffer_append(&text, SLICE(" name=pw"));
        hide((struct setup){0}, &text);
        assert_slice(slice_head(buffer_slice(&text), 4), "pw=*");
        buffer_free(&text);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, secrets_are_hidden_and_nothing_else);
    tcase_add_test(tests, yaml_is_hidden_as_it_is_and_within_strings);
    tcase_add_test(tests, the_scan_is_the_same_on_every_processor);
    tcase_add_test(tests, a_field_tells_that_its_value_is_a_query);
    tcase_add_test(tests, a_number_in_json_becomes_a_string);
    tcase_add_test(tests, utf16_is_searched_though_no_input_reads_it);
    tcase_add_test(tests, a_secret_at_a_cut_is_hidden);
    tcase_add_test(tests, patterns_hide_their_groups_and_keep_the_syntax);
    tcase_add_test(tests, a_pattern_that_gives_up_hides_the_message);
    tcase_add_test(tests, random_json_stays_valid_and_loses_its_secrets);
    tcase_add_test(tests, repeated_openings_finish_on_a_long_record);
}
