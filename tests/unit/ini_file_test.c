#include "unit.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "config/ini_file.h"

static struct ini ini;
static struct problems problems;
static struct buffer summary;

/* All that was read, as "[kind name]LINE key=value@LINE ...", and then the problems. */
static const char *summarise(void)
{
    summary.length = 0;
    for (size_t i = 0; i < ini.section_count; i++) {
        const struct section *section = &ini.sections[i];
        buffer_printf(&summary, "[%s %s]%u ", section->kind, section->name ? section->name : "-",
                      section->place.line);
        for (size_t j = 0; j < section->entry_count; j++)
            buffer_printf(&summary, "%s=%s@%u ", section->entries[j].key, section->entries[j].value,
                          section->entries[j].place.line);
    }
    problems_describe(&problems, &summary);
    problems_free(&problems);
    ini_free(&ini);
    return buffer_text(&summary);
}

static const char *read_text(struct slice text)
{
    ini_read_text(&ini, "f", text, &problems);
    return summarise();
}

static const char *const spellings[] = {
    "[sink Out]\nmax-size = a b\n[web]\n",
    "[sink Out]\r\nmax-size = a b\r\n[web]\r\n",
    "[sink Out]\rmax-size = a b\r[web]",
    "\xef\xbb\xbf[sink Out]\nmax-size = a b\n\xef\xbb\xbf[web]",
    "  [sink Out]\n\tmax-size = a b  \n    [web]",
    "[ SINK \t Out ]\nMax_Size=a b\n[Web]",
    "[sink \"Out\"]\nmax-size: a b\n[web]",
    "[sink Out] ; it's [x]\nmax-size = a b\t# “c”\n[web]# d",
    "\u00a0[sink\u00a0Out]\n\u200bmax-size\u00a0=\u202fa\u00a0b\u00a0# c\n[web]",
};

START_TEST(text_as_people_save_it_reads_like_clean_text)
{
    ck_assert_str_eq(read_text(slice_from_text(spellings[_i])),
                     "[sink Out]1 max-size=a b@2 [web -]3 ");
}
END_TEST

static const char *const values[][2] = {
    {"a;b#c", "a;b#c"},
    {"\"a ; b\" ; c", "\"a ; b\""},
    {"'a # b' # c", "'a # b'"},
    {"m~\"a \\\" # b\" # c", "m~\"a \\\" # b\""},
    {"'it\\'s # b' # c", "'it\\'s # b'"},
    {"don't # isn't", "don't"},
    {"{host}'s # isn't", "{host}'s"},
    {"5\" disk # c", "5\" disk"},
    {"o’brien", "o’brien"},
    {"\"“a\u00a0b”\"", "\"“a\u00a0b”\""},
    {"tcp://[::1]:514 a=b", "tcp://[::1]:514 a=b"},
    {"# c", ""},
    {"", ""},
};

START_TEST(a_comment_starts_after_white_space_outside_quotes)
{
    char *text = memory_printf("[s]\nk = %s\n", values[_i][0]);
    char *expected = memory_printf("[s -]1 k=%s@2 ", values[_i][1]);
    ck_assert_str_eq(read_text(slice_from_text(text)), expected);
    free(text);
    free(expected);
}
END_TEST

#define BYTES(literal)                                                                             \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const struct {
    struct slice text;
    const char *expected;
} mistakes[] = {
    {BYTES("k = v\n[s]"), "f:1: the line comes before any section"},
    {BYTES("[s]\nkey value"), "f:2: the line does not start with a key and \"=\""},
    {BYTES("[s]\nlisten 0.0.0.0:514"), "f:2: the line does not start"},
    {BYTES("[s]\nmatch a >= b"), "f:2: the line does not start"},
    {BYTES("[s]\nk = a\n  udp://b:1"), "f:3: the line does not start"},
    {BYTES("[s]\n= v"), "f:2: the line does not start"},
    {BYTES("[s]\nk"), "f:2: the line does not start"},
    {BYTES("[s] k = v\na = b"), "a=b@2 f:1: text follows the section's header"},
    {BYTES("[s\na = b"), "a=b@2 f:1: the section's header does not end"},
    {BYTES("[]"), "f:1: [] is not a section"},
    {BYTES("[s]\n[s a b]\nk = v"), "[s -]1 f:2: \"a b\" cannot be a section's name"},
    {BYTES("[s a/b]"), "\"a/b\" cannot be"},
    {BYTES("[s [::1]:514]"), "\"[::1]:514\" cannot be"},
    {BYTES("[s ..]"), "starts with a dot"},
    {BYTES("[s]\nk = a\0b\nl = c"), "[s -]1 l=c@3 f:2: the line holds a NUL byte"},
    {BYTES("\xff\xfe[\0s\0]\0"), "f:1: the file is UTF-16"},
    {BYTES("\0[\0s\0]"), "f:1: the file is UTF-16"},
    {BYTES("[\0s\0]\0"), "f:1: the file is UTF-16"},
    {BYTES("[s]\nk = “a b”"), "f:2: “ is a curly quote"},
    {BYTES("[s]\nk = \"a b”"), "f:2: ” is a curly quote"},
    {BYTES("[s]\n[s \x1b[2J]"), "f:2: \"\\x1b[2J\""},
};

