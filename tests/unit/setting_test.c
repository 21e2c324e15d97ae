#include "unit.h"

#include <stdlib.h>

#include "config/setting_types.h"
#include "record/format/format.h"
#include "record/format/path_template.h"

static struct sample {
    char *text;
    char *path;
    bool flag;
    uint64_t count;
    uint64_t size;
    unsigned framing;
    mode_t mode;
    gid_t group;
    struct endpoint_list to;
    struct endpoint_list listen;
    struct filter_list match;
    struct format *format;
    struct path_template *file;
} sample;

#define ROW(name, kind) .key = #name, .type = &(kind), .offset = offsetof(struct sample, name)

static const char *const framings[] = {"newline", "octet-counted", NULL};

static const struct setting rows[] = {
    {ROW(text, setting_text)},
    {ROW(path, setting_path)},
    {ROW(flag, setting_boolean)},
    {ROW(count, setting_number), .initial = "3", .min = 1, .max = 1024},
    {ROW(size, setting_size), .min = 480, .max = 4096 * MIB},
    {ROW(framing, setting_choice), .choices = framings},
    {ROW(mode, setting_mode)},
    {ROW(group, setting_group_id), .initial = "-"},
    {ROW(to, setting_endpoints), .schemes = ~0U, .min = 1},
    {ROW(listen, setting_endpoints), .schemes = ~0U},
    {ROW(match, setting_filters), .repeats = true},
    {ROW(format, setting_format)},
    {ROW(file, setting_path_template)},
    {0},
};

/* Gives the problems' text. The lines start at line 2. */
static const char *read_with(const struct setting *table, const char *lines)
{
    static struct buffer report;
    struct ini ini = {0};
    struct problems problems = {0};
    char *text = memory_printf("[sink a]\n%s", lines);
    ini_read_text(&ini, "f", slice_from_text(text), &problems);
    struct setting_group group = {table, &sample};
    bool sound = settings_read(&ini.sections[0], "/etc/pond", &group, 1, &problems);
    ck_assert(sound == (problems.count == 0));
    problems_describe(&problems, &report);
    problems_free(&problems);
    ini_free(&ini);
    free(text);
    return buffer_text(&report);
}

static void release_sample(void)
{
    settings_release(rows, &sample);
}

START_TEST(absent_keys_take_their_defaults)
{
    ck_assert_str_eq(read_with(rows, ""), "");
    ck_assert_uint_eq(sample.count, 3);
    ck_assert_uint_eq(sample.group, SETTING_NO_GROUP);
    ck_assert_ptr_null(sample.text);
}
END_TEST

START_TEST(values_fill_their_fields)
{
    ck_assert_str_eq(read_with(rows, "text = \" a \\\"b\\\" \\d # \"\n"
                                     "path = './my logs/x'\n"
                                     "flag = On\n"
                                     "framing = Octet_Counted\n"
                                     "mode = 640\n"
                                     "group = root\n"
                                     "to = unix://run/log\n"
                                     "listen = TCP://[::1]:0, \"unix:///a b\" udp://h:514\n"),
                     "");
    ck_assert_str_eq(sample.text, " a \"b\" \\d # ");
    ck_assert_str_eq(sample.path, "/etc/pond/my logs/x");
    ck_assert(sample.flag);
    ck_assert_uint_eq(sample.framing, 1);
    ck_assert_uint_eq(sample.mode, 0640);
    ck_assert_uint_eq(sample.group, 0);
    ck_assert_str_eq(sample.to.items[0].host, "/etc/pond/run/log");
    ck_assert_uint_eq(sample.listen.count, 3);
    ck_assert_str_eq(sample.listen.items[1].host, "/a b");
    ck_assert_uint_eq(sample.listen.items[2].port, 514);
    ck_assert_uint_eq(sample.listen.place.line, 9);
}
END_TEST

static const struct {
    const char *line;
    uint64_t bytes;
} sizes[] = {
    {"size = 512", 512},         {"size = 512 B", 512},     {"size = 64K", 65536},
    {"size = 64k", 65536},       {"size = 64KB", 65536},    {"size = 64 KiB", 65536},
    {"size = 1.5G", 1536 * MIB}, {"size = 0.25mb", 262144}, {"size = 4G", 4096 * MIB},
};

