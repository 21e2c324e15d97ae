/* Input: protocol, max-record, the size of a read, and how much may be held; then a stream. */
#include "fuzz.h"
#include "input/stream/framer.h"

struct plan {
    enum protocol protocol;
    size_t limit;
    size_t read_size;
    size_t most_held; /* past this, the framer is told to shed */
};

struct outcome {
    struct buffer frames; /* for each: its payload, whether it was cut, and a counted string */
    struct buffer replies;
    bool sound; /* the stream could be read to its end */
};

static void describe_frames(const struct batch_builder *built, size_t limit, struct buffer *out)
{
    struct batch batch = {.body.rest = slice_after(buffer_slice(&built->bytes), BATCH_HEADER_SIZE)};
    struct origin origin;
    struct frame frame;
    uint64_t position;
    while (batch_next_run(&batch, &origin)) {
        while (batch_next_frame(&batch, &frame, &position)) {
            fuzz_require(frame.bytes.length && frame.bytes.length <= limit,
                         "a frame is neither empty nor over max-record", frame.bytes);
            buffer_append_byte(out, (char)origin.payload);
            buffer_append_byte(out, (char)frame.cut);
            wire_put_string(out, frame.bytes);
        }
    }
}

static bool shed(struct framer *framer, struct frame_output output)
{
    struct error error;
    size_t held = framer->unfinished.length + framer_held_record(framer)->length;
    bool sound = framer_shed(framer, &output, &error);
    size_t left = framer->unfinished.length + framer_held_record(framer)->length;
    fuzz_require(!sound || left < held, "shedding frees memory", buffer_slice(&framer->unfinished));
    return sound;
}

static struct outcome read_stream(struct slice stream, struct plan plan)
{
    struct framer framer = {.protocol = plan.protocol};
    struct batch_builder built = {0};
    struct buffer replies = {0};
    struct frame_output output = {
        .batch = &built, .limit = plan.limit, .replies = &replies, .state = STREAM_FLOWING};
    struct error error;
    bool sound = true;
    while (sound && stream.length) {
        batch_begin_run(&built, &(struct origin){0});
        sound = framer_feed(&framer, fuzz_take_piece(&stream, plan.read_size), &output, &error);
        framer_awaits_first_end(&framer);
        if (sound && framer.unfinished.length > plan.most_held)
            sound = shed(&framer, output);
        batch_end_run(&built);
    }
    batch_begin_run(&built, &(struct origin){0});
    sound &= framer_finish(&framer, &output, &error);
    batch_end_run(&built);

    struct outcome outcome = {.replies = replies, .sound = sound};
    describe_frames(&built, plan.limit, &outcome.frames);
    buffer_free(&built.bytes);
    return outcome;
}

static void release(struct outcome *outcome)
{
    buffer_free(&outcome->frames);
    buffer_free(&outcome->replies);
}

static void require_only_tails_lost(struct slice whole, struct slice squeezed)
{
    struct wire_reader before = {.rest = whole};
    struct wire_reader after = {.rest = squeezed};
    while (before.rest.length || after.rest.length) {
        bool same_payload = wire_take_u8(&before) == wire_take_u8(&after);
        bool was_cut = wire_take_u8(&before);
        bool is_cut = wire_take_u8(&after);
        struct slice all = wire_take_string(&before);
        struct slice kept = wire_take_string(&after);
        fuzz_require(same_payload && !after.failed && slice_starts_with(all, kept),
                     "shedding keeps the start of every frame", kept);
        fuzz_require(is_cut || (!was_cut && kept.length == all.length), "a cut is marked", kept);
    }
}

void fuzz_one(struct slice input)
{
    static const enum protocol protocols[] = {PROTOCOL_AUTO,  PROTOCOL_SYSLOG, PROTOCOL_JSON,
                                              PROTOCOL_GELF,  PROTOCOL_RELP,   PROTOCOL_ACE,
                                              PROTOCOL_PYTHON};
    static const size_t limits[] = {64, 200, MIB};
    struct plan plan = {.read_size = SIZE_MAX, .most_held = SIZE_MAX};
    plan.protocol = FUZZ_PICK(&input, protocols);
    plan.limit = FUZZ_PICK(&input, limits);
    size_t read_size = 1 + fuzz_choose(&input, 256);
    size_t most_held = 128 + fuzz_choose(&input, 256);

    struct outcome whole = read_stream(input, plan);
    plan.read_size = read_size;
    struct outcome split = read_stream(input, plan);
    fuzz_require_same(buffer_slice(&whole.frames), buffer_slice(&split.frames),
                      "a split changes no frame");
    fuzz_require_same(buffer_slice(&whole.replies), buffer_slice(&split.replies),
                      "a split changes no reply");
    fuzz_require(whole.sound == split.sound, "a split does not break a stream", input);

    plan.most_held = most_held;
    struct outcome squeezed = read_stream(input, plan);
    /* Text that is shed may also be parted differently, since a doubt is then settled early. */
    if (squeezed.sound && protocol_is_binary(plan.protocol))
        require_only_tails_lost(buffer_slice(&whole.frames), buffer_slice(&squeezed.frames));
    release(&whole);
    release(&split);
    release(&squeezed);
}
