#include "unit.h"

#include <errno.h>

#include "sink/syslog/relp_window.h"

static struct relp_window window;
static struct buffer out;
static struct buffer heard;
static struct error error;

static void add(size_t count)
{
    while (count--)
        relp_window_add(&window, SLICE("syslog"), SLICE("x"), &out);
}

static bool hear(const char *text)
{
    buffer_append(&heard, slice_from_text(text));
    return relp_window_take_answers(&window, &heard, &error);
}

START_TEST(an_answer_counts_only_once_all_before_it_have_come)
{
    add(3);
    ck_assert(hear("2 rsp 6 200 OK\n3 rsp 6 200 OK\n1 rsp 6 200 OK"));
    ck_assert_uint_eq(window.answered_bytes, 0);
    ck_assert(hear("\n"));
    ck_assert_uint_eq(window.answered_bytes, out.length);
    ck_assert(relp_window_is_empty(&window));
}
END_TEST

START_TEST(numbers_wrap_to_one)
{
    window.first = window.next = RELP_LAST_NUMBER - 1;
    add(2);
    ck_assert_str_eq(buffer_text(&out), "999999999 syslog 1 x\n1 syslog 1 x\n");
    ck_assert(hear("1 rsp 6 200 OK\n999999999 rsp 6 200 OK\n"));
    ck_assert(relp_window_is_empty(&window));
}
END_TEST

static const char *const nonsense[] = {"2 rsp 6 200 OK\n", "HTTP/1.1 400", "1 rsp 999999999 ",
                                       "1 rsp 3 200 OK\n", "1 syslog 6 200 OK\n"};

START_TEST(nonsense_acknowledges_nothing)
{
    add(1);
    ck_assert(!hear(nonsense[_i]));
    ck_assert_int_eq(error.code, EPROTO);
    ck_assert_uint_eq(window.answered_bytes, 0);
}
END_TEST

START_TEST(a_refusal_is_quoted_and_acknowledges_nothing)
{
    add(1);
    ck_assert(!hear("1 rsp 8 500 busy\n"));
    assert_contains(error.text, "500 busy");
    ck_assert_uint_eq(window.answered_bytes, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, an_answer_counts_only_once_all_before_it_have_come);
    tcase_add_test(tests, numbers_wrap_to_one);
    tcase_add_loop_test(tests, nonsense_acknowledges_nothing, 0, COUNT_OF(nonsense));
    tcase_add_test(tests, a_refusal_is_quoted_and_acknowledges_nothing);
}
