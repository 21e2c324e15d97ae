/* What the libFuzzer targets share. Each NAME_fuzz.c is one target, and starts from the lines of
 * NAME.seeds. An input's first bytes pick the settings, and the rest is the data. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/memory.h"

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each target defines this. */
void fuzz_one(struct slice input);

/* Aborts, which makes libFuzzer save the input. `evidence` is printed. */
_Noreturn void fuzz_fail(const char *promise, struct slice evidence);

static inline void fuzz_require(bool kept, const char *promise, struct slice evidence)
{
    if (!kept)
        fuzz_fail(promise, evidence);
}

void fuzz_require_same(struct slice a, struct slice b, const char *promise);

/* Valid UTF-8, with no control character but tab. */
void fuzz_require_line(struct slice text);

/* Takes a byte off the input, and gives a number below `count`. A digit stands for itself. */
size_t fuzz_choose(struct slice *input, size_t count);

#define FUZZ_PICK(input, array) ((array)[fuzz_choose(input, COUNT_OF(array))])

/* Takes off up to `longest` bytes, and gives them a block of their own, so that the sanitizer sees
 * a read past either end, or a later one. The piece is valid until the next call. */
struct slice fuzz_take_piece(struct slice *stream, size_t longest);
