/* Follows a JSON object a byte at a time, only so far as to know where it ends. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed, before the opening brace. */
struct json_extent {
    size_t depth;
    bool is_in_string;
    bool is_escaped;
    bool is_after_brace; /* the last byte closed an object, perhaps an inner one */
    bool has_string;     /* without one, the braces are likely those of plain text */
};

static inline void json_extent_step(struct json_extent *extent, char byte)
{
    bool was_escaped = extent->is_escaped;
    extent->is_escaped = !was_escaped && byte == '\\';
    extent->is_after_brace = byte == '}' && !extent->is_in_string;
    if (was_escaped)
        return;
    if (byte == '"') {
        extent->is_in_string = !extent->is_in_string;
        extent->has_string = true;
    } else if (!extent->is_in_string) {
        extent->depth += byte == '{';
        extent->depth -= byte == '}' && extent->depth;
    }
}

static inline bool json_extent_is_whole(const struct json_extent *extent)
{
    return extent->depth == 0 && extent->has_string;
}
