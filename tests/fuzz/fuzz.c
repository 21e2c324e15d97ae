#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((struct slice){(const char *)data, size});
    return 0;
}

/* Not with the escaping that is under test. */
static void show(struct slice bytes)
{
    for (size_t i = 0; i < bytes.length; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        fprintf(stderr, byte >= ' ' && byte <= '~' ? "%c" : "<%02x>", byte);
    }
    fputc('\n', stderr);
}

void fuzz_fail(const char *promise, struct slice evidence)
{
    show(evidence);
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}

void fuzz_require_same(struct slice a, struct slice b, const char *promise)
{
    if (!slice_equals(a, b)) {
        show(a);
        fuzz_fail(promise, b);
    }
}

void fuzz_require_line(struct slice text)
{
    for (struct slice rest = text; rest.length;) {
        uint32_t character = 0;
        size_t length = utf8_decode(rest, &character);
        fuzz_require(length, "output is valid UTF-8", text);
        fuzz_require(character == '\t' || !utf8_is_control(character),
                     "output is one line with no control character", text);
        rest = slice_after(rest, length);
    }
}

size_t fuzz_choose(struct slice *input, size_t count)
{
    if (input->length == 0)
        return 0;
    uint8_t choice = (uint8_t)(input->data[0] - '0');
    *input = slice_after(*input, 1);
    return choice % count;
}

struct slice fuzz_take_piece(struct slice *stream, size_t longest)
{
    static char *block;
    struct slice piece = slice_head(*stream, longest);
    *stream = slice_after(*stream, piece.length);
    free(block);
    block = piece.length ? memcpy(memory_zeroed(piece.length), piece.data, piece.length) : NULL;
    return (struct slice){block, piece.length};
}
