#include "unit.h"

#include <stdlib.h>

#include "input/stream/framer.h"
#include "input/stream/greeting.h"

enum { LIMIT = 100 };

/* What a stream gave, as text: "payload:frame|" for each frame, "~" for a cut, then the replies. */
static char *read_stream(struct slice stream, uint32_t longest_piece)
{
    struct framer framer = {0};
    struct batch_builder built = {0};
    struct buffer replies = {0};
    struct frame_output output = {
        .batch = &built, .limit = LIMIT, .replies = &replies, .state = STREAM_FLOWING};
    struct error error;
    bool sound = true;
    while (sound && stream.length) {
        struct slice piece =
            longest_piece ? slice_head(stream, 1 + unit_random(longest_piece)) : stream;
        stream = slice_after(stream, piece.length);
        batch_begin_run(&built, &(struct origin){0});
        sound = framer_feed(&framer, piece, &output, &error);
        batch_end_run(&built);
    }
    batch_begin_run(&built, &(struct origin){0});
    sound &= framer_finish(&framer, &output, &error);
    batch_end_run(&built);

    struct buffer out = {0};
    struct batch batch = {.body.rest = slice_after(buffer_slice(&built.bytes), BATCH_HEADER_SIZE)};
    struct origin origin;
    struct frame frame;
    uint64_t position;
    while (batch_next_run(&batch, &origin)) {
        while (batch_next_frame(&batch, &frame, &position)) {
            buffer_printf(&out, "%d:", origin.payload);
            for (size_t i = 0; i < frame.bytes.length; i++)
                buffer_append_byte(&out, frame.bytes.data[i] ? frame.bytes.data[i] : '0');
            buffer_printf(&out, "%s|", frame.cut ? "~" : "");
        }
    }
    buffer_printf(&out, "%.*s%s", SLICE_PRINTF(buffer_slice(&replies)), sound ? "" : "BROKEN");
    buffer_free(&replies);
    buffer_free(&built.bytes);
    return out.data;
}

static void assert_stream(struct slice stream, const char *expected)
{
    for (uint32_t longest_piece = 0; longest_piece < 3; longest_piece++) {
        char *got = read_stream(stream, longest_piece);
        ck_assert_str_eq(got, expected);
        free(got);
    }
}

#define RELP_OPEN "1 open 14 relp_version=0\n"
#define RELP_OPENED "1 rsp 59 200 OK\nrelp_version=0\nrelp_software=logpond\ncommands=syslog\n"

START_TEST(relp_records_are_answered_in_order)
{
    assert_stream(SLICE(RELP_OPEN "2 syslog 3 a\nb\n3 syslog 0\n4 close 0\n5 syslog 1 x\n"),
                  "0:a\nb|" RELP_OPENED "2 rsp 6 200 OK\n3 rsp 6 200 OK\n4 rsp 0\n");
}
END_TEST

START_TEST(an_unfinished_or_malformed_relp_frame_is_no_record)
{
    assert_stream(SLICE(RELP_OPEN "2 syslog 9 abc"), RELP_OPENED);
    assert_stream(SLICE(RELP_OPEN "2 syslog 2 abc\n"), RELP_OPENED "BROKEN");
}
END_TEST

START_TEST(text_that_imitates_another_protocol_stays_text)
{
    assert_stream(SLICE("1 open 5 closed\nnext\n"), "0:1 open 5 closed|0:next|");
    assert_stream(SLICE("1"), "0:1|");
    assert_stream(SLICE("\0hello there\n"), "0:hello there|");
    assert_stream(SLICE("\1x\n"), "0:\1x|");
}
END_TEST

START_TEST(pickles_lose_their_length_and_keep_their_bytes)
{
    assert_stream(SLICE("\0\0\0\4}q\0.\0\0\0\3\n\n.\0\0\0\7}q"), "3:}q0.|3:\n\n.|3:}q~|");
    assert_stream(SLICE("\0\0\0\2}.\0\0\0\2}.text"), "3:}.|3:}.|BROKEN");
}
END_TEST

#define ACE_HEADER(payload, text) "\1\0\0\0" payload "\0\0\0priopid.seconds.micr" text "\0\0\0"

