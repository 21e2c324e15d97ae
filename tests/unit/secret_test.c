#include "unit.h"

#include <stdlib.h>

#include "base/files.h"
#include "config/setting_types.h"

static struct sample {
    char *password;
    uint64_t pin;
    struct endpoint_list to;
    struct buffer passed;
} sample;

static bool parse_passed(const struct setting_value *value, void *field, struct error *error)
{
    (void)error;
    buffer_printf(field, "%s=%s;", value->key, value->text);
    return true;
}

static void release_passed(void *field)
{
    buffer_free(field);
}

static const struct setting_type passed = {.parse = parse_passed, .release = release_passed};

#define AT(name) .offset = offsetof(struct sample, name)

static const struct setting rows[] = {
    {.key = "password", .type = &setting_text, AT(password), .secret = true},
    {.key = "pin", .type = &setting_number, AT(pin), .secret = true},
    {.key = "to", .type = &setting_endpoints, AT(to), .schemes = ~0U},
    {.key = "lib.*", .type = &passed, AT(passed), .secret = true},
    {0},
};

/* Gives the problems' text. */
static const char *read_lines(const char *lines)
{
    static struct buffer report;
    struct ini ini = {0};
    struct problems problems = {0};
    char *text = memory_printf("[sink a]\n%s", lines);
    ini_read_text(&ini, "f", slice_from_text(text), &problems);
    settings_read(&ini.sections[0], unit_folder(), &(struct setting_group){rows, &sample}, 1,
                  &problems);
    problems_describe(&problems, &report);
    problems_free(&problems);
    ini_free(&ini);
    free(text);
    return buffer_text(&report);
}

static void save_secret(const char *contents)
{
    char *path = memory_printf("%s/secret", unit_folder());
    struct error error;
    ck_assert(files_replace(path, slice_from_text(contents), &error));
    free(path);
}

static void release_sample(void)
{
    settings_release(rows, &sample);
}

START_TEST(a_file_gives_its_text_without_the_line_end)
{
    save_secret("\xef\xbb\xbf\"a # b \r\n");
    ck_assert_str_eq(read_lines("Password_File = secret"), "");
    ck_assert_str_eq(sample.password, "\"a # b ");
}
END_TEST

START_TEST(a_credential_comes_from_the_folder_that_systemd_names)
{
    save_secret("1234\n");
    setenv("CREDENTIALS_DIRECTORY", unit_folder(), 1);
    ck_assert_str_eq(read_lines("pin-credential = secret"), "");
    ck_assert_uint_eq(sample.pin, 1234);
    ck_assert(strstr(read_lines("password-credential = other"), "LoadCredential=other:PATH"));
}
END_TEST

START_TEST(a_credential_is_no_mistake_outside_a_service)
{
    unsetenv("CREDENTIALS_DIRECTORY");
    ck_assert_str_eq(read_lines("password-credential = secret"), "");
    ck_assert_ptr_null(sample.password);
}
END_TEST

START_TEST(a_row_with_a_star_takes_each_key_once)
{
    save_secret("two\n");
    ck_assert_str_eq(read_lines("lib.a = one\nlib.b-file = secret\nlib.b = three"),
                     "f:4: \"lib.b\" is already set on line 3; keep one of the two\n");
    ck_assert_str_eq(buffer_text(&sample.passed), "lib.a=one;lib.b=two;");
}
END_TEST

static const char *const mistakes[] = {
    "pin = hunter2",
    "pin-file = secret",
    "password hunter2",
    "hunter2",
    "password = \"hunter2",
    "pasword = hunter2",
    "lib. = hunter2",
    "[sink b] password = hunter2",
    "to = tcp://me:hunter2@host:1",
    "to-file = secret",
    "password-file = absent",
    "password-file = .",
    "password =\nhunter2==",
    "password =\nhunter2=x",
    "password =\nhunter2: x",
    "hunter2=",
};

START_TEST(a_mistake_is_reported_without_the_secret)
{
    save_secret("hunter2");
    const char *report = read_lines(mistakes[_i]);
    ck_assert_msg(strstr(report, "f:2: ") && !strstr(report, "hunter2"), "%s", report);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release_sample);
    tcase_add_test(tests, a_file_gives_its_text_without_the_line_end);
    tcase_add_test(tests, a_credential_comes_from_the_folder_that_systemd_names);
    tcase_add_test(tests, a_credential_is_no_mistake_outside_a_service);
    tcase_add_test(tests, a_row_with_a_star_takes_each_key_once);
    tcase_add_loop_test(tests, a_mistake_is_reported_without_the_secret, 0, COUNT_OF(mistakes));
}
