#include "base/name_table.h"

#include <stdio.h>

#include "unit.h"

enum { ITEM_COUNT = 500 };

static struct item {
    struct name_entry entry;
    char text[32];
    bool is_listed;
} items[ITEM_COUNT];

static struct name_table table;

/* Of many lengths, on both sides of the hash's word size. */
static void name_items(void)
{
    for (int i = 0; i < ITEM_COUNT; i++) {
        snprintf(items[i].text, sizeof items[i].text, "%0*d", i % 20, i);
        items[i].entry.name = slice_from_text(items[i].text);
    }
}

START_TEST(a_zeroed_table_is_empty)
{
    ck_assert_ptr_null(name_table_find(&table, SLICE("a")));
    ck_assert_ptr_null(name_table_next(&table, NULL));
    name_table_free(&table);
}
END_TEST

START_TEST(names_are_compared_byte_for_byte)
{
    struct name_entry entries[] = {
        {.name = SLICE("")}, {.name = SLICE("a")}, {.name = SLICE("A")}, {.name = SLICE("a\0")}};
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        name_table_add(&table, &entries[i]);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        ck_assert_ptr_eq(name_table_find(&table, entries[i].name), &entries[i]);
    ck_assert_ptr_null(name_table_find(&table, SLICE("aa")));
    name_table_free(&table);
}
END_TEST

START_TEST(finds_exactly_what_was_added_and_not_removed)
{
    name_items();
    size_t count = 0;
    for (int step = 0; step < 5000; step++) {
        struct item *item = &items[unit_random(ITEM_COUNT)];
        ck_assert_ptr_eq(name_table_find(&table, item->entry.name),
                         item->is_listed ? &item->entry : NULL);
        if (item->is_listed)
            name_table_remove(&table, &item->entry);
        else
            name_table_add(&table, &item->entry);
        item->is_listed = !item->is_listed;
        count = item->is_listed ? count + 1 : count - 1;
        ck_assert_uint_eq(table.count, count);
    }
    name_table_free(&table);
}
END_TEST

START_TEST(a_walk_meets_each_entry_once_and_may_remove_it)
{
    name_items();
    for (struct item *item = items; item < items + ITEM_COUNT; item++) {
        name_table_add(&table, &item->entry);
        item->is_listed = true;
    }
    for (struct name_entry *entry = name_table_next(&table, NULL), *next; entry; entry = next) {
        next = name_table_next(&table, entry);
        struct item *item = CONTAINER_OF(entry, struct item, entry);
        ck_assert(item->is_listed);
        item->is_listed = false;
        name_table_remove(&table, entry);
    }
    ck_assert_uint_eq(table.count, 0);
    name_table_free(&table);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_zeroed_table_is_empty);
    tcase_add_test(tests, names_are_compared_byte_for_byte);
    tcase_add_test(tests, finds_exactly_what_was_added_and_not_removed);
    tcase_add_test(tests, a_walk_meets_each_entry_once_and_may_remove_it);
}
