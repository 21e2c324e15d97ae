#include "input/stream/relp_framing.h"

#include "net/relp.h"

/* This limits the frames that are not records, such as a client's offers. */
enum { LONGEST_COMMAND_DATA = 4096 };

enum match relp_framing_recognise(struct slice bytes)
{
    struct relp_header header;
    enum relp_parse parse = relp_parse_header(bytes, &header);
    if (parse != RELP_PARSED)
        return parse == RELP_UNFINISHED ? PARTIAL : MISMATCH;
    if (!slice_equals(header.command, SLICE("open")) || header.data_length == 0 ||
        header.data_length > LONGEST_COMMAND_DATA)
        return MISMATCH;
    /* "1 open 5 closed" is a line of text. */
    struct slice data = slice_after(bytes, header.size);
    struct slice offers = slice_after(data, slice_starts_with(data, SLICE("\n")));
    enum match match = protocol_compare(offers, SLICE("relp_"));
    if (match == MISMATCH)
        match = protocol_compare(offers, SLICE("commands="));
    if (match != MATCH)
        return match;
    if (data.length <= header.data_length)
        return PARTIAL;
    return data.data[header.data_length] == '\n' ? MATCH : MISMATCH;
}

bool relp_framing_starts_record(struct slice bytes)
{
    struct relp_header header;
    return relp_parse_header(bytes, &header) == RELP_PARSED &&
           slice_equals(header.command, SLICE("syslog"));
}

static void answer_command(struct relp_framing *framing, const struct relp_header *header,
                           struct buffer *replies)
{
    struct slice answer = SLICE("500 unknown command");
    if (slice_equals(header->command, SLICE("open"))) {
        answer = SLICE("200 OK\n" RELP_OFFERS);
    } else if (slice_equals(header->command, SLICE("close"))) {
        answer = SLICE("");
        framing->closed = true;
    }
    relp_append_frame(replies, header->number, SLICE("rsp"), answer);
}

enum step { STEP_TAKEN, STEP_NEEDS_MORE, STEP_MALFORMED };

static enum step take_frame(struct relp_framing *framing, struct slice *bytes,
                            struct frame_output *output)
{
    struct relp_header header;
    enum relp_parse parse = relp_parse_header(*bytes, &header);
    if (parse != RELP_PARSED)
        return parse == RELP_UNFINISHED ? STEP_NEEDS_MORE : STEP_MALFORMED;
    bool is_record = slice_equals(header.command, SLICE("syslog"));
    if (!is_record && header.data_length > LONGEST_COMMAND_DATA)
        return STEP_MALFORMED;

    /* A frame that can be held whole is believed only once its end is seen to be in place. */
    struct slice data = slice_after(*bytes, header.size);
    if (!is_record || header.data_length <= output->limit) {
        if (data.length <= header.data_length)
            return STEP_NEEDS_MORE;
        if (data.data[header.data_length] != '\n')
            return STEP_MALFORMED;
    }
    if (!is_record) {
        answer_command(framing, &header, output->replies);
        data = slice_after(data, header.data_length);
    } else if (frame_output_counted(output, header.data_length, &data, &framing->skip_count)) {
        relp_append_frame(output->replies, header.number, SLICE("rsp"), SLICE("200 OK"));
    } else {
        return STEP_NEEDS_MORE;
    }
    framing->needs_trailer = true;
    *bytes = data;
    return STEP_TAKEN;
}

static enum step take_trailer(struct relp_framing *framing, struct slice *bytes)
{
    frame_output_skip(&framing->skip_count, bytes);
    if (bytes->length == 0)
        return STEP_NEEDS_MORE;
    if (bytes->data[0] != '\n')
        return STEP_MALFORMED;
    *bytes = slice_after(*bytes, 1);
    framing->needs_trailer = false;
    return STEP_TAKEN;
}

bool relp_framing_cut(struct relp_framing *framing, struct slice *bytes,
                      struct frame_output *output, struct error *error)
{
    enum step step = STEP_TAKEN;
    while (step == STEP_TAKEN && !framing->closed)
        step = framing->needs_trailer ? take_trailer(framing, bytes)
                                      : take_frame(framing, bytes, output);
    if (framing->closed)
        *bytes = (struct slice){0};
    return step != STEP_MALFORMED || error_set(error, "it sent a malformed RELP frame");
}

void relp_framing_say_goodbye(struct buffer *replies)
{
    relp_append_frame(replies, 0, SLICE("serverclose"), SLICE(""));
}
