/* A borrowed run of bytes, with no terminator. An absent value is the empty slice, whose `data` may
 * be NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* For a hot function whose constant arguments let most of it fall away. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct slice {
    const char *data;
    size_t length;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})

/* The two arguments of "%.*s". */
#define SLICE_PRINTF(slice) (int)(slice).length, ((slice).data ? (slice).data : "")

/* NULL gives the empty slice. */
static inline struct slice slice_from_text(const char *text)
{
    return (struct slice){text, text ? strlen(text) : 0};
}

static inline struct slice slice_between(const char *start, const char *end)
{
    return (struct slice){start, (size_t)(end - start)};
}

/* The first `count` bytes, or all if there are fewer. */
static inline struct slice slice_head(struct slice slice, size_t count)
{
    return (struct slice){slice.data, count < slice.length ? count : slice.length};
}

/* What follows the first `count` bytes, which the slice must have. */
static inline struct slice slice_after(struct slice slice, size_t count)
{
    return count ? (struct slice){slice.data + count, slice.length - count} : slice;
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.length >= prefix.length &&
           (prefix.length == 0 || memcmp(slice.data, prefix.data, prefix.length) == 0);
}

static inline bool slice_equals(struct slice a, struct slice b)
{
    return a.length == b.length && slice_starts_with(a, b);
}

/* Whether `part` is not empty, and is the very memory of a part of `whole`. */
static inline bool slice_lies_within(struct slice part, struct slice whole)
{
    size_t offset = (size_t)part.data - (size_t)whole.data;
    return part.length && offset < whole.length && part.length <= whole.length - offset;
}

/* By their bytes, with a result like that of strcmp. */
static inline int slice_compare(struct slice a, struct slice b)
{
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Compares with a keyword, ignoring ASCII case. */
bool slice_is_keyword(struct slice slice, const char *keyword);

/* Without ASCII white space at either end. */
struct slice slice_trim(struct slice slice);

/* Without the CRs, LFs and NULs at its end. */
static inline struct slice slice_without_line_end(struct slice text)
{
    for (; text.length; text.length--) {
        char last = text.data[text.length - 1];
        if (last != '\n' && last != '\r' && last != '\0')
            break;
    }
    return text;
}

/* Takes the next word from a list whose items are parted by white space or commas. Gives the empty
 * slice at the end. */
struct slice slice_next_item(struct slice *list);

/* A NUL-terminated copy, for the caller to free. */
char *slice_to_text(struct slice slice);
