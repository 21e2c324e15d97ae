#include "input/stream/binary_framing.h"

#include <byteswap.h>
#include <sys/param.h>

enum {
    PICKLE_HEADER = 4,
    ACE_HEADER = 8,
    ACE_FIXED_PAYLOAD = 24, /* all but the text */
    ACE_TEXT_LENGTH_AT = 28,
    HIGHEST_FIRST_LENGTH_BYTE = 8 /* below a tab, so that no text is mistaken for a length */
};

static uint32_t load_big_endian(const char *at)
{
    return bswap_32(wire_load_u32(at));
}

static uint32_t load_ace_number(struct slice frame, size_t offset)
{
    return frame.data[0] ? wire_load_u32(frame.data + offset)
                         : load_big_endian(frame.data + offset);
}

/* The three bytes after the order flag are uninitialised padding, so the lengths must tell. */
enum match binary_framing_recognise_ace(struct slice bytes)
{
    if (bytes.length && (unsigned char)bytes.data[0] > 1)
        return MISMATCH;
    if (bytes.length < ACE_HEADER)
        return PARTIAL;
    uint32_t payload = load_ace_number(bytes, 4);
    if (payload < ACE_FIXED_PAYLOAD || payload >> 24 > HIGHEST_FIRST_LENGTH_BYTE)
        return MISMATCH;
    if (bytes.length < ACE_HEADER + ACE_FIXED_PAYLOAD)
        return PARTIAL;
    /* Some versions pad the payload to a multiple of eight. */
    uint32_t text = load_ace_number(bytes, ACE_TEXT_LENGTH_AT);
    return text <= payload - ACE_FIXED_PAYLOAD && payload - ACE_FIXED_PAYLOAD - text < 8 ? MATCH
                                                                                         : MISMATCH;
}

enum match binary_framing_recognise_pickle(struct slice bytes)
{
    if (bytes.length && (unsigned char)bytes.data[0] > HIGHEST_FIRST_LENGTH_BYTE)
        return MISMATCH;
    if (bytes.length <= PICKLE_HEADER)
        return PARTIAL;
    /* An empty dictionary, or from pickle's protocol 2 on, the protocol's number. */
    char opcode = bytes.data[PICKLE_HEADER];
    return load_big_endian(bytes.data) && (opcode == '}' || opcode == '\x80') ? MATCH : MISMATCH;
}

static enum match recognise(enum protocol protocol, struct slice bytes)
{
    if (protocol == PROTOCOL_ACE)
        return binary_framing_recognise_ace(bytes);
    /* With the protocol known, one odd pickle need not cost the records after it. */
    if (bytes.length && (unsigned char)bytes.data[0] > HIGHEST_FIRST_LENGTH_BYTE)
        return MISMATCH;
    return bytes.length < PICKLE_HEADER ? PARTIAL : MATCH;
}

/* What has arrived of the part that is kept, and how long that part is. */
static struct slice kept_part(enum protocol protocol, struct slice bytes, uint64_t *length)
{
    bool is_ace = protocol == PROTOCOL_ACE;
    *length =
        is_ace ? ACE_HEADER + (uint64_t)load_ace_number(bytes, 4) : load_big_endian(bytes.data);
    return slice_after(bytes, is_ace ? 0 : PICKLE_HEADER);
}

/* The dictionary that a logging record is, as each of pickle's protocols begins it. */
static bool starts_dictionary(struct slice pickle)
{
    if (pickle.data[0] == '}')
        return pickle.data[1] == '(' || (pickle.data[1] == 'q' && pickle.data[3] == '(');
    return pickle.data[1] >= 2 && pickle.data[1] < '\t' &&
           (pickle.data[2] == '}' || pickle.data[2] == '\x95');
}

enum match binary_framing_confirm(enum protocol protocol, struct slice bytes, size_t limit)
{
    uint64_t length;
    struct slice frame = kept_part(protocol, bytes, &length);
    if (frame.length < MIN(length, limit))
        return PARTIAL;
    if (length > limit)
        return protocol == PROTOCOL_ACE || starts_dictionary(frame) ? MATCH : MISMATCH;
    if (protocol == PROTOCOL_PYTHON)
        return frame.data[length - 1] == '.' ? MATCH : MISMATCH;
    uint32_t text = load_ace_number(frame, ACE_TEXT_LENGTH_AT);
    return text == 0 || frame.data[ACE_HEADER + ACE_FIXED_PAYLOAD + text - 1] == '\0' ? MATCH
                                                                                      : MISMATCH;
}

bool binary_framing_cut(struct binary_framing *framing, enum protocol protocol, struct slice *bytes,
                        struct frame_output *output, struct error *error)
{
    for (;;) {
        frame_output_skip(&framing->skip_count, bytes);
        enum match match = recognise(protocol, *bytes);
        if (match == MISMATCH)
            return error_set(error, "it sent something that is not a record of protocol \"%s\"",
                             protocol_names[protocol]);
        if (match == PARTIAL)
            return true;
        uint64_t length;
        struct slice body = kept_part(protocol, *bytes, &length);
        if (!frame_output_counted(output, length, &body, &framing->skip_count))
            return true;
        *bytes = body;
    }
}

void binary_framing_finish(enum protocol protocol, struct slice rest, struct frame_output *output)
{
    uint64_t length;
    if (recognise(protocol, rest) == MATCH)
        frame_output_unfinished(output, kept_part(protocol, rest, &length));
    else
        frame_output_unfinished(output, (struct slice){0});
}

struct slice binary_framing_pickle_in(struct slice datagram)
{
    bool is_pickle = binary_framing_recognise_pickle(datagram) == MATCH &&
                     load_big_endian(datagram.data) == datagram.length - PICKLE_HEADER;
    return is_pickle ? slice_after(datagram, PICKLE_HEADER) : (struct slice){0};
}
