#include "base/utf8.h"

#include <limits.h>
#include <locale.h>
#include <uchar.h>

#include "unit.h"

START_TEST(every_character_is_read_as_the_c_library_writes_it)
{
    ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
    for (uint32_t expected = 0; expected <= 0x10ffff; expected++) {
        if (expected >= 0xd800 && expected <= 0xdfff)
            continue;
        char bytes[MB_LEN_MAX];
        size_t length = c32rtomb(bytes, expected, &(mbstate_t){0});
        uint32_t character = 0;
        if (utf8_decode((struct slice){bytes, length}, &character) != length ||
            character != expected ||
            (length > 1 && utf8_decode((struct slice){bytes, length - 1}, &character) != 0))
            ck_abort_msg("wrong for U+%04X", expected);
    }
}
END_TEST

START_TEST(stray_overlong_and_surrogate_forms_are_refused)
{
    static const char *const forms[] = {
        "\x80",         "\xbf\x80",         "\xc0\xaf",     "\xc1\xbf",
        "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf", "\xed\xa0\x80", "\xed\xbf\xbf",
        "\xc3(",        "\xf4\x90\x80\x80", "\xe2\x82(",    "\xff\x80\x80\x80"};
    uint32_t character = 0;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        ck_assert_msg(utf8_decode(slice_from_text(forms[i]), &character) == 0, "form %zu", i);
}
END_TEST

START_TEST(controls_are_c0_del_and_c1)
{
    ck_assert(utf8_is_control(0x1f) && utf8_is_control(0x7f) && utf8_is_control(0x9f));
    ck_assert(!utf8_is_control(' ') && !utf8_is_control('~') && !utf8_is_control(0xa0));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_character_is_read_as_the_c_library_writes_it);
    tcase_add_test(tests, stray_overlong_and_surrogate_forms_are_refused);
    tcase_add_test(tests, controls_are_c0_del_and_c1);
}
