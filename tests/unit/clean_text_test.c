#include "base/clean_text.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "unit.h"

typedef size_t appender(struct buffer *out, struct slice bytes, bool quoting);

static size_t append_one_by_one(struct buffer *out, struct slice bytes, bool quoting)
{
    size_t at = 0;
    while (at < bytes.length) {
        uint32_t character = 0;
        size_t length = utf8_decode(slice_after(bytes, at), &character);
        if (length == 0 || utf8_is_control(character))
            break;
        if (quoting && (character == '"' || character == '\\'))
            buffer_append_byte(out, '\\');
        buffer_append_bytes(out, bytes.data + at, length);
        at += length;
    }
    return at;
}

/* The blocks are as small as they may be, so a sanitizer sees any use of a byte outside them. */
static void expect_agreement(struct slice text, bool quoting)
{
    static appender *const versions[] = {clean_text_append, clean_text_append_portable};
    char *from = memory_zeroed(text.length);
    struct slice bytes = {text.length ? memcpy(from, text.data, text.length) : from, text.length};
    struct buffer expected = {0};
    size_t length = append_one_by_one(&expected, bytes, quoting);
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        struct buffer out = {memory_zeroed(1), 0, 1};
        size_t found = versions[i](&out, bytes, quoting);
        if (found != length || !slice_equals(buffer_slice(&out), buffer_slice(&expected)))
            ck_abort_msg("version %zu took %zu, not %zu, and wrote %.*s", i, found, length,
                         SLICE_PRINTF(buffer_slice(&out)));
        buffer_free(&out);
    }
    bool is_plain = length == bytes.length && expected.length == length;
    for (size_t i = 0; i < length; i++)
        is_plain &= (unsigned char)from[i] < 0x80;
    char *copy = memory_zeroed(bytes.length);
    if (clean_text_copy_if_plain(bytes, copy, quoting) != is_plain ||
        (is_plain && !slice_equals((struct slice){copy, length}, bytes)))
        ck_abort_msg("misjudged or miscopied %.*s", SLICE_PRINTF(bytes));
    free(copy);
    buffer_free(&expected);
    free(from);
}

START_TEST(quotes_are_escaped_in_every_pattern_and_at_every_length)
{
    char text[100];
    for (unsigned pattern = 0; pattern <= UINT8_MAX; pattern++) {
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = pattern >> i % 8 & 1 ? "\"\\"[i % 3 == 0] : (char)('a' + i % 26);
        for (size_t length = 0; length <= sizeof text; length++)
            expect_agreement((struct slice){text, length}, true);
    }
}
END_TEST

START_TEST(every_pair_of_bytes_is_judged_right_across_a_blocks_end)
{
    char text[70];
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        for (size_t trailing = 0; trailing <= 2; trailing++) {
            size_t at = 27 + (pair + trailing) % 7;
            memset(text, 'a', sizeof text);
            /* From such a character on, the text is read as UTF-8. */
            memcpy(text, "\xc3\xbc", pair % 5 ? 2 : 0);
            text[at] = (char)(pair >> 8);
            text[at + 1] = (char)pair;
            memset(text + at + 2, 0x80, trailing);
            expect_agreement((struct slice){text, pair % 3 ? sizeof text : at + 2 + trailing},
                             pair & 1);
        }
    }
}
END_TEST

START_TEST(both_versions_agree_on_mixed_text)
{
    static const char *const pieces[] = {"a",
                                         "words ",
                                         "\"",
                                         "\\",
                                         "\xc3\xbc",
                                         "\xd0\x96",
                                         "\xe6\x97\xa5",
                                         "\xed\x9f\xbf",
                                         "\xf0\x9f\x98\x80",
                                         "\xf4\x8f\xbf\xbf"};
    struct buffer text = {0};
    for (unsigned round = 0; round < 50000; round++) {
        text.length = 0;
        for (unsigned count = unit_random(60); count; count--)
            buffer_append(&text,
                          slice_from_text(pieces[unit_random(round % COUNT_OF(pieces) + 1)]));
        if (text.length && unit_random(2))
            text.data[unit_random(text.length)] = (char)unit_random(256);
        text.length -= text.length ? unit_random(2) : 0;
        expect_agreement(buffer_slice(&text), unit_random(2));
    }
    buffer_free(&text);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, quotes_are_escaped_in_every_pattern_and_at_every_length);
    tcase_add_test(tests, every_pair_of_bytes_is_judged_right_across_a_blocks_end);
    tcase_add_test(tests, both_versions_agree_on_mixed_text);
}
