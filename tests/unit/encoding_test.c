#include "record/parse/encoding.h"

#include "base/buffer.h"
#include "record/parse/parser.h"
#include "unit.h"

static const char *const texts[][3] = {
    {"ISO-8859-1", "B\xfcro", "Büro"},
    {"latin2", "\xb3\xf3\x64\xbc", "łódź"},
    {"windows-1252", "5 \x80 \x81!", "5 € \\x81!"},
    {"KOI8-R", "\xc4\xc1", "да"},
    {"Shift_JIS", "\x83\x5d\x93\xfa \x93", "ゾ日 \\x93"},
    {"GBK", "\xd6\xd0", "中"},
    {"ISO-2022-JP", "\x1b$BF|", "日"},
    {"ISO-2022-JP", "F|", "F|"},
    {"CP1258", "a\x81z", "a\\x81z"},
    {"ASCII", "\xc3\xbc", "\\xc3\\xbc"},
    {"UTF-8", "ü\xfc", "ü\\xfc"},
    {"ISO-8859-1", "- \xef\xbb\xbfü", "- \xef\xbb\xbfü"},
    {"ISO-8859-1", "", ""},
};

START_TEST(text_becomes_utf8_whatever_was_converted_before)
{
    struct encoding_converter *converter = encoding_converter_new();
    struct error error;
    for (size_t i = 0; i < 3 * COUNT_OF(texts); i++) {
        const char *const *row = texts[i % COUNT_OF(texts)];
        ck_assert_msg(encoding_check(row[0], &error), "%s", error.text);
        assert_slice(encoding_convert(converter, slice_from_text(row[0]), slice_from_text(row[1])),
                     row[2]);
    }
    assert_slice(encoding_convert(converter, SLICE("gone"), SLICE("\xfc")), "\xfc");
    encoding_converter_free(converter);
}
END_TEST

START_TEST(text_that_grows_is_converted_whole)
{
    struct encoding_converter *converter = encoding_converter_new();
    const size_t size = 64 * KIB;
    struct buffer text = {0};
    for (size_t i = 0; i < size; i++)
        buffer_append_byte(&text, i < size / 2 ? '\x80' : '\x81');
    ck_assert_uint_eq(encoding_convert(converter, SLICE("CP1252"), buffer_slice(&text)).length,
                      size / 2 * strlen("€\\x81"));
    buffer_free(&text);
    encoding_converter_free(converter);
}
END_TEST

START_TEST(unusable_encodings_are_refused_with_the_cause)
{
    static const char *const refusals[][2] = {
        {"klingon", "unknown"}, {"", "unknown"},       {"latin1//IGNORE", "unknown"},
        {"UTF-16", "ASCII"},    {"UTF-32BE", "ASCII"}, {"IBM037", "ASCII"},
        {"UTF-7", "ASCII"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct error error;
        ck_assert(!encoding_check(refusals[i][0], &error));
        assert_contains(error.text, refusals[i][1]);
    }
}
END_TEST

START_TEST(a_record_is_converted_before_it_is_parsed_and_raw_is_not)
{
    struct parser *parser = parser_new();
    struct record record;
    const char *line = "<13>1 - vm app - - [a b=\"\x95\x5c\"] \x93\xfa";
    parser_set_origin(parser, &(struct origin){.encoding = SLICE("CP932")});
    parser_parse(parser, (struct frame){.bytes = slice_from_text(line)}, &record);
    assert_slice(record.message, "日");
    assert_slice(record.fields[0].value, "表");
    assert_slice(record.raw, line);
    parser_free(parser);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, text_becomes_utf8_whatever_was_converted_before);
    tcase_add_test(tests, text_that_grows_is_converted_whole);
    tcase_add_test(tests, unusable_encodings_are_refused_with_the_cause);
    tcase_add_test(tests, a_record_is_converted_before_it_is_parsed_and_raw_is_not);
}