START_TEST(an_odd_first_line_never_costs_the_stream)
{
    const struct slice openings[] = {SLICE("\0\0\0\2}."),
                                     SLICE("\0\0\0\x40}q\n"),
                                     SLICE("\0\1\0\0}x\n"),
                                     SLICE("\1abc\x80 x\n"),
                                     SLICE(ACE_HEADER("\x1a", "\2") "a\0"),
                                     SLICE(ACE_HEADER("\x58", "\x40") "a\n"),
                                     SLICE(RELP_OPEN),
                                     SLICE("1 open 86 relp_version=0\n"),
                                     SLICE("1 open 4000 relp_x\n"),
                                     SLICE("\x16\x03 odd\n"),
                                     SLICE("{\n"),
                                     SLICE("\xef\xbb\xbf\n"),
                                     SLICE("\xff\xfe\n"),
                                     SLICE("GET / HTTP/1.1\n"),
                                     SLICE("GET / HTTP/1.1\r\nnote: a\r\n"),
                                     SLICE("*2\r\n"),
                                     SLICE("GET /a HTTP/1.1 200 17\r\nHost: down\r\n"),
                                     SLICE("0\n")};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        struct buffer stream = {0};
        struct buffer expected = {0};
        buffer_append(&stream, openings[i]);
        for (unsigned line = 0; line < 50; line++) {
            buffer_printf(&stream, "line %u\n", line);
            buffer_printf(&expected, "0:line %u|", line);
        }
        char *got = read_stream(buffer_slice(&stream), unit_random(20));
        ck_assert_msg(strstr(got, buffer_text(&expected)), "opening %zu gave %s", i, got);
        free(got);
        buffer_free(&expected);
        buffer_free(&stream);
    }
}
END_TEST

