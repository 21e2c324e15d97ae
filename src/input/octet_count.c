#include "input/octet_count.h"

#include "base/memory.h"

/* A stream's first count is followed this far to see whether it is right, even past max-record. */
#define FURTHEST_CHECK (8 * MIB)

/* How much of an unfinished frame is searched for a newline at every read. */
#define GLANCE (4 * KIB)

enum { PRIORITY_DIGITS = 3 };

static enum likeness starts_with_priority(struct slice bytes)
{
    if (bytes.length == 0 || bytes.data[0] != '<')
        return bytes.length ? UNLIKE : MAYBE;
    bytes = slice_after(bytes, 1);
    size_t digits = decimal_span(slice_head(bytes, PRIORITY_DIGITS));
    if (digits == bytes.length)
        return MAYBE;
    return digits && bytes.data[digits] == '>' ? ALIKE : UNLIKE;
}

enum likeness octet_count_or_priority(struct slice bytes)
{
    struct octet_count count;
    enum likeness counted = octet_count_read(bytes, &count);
    return counted == MAYBE ? MAYBE : starts_with_priority(counted == ALIKE ? count.body : bytes);
}

static bool has_newline(struct slice bytes)
{
    return bytes.length && memchr(bytes.data, '\n', bytes.length);
}

/* Whether a priority follows a line end, or a number and a space. */
static bool holds_another_record(struct slice frame)
{
    for (size_t at = 2; at < frame.length; at++) {
        char before = frame.data[at - 1];
        if (frame.data[at] == '<' &&
            (before == '\n' || (before == ' ' && decimal_is_digit(frame.data[at - 2]))) &&
            starts_with_priority(slice_after(frame, at)) == ALIKE)
            return true;
    }
    return false;
}

/* Whether two of its later lines start with a number too. */
static bool holds_numbered_lines(struct slice frame)
{
    unsigned numbered = 0;
    for (const char *end; numbered < 2 && (end = memchr(frame.data, '\n', frame.length));) {
        frame = slice_between(end + 1, frame.data + frame.length);
        struct octet_count count;
        numbered += octet_count_read(frame, &count) == ALIKE;
    }
    return numbered == 2;
}

/* How many CRs, LFs and NULs the bytes start with, up to two. */
static size_t line_end_at(struct slice bytes)
{
    size_t length = 0;
    while (length < 2 && length < bytes.length && text_is_line_end(bytes.data[length]))
        length++;
    return length;
}

static enum likeness check_whole(struct octet_count count, enum count_trust trust,
                                 enum stream_state state)
{
    struct slice after = slice_after(count.body, count.length);
    size_t line_end = line_end_at(after);
    bool ends_line = line_end || count.body.data[count.length - 1] == '\n';
    /* Among lines, a number can lead to the end of a later one by chance. */
    bool may_be_lines =
        trust != COUNTS_TRUSTED && has_newline(slice_head(count.body, count.length - 1));
    if (trust != COUNTS_TRUSTED && count.body.data[0] == '{' && (may_be_lines || ends_line))
        return UNLIKE;
    if (may_be_lines ? trust == COUNTS_UNLIKELY : ends_line)
        return may_be_lines ? UNLIKE : ALIKE;

    struct octet_count next;
    enum likeness follows = octet_count_read(slice_after(after, line_end), &next);
    if (follows == UNLIKE && !may_be_lines)
        follows = starts_with_priority(after);
    if (follows == ALIKE && may_be_lines &&
        holds_numbered_lines(slice_head(count.body, count.length)))
        return UNLIKE;
    if (follows != MAYBE || state == STREAM_FLOWING)
        return follows;
    return trust >= COUNTS_UNKNOWN || state >= STREAM_SILENT ? ALIKE : MAYBE;
}

enum likeness octet_count_check(struct octet_count count, enum count_trust trust,
                                const struct frame_output *output)
{
    bool is_trusted = trust == COUNTS_TRUSTED;
    if (!is_trusted && count.length > FURTHEST_CHECK)
        trust = COUNTS_UNLIKELY;
    struct slice inside = slice_head(count.body, count.length - 1);
    if (!is_trusted && (trust == COUNTS_UNLIKELY || count.body.data[0] == '{') &&
        has_newline(slice_head(slice_head(inside, GLANCE), output->limit)))
        return UNLIKE;

    if (count.length > output->limit && (is_trusted || trust == COUNTS_UNLIKELY)) {
        struct slice kept = slice_head(count.body, output->limit);
        if (count.body.length > kept.length)
            return holds_another_record(kept) || (!is_trusted && has_newline(kept)) ? UNLIKE
                                                                                    : ALIKE;
    } else if (count.body.length >= count.length) {
        return check_whole(count, trust, output->state);
    }
    if (output->state < STREAM_SILENT)
        return MAYBE;
    if (holds_another_record(count.body) ||
        (!is_trusted && text_is_line_end(count.body.data[count.body.length - 1])))
        return UNLIKE;
    return count.body.length > output->limit ? ALIKE : MAYBE;
}

enum likeness octet_count_find(struct slice bytes, const struct frame_output *output, size_t *spare)
{
    enum likeness likeness = octet_count_or_priority(bytes);
    if (likeness != ALIKE)
        return likeness;
    /* The frame before may end in digits, so each tail of these is tried, the shortest first. */
    for (*spare = decimal_span(bytes) - 1; *spare > 0; --*spare) {
        struct octet_count count;
        if (octet_count_read(slice_after(bytes, *spare), &count) != ALIKE ||
            count.length > output->limit)
            continue;
        likeness = count.body.length < count.length
                       ? MAYBE
                       : check_whole(count, COUNTS_TRUSTED, output->state);
        if (likeness == ALIKE || (likeness == MAYBE && output->state < STREAM_SILENT))
            return likeness;
    }
    return ALIKE;
}
