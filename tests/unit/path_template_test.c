#include "record/format/path_template.h"

#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "unit.h"

static struct buffer result;

static struct path_template *parsed(const char *text, const char *base)
{
    struct error error;
    struct path_template *path = path_template_parse(text, base, &error);
    ck_assert_msg(path, "%s", error.text);
    return path;
}

static const char *path_for(const char *text, const char *host)
{
    struct error error;
    struct path_template *path = parsed(text, "/base");
    struct record record = {.host = slice_from_text(host), .received = DAY - HOUR};
    result.length = 0;
    path_template_append(path, &record, zone_find(SLICE("+02:00"), &error), &result);
    path_template_free(path);
    return buffer_text(&result);
}

static void expect_split(const char *text, const char *base, const char *folder, const char *name)
{
    struct path_template *path = parsed(text, base);
    ck_assert_str_eq(path_template_folder(path), folder);
    ck_assert_pstr_eq(path_template_fixed_name(path), name);
    path_template_free(path);
}

static void expect_refusal(const char *text, const char *advice)
{
    struct error error;
    ck_assert_ptr_null(path_template_parse(text, "/base", &error));
    assert_contains(error.text, advice);
}

/* For the caller to free. */
static char *repeated(const char *piece, size_t count, const char *end)
{
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_append(&text, slice_from_text(piece));
    buffer_printf(&text, "%s", end);
    return text.data;
}

START_TEST(the_folder_is_all_before_the_first_field)
{
    expect_split("/var//log/./all.log", "/base", "/var/log", "all.log");
    expect_split("/all.log", "/base", "/", "all.log");
    expect_split("../{{a}}/{{b}}", "/{host}/", "/{host}/../{a}", "{b}");
    expect_split("logs/x-{host}/all.log", "/", "/logs", NULL);
    expect_split("{host}", "/base", "/base", NULL);
}
END_TEST

START_TEST(fields_and_the_date_of_receipt_fill_the_path)
{
    ck_assert_str_eq(path_for("logs/all.log", "a"), "all.log");
    ck_assert_str_eq(path_for("logs/{host}//./x/{app}.{date}.log", "a"), "a/x/-.1970-01-02.log");
    ck_assert_str_eq(path_for("{fields.a/b}/{severity}", "a"), "-/emerg");
}
END_TEST

START_TEST(a_value_never_adds_or_climbs_a_folder)
{
    ck_assert_str_eq(path_for("{host}/x", "../../etc"), "_._.._etc/x");
    ck_assert_str_eq(path_for("{host}{host}/.{host}/{host}.", "."), "__/._/_.");
    ck_assert_str_eq(path_for(".{host}./{host}", ""), ".-./-");
    ck_assert_str_eq(path_for("{host}", "a\n\x1bü\xfc"), "a__ü\\xfc");
}
END_TEST

START_TEST(long_names_keep_their_suffix_and_stay_distinct)
{
    char *one = repeated("日", 1000, "1");
    char *other = repeated("日", 1000, "2");
    char *head = repeated("日", 64, "~");
    char *name = memory_strdup(path_for("{host}.log", one));
    ck_assert(slice_starts_with(slice_from_text(name), slice_from_text(head)));
    ck_assert_str_eq(name + strlen(head) + 16, ".log");
    ck_assert_str_ne(path_for("{host}.log", other), name);
    free(one);
    free(other);
    free(head);
    free(name);
}
END_TEST

START_TEST(a_name_is_shortened_only_past_215_bytes)
{
    char *host = repeated("a", 215, "");
    ck_assert_str_eq(path_for("{host}", host), host);
    ck_assert_uint_eq(strlen(path_for("{host}x", host)), 215);
    assert_contains(result.data, "a~");
    free(host);
}
END_TEST

START_TEST(a_deep_path_stays_within_the_limit_of_the_system)
{
    char *text = repeated("{host}/", 40, "all.log");
    char *host = repeated("a", 300, "");
    ck_assert_uint_lt(strlen("/base/") + strlen(path_for(text, host)) + 40, PATH_MAX);
    free(text);
    free(host);
}
END_TEST

START_TEST(each_mistake_gets_its_own_advice)
{
    expect_refusal("", "names a folder");
    expect_refusal("/logs/{host}/", "names a folder");
    expect_refusal("/logs/..", "names a folder");
    expect_refusal("{host}/../x", "\"..\" after a field");
    expect_refusal("{hots}.log", "did you mean \"host\"?");
    expect_refusal("{host/x.log", "is not closed");
    expect_refusal("{host:json}", "means nothing in a path");

    char *name = repeated("a", 216, "");
    char *path = repeated("{host}/", 200, "x");
    expect_refusal(name, "at most 215 bytes");
    expect_refusal(path, "the path is too long");
    free(name);
    free(path);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_folder_is_all_before_the_first_field);
    tcase_add_test(tests, fields_and_the_date_of_receipt_fill_the_path);
    tcase_add_test(tests, a_value_never_adds_or_climbs_a_folder);
    tcase_add_test(tests, long_names_keep_their_suffix_and_stay_distinct);
    tcase_add_test(tests, a_name_is_shortened_only_past_215_bytes);
    tcase_add_test(tests, a_deep_path_stays_within_the_limit_of_the_system);
    tcase_add_test(tests, each_mistake_gets_its_own_advice);
}