START_TEST(a_foreign_client_leaves_no_record)
{
    const struct {
        struct slice stream;
        const char *outcome;
    } clients[] = {
        {SLICE("POST /a?key=b HTTP/1.1\r\nX-Key: c\r\nHost: d\r\n\r\nbody\n"), "HTTP/1.1 400"},
        {SLICE("\r\nPROPFIND /\xc3\xa9 HTTP/1.0\n\n"), "HTTP/1.1 400"},
        {SLICE("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), "HTTP/1.1 400"},
        {SLICE("GET / HTTP/1.1\r\nX-Key: cut sho"), "HTTP/1.1 400"},
        {SLICE("REGISTER sip:a SIP/2.0\r\nVia: b\r\n"), "HTTP/1.1 400"},
        {SLICE("\x16\3\1\2\n\1\0"), "BROKEN"},
        {SLICE("*2\r\n$4\r\nAUTH\r\n$1\r\na\r\n"), "BROKEN"},
        {SLICE("\x10\x20\0\4MQTT\4\xc2"), "BROKEN"},
        {SLICE("0\x20\2\1\1`\x1b\2\1\3"), "BROKEN"},
        {SLICE("\0\0\0\x08\x04\xd2\x16/"), "BROKEN"}};
    for (size_t i = 0; i < 2 * COUNT_OF(clients); i++) {
        char *got = read_stream(clients[i / 2].stream, i % 2);
        ck_assert_msg(strstr(got, clients[i / 2].outcome) == got, "client %zu gave %s", i / 2, got);
        free(got);
    }
}
END_TEST

START_TEST(one_stray_nul_does_not_glue_the_lines_after_it)
{
    assert_stream(SLICE("one\0\ntwo\nthree\n"), "0:one|0:two|0:three|");
}
END_TEST

static void append_random_text(struct buffer *out, size_t length)
{
    static const char alphabet[] = "ab <1\n\r\0\xc3\xa9";
    while (length--)
        buffer_append_byte(out, alphabet[unit_random(sizeof alphabet - 1)]);
}

static void append_u32(struct buffer *out, uint32_t value, bool big_endian)
{
    wire_put_u32(out, big_endian ? __builtin_bswap32(value) : value);
}

static void append_random_frame(struct buffer *out, enum protocol protocol, bool big_endian)
{
    uint32_t length = 1 + unit_random(unit_random(4) ? 40 : 3 * LIMIT);
    if (protocol == PROTOCOL_RELP) {
        buffer_printf(out, "%s7 syslog %u ", out->length ? "" : RELP_OPEN, length);
    } else if (protocol == PROTOCOL_PYTHON) {
        append_u32(out, length + 2, true);
        buffer_append(out, SLICE("}("));
    } else if (protocol == PROTOCOL_ACE) {
        wire_put_u32(out, (unit_random(1 << 24) << 8) | !big_endian);
        append_u32(out, 24 + length, big_endian);
        append_random_text(out, 20);
        append_u32(out, length, big_endian);
    } else if (big_endian) {
        buffer_printf(out, "%u <", length + 1);
    }
    append_random_text(out, length);
    if (protocol == PROTOCOL_RELP)
        buffer_append_byte(out, '\n');
    else if (protocol != PROTOCOL_SYSLOG)
        out->data[out->length - 1] = protocol == PROTOCOL_ACE ? '\0' : '.';
}

START_TEST(any_split_of_any_protocol_gives_the_same_records)
{
    static const enum protocol protocols[] = {PROTOCOL_SYSLOG, PROTOCOL_RELP, PROTOCOL_ACE,
                                              PROTOCOL_PYTHON};
    for (unsigned round = 0; round < 2000; round++) {
        struct buffer stream = {0};
        enum protocol protocol = protocols[round % COUNT_OF(protocols)];
        bool big_endian = unit_random(2);
        for (unsigned frames = 1 + unit_random(20); frames; frames--)
            append_random_frame(&stream, protocol, big_endian);
        if (protocol != PROTOCOL_SYSLOG)
            ck_assert_int_eq(protocol_detect(buffer_slice(&stream)), protocol);
        if (stream.length && unit_random(3) == 0)
            stream.data[unit_random(stream.length)] = (char)unit_random(256);
        stream.length -= unit_random(2) * unit_random(stream.length);

        char *whole = read_stream(buffer_slice(&stream), 0);
        char *split = read_stream(buffer_slice(&stream), 1 + unit_random(1 << unit_random(11)));
        ck_assert_msg(strcmp(whole, split) == 0, "round %u differs", round);
        free(whole);
        free(split);
        buffer_free(&stream);
    }
}
END_TEST

START_TEST(a_proxy_header_may_be_split_at_any_byte)
{
    const struct slice streams[] = {
        SLICE("PROXY TCP4 192.0.2.7 192.0.2.1 5000 514\r\nrecord"),
        SLICE("\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0f\xc0\0\2\7\xc0\0\2\1\0\1\0\2\4\0\0record"),
    };
    struct network everyone = {0};
    struct input input = {.name = "test", .proxy_from = {&everyone, 1}};
    struct slice stream = streams[_i];
    for (size_t split = 1; split < stream.length - strlen("record"); split++) {
        struct greeting greeting = {0};
        struct slice bytes = slice_head(stream, split);
        ck_assert_int_eq(greeting_feed(&greeting, &input, &bytes), GREETING_UNFINISHED);
        bytes = slice_after(stream, split);
        ck_assert_int_eq(greeting_feed(&greeting, &input, &bytes), GREETING_DONE);
        assert_slice(bytes, "record");
        char peer[ADDRESS_TEXT_SIZE];
        assert_slice(address_format(&greeting.peer, peer), "192.0.2.7");
        greeting_release(&greeting);
    }
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, relp_records_are_answered_in_order);
    tcase_add_test(tests, an_unfinished_or_malformed_relp_frame_is_no_record);
    tcase_add_test(tests, text_that_imitates_another_protocol_stays_text);
    tcase_add_test(tests, pickles_lose_their_length_and_keep_their_bytes);
    tcase_add_test(tests, an_odd_first_line_never_costs_the_stream);
    tcase_add_test(tests, a_foreign_client_leaves_no_record);
    tcase_add_test(tests, one_stray_nul_does_not_glue_the_lines_after_it);
    tcase_add_test(tests, any_split_of_any_protocol_gives_the_same_records);
    tcase_add_loop_test(tests, a_proxy_header_may_be_split_at_any_byte, 0, 2);
}
