#include "input/text_framing.h"

#include "base/loss.h"
#include "unit.h"

enum { LIMIT = 24 };

#define FULL "<1>456789012345678901234" /* LIMIT bytes */

/* Writes each frame as [bytes], with ! after one that is marked as cut. */
static void describe(const struct batch_builder *built, struct buffer *out)
{
    struct batch batch = {.body.rest = slice_after(buffer_slice(&built->bytes), BATCH_HEADER_SIZE)};
    struct origin origin;
    struct frame frame;
    uint64_t position;
    while (batch_next_run(&batch, &origin)) {
        while (batch_next_frame(&batch, &frame, &position)) {
            buffer_append_byte(out, '[');
            buffer_append(out, frame.bytes);
            buffer_append(out, frame.cut ? SLICE("]!") : SLICE("]"));
        }
    }
}

/* Feeds a stream in reads of 1 to `longest_read` bytes, or in one if that is 0, and ends it. */
static struct buffer frames_of(struct slice stream, uint32_t longest_read)
{
    struct batch_builder batch = {0};
    struct frame_output output = {.batch = &batch, .limit = LIMIT};
    struct text_framing framing = {0};
    struct buffer held = {0};
    batch_begin_run(&batch, &(struct origin){0});
    while (stream.length) {
        struct slice read =
            longest_read ? slice_head(stream, 1 + unit_random(longest_read)) : stream;
        stream = slice_after(stream, read.length);
        buffer_append(&held, read);
        buffer_drop_front(&held, text_framing_cut(&framing, buffer_slice(&held), &output));
        if (held.length > 2 * LIMIT)
            ck_abort_msg("%zu bytes are held back", held.length);
    }
    if (held.length)
        text_framing_finish(&framing, buffer_slice(&held), &output);
    batch_end_run(&batch);

    struct buffer frames = {0};
    describe(&batch, &frames);
    buffer_free(&held);
    buffer_free(&batch.bytes);
    return frames;
}

static void expect_frames(struct slice stream, struct slice expected)
{
    for (uint32_t longest_read = 0; longest_read < 4; longest_read++) {
        struct buffer frames = frames_of(stream, longest_read);
        ck_assert_msg(slice_equals(buffer_slice(&frames), expected),
                      "reads of up to %u gave %s, not %.*s", longest_read, buffer_text(&frames),
                      SLICE_PRINTF(expected));
        buffer_free(&frames);
    }
}

#define EXPECT(stream, frames) expect_frames(SLICE(stream), SLICE(frames))

START_TEST(lines_end_in_lf_or_crlf_and_empty_ones_are_no_records)
{
    EXPECT("one\ntwo\n", "[one][two]");
    EXPECT("one\r\ntwo\r\n", "[one][two]");
    EXPECT("\n\r\none\n\n\r\ntwo\n", "[one][two]");
    EXPECT("one\nt\0w\ro\n", "[one][t\0w\ro]");
}
END_TEST

START_TEST(frames_that_end_in_nul_may_hold_newlines)
{
    EXPECT("<1>one\0<1>two\nlines\0", "[<1>one][<1>two\nlines]");
    EXPECT("<1>one\n\0<1>two\n\0", "[<1>one][<1>two]");
    EXPECT("<1>one\nmore\0<1>two\nlines\0", "[<1>one][more][<1>two\nlines]");
}
END_TEST

START_TEST(counted_frames_may_hold_anything)
{
    EXPECT("6 <1>one8 <1>t\nw\0o", "[<1>one][<1>t\nw\0o]");
    EXPECT("6 <1>one\n6 <1>two\r\n", "[<1>one][<1>two]");
    EXPECT("6 <1>oneplain\n6 <1>two", "[<1>one][plain][<1>two]");
}
END_TEST

