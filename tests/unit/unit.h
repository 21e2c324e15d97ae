/* Each *_test.c is a program of its own: it defines unit_add_tests, and unit.c runs them. */
#pragma once

#include <check.h>
#include <stdint.h>

#include "base/memory.h"
#include "base/slice.h"

void unit_add_tests(TCase *tests);

/* A number below `limit`, from a sequence that is the same on every run of a test. */
uint32_t unit_random(uint32_t limit);

/* An empty folder of this test's own, removed when the program ends. */
const char *unit_folder(void);

#define assert_slice(actual, expected)                                                             \
    do {                                                                                           \
        struct slice got = (actual);                                                               \
        ck_assert_msg(slice_equals(got, slice_from_text(expected)), "%s is \"%.*s\", not \"%s\"",  \
                      #actual, SLICE_PRINTF(slice_head(got, 500)), (expected));                    \
    } while (0)

#define assert_contains(text, part)                                                                \
    ck_assert_msg(strstr((text), (part)), "\"%s\" lacks \"%s\"", (text), (part))