START_TEST(a_mistake_is_reported_with_its_line_and_cause)
{
    const char *result = read_text(mistakes[_i].text);
    assert_contains(result, mistakes[_i].expected);
}
END_TEST

START_TEST(names_of_64_bytes_are_kept_whole_and_longer_ones_refused)
{
    char *text = memory_printf("[s %064d]\n[s %065d]\n", 1, 2);
    char *expected =
        memory_printf("[s %064d]1 f:2: the section's name has 65 bytes; use at most 64\n", 1);
    ck_assert_str_eq(read_text(slice_from_text(text)), expected);
    free(text);
    free(expected);
}
END_TEST

START_TEST(a_long_line_is_whole_or_refused_and_never_becomes_two)
{
    char *text = memory_printf("[s]\nk=%065534d\n#%065536d on=yes\nlast=1\n", 7, 0);
    ini_read_text(&ini, "f", slice_from_text(text), &problems);
    free(text);
    ck_assert_uint_eq(ini.sections[0].entry_count, 2);
    ck_assert_uint_eq(strlen(ini.sections[0].entries[0].value), 65534);
    const char *tail = strstr(summarise(), "7@2");
    ck_assert_str_eq(tail,
                     "7@2 last=1@4 f:3: the line has 65544 bytes; shorten it to at most 65536\n");
}
END_TEST

START_TEST(every_line_of_noise_is_placed_within_the_file)
{
    static const char alphabet[] = "[]==::;#\"'\\  \t\n\nab\0\xc2\xa0\xe2\x80\x9c";
    for (int round = 0; round < 3000; round++) {
        char text[40] = "[s]\n";
        unsigned lines = 2;
        for (size_t i = 4; i < sizeof text; i++) {
            text[i] = alphabet[unit_random(sizeof alphabet - 1)];
            lines += text[i] == '\n';
        }
        ini_read_text(&ini, "f", (struct slice){text, sizeof text}, &problems);
        const struct section *last = &ini.sections[ini.section_count - 1];
        for (size_t i = 0; i < last->entry_count; i++) {
            ck_assert_uint_le(last->entries[i].place.line, lines);
            ck_assert_ptr_null(strpbrk(last->entries[i].key, " \t=:\""));
        }
        summarise();
    }
}
END_TEST

START_TEST(what_is_not_a_readable_file_fails_with_the_cause)
{
    struct error error;
    ck_assert(!ini_read_file(&ini, unit_folder(), &problems, &error));
    assert_contains(error.text, "is a directory; name a file in that folder");
    ck_assert(!ini_read_file(&ini, "/dev/zero", &problems, &error));
    assert_contains(error.text, "larger than 4 MiB");
}
END_TEST

static void write_file(const char *path, const char *text)
{
    struct error error;
    ck_assert(files_replace(path, slice_from_text(text), &error));
}

START_TEST(included_files_are_read_once_in_name_order_from_a_literal_base)
{
    ck_assert_int_eq(chdir(unit_folder()), 0);
    ck_assert_int_eq(mkdir("a[1]*", 0700), 0);
    write_file("a[1]*/20.ini", "[second]");
    write_file("a[1]*/10.ini", "[first]");
    write_file("a[1]*/main.ini", "[main]");
    write_file("a[1]*/extra", "[extra]");
    char *base = memory_printf("%s/a[1]*", unit_folder());
    struct ini_place asked_at = {"main.ini", 7};
    struct error error;

    ck_assert(ini_read_file(&ini, "a[1]*/main.ini", &problems, &error));
    ini_include(&ini, "*.ini", base, asked_at, &problems);
    ini_include(&ini, "extra", base, asked_at, &problems);
    ini_include(&ini, "absent.d/*.ini", base, asked_at, &problems);
    ck_assert_str_eq(summarise(), "[main -]1 [first -]1 [second -]1 [extra -]1 ");

    ini_include(&ini, "absent.ini", base, asked_at, &problems);
    const char *result = summarise();
    assert_contains(result, "main.ini:7: cannot read ");
    free(base);
}
END_TEST

START_TEST(problems_are_told_in_line_order)
{
    problems_add(&problems, (struct ini_place){"f", 10}, "c");
    problems_add(&problems, (struct ini_place){"f", 9}, "b");
    problems_add(&problems, (struct ini_place){"f", 10}, "d");
    problems_add(&problems, (struct ini_place){"f", 0}, "a");
    ck_assert_str_eq(summarise(), "f: a\nf:9: b\nf:10: c\nf:10: d\n");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, text_as_people_save_it_reads_like_clean_text, 0,
                        COUNT_OF(spellings));
    tcase_add_loop_test(tests, a_comment_starts_after_white_space_outside_quotes, 0,
                        COUNT_OF(values));
    tcase_add_loop_test(tests, a_mistake_is_reported_with_its_line_and_cause, 0,
                        COUNT_OF(mistakes));
    tcase_add_test(tests, names_of_64_bytes_are_kept_whole_and_longer_ones_refused);
    tcase_add_test(tests, a_long_line_is_whole_or_refused_and_never_becomes_two);
    tcase_add_test(tests, every_line_of_noise_is_placed_within_the_file);
    tcase_add_test(tests, what_is_not_a_readable_file_fails_with_the_cause);
    tcase_add_test(tests, included_files_are_read_once_in_name_order_from_a_literal_base);
    tcase_add_test(tests, problems_are_told_in_line_order);
}