START_TEST(only_digits_a_space_and_a_bracket_are_a_count)
{
    EXPECT("25 parcels left\n", "[25 parcels left]");
    EXPECT("25\n", "[25]");
    EXPECT("0 <1>a\n", "[0 <1>a]");
    EXPECT("1234567890123456789 <1>\n", "[1234567890123456789 <1>]");
    EXPECT("line\n3 <4 is true\n", "[line][3 <4 is true]");
}
END_TEST

START_TEST(an_unended_last_frame_is_a_record)
{
    EXPECT("one\ntwo", "[one][two]");
    EXPECT("one\r\ntwo\r", "[one][two]");
    EXPECT("25 ", "[25 ]");
    EXPECT("20 <1>short", "[<1>short]!");
}
END_TEST

START_TEST(a_frame_of_the_limit_is_whole)
{
    EXPECT(FULL "\n" FULL "\r\n" FULL, "[" FULL "][" FULL "][" FULL "]");
    EXPECT("24 " FULL, "[" FULL "]");
}
END_TEST

START_TEST(the_tail_of_an_oversize_frame_is_no_record)
{
    EXPECT(FULL "x\nnext\n", "[" FULL "]![next]");
    EXPECT(FULL FULL FULL "\r\nnext\n", "[" FULL "]![next]");
    EXPECT("<1>a\0" FULL "tail\nmore\0<1>b\0", "[<1>a][" FULL "]![<1>b]");
    EXPECT("32 " FULL "\n4 <1>x\n4 <1>b", "[" FULL "]![<1>b]");
    EXPECT("999999999999 " FULL FULL, "[" FULL "]!");
    EXPECT(FULL "x", "[" FULL "]!");
}
END_TEST

START_TEST(a_cut_never_splits_a_character)
{
    EXPECT("1234567890123456789012€\n", "[1234567890123456789012]!");
}
END_TEST

START_TEST(each_cut_is_counted_once)
{
    struct buffer frames = frames_of(SLICE("72 " FULL FULL FULL "9 <1>"), 1);
    ck_assert_uint_eq(loss_total(LOSS_OVERSIZE), 1);
    ck_assert_uint_eq(loss_total(LOSS_UNFINISHED), 1);
    buffer_free(&frames);
}
END_TEST

START_TEST(any_split_gives_the_same_frames)
{
    const struct slice pieces[] = {SLICE("\n"),  SLICE("\r\n"), SLICE("\0"),   SLICE("\r"),
                                   SLICE("<1>"), SLICE("5 <"),  SLICE("30 <"), SLICE("7"),
                                   SLICE(" "),   SLICE("text"), SLICE("€"),    SLICE(FULL)};
    for (int round = 0; round < 5000; round++) {
        struct buffer stream = {0};
        for (uint32_t left = 1 + unit_random(30); left; left--)
            buffer_append(&stream, pieces[unit_random(COUNT_OF(pieces))]);
        struct buffer whole = frames_of(buffer_slice(&stream), 0);
        struct buffer split = frames_of(buffer_slice(&stream), 1 + unit_random(40));
        ck_assert_msg(slice_equals(buffer_slice(&whole), buffer_slice(&split)),
                      "round %d gave %s, not %s", round, buffer_text(&split), buffer_text(&whole));
        buffer_free(&split);
        buffer_free(&whole);
        buffer_free(&stream);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, lines_end_in_lf_or_crlf_and_empty_ones_are_no_records);
    tcase_add_test(tests, frames_that_end_in_nul_may_hold_newlines);
    tcase_add_test(tests, counted_frames_may_hold_anything);
    tcase_add_test(tests, only_digits_a_space_and_a_bracket_are_a_count);
    tcase_add_test(tests, an_unended_last_frame_is_a_record);
    tcase_add_test(tests, a_frame_of_the_limit_is_whole);
    tcase_add_test(tests, the_tail_of_an_oversize_frame_is_no_record);
    tcase_add_test(tests, a_cut_never_splits_a_character);
    tcase_add_test(tests, each_cut_is_counted_once);
    tcase_add_test(tests, any_split_gives_the_same_frames);
}
