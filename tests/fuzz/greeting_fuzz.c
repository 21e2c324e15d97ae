/* Input: whether the peer is a trusted proxy, and the size of a read; then a stream. */
#include "fuzz.h"
#include "input/stream/greeting.h"

static const struct address peer = {{[10] = 0xff, 0xff, 192, 0, 2, 7}};

/* Gives who the sender is and what it sent after the greeting, or nothing for a refusal. */
static struct buffer greet(const struct input *input, struct slice stream, size_t read_size)
{
    struct greeting greeting = {.peer = peer};
    struct slice bytes;
    enum greeting_result result;
    do {
        bytes = fuzz_take_piece(&stream, read_size);
        bool ended = bytes.length == 0;
        result = greeting_feed(&greeting, input, &bytes);
        fuzz_require(!ended || result != GREETING_UNFINISHED, "the end settles it", bytes);
    } while (result == GREETING_UNFINISHED);
    fuzz_require(input->proxy_from.count || memcmp(&greeting.peer, &peer, sizeof peer) == 0,
                 "only a trusted proxy names a client", stream);

    struct buffer out = {0};
    if (result == GREETING_DONE) {
        buffer_append_bytes(&out, &greeting.peer, sizeof greeting.peer);
        buffer_append(&out, bytes);
        buffer_append(&out, stream);
    }
    greeting_release(&greeting);
    return out;
}

void fuzz_one(struct slice input)
{
    struct network proxy = {peer, 128};
    struct input settings = {.name = "net", .proxy_from = {&proxy, fuzz_choose(&input, 2)}};
    size_t read_size = 1 + fuzz_choose(&input, 256);

    struct buffer whole = greet(&settings, input, SIZE_MAX);
    struct buffer split = greet(&settings, input, read_size);
    fuzz_require_same(buffer_slice(&whole), buffer_slice(&split),
                      "how a stream is split never changes its greeting");
    buffer_free(&whole);
    buffer_free(&split);
}
