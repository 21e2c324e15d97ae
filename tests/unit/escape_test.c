#include "base/escape.h"

#include "unit.h"

typedef void escaper(struct buffer *out, struct slice bytes);

static escaper *const escapers[] = {escape_text,   escape_lines,     escape_word, escape_ascii_word,
                                    escape_quoted, escape_file_name, escape_json, escape_binary};

static void expect(escaper *escape, struct slice bytes, const char *expected)
{
    struct buffer out = {0};
    escape(&out, bytes);
    assert_slice(buffer_slice(&out), expected);
    buffer_free(&out);
}

START_TEST(text_is_one_line_that_cannot_command_a_terminal)
{
    expect(escape_text, SLICE("a\nb\r\tc\x1b[2J\0\x7f"), "a\\nb\\x0d\tc\\x1b[2J\\x00\\x7f");
    expect(escape_text, SLICE("\xc2\x9b"), "\\xc2\\x9b");
    expect(escape_text, SLICE("Müller \"日本\" C:\\ 🐟"), "Müller \"日本\" C:\\ 🐟");
    expect(escape_lines, SLICE("a\nb\x1b"), "a\nb\\x1b");
}
END_TEST

START_TEST(bytes_that_are_not_utf8_are_spelled_out)
{
    expect(escape_text, SLICE("M\xfcller \xe2\x82"), "M\\xfcller \\xe2\\x82");
    expect(escape_json, SLICE("M\xfcller"), "M\\\\xfcller");
    expect(escape_binary, SLICE("\xfc\0\n\x1bü"), "\\xfc\\x00\n\x1bü");
}
END_TEST

START_TEST(a_word_holds_no_white_space)
{
    expect(escape_word, SLICE("a b\tc\n\u00a0ü"), "a\\x20b\\x09c\\n\\xc2\\xa0ü");
    expect(escape_ascii_word, SLICE("ü ~!"), "\\xc3\\xbc\\x20~!");
}
END_TEST

START_TEST(nothing_ends_a_quoted_string)
{
    expect(escape_quoted, SLICE("\"\\\n\x1b"), "\\\"\\\\\\n\\x1b");
    expect(escape_json, SLICE("\"\\\n\r\t\0\x7f\xc2\x9bü/"),
           "\\\"\\\\\\n\\r\\t\\u0000\\u007f\\u009bü/");
}
END_TEST

START_TEST(a_file_name_is_neither_hidden_nor_a_path)
{
    expect(escape_file_name, SLICE("../a.b\t\0\xc2\x85 ü\xfc"), "_._a.b___ ü\\xfc");
}
END_TEST

START_TEST(a_run_is_escaped_as_its_characters_are_one_by_one)
{
    static const char *const specials[] = {"\n", "\t",   " ",    "\"", "\\", "/",
                                           "ü",  "\x7f", "\xfc", "日", "🐟"};
    struct buffer input = {0};
    struct buffer expected = {0};
    struct buffer actual = {0};
    for (int round = 0; round < 3000; round++) {
        input.length = expected.length = actual.length = 0;
        for (size_t count = unit_random(round % 2 ? 20 : 100); count > 0; count--) {
            char letter = (char)('a' + unit_random(26));
            struct slice one = {&letter, 1};
            if (unit_random(10) == 0)
                one = slice_from_text(specials[unit_random(COUNT_OF(specials))]);
            buffer_append(&input, one);
            escapers[_i](&expected, one);
        }
        escapers[_i](&actual, buffer_slice(&input));
        assert_slice(buffer_slice(&actual), buffer_text(&expected));
    }
    buffer_free(&input);
    buffer_free(&expected);
    buffer_free(&actual);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, text_is_one_line_that_cannot_command_a_terminal);
    tcase_add_test(tests, bytes_that_are_not_utf8_are_spelled_out);
    tcase_add_test(tests, a_word_holds_no_white_space);
    tcase_add_test(tests, nothing_ends_a_quoted_string);
    tcase_add_test(tests, a_file_name_is_neither_hidden_nor_a_path);
    tcase_add_loop_test(tests, a_run_is_escaped_as_its_characters_are_one_by_one, 0,
                        COUNT_OF(escapers));
}
