#include "input/stream/octet_count.h"

#include "base/memory.h"

/* A stream's first count is followed this far to see whether it is right, even past max-record. */
#define FURTHEST_CHECK (8 * MIB)

/* How much of a frame is searched for a newline. */
#define NEWLINE_REACH (4 * KIB)

enum { PRIORITY_DIGITS = 3 };

static enum match starts_with_priority(struct slice bytes)
{
    if (bytes.length == 0 || bytes.data[0] != '<')
        return bytes.length ? MISMATCH : PARTIAL;
    bytes = slice_after(bytes, 1);
    size_t digits = decimal_span(slice_head(bytes, PRIORITY_DIGITS));
    if (digits == bytes.length)
        return PARTIAL;
    return digits && bytes.data[digits] == '>' ? MATCH : MISMATCH;
}

enum match octet_count_or_priority(struct slice bytes)
{
    struct octet_count count;
    enum match counted = octet_count_read(bytes, &count);
    return counted == PARTIAL ? PARTIAL
                              : starts_with_priority(counted == MATCH ? count.body : bytes);
}

static bool has_newline(struct slice bytes)
{
    return bytes.length && memchr(bytes.data, '\n', slice_head(bytes, NEWLINE_REACH).length);
}

/* Whether so many records seem to start within the frame. It stops at the last of them, so a stream
 * of short frames with long counts is not searched over and over. Among counted frames a
 * record has a count, so a line with only a priority is text, as in a dump of the kernel's log. */
static bool holds_records(struct slice frame, unsigned wanted, bool is_among_counted)
{
    enum match priority = starts_with_priority(frame);
    bool is_after_count = false;
    for (size_t at = 2; wanted && at < frame.length; at++) {
        struct slice rest = slice_after(frame, at);
        struct octet_count count;
        if (text_is_line_end(frame.data[at - 1])) {
            is_after_count = octet_count_read(rest, &count) == MATCH;
            wanted -= is_after_count ? starts_with_priority(count.body) == priority
                                     : !is_among_counted && starts_with_priority(rest) == MATCH;
        } else if (frame.data[at - 1] == ' ' && decimal_is_digit(frame.data[at - 2])) {
            wanted -= !is_after_count && starts_with_priority(rest) == MATCH;
            is_after_count = false;
        }
    }
    return wanted == 0;
}

/* How many CRs, LFs and NULs the bytes start with, up to two. */
static size_t line_end_at(struct slice bytes)
{
    size_t length = 0;
    while (length < 2 && length < bytes.length && text_is_line_end(bytes.data[length]))
        length++;
    return length;
}

static enum match check_whole(struct octet_count count, enum count_trust trust,
                              enum stream_state state)
{
    struct slice after = slice_after(count.body, count.length);
    size_t line_end = line_end_at(after);
    bool ends_line = line_end || count.body.data[count.length - 1] == '\n';
    /* Among lines, a number can lead to the end of a later one by chance. */
    bool may_be_lines =
        trust != COUNTS_TRUSTED && has_newline(slice_head(count.body, count.length - 1));
    if (trust != COUNTS_TRUSTED && count.body.data[0] == '{' &&
        (may_be_lines || (ends_line && trust != COUNTS_UNKNOWN)))
        return MISMATCH;
    if (may_be_lines ? trust == COUNTS_UNLIKELY : ends_line)
        return may_be_lines ? MISMATCH : MATCH;

    struct octet_count next;
    enum match follows = octet_count_read(slice_after(after, line_end), &next);
    if (follows == MISMATCH && !may_be_lines)
        follows = starts_with_priority(after);
    if (follows == MATCH && trust != COUNTS_TRUSTED &&
        holds_records(slice_head(count.body, count.length), 2,
                      decimal_is_digit(after.data[line_end])))
        return MISMATCH;
    if (follows != PARTIAL || state == STREAM_FLOWING)
        return follows;
    return trust >= COUNTS_UNKNOWN || state >= STREAM_SILENT ? MATCH : PARTIAL;
}

/* A sender that counts may also send a frame that is empty, or is neither syslog nor JSON. */
static bool leads_to_odd_frame(struct octet_count count)
{
    struct slice after = slice_after(count.body, count.length);
    size_t digits = decimal_span(slice_head(after, OCTET_COUNT_DIGITS));
    return digits && slice_starts_with(slice_after(after, digits), SLICE(" ")) &&
           !holds_records(slice_head(count.body, count.length), 1, true);
}

enum match octet_count_check(struct octet_count count, enum count_trust trust,
                             const struct frame_output *output)
{
    bool is_trusted = trust == COUNTS_TRUSTED;
    if (!is_trusted && count.length > FURTHEST_CHECK)
        trust = COUNTS_UNLIKELY;
    struct slice inside = slice_head(count.body, count.length - 1);
    bool is_one_line = trust == COUNTS_UNLIKELY || count.body.data[0] == '{' ||
                       (trust == COUNTS_DOUBTED && starts_with_priority(count.body) == MISMATCH);
    if (!is_trusted && is_one_line && has_newline(slice_head(inside, output->limit)))
        return MISMATCH;

    if (count.length > output->limit && (is_trusted || trust == COUNTS_UNLIKELY)) {
        struct slice kept = slice_head(count.body, output->limit);
        if (count.body.length > kept.length)
            return holds_records(kept, 1, is_trusted) || (!is_trusted && has_newline(kept))
                       ? MISMATCH
                       : MATCH;
    } else if (count.body.length >= count.length) {
        enum match right = check_whole(count, trust, output->state);
        return right == MISMATCH && is_trusted && leads_to_odd_frame(count) ? MATCH : right;
    }
    if (output->state < STREAM_SILENT)
        return PARTIAL;
    if (holds_records(count.body, 1, is_trusted) ||
        (!is_trusted && text_is_line_end(count.body.data[count.body.length - 1])))
        return MISMATCH;
    return count.body.length > output->limit ? MATCH : PARTIAL;
}

enum match octet_count_find(struct slice bytes, const struct frame_output *output, size_t *spare)
{
    enum match match = octet_count_or_priority(bytes);
    if (match != MATCH)
        return match;
    /* The frame before may end in digits, so each tail of these is tried, the shortest first. */
    for (*spare = decimal_span(bytes) - 1; *spare > 0; --*spare) {
        struct octet_count count;
        if (octet_count_read(slice_after(bytes, *spare), &count) != MATCH ||
            count.length > output->limit)
            continue;
        match = count.body.length < count.length
                    ? PARTIAL
                    : check_whole(count, COUNTS_TRUSTED, output->state);
        if (match == MATCH || (match == PARTIAL && output->state < STREAM_SILENT))
            return match;
    }
    return MATCH;
}
