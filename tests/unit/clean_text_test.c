#include "base/clean_text.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "unit.h"

static size_t clean_length(struct slice bytes, bool quoting)
{
    size_t at = 0;
    while (at < bytes.length) {
        uint32_t character = 0;
        size_t length = utf8_decode(slice_after(bytes, at), &character);
        if (length == 0 || utf8_is_control(character) ||
            (quoting && (character == '"' || character == '\\')))
            break;
        at += length;
    }
    return at;
}

/* The blocks have no spare byte, so a sanitizer sees any use of one outside them. */
static void expect_agreement(struct slice text, bool quoting)
{
    char *from = memory_zeroed(text.length);
    char *to = memory_zeroed(text.length);
    struct slice bytes = {text.length ? memcpy(from, text.data, text.length) : from, text.length};
    size_t expected = clean_length(bytes, quoting);
    size_t found = clean_text_copy(bytes, quoting, to);
    bool copied = memcmp(from, to, expected) == 0;
    memset(to, 0, text.length);
    size_t portable = clean_text_copy_portable(bytes, quoting, to);
    if (found != expected || portable != expected || !copied || memcmp(from, to, expected) != 0)
        ck_abort_msg("%zu and %zu, not %zu, in %zu bytes", found, portable, expected, text.length);
    free(to);
    free(from);
}

START_TEST(every_pair_of_bytes_is_judged_right_across_a_blocks_end)
{
    char text[70];
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
        for (size_t trailing = 0; trailing <= 2; trailing++) {
            size_t at = 27 + (pair + trailing) % 7;
            memset(text, 'a', sizeof text);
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
    tcase_add_test(tests, every_pair_of_bytes_is_judged_right_across_a_blocks_end);
    tcase_add_test(tests, both_versions_agree_on_mixed_text);
}
