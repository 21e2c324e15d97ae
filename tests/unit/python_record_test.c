#include "record/parse/python/python_record.h"

#include "payload_rig.h"
#include "record/parse/python/pickle.h"

/* {"msg": "hi", and then whatever follows */
#define START "}(U\003msgU\002hi"
#define END "U\004lastK\001u."

static void set_up(void)
{
    rig_open(PAYLOAD_PICKLE);
}

/* One dict, as Python pickles it in protocols 1 and 4. */
static struct slice sample(int which)
{
    struct slice samples[] = {
        SLICE("}(X\004\000\000\000nameX\004\000\000\000shopX\003\000\000\000msgX\002\000\000\000noX"
              "\011\000\000\000levelnameX\005\000\000\000ERRORX\007\000\000\000levelnoK(X\010\000"
              "\000\000exc_textX\005\000\000\000TraceX\006\000\000\000linenoK\003X\007\000\000\000c"
              "reatedGA\332i\357o\320\000\000X\007\000\000\000processK\007X\001\000\000\000a]q\000("
              "K\001(J\376\377\377\377NteX\001\000\000\000b}(X\001\000\000\000ch\000K\001G\?\271"
              "\231\231\231\231\231\232uX\002\000\000\000onI01\nX\005\000\000\000pricecdecimal\nDec"
              "imal\n(X\004\000\000\0009.50tRX\004\000\000\000tagsc__builtin__\nset\n(]X\001\000"
              "\000\000xatRX\003\000\000\000rawc_codecs\nencode\nq\001(X\002\000\000\000\303\274X"
              "\006\000\000\000latin1q\002tRX\003\000\000\000daycdatetime\ndate\n(h\001(X\005\000"
              "\000\000\007\303\252\003\004h\002tRtRX\003\000\000\000objccopy_reg\n_reconstructor\n"
              "(cargparse\nNamespace\nc__builtin__\nobject\nNtR}X\001\000\000\000kK\001sbX\003\000"
              "\000\000bigL-1099511627776L\nu."),
        SLICE("\200\004\225\037\001\000\000\000\000\000\000}(\214\004name\214\004shop\214\003msg"
              "\214\002no\214\011levelname\214\005ERROR\214\007levelnoK(\214\010exc_text\214\005Tra"
              "ce\214\006linenoK\003\214\007createdGA\332i\357o\320\000\000\214\007processK\007\214"
              "\001a]\224(K\001J\376\377\377\377N\206e\214\001b}(\214\001ch\000K\001G\?\271\231\231"
              "\231\231\231\232u\214\002on\210\214\005price\214\007decimal\214\007Decimal\223\214"
              "\0049.50\205R\214\004tags\217(\214\001x\220\214\003rawC\001\374\214\003day\214\010da"
              "tetime\214\004date\223C\004\007\352\003\004\205R\214\003obj\214\010argparse\214\011N"
              "amespace\223)\201}\214\001kK\001sb\214\003big\212\006\000\000\000\000\000\377u.")};
    return samples[which];
}

START_TEST(attributes_and_extras_are_read)
{
    assert_slice(
        rig_show(rig_parse(sample(_i))),
        "2026-03-04T05:06:07.250000Z|err|peer|shop|7|no\nTrace|{\"a\":[1,[-2,null]],\"b.c\":[1,[-2,"
        "null]],\"b.1\":0.1,\"on\":true,\"price\":\"9.50\",\"tags\":[\"x\"],\"raw\":\"\\\\xfc\","
        "\"day\":\"2026-03-04\",\"obj\":\"<argparse.Namespace>\",\"big\":-1099511627776}");
}
END_TEST

START_TEST(any_damage_still_gives_valid_json)
{
    rig_mutate(sample(_i), 10000);
}
END_TEST

START_TEST(a_cut_frame_keeps_what_it_has)
{
    struct frame frame = {SLICE("}(U\004nameU\004shopU\003msgX\377\000\000\000long te"), true};
    assert_slice(rig_show(rig_parse_frame(frame)),
                 "|notice|peer|shop||long te|{\"truncated\":true}");
    ck_assert(rig_parse_frame(frame).has_unread_fields);
}
END_TEST

