#include "unit.h"

#include "sink/postgresql/pg_jsonb.h"

static const struct {
    const char *json;
    const char *expected; /* NULL for no change */
} cases[] = {
    {"{\"a\":[true,false,null,-1.5e-3,\"\",\"1e9999\",\"\\\"\\u00e9\xc3\xa9\"]}", NULL},
    {"\"\\\\u0000\"", NULL},
    {"{\"\\u0000\":\"\\\\\\u0000\"}", "{\"\\\\x00\":\"\\\\\\\\x00\"}"},
    {"[1e1000,1e+1001,-0.1E-99999999999999999999]",
     "[1e1000,\"1e+1001\",\"-0.1E-99999999999999999999\"]"},
};

START_TEST(only_what_jsonb_refuses_is_changed)
{
    struct buffer out = {0};
    pg_jsonb_append(&out, slice_from_text(cases[_i].json));
    ck_assert_str_eq(buffer_text(&out), cases[_i].expected ? cases[_i].expected : cases[_i].json);
    buffer_free(&out);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_what_jsonb_refuses_is_changed, 0, COUNT_OF(cases));
}
