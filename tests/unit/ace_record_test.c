#include "record/parse/ace_record.h"

#include "payload_rig.h"

/* As ACE 7.0.8 sent it, with padding that was never initialised. */
#define LITTLE                                                                                     \
    SLICE("\x01\x31\x9b\x5b\x1f\0\0\0\x08\0\0\0\x0c\x3d\0\0\xfc\x35\x36\x6b\0\0\0\0"               \
          "\x12\x03\x08\0\x07\0\0\0hello\n\0")
#define BIG                                                                                        \
    SLICE("\0\x31\x9b\x5b\0\0\0\x1f\0\0\0\x08\0\0\x3d\x0c\0\0\0\0\x6b\x36\x35\xfc"                 \
          "\0\x08\x03\x12\0\0\0\x07hello\n\0")
#define SHOWN "2026-12-31T11:01:16.525074Z|info|peer||15628|"

enum { PRIORITY_AT = 8, SECONDS_TOP_AT = 23, TEXT_AT = 32 };

static void set_up(void)
{
    rig_open(PAYLOAD_ACE);
}

START_TEST(both_byte_orders_give_the_same_record)
{
    assert_slice(rig_show(rig_parse(LITTLE)), SHOWN "hello|{}");
    assert_slice(rig_show(rig_parse(BIG)), SHOWN "hello|{}");
}
END_TEST

START_TEST(a_cut_frame_keeps_what_it_has)
{
    struct frame frame = {slice_head(LITTLE, TEXT_AT + 3), true};
    assert_slice(rig_show(rig_parse_frame(frame)), SHOWN "hel|{\"truncated\":true}");
    assert_slice(rig_parse(slice_head(LITTLE, 2)).message, "\x01\x31");
}
END_TEST

START_TEST(a_priority_or_time_that_makes_no_sense_is_not_used)
{
    buffer_append(&rig.input, LITTLE);
    rig.input.data[PRIORITY_AT] = 3;
    rig.input.data[SECONDS_TOP_AT] = 0x7f;
    assert_slice(
        rig_show(rig_parse(buffer_slice(&rig.input))),
        "|notice|peer||15628|hello|{\"priority\":3,\"time\":\"9151314444615562748.525074\"}");
}
END_TEST

START_TEST(the_text_is_in_the_encoding_of_the_input)
{
    buffer_append(&rig.input, LITTLE);
    rig.input.data[TEXT_AT + 1] = '\xe9';
    rig.origin.encoding = SLICE("ISO-8859-1");
    assert_slice(rig_parse(buffer_slice(&rig.input)).message, "héllo");
}
END_TEST

START_TEST(any_damage_still_gives_valid_json)
{
    rig_mutate(LITTLE, 2000);
    rig_mutate(BIG, 2000);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, rig_close);
    tcase_add_test(tests, both_byte_orders_give_the_same_record);
    tcase_add_test(tests, a_cut_frame_keeps_what_it_has);
    tcase_add_test(tests, a_priority_or_time_that_makes_no_sense_is_not_used);
    tcase_add_test(tests, the_text_is_in_the_encoding_of_the_input);
    tcase_add_test(tests, any_damage_still_gives_valid_json);
}