START_TEST(sizes_are_powers_of_1024_in_any_spelling)
{
    ck_assert_str_eq(read_with(rows, sizes[_i].line), "");
    ck_assert_uint_eq(sample.size, sizes[_i].bytes);
}
END_TEST

static const char *const mistakes[][2] = {
    {"pth = x", "f:2: unknown key \"pth\" in [sink a]; did you mean \"path\"?"},
    {"zzzzzz = x", "use one of: text, path,"},
    {"text = a\nflag = no\nTEXT = b", "f:4: \"text\" is already set on line 2"},
    {"text =", "f:2: text: the value is empty"},
    {"text = \"\"", "the value is empty"},
    {"text = \"a", "the quote is never closed"},
    {"path = ~/logs", "only a shell expands the \"~\""},
    {"flag = maybe", "neither yes nor no"},
    {"count = -1", "not a whole number"},
    {"count = 0", "too small; use at least 1\n"},
    {"count = 18446744073709551617", "too large; use at most 1024\n"},
    {"size = 5G", "too large; use at most 4G\n"},
    {"size = 16777217T", "too large"},
    {"size = 1,5G", "not a size"},
    {"size = 1.000", "not a size"},
    {"size = 64X", "not a size"},
    {"size = G", "not a size"},
    {"framing = newlin", "did you mean \"newline\"?"},
    {"mode = 0648", "not a mode"},
    {"mode = 4755", "not a mode"},
    {"mode = 64", "not a mode"},
    {"group = no-such-group", "there is no group"},
    {"to = tcp://h:0", "port 0 cannot be reached"},
    {"listen = tcp://a:1 b:2", "\"b:2\" has no scheme"},
    {"listen = ,", "there is no address"},
    {"match = (a", "f:2: match: "},
    {"format = jsno", "did you mean \"json\"?"},
    {"file = {hots}.log", "did you mean \"host\"?"},
    {"file = $HOME/{host}", "only a shell expands"},
    {"count = x\nflag = x", "digits alone\nf:3: flag: "},
};

START_TEST(a_bad_line_is_reported_with_its_cause_and_fix)
{
    const char *report = read_with(rows, mistakes[_i][0]);
    assert_contains(report, mistakes[_i][1]);
}
END_TEST

START_TEST(a_filter_keeps_its_quotes_and_a_template_loses_them)
{
    ck_assert_str_eq(read_with(rows, "match = \"disk full\"\nmatch = disk full\n"
                                     "format = \"# {message} \"\nfile = 'logs/{host}.log'"),
                     "");
    struct record record = {.message = SLICE("full disk")};
    struct filter_scratch *scratch = filter_scratch_new();
    ck_assert_int_eq(filter_judge(sample.match.items[0], &record, scratch), FILTER_FAILS);
    ck_assert_int_eq(filter_judge(sample.match.items[1], &record, scratch), FILTER_PASSES);
    filter_scratch_free(scratch);

    struct buffer line = {0};
    struct formatter *formatter = formatter_new(sample.format, (struct format_options){0});
    formatter_append(formatter, &record, &line);
    assert_slice(buffer_slice(&line), "# full disk ");
    formatter_free(formatter);
    buffer_free(&line);
    ck_assert_str_eq(path_template_folder(sample.file), "/etc/pond/logs");
}
END_TEST

START_TEST(a_socket_path_is_measured_with_its_base)
{
    char *line = memory_printf("to = unix://%0100d", 0);
    const char *report = read_with(rows, line);
    assert_contains(report, "has 110 bytes");
    free(line);
}
END_TEST

START_TEST(a_missing_required_key_is_shown_by_example)
{
    static const struct setting required[] = {{ROW(path, setting_path), .example = "a.log"}, {0}};
    ck_assert_str_eq(read_with(required, ""),
                     "f:1: [sink a] has no \"path\"; add a line like: path = a.log\n");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release_sample);
    tcase_add_test(tests, absent_keys_take_their_defaults);
    tcase_add_test(tests, values_fill_their_fields);
    tcase_add_loop_test(tests, sizes_are_powers_of_1024_in_any_spelling, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, a_bad_line_is_reported_with_its_cause_and_fix, 0,
                        COUNT_OF(mistakes));
    tcase_add_test(tests, a_filter_keeps_its_quotes_and_a_template_loses_them);
    tcase_add_test(tests, a_socket_path_is_measured_with_its_base);
    tcase_add_test(tests, a_missing_required_key_is_shown_by_example);
}
