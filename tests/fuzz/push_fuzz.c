/* Input: the path, max-record, and the size of a read; then the body of an HTTP request. */
#include "fuzz.h"
#include "input/http/push_protocol.h"
#include "strict_json.h"

static void check_frame(const struct push *push, enum payload payload, struct slice bytes)
{
    if (payload == PAYLOAD_ENTRY) {
        struct slice attributes = entry_load(bytes).attributes;
        fuzz_require(attributes.length == 0 || strict_json_is_compact(attributes),
                     "attributes are JSON", attributes);
        bytes = slice_after(bytes, ENTRY_HEADER_SIZE);
    }
    fuzz_require(bytes.length <= push->max_record, "no record is over max-record", bytes);
}

/* Moves the push's frames to `out`. */
static void take_frames(struct push *push, struct buffer *out)
{
    push_finish(push);
    if (push->records.count == 0)
        return;
    struct batch batch = {.body.rest =
                              slice_after(buffer_slice(&push->records.bytes), BATCH_HEADER_SIZE)};
    uint32_t count = 0;
    while (batch_next_run(&batch, &batch.origin)) {
        struct slice labels = batch.origin.labels;
        fuzz_require(labels.length == 0 || strict_json_is_compact(labels), "labels are JSON",
                     labels);
        struct frame frame;
        for (uint64_t position; batch_next_frame(&batch, &frame, &position); count++) {
            check_frame(push, batch.origin.payload, frame.bytes);
            buffer_append_byte(out, (char)frame.cut);
            wire_put_string(out, frame.bytes);
        }
    }
    fuzz_require(count == push->records.count, "every frame can be read", buffer_slice(out));
    batch_clear(&push->records);
}

static void check_reply(const struct push_protocol *protocol, const struct push *push,
                        const char *refusal)
{
    struct push_reply reply = {.status = 400};
    if (!refusal)
        protocol->answer(push, &reply);
    else if (protocol->refuse)
        protocol->refuse(push, refusal, &reply);
    if (reply.media_type && strcmp(reply.media_type, "application/json") == 0)
        fuzz_require(strict_json_is_compact(buffer_slice(&reply.body)), "a reply is JSON",
                     buffer_slice(&reply.body));
    buffer_free(&reply.body);
}

/* Gives the frames, and then whether the body was accepted. */
static struct buffer read_body(struct push push, struct slice body, size_t read_size)
{
    const struct push_protocol *protocol = push_protocol_find(push.path);
    struct buffer frames = {0};
    struct error error;
    bool is_sound = true;
    size_t unused = 0;
    for (bool is_last = false; is_sound && !is_last;) {
        struct slice offered = slice_head(body, unused + read_size);
        size_t length = offered.length;
        is_last = length == body.length;
        struct slice piece = fuzz_take_piece(&offered, length);
        is_sound = protocol->decode(&push, &piece, is_last, &error);
        unused = piece.length;
        fuzz_require(!is_sound || unused < 100, "little of a body is left over", piece);
        body = slice_after(body, length - unused);
        take_frames(&push, &frames);
    }
    check_reply(protocol, &push, is_sound ? NULL : error.text);
    buffer_append_byte(&frames, (char)is_sound);
    push_release(&push);
    return frames;
}

void fuzz_one(struct slice input)
{
    static const char *const paths[] = {"/",       "/_bulk",   "/\"logs/_bulk",    "/logs/_doc/1",
                                        "/upload", "/v1/logs", "/loki/api/v1/push"};
    static const size_t limits[] = {64, 200, MIB};
    struct push push = {.path = slice_from_text(FUZZ_PICK(&input, paths)), .max_request = 4 * KIB};
    push.max_record = FUZZ_PICK(&input, limits);
    size_t read_size = 1 + fuzz_choose(&input, 256);

    /* OTLP and Loki take JSON, protobuf, or that in one literal of snappy, which chance seldom
     * makes. */
    struct buffer packed = {0};
    if (slice_starts_with(input, SLICE("{")))
        push.media_type = SLICE("application/json");
    else if (slice_starts_with(push.path, SLICE("/loki")) &&
             slice_starts_with(input, SLICE("\n"))) {
        size_t size = input.length;
        char head[] = {(char)(size | 0x80), (char)(size >> 7), '\xf4', (char)(size - 1),
                       (char)((size - 1) >> 8)};
        buffer_append_bytes(&packed, head, sizeof head);
        buffer_append(&packed, input);
        input = buffer_slice(&packed);
    }

    struct buffer whole = read_body(push, input, input.length);
    if (push_protocol_find(push.path)->streams) {
        struct buffer split = read_body(push, input, read_size);
        fuzz_require_same(buffer_slice(&whole), buffer_slice(&split), "a split changes no record");
        buffer_free(&split);
    }
    buffer_free(&whole);
    buffer_free(&packed);
}
