#include "input/stream/text_framing.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/loss.h"
#include "base/memory.h"
#include "unit.h"

enum { LIMIT = 24 };

static size_t limit;
static enum stream_state between_reads;
static enum stream_state ending;

static void set_up(void)
{
    limit = LIMIT;
    between_reads = STREAM_FLOWING;
    ending = STREAM_CLOSED;
}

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
    struct frame_output output = {.batch = &batch, .limit = limit, .state = between_reads};
    struct text_framing framing = {0};
    struct buffer held = {0};
    batch_begin_run(&batch, &(struct origin){0});
    while (stream.length) {
        struct slice read =
            longest_read ? slice_head(stream, 1 + unit_random(longest_read)) : stream;
        stream = slice_after(stream, read.length);
        buffer_append(&held, read);
        buffer_drop_front(&held, text_framing_cut(&framing, buffer_slice(&held), &output));
        if (framing.credit > 0 && held.length > 3 * limit)
            ck_abort_msg("%zu bytes are held back", held.length);
    }
    output.state = ending;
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
    EXPECT("<1>one\nmore\0<1>two\nlines\0", "[<1>one\nmore][<1>two\nlines]");
}
END_TEST

START_TEST(counted_frames_may_hold_anything)
{
    EXPECT("6 <1>one8 <1>t\nw\0o", "[<1>one][<1>t\nw\0o]");
    EXPECT("6 <1>one\n6 <1>two\r\n", "[<1>one][<1>two]");
    EXPECT("6 <1>one<1>plain\n6 <1>two", "[<1>one][<1>plain][<1>two]");
    EXPECT("13 <1>a\n6 <2>two6 <1>end", "[<1>a\n6 <2>two][<1>end]");
    EXPECT("7 {\"a\":1}7 {\"a\":2}", "[{\"a\":1}][{\"a\":2}]");
    EXPECT("\xef\xbb\xbf"
           "6 <1>one6 <1>two",
           "[<1>one][<1>two]");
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

START_TEST(an_unended_last_frame_is_cut_unless_the_sender_hung_up)
{
    ending = STREAM_BROKEN;
    EXPECT("one\ntwo", "[one][two]!");
    EXPECT("<1>one\0<1>two\nli", "[<1>one][<1>two\nli]!");
    EXPECT("6 <1>one9 <1>t\nw", "[<1>one][<1>t\nw]!");
    EXPECT("one\n", "[one]");
}
END_TEST

START_TEST(a_wrong_count_costs_no_other_record)
{
    EXPECT("6 <1>one4 <1>two6 <1>end", "[<1>one][<1>two][<1>end]");
    EXPECT("6 <1>one20 <1>n=176 <1>end", "[<1>one][<1>n=17]![<1>end]");
    EXPECT("6 <1>one6 <1>two5 plain6 <1>end", "[<1>one][<1>two][5 plain][<1>end]");
    EXPECT("4 <1>one6 <1>two", "[<1>one][<1>two]");
    EXPECT("17 <1>a\n18 <1>b\n19 <1>c\n", "[17 <1>a][18 <1>b][19 <1>c]");
    EXPECT("1798790000 <1>a\nb\n", "[1798790000 <1>a][b]");
}
END_TEST

START_TEST(line_ends_may_change)
{
    EXPECT("<1>a\0<1>b\n<1>c\r\n<1>d\0<1>e\0<1>f\n", "[<1>a][<1>b][<1>c][<1>d][<1>e][<1>f]");
    EXPECT("junk\n{\"a\":1}\0{\"a\":2}\0", "[junk][{\"a\":1}][{\"a\":2}]");
    EXPECT("a\0b\nc\nd\n", "[a][b][c][d]");
    EXPECT("one\rtwo\rthree\r", "[one][two][three]");
    EXPECT("10%\r20%\ndone\n", "[10%\r20%][done]");
    EXPECT("one\0two\nlines\0", "[one][two\nlines]");
}
END_TEST

START_TEST(records_with_nothing_between_them_are_parted)
{
    EXPECT("{\"a\":{}}{\"b\":1}{\"c\":2}{\"d\":3}{\"e\":4}",
           "[{\"a\":{}}][{\"b\":1}][{\"c\":2}][{\"d\":3}][{\"e\":4}]");
    limit = MIB;
    EXPECT("<1>Mar  4 05:06:07 a <2> b<1>Mar 14 05:06:07 c<1>1 2026-03-04 d",
           "[<1>Mar  4 05:06:07 a <2> b][<1>Mar 14 05:06:07 c][<1>1 2026-03-04 d]");
    EXPECT("<1>a <1>Mar  4 05:06:07 b\n", "[<1>a <1>Mar  4 05:06:07 b]");
}
END_TEST

START_TEST(the_dated_headers_of_devices_part_records_too)
{
    limit = MIB;
#define EXPECT_PARTED(record) EXPECT(record record record, "[" record "][" record "][" record "]")
    EXPECT_PARTED("<189>12: *Jan  4 05:06:07.250: %SYS-5-CONFIG_I: one");
    EXPECT_PARTED("<189>12: sw-1: 000123: .Jan  4 2027 05:06:07 UTC: %SYS-5-CONFIG_I: one");
    EXPECT_PARTED("<189>: 2027 Jan  4 05:06:07 UTC: %ETHPORT-5-IF_UP: one");
    EXPECT_PARTED("<166>Jan 04 2027 05:06:07: %ASA-6-302013: one");
    EXPECT_PARTED("<189>date=2027-01-04 time=05:06:07 devname=\"a\" logid=\"1\"");
    EXPECT_PARTED("<189>date=2027-01-04 time=05:06:07 msg=\"\"");
    EXPECT("<1>a<2>3: b<4>date=c", "[<1>a<2>3: b<4>date=c]");
    EXPECT("<1>a=\"<1>date=2027-01-04 b\" {\"c\":\"<1>2: Jan  4 05:06:07 d\"}",
           "[<1>a=\"<1>date=2027-01-04 b\" {\"c\":\"<1>2: Jan  4 05:06:07 d\"}]");
}
END_TEST

START_TEST(json_objects_end_at_their_own_brace)
{
    EXPECT("{\"a\":\"}{\"}{\"b\":\"\\\"}{\"}\n", "[{\"a\":\"}{\"}][{\"b\":\"\\\"}{\"}]");
    EXPECT("{\"a\":1}{ \"b\":2}\n{\"c\":3}{\"d\":4}\n",
           "[{\"a\":1}][{ \"b\":2}][{\"c\":3}][{\"d\":4}]");
    EXPECT("{\"a\":1}{\"b\":{}{\"c\":3}", "[{\"a\":1}][{\"b\":{}][{\"c\":3}]");
    EXPECT("{\"a\":1}{\"b\":\"x}{\"c\":3}", "[{\"a\":1}][{\"b\":\"x}][{\"c\":3}]");
    EXPECT("{a}{b} text\n{\"a\":1} and {\"b\":2}\n", "[{a}{b} text][{\"a\":1} and {\"b\":2}]");
}
END_TEST

START_TEST(a_silence_inside_a_json_object_does_not_end_it)
{
    between_reads = STREAM_SILENT;
    EXPECT("{\"a\":1}{\"b\":{\"c\":2},\"d\":3}", "[{\"a\":1}][{\"b\":{\"c\":2},\"d\":3}]");
}
END_TEST

/* Each | in the stream stands for a silence. */
static void expect_with_silences(const char *stream, const char *expected)
{
    struct batch_builder batch = {0};
    struct frame_output output = {.batch = &batch, .limit = limit, .state = STREAM_SILENT};
    struct text_framing framing = {0};
    struct buffer text = {0};
    batch_begin_run(&batch, &(struct origin){0});
    for (const char *end; *stream; stream = end + 1) {
        end = strchr(stream, '|');
        buffer_append(&text, slice_between(stream, end));
        buffer_drop_front(&text, text_framing_cut(&framing, buffer_slice(&text), &output));
    }
    batch_end_run(&batch);
    ck_assert_uint_eq(text.length, 0);
    describe(&batch, &text);
    ck_assert_str_eq(buffer_text(&text), expected);
    buffer_free(&text);
    buffer_free(&batch.bytes);
}

START_TEST(a_json_object_that_was_cut_short_spoils_none_after_a_silence)
{
    expect_with_silences("{\"a\":1}|{\"b\":\"x|{\"c\":3}|", "[{\"a\":1}][{\"b\":\"x][{\"c\":3}]");
    expect_with_silences("{\"a\":1}|{\"b\":2|{\"c\":3}|", "[{\"a\":1}][{\"b\":2][{\"c\":3}]");
    expect_with_silences("{\"a\":1}|{\"b\":|{\"c\":3}}|", "[{\"a\":1}][{\"b\":{\"c\":3}}]");
    expect_with_silences("{\"a\":1}|{\"b\":\"x|{\"}|", "[{\"a\":1}][{\"b\":\"x{\"}]");
}
END_TEST

#define EXPECT_WHOLE(trace) EXPECT("<11>a\n" trace "\n<14>b\n", "[<11>a\n" trace "][<14>b]")
#define EXPECT_TRACE(trace)                                                                        \
    EXPECT("<11>failed\n" trace "\nplain words\n<14>next\n",                                       \
           "[<11>failed\n" trace "][plain words][<14>next]")

START_TEST(a_stack_trace_belongs_to_the_syslog_line_before_it)
{
    limit = MIB;
    between_reads = _i ? STREAM_PAUSED : STREAM_FLOWING;
    EXPECT_TRACE("org.shop.Cart$Empty: none\n\tat a.B.c(B.java:1)\nCaused by: x\ny\n\t... 3 more");
    EXPECT_WHOLE(
        "Traceback (most recent call last):\n  File \"a.py\", line 1\n    f()\nKeyError: 1"
        "\n\nDuring handling of the above exception, another exception occurred:\n\n"
        "Traceback (most recent call last):\n  File \"a.py\", line 3\nshop.Gone: two\nlines");
    EXPECT_TRACE("panic: nil map\n[signal SIGSEGV: x]\n\ngoroutine 1 [running]:\nmain.(*T).f(0x1)\n"
                 "\t/a.go:5 +0x1d\nmain.main()\n\t/a.go:9\nexit status 2");
    EXPECT_TRACE("System.Data.SqlException (0x80131904): lost\n ---> System.Exception: x\n"
                 "   at A.B()\n   --- End of inner exception stack trace ---\n"
                 "--- End of stack trace from previous location ---\n   at C.D()");
    EXPECT_TRACE("Error: gone\n    at f (/a.js:1:2) {\n  code: 'E'\n}");
    EXPECT_TRACE("TypeError [ERR_INVALID_ARG]: bad\n    at f (/a.js:1:2)");
    EXPECT_TRACE("a.rb:5:in `pay': no (RuntimeError)\n\tfrom a.rb:9:in `<main>'");
    EXPECT_TRACE("NoMethodError (undefined x):\n\napp/a.rb:5:in 'A#b'\nlib/c.rb:1:in 'd'");
    EXPECT_TRACE("java.lang.AssertionError: \nExpected: 1\n     but: 2\n\tat a.B.c(B.java:1)");
    EXPECT_TRACE("/a.js:3\n  throw e\n  ^\n\nError: x\n    at f (/a.js:3:1)\n\nNode.js v20.1.0");
    EXPECT_TRACE("main.pay\n\t/a.go:5\nruntime.main\n\t/proc.go:250\ncreated by main.f\n\t/a.go:1");
    EXPECT_TRACE("thread 'main' panicked at a.rs:2:5:\nno\nstack backtrace:\n   0: main");
    EXPECT_TRACE("Stack trace:\n#0 /a.php(3): f()\n#1 {main}\n  thrown in /a.php on line 2");
    EXPECT_TRACE("** (RuntimeError) no\n    (shop 0.1.0) lib/a.ex:5: A.pay/1");
    EXPECT("<11>a\nKeyError: two\nlines\0<14>b\0", "[<11>a\nKeyError: two\nlines][<14>b]");
    EXPECT("<11>a\r\n\tat b\r\n\tat c", "[<11>a\n\tat b\n\tat c]");
    EXPECT("<11>a\nwww.example.org\n<11>b\n 2026-03-04 05:06:07 c\n<11>d\n{\"e\":1}\n",
           "[<11>a][www.example.org][<11>b][ 2026-03-04 05:06:07 c][<11>d][{\"e\":1}]");
    EXPECT("<11>a\n  step 2\n<11>b\nError: c\nError: d\n",
           "[<11>a][  step 2][<11>b][Error: c][Error: d]");
    EXPECT("<11>a\nb\n\nc\ngoroutine 5 ended\ncreated by ann\n#1 wins\n",
           "[<11>a][b][c][goroutine 5 ended][created by ann][#1 wins]");
    EXPECT("<html>\n  <body>\n", "[<html>][  <body>]");
    limit = LIMIT;
    EXPECT("<11>a\n\tat 123456789\n\tat 123456789\n", "[<11>a\n\tat 123456789][\tat 123456789]");
}
END_TEST

/* The lines before it bring the framing onto its fast path. */
#define EXPECT_PLAIN(record)                                                                       \
    EXPECT("a\nb\nc\nd\ne\n" record "\nINFO: f\ng\n\tat h\n",                                      \
           "[a][b][c][d][e][" record "][INFO: f][g\n\tat h]")

START_TEST(a_stack_trace_belongs_to_a_line_with_no_priority_too)
{
    limit = MIB;
    EXPECT(
        "a\nb\nc\nd\ne\n2026-03-04 05:06:07 ERROR f\na.b.Gone: x\n\tat g\nMar  4 05:06:07 h i:\n"
        "Error: j\n    at k\nMar 04, 2026 5:06:07 AM a.B c\nSEVERE: no\na.b.Gone\n\tat d\n\n"
        "Mar 04, 2026 5:06:08 AM a.B c\nINFO: yes\nINFO: alone\n",
        "[a][b][c][d][e][2026-03-04 05:06:07 ERROR f\na.b.Gone: x\n\tat g][Mar  4 05:06:07 h i:\n"
        "Error: j\n    at k][Mar 04, 2026 5:06:07 AM a.B c\nSEVERE: no\na.b.Gone\n\tat d]"
        "[Mar 04, 2026 5:06:08 AM a.B c\nINFO: yes][INFO: alone]");
    EXPECT_PLAIN("ERROR:root:no\nTraceback (most recent call last):\n  File \"a\"\nKeyError: 1");
    EXPECT_PLAIN("java.io.IOException: gone\n\tat a.B.c(B.java:1)");
    EXPECT_PLAIN("panic: no\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:9");
    EXPECT("{\"a\":1}\n\tat b\n", "[{\"a\":1}][\tat b]");
}
END_TEST

START_TEST(a_clock_or_a_level_starts_a_record_as_a_date_does)
{
    limit = MIB;
#define JAVA_TRACE "\njava.lang.IllegalStateException: x\n\tat a.B.c(B.java:1)"
    EXPECT_PLAIN("05:06:07.250 [main] ERROR c.s.Cart - failed" JAVA_TRACE);
    EXPECT_PLAIN("ERROR [main] 2027-01-04 05:06:07,250 D.java:9 - failed" JAVA_TRACE);
    EXPECT_PLAIN("[ERROR] failed" JAVA_TRACE);
    EXPECT_PLAIN("[ warn ] failed" JAVA_TRACE);
    EXPECT_PLAIN("ERROR: failed" JAVA_TRACE);
    EXPECT_PLAIN("250 [main] ERROR c.s.Cart - failed" JAVA_TRACE);
    EXPECT_PLAIN("[05:06:07 ERR] failed\nSystem.IO.IOException: x\n   at A.B()");
    EXPECT_PLAIN("[ERROR] failed\nError: two\nlines\n    at f (a.js:1:2)");
    EXPECT("[ERROR] a" JAVA_TRACE "\n[WARN] b" JAVA_TRACE "\n[05:06:07 ERR] c\n\tat d\n",
           "[[ERROR] a" JAVA_TRACE "][[WARN] b" JAVA_TRACE "][[05:06:07 ERR] c\n\tat d]");
    EXPECT("[ERROR] a\nError: b\n[INFO] c\n", "[[ERROR] a][Error: b][[INFO] c]");
    EXPECT("WARNING: a\nError: b\n  c\n", "[WARNING: a][Error: b][  c]");
    EXPECT("Error in a\na.b.Gone\nan ERROR b\na.b.Gone\n[c] d\na.b.Gone\n",
           "[Error in a][a.b.Gone][an ERROR b][a.b.Gone][[c] d][a.b.Gone]");
}
END_TEST

START_TEST(traces_keep_their_headings_and_their_closing_lines)
{
    limit = MIB;
#define EXPECT_ONE(record)                                                                         \
    EXPECT("a\nb\nc\nd\ne\n" record "\nf\n", "[a][b][c][d][e][" record "][f]")
    EXPECT_ONE("[2027-01-04 05:06:07] production.ERROR: x {\"exception\":\"[object] (E at /a:3)\n"
               "[stacktrace]\n#0 /a.php(3): f()\n#1 {main}\n\n"
               "[previous exception] [object] (F at /a:1)\n[stacktrace]\n#0 {main}\n\"} ");
    EXPECT_ONE("fail: Shop.Cart[0]\n      Pay failed\n      System.Exception: x\n"
               "         at A.B()");
    EXPECT_ONE("05:06:07 info: Shop.Cart[14]\n      2027-01-04 05:06:07 is the deadline");
    EXPECT_ONE("2027-01-04T05:06:07.250Z\tERROR\ta/main.go:9\tfailed\nmain.main\n\t/a/main.go:9\n"
               "runtime.main\n\t/proc.go:250");
    EXPECT_TRACE("System.Data.SqlException (0x80131904): lost\n   at A.B()\n"
                 "ClientConnectionId:0000\nError Number:18456,State:1,Class:14");
    EXPECT("info: A[0]\n      b\ninfo: A[0]\n      c\ninfo: d\n      e\n",
           "[info: A[0]\n      b][info: A[0]\n      c][info: d][      e]");
    EXPECT("<11>a\n\tat b\nfail: A[0]\n      at c\n", "[<11>a\n\tat b][fail: A[0]\n      at c]");
    EXPECT("05:06:07 a.go:9 b\nwww.example.org\nc\n", "[05:06:07 a.go:9 b][www.example.org][c]");
    EXPECT("a\n\tat b\nError Number: 5\n\"}\n", "[a\n\tat b][Error Number: 5][\"}]");
}
END_TEST

START_TEST(an_indented_json_object_is_one_record_if_it_is_sound)
{
    limit = MIB;
#define OBJECT "{\n  \"a\": [\n\n    {\n      \"b\": \"}\"\n    }\n  ],\n\t\"c\": 1\n}"
    EXPECT_PLAIN(OBJECT);
    EXPECT("<1>a\n" OBJECT "\n{\"d\":2}\n" OBJECT, "[<1>a][" OBJECT "][{\"d\":2}][" OBJECT "]");
    EXPECT("{\r\n    \"a\":  1\r\n}\r\n  b\r\n", "[{\n    \"a\":  1\n}][  b]");
    EXPECT("{\n  \"a\": 1,\n" OBJECT "\n", "[{][  \"a\": 1,][" OBJECT "]");
    EXPECT("{\n  \"a\": 1,\n<1>b\n}\n", "[{][  \"a\": 1,][<1>b][}]");
    EXPECT("{\n  \"a\": \"cu{\n  \"b\": 2\n}\nc\n", "[{][  \"a\": \"cu{][  \"b\": 2][}][c]");
    EXPECT("{\n  \"a\": {\n  \"b\": 2\n}\nc\n", "[{][  \"a\": {][  \"b\": 2][}][c]");
    EXPECT("{\n  one\n  two\n}\n{\n}\n{\n  end", "[{][  one][  two][}][{][}][{][  end]");
    limit = LIMIT;
    EXPECT("{\n  \"a\": 12345,\n  \"b\": 12345\n}\n", "[{][  \"a\": 12345,][  \"b\": 12345][}]");
}
END_TEST

static bool is_held_after(struct text_framing *framing, struct slice read)
{
    struct batch_builder batch = {0};
    struct frame_output output = {.batch = &batch, .limit = MIB};
    batch_begin_run(&batch, &(struct origin){0});
    text_framing_cut(framing, read, &output);
    bool is_held = framing->trace.held.length;
    trace_joiner_close(&framing->trace, &output);
    buffer_free(&batch.bytes);
    return is_held;
}

START_TEST(a_record_waits_only_where_a_trace_is_likely)
{
    struct text_framing framing = {0};
    ck_assert(is_held_after(&framing, SLICE("<14>first\n")));
    ck_assert(!is_held_after(&framing, SLICE("plain\n")));
    ck_assert(!is_held_after(&framing, SLICE("<14>fine\n")));
    ck_assert(is_held_after(&framing, SLICE("<11>failed\n")));
    ck_assert(is_held_after(&framing, SLICE("<14>caught an exception\n")));
    ck_assert(is_held_after(&framing, SLICE("info: Shop.Cart[0]\n")));
    ck_assert(!is_held_after(&framing, SLICE("info: read items[0]\n")));
    ck_assert(is_held_after(&framing, SLICE("{\n")));
    ck_assert(!is_held_after(&framing, SLICE("{\n  \"Error\": 1\n}\n")));
    ck_assert(!is_held_after(&framing, SLICE("<11>failed\n<14>fine\n")));
    ck_assert(!is_held_after(&framing, SLICE("\tat a trace that came late\n")));
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(is_held_after(&framing, SLICE("<14>fine\n")), i < 16);
}
END_TEST

START_TEST(text_that_looks_like_framing_stays_in_its_record)
{
    EXPECT("6 <1>one36 " FULL "\n<6>a\n<6>bcd6 <1>end", "[<1>one][" FULL "]![<1>end]");
    EXPECT("6 <1>one29 <1>a\n<6>b\n<6>c and so on, too6 <1>end",
           "[<1>one][<1>a\n<6>b\n<6>c and so on]![<1>end]");
    EXPECT("16 <1>a\n1 <b>\n2 {c}6 <1>end", "[<1>a\n1 <b>\n2 {c}][<1>end]");
    EXPECT("14 <1>a\n<6>b\n<6>c6 <1>end", "[<1>a\n<6>b\n<6>c][<1>end]");
    EXPECT("200 {\"a\":1}", "[200 {\"a\":1}]");
    limit = MIB;
    EXPECT("<1>Mar  4 05:06:07 relay: <1>Mar  4 05:06:07 a",
           "[<1>Mar  4 05:06:07 relay: <1>Mar  4 05:06:07 a]");
    ending = STREAM_BROKEN;
    EXPECT("6 <1>one99 <1>a\n<6>b", "[<1>one][<1>a\n<6>b]!");
}
END_TEST

START_TEST(a_long_trace_between_nuls_is_one_record)
{
#define TEN(text) text text text text text text text text text text
    limit = MIB;
    EXPECT("a\0b\0" TEN(TEN("at\n")) "end\0c\0", "[a][b][" TEN(TEN("at\n")) "end][c]");
}
END_TEST

START_TEST(counted_json_may_end_in_a_newline)
{
    EXPECT("7 {\"a\":1}\n7 {\"a\":2}\n", "[{\"a\":1}][{\"a\":2}]");
    EXPECT("8 {\"a\":1}\n8 {\"a\":2}\n", "[{\"a\":1}\n][{\"a\":2}\n]");
    EXPECT("a\n7 {\"a\":1}\n", "[a][7 {\"a\":1}]");
}
END_TEST

START_TEST(a_line_with_a_number_and_a_tag_does_not_wait)
{
    struct batch_builder batch = {0};
    struct frame_output output = {.batch = &batch, .limit = MIB};
    batch_begin_run(&batch, &(struct origin){0});
    struct slice lines = SLICE("200 ok\n404 <html>\n");
    ck_assert_uint_eq(text_framing_cut(&(struct text_framing){0}, lines, &output), lines.length);
    buffer_free(&batch.bytes);
}
END_TEST

enum sender { SENDS_LF, SENDS_CRLF, SENDS_NUL, SENDS_COUNT, SENDS_COUNT_AND_LF, SENDER_KINDS };

static void append_framed(struct buffer *stream, enum sender sender, struct slice text, int error)
{
    if (sender >= SENDS_COUNT)
        buffer_printf(stream, "%d ", MAX((int)text.length + error, 1));
    buffer_append(stream, text);
    const struct slice ends[] = {SLICE("\n"), SLICE("\r\n"), SLICE("\0"), SLICE(""), SLICE("\n")};
    buffer_append(stream, ends[sender]);
}

static void append_oddity(struct buffer *stream, enum sender sender)
{
    const struct slice oddities[] = {SLICE("1798790000 <info> a\n"),
                                     SLICE("1798790000 <14>a\n"),
                                     SLICE("20260304 <14>a\n"),
                                     SLICE("5000000 <14>a\n"),
                                     SLICE("300 <14>a\n"),
                                     SLICE("3 <14>abc\n"),
                                     SLICE("200 {\"a\":1}\n"),
                                     SLICE("a\0b\n"),
                                     SLICE("<14>a\0<b\n"),
                                     SLICE("a\0b\0c\n"),
                                     SLICE("a\0"),
                                     SLICE("<14>a\0"),
                                     SLICE("a\n"),
                                     SLICE("8 <14>once"),
                                     SLICE("\xef\xbb\xbf{\n")};
    static const int errors[] = {-9, -2, -1, 1, 2, 7, 100, 5000, 5000000};
    if (sender >= SENDS_COUNT && unit_random(2))
        append_framed(stream, sender, SLICE("<14>miscounted n=12"),
                      errors[unit_random(COUNT_OF(errors))]);
    else
        buffer_append(stream, oddities[unit_random(COUNT_OF(oddities))]);
}

/* Gives how many of `count` records with that opening are frames of their own, whole and in order.
 */
static unsigned count_intact(struct slice frames, const char *opening, const char *middle,
                             unsigned count)
{
    unsigned intact = 0;
    for (unsigned number = 0; number < count; number++) {
        char wanted[100];
        size_t length =
            snprintf(wanted, sizeof wanted, "[%srecord%sn=%u]", opening, middle, number);
        const char *found = memmem(frames.data, frames.length, wanted, length);
        intact += found != NULL;
        frames = found ? slice_between(found, frames.data + frames.length) : frames;
    }
    return intact;
}

START_TEST(one_oddity_costs_at_most_one_other_record)
{
    enum { ROUNDS = 2000, RECORDS = 150 };
    unsigned unlucky = 0;
    static const char *const openings[] = {"<14>", "", "{\"", "1798790000 <14>"};
    for (unsigned round = 0; round < ROUNDS; round++) {
        enum sender sender = unit_random(SENDER_KINDS);
        const char *opening = openings[sender >= SENDS_COUNT ? 0 : unit_random(COUNT_OF(openings))];
        unsigned odd_at = unit_random(2) ? unit_random(3) : unit_random(RECORDS);
        /* With an oddity first, nothing could tell records of several lines from lines. */
        const char *middle = sender >= SENDS_COUNT && odd_at > 1 && unit_random(2) ? "\n " : " ";
        struct buffer stream = {0};
        for (unsigned number = 0; number < RECORDS; number++) {
            if (number == odd_at)
                append_oddity(&stream, sender);
            char text[100];
            snprintf(text, sizeof text, "%srecord%sn=%u", opening, middle, number);
            append_framed(&stream, sender, slice_from_text(text), 0);
        }
        limit = unit_random(2) ? MIB : 1000;
        between_reads = unit_random(2) ? STREAM_PAUSED : STREAM_FLOWING;
        struct buffer frames = frames_of(buffer_slice(&stream), unit_random(2) * 3000);
        unsigned intact = count_intact(buffer_slice(&frames), opening, middle, RECORDS);
        /* A wrong count that leads exactly to a later record's end cannot be told from a right one.
         * The records that it covers become one, and the stream goes on. */
        unlucky += intact < RECORDS - 1;
        ck_assert_msg(intact >= RECORDS - 1 || (sender >= SENDS_COUNT && intact > RECORDS / 4),
                      "round %u left %u records intact", round, intact);
        buffer_free(&frames);
        buffer_free(&stream);
    }
    ck_assert_uint_lt(unlucky, ROUNDS / 40);
}
END_TEST

START_TEST(numbered_lines_stay_lines)
{
    limit = MIB;
    struct buffer stream = {0};
    struct buffer expected = {0};
    for (unsigned number = 0; number < 3000; number++) {
        buffer_printf(&stream, "%u <14>record n=%u\n", _i * 997 + number, number);
        buffer_printf(&expected, "[%u <14>record n=%u]", _i * 997 + number, number);
    }
    struct buffer frames = frames_of(buffer_slice(&stream), 500);
    ck_assert(slice_equals(buffer_slice(&frames), buffer_slice(&expected)));
    buffer_free(&expected);
    buffer_free(&frames);
    buffer_free(&stream);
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
    EXPECT("999999999 " FULL "tail", "[" FULL "]!");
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
    const struct slice pieces[] = {
        SLICE("\n"),      SLICE("\r\n"),  SLICE("\0"),         SLICE("\r"),    SLICE("<1>"),
        SLICE("5 <"),     SLICE("30 <"),  SLICE("7"),          SLICE(" "),     SLICE("text"),
        SLICE("<1>1 2-"), SLICE("{\""),   SLICE("}"),          SLICE("9 <1>"), SLICE("€"),
        SLICE(FULL),      SLICE("\n{\n"), SLICE(" \"a\":1\n"), SLICE("\n}\n"), SLICE("2: *")};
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
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, lines_end_in_lf_or_crlf_and_empty_ones_are_no_records);
    tcase_add_test(tests, frames_that_end_in_nul_may_hold_newlines);
    tcase_add_test(tests, counted_frames_may_hold_anything);
    tcase_add_test(tests, only_digits_a_space_and_a_bracket_are_a_count);
    tcase_add_test(tests, an_unended_last_frame_is_a_record);
    tcase_add_test(tests, an_unended_last_frame_is_cut_unless_the_sender_hung_up);
    tcase_add_test(tests, a_wrong_count_costs_no_other_record);
    tcase_add_test(tests, line_ends_may_change);
    tcase_add_test(tests, records_with_nothing_between_them_are_parted);
    tcase_add_test(tests, the_dated_headers_of_devices_part_records_too);
    tcase_add_test(tests, json_objects_end_at_their_own_brace);
    tcase_add_test(tests, a_silence_inside_a_json_object_does_not_end_it);
    tcase_add_test(tests, a_json_object_that_was_cut_short_spoils_none_after_a_silence);
    tcase_add_loop_test(tests, a_stack_trace_belongs_to_the_syslog_line_before_it, 0, 2);
    tcase_add_test(tests, a_stack_trace_belongs_to_a_line_with_no_priority_too);
    tcase_add_test(tests, a_clock_or_a_level_starts_a_record_as_a_date_does);
    tcase_add_test(tests, traces_keep_their_headings_and_their_closing_lines);
    tcase_add_test(tests, an_indented_json_object_is_one_record_if_it_is_sound);
    tcase_add_test(tests, a_record_waits_only_where_a_trace_is_likely);
    tcase_add_test(tests, text_that_looks_like_framing_stays_in_its_record);
    tcase_add_test(tests, a_long_trace_between_nuls_is_one_record);
    tcase_add_test(tests, counted_json_may_end_in_a_newline);
    tcase_add_test(tests, a_line_with_a_number_and_a_tag_does_not_wait);
    tcase_add_test(tests, one_oddity_costs_at_most_one_other_record);
    tcase_add_loop_test(tests, numbered_lines_stay_lines, 0, 40);
    tcase_add_test(tests, a_frame_of_the_limit_is_whole);
    tcase_add_test(tests, the_tail_of_an_oversize_frame_is_no_record);
    tcase_add_test(tests, a_cut_never_splits_a_character);
    tcase_add_test(tests, each_cut_is_counted_once);
    tcase_add_test(tests, any_split_gives_the_same_frames);
}
