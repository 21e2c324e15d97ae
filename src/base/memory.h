/* Allocation that cannot fail.
 *
 * Every buffer that a sender can grow has a limit, so running out of memory is the machine's fault
 * and not the input's. The process then aborts, which the spool is built to survive. */
#pragma once

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The struct that holds `member`, given a pointer to that member. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Sets the allocator up for a process that runs for long. Call it before any thread starts. */
void memory_tune(void);

/* Gives the heap's free pages back to the kernel, also those between blocks in use. */
void memory_trim(void);

/* All of these are released with free(). */
void *memory_zeroed(size_t size) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_strdup(const char *text) __attribute__((malloc, returns_nonnull));
char *memory_printf(const char *format, ...)
    __attribute__((malloc, returns_nonnull, format(printf, 1, 2)));

/* For several MiB that will mostly be used. The first touch of a huge page costs a seventh of what
 * its small pages would, and it is quicker to move about in. */
void memory_prefer_huge_pages(void *block, size_t size);

/* Returns `block`, or aborts if it is NULL. For what a library allocates. */
void *memory_checked(void *block) __attribute__((returns_nonnull));