START_TEST(attributes_that_say_something_more_are_kept)
{
    struct slice bytes = SLICE(START "U\004args]K\007aU\011levelnameU\005ERRORU\007messageU\001x"
                                     "U\007processJ\377\377\377\377U\010exc_infoNu.");
    assert_slice(rig_show(rig_parse(bytes)),
                 "|err|peer|||hi|{\"args\":[7],\"message\":\"x\",\"process\":-1}");
}
END_TEST

START_TEST(an_unreadable_pickle_is_the_message)
{
    assert_slice(rig_show(rig_parse(SLICE("not a pickle"))), "|notice|peer|||not a pickle|{}");
    assert_slice(rig_show(rig_parse(SLICE(START "\377"))),
                 "|notice|peer|||hi|{\"truncated\":true}");
}
END_TEST

START_TEST(a_call_is_only_named)
{
    assert_slice(rig_show(rig_parse(SLICE(START "U\001acos\ngetpid\n)R" END))),
                 "|notice|peer|||hi|{\"a\":\"<os.getpid>\",\"last\":1}");
}
END_TEST

START_TEST(a_container_that_holds_itself_ends)
{
    assert_slice(rig_show(rig_parse(SLICE(START "U\001a]q\000h\000aU\001b}q\001U\001ch\001s" END))),
                 "|notice|peer|||hi|{\"a\":[\"<list>\"],\"b.c\":\"<dict>\",\"last\":1}");
}
END_TEST

START_TEST(repeated_references_cost_only_their_own_value)
{
    static const char *const doublings[] = {"0(h\001h\001tq\001", "0}(K\001h\001K\002h\001uq\001"};
    buffer_append(&rig.input, SLICE(START "U\001aNq\001"));
    rig_repeat(slice_from_text(doublings[_i]), 30);
    buffer_append(&rig.input, SLICE(END));
    assert_slice(rig_show(rig_parse(buffer_slice(&rig.input))),
                 "|notice|peer|||hi|{\"a\":\"<too large>\",\"last\":1}");
}
END_TEST

START_TEST(deep_nesting_is_cut_short)
{
    buffer_append(&rig.input, SLICE(START "U\001aN"));
    rig_repeat(SLICE("\x85"), 10000);
    buffer_append(&rig.input, SLICE(END));
    rig_show(rig_parse(buffer_slice(&rig.input)));
    assert_contains(buffer_text(&rig.shown), "[[\"<list>\"]]");
    assert_contains(buffer_text(&rig.shown), "\"last\":1");
}
END_TEST

START_TEST(too_many_values_do_not_cost_the_message)
{
    static const char *const steps[] = {"N", "(", "\x94", "Na", "h\001a"};
    buffer_append(&rig.input, SLICE(START "U\001a]q\001"));
    rig_repeat(slice_from_text(steps[_i]), 2 * PICKLE_MOST_VALUES);
    struct record record = rig_parse(buffer_slice(&rig.input));
    assert_slice(record.message, "hi");
    assert_slice(record.fields[record.field_count - 1].key, "truncated");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, rig_close);
    tcase_add_loop_test(tests, attributes_and_extras_are_read, 0, 2);
    tcase_add_loop_test(tests, any_damage_still_gives_valid_json, 0, 2);
    tcase_add_test(tests, a_cut_frame_keeps_what_it_has);
    tcase_add_test(tests, attributes_that_say_something_more_are_kept);
    tcase_add_test(tests, an_unreadable_pickle_is_the_message);
    tcase_add_test(tests, a_call_is_only_named);
    tcase_add_test(tests, a_container_that_holds_itself_ends);
    tcase_add_loop_test(tests, repeated_references_cost_only_their_own_value, 0, 2);
    tcase_add_test(tests, deep_nesting_is_cut_short);
    tcase_add_loop_test(tests, too_many_values_do_not_cost_the_message, 0, 5);
}
