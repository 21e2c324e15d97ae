#include "base/arena.h"

#include <stdlib.h>

#include "unit.h"

enum { PIECES = 500 };

/* Takes pieces of many sizes, and checks that none has moved or been written over. */
static void fill(struct arena *arena)
{
    char *pieces[PIECES];
    for (size_t size = 0; size < PIECES; size++) {
        pieces[size] = arena_take(arena, size);
        ck_assert_ptr_nonnull(pieces[size]);
        ck_assert_uint_eq((uintptr_t)pieces[size] % alignof(void *), 0);
        memset(pieces[size], (char)size, size);
    }
    for (size_t size = 0; size < PIECES; size++) {
        char expected[PIECES];
        ck_assert_mem_eq(pieces[size], memset(expected, (char)size, size), size);
    }
}

START_TEST(pieces_stay_in_place_as_it_grows)
{
    struct arena arena = {0};
    fill(&arena);
    ck_assert_uint_ge(arena.size, PIECES * (PIECES - 1) / 2);
    ck_assert_uint_le(arena.size, PIECES * PIECES);
    arena_free(&arena);
    ck_assert_uint_eq(arena.size, 0);
}
END_TEST

START_TEST(the_same_use_again_takes_no_more_memory)
{
    struct arena arena = {0};
    arena_clear(&arena);
    fill(&arena);
    arena_clear(&arena);
    struct arena cleared = arena;
    for (int round = 0; round < 3; round++) {
        fill(&arena);
        ck_assert_uint_eq(arena.size, cleared.size);
        arena_clear(&arena);
        ck_assert_ptr_eq(arena.next, cleared.next);
    }
    arena_free(&arena);
}
END_TEST

START_TEST(the_memory_of_a_huge_use_is_given_back)
{
    struct arena arena = {0};
    memset(arena_take(&arena, 4 * MIB), 1, 4 * MIB);
    ck_assert_uint_ge(arena.size, 4 * MIB);
    arena_clear(&arena);
    ck_assert_uint_eq(arena.size, 0);
    fill(&arena);
    arena_free(&arena);
}
END_TEST

START_TEST(an_adopted_block_keeps_its_bytes_and_is_used_again)
{
    struct arena arena = {0};
    char *earlier = _i ? memcpy(arena_take(&arena, 8), "earlier", 8) : NULL;
    size_t size = arena.size;
    char *adopted = arena_adopt(&arena, strdup("an adopted block"), sizeof "an adopted block");
    ck_assert_uint_ge(arena.size, size + sizeof "an adopted block");
    if (earlier) {
        fill(&arena);
        ck_assert_str_eq(earlier, "earlier");
    }
    ck_assert_str_eq(adopted, "an adopted block");
    arena_clear(&arena);
    fill(&arena);
    arena_free(&arena);
}
END_TEST

START_TEST(small_adopted_blocks_can_be_cleared)
{
    struct arena arena = {0};
    arena_adopt(&arena, strdup("one"), sizeof "one");
    arena_adopt(&arena, strdup("two"), sizeof "two");
    arena_clear(&arena);
    fill(&arena);
    arena_free(&arena);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, pieces_stay_in_place_as_it_grows);
    tcase_add_test(tests, the_same_use_again_takes_no_more_memory);
    tcase_add_test(tests, the_memory_of_a_huge_use_is_given_back);
    tcase_add_loop_test(tests, an_adopted_block_keeps_its_bytes_and_is_used_again, 0, 2);
    tcase_add_test(tests, small_adopted_blocks_can_be_cleared);
}
