#include "input/text_framing.h"

#include "base/decimal.h"
#include "base/scan.h"
#include "base/scan_inline.h"

enum { MOST_COUNT_DIGITS = 18 };

enum count_check { COUNT_ABSENT, COUNT_UNSURE, COUNT_FOUND };

/* Only digits, a space and "<" are a count: "25 parcels left" is a line. */
static enum count_check read_count(struct slice bytes, uint64_t *count, struct slice *body)
{
    size_t digits = decimal_span(slice_head(bytes, MOST_COUNT_DIGITS));
    struct slice after = slice_head(slice_after(bytes, digits), 2);
    if (digits == 0 || !slice_starts_with(SLICE(" <"), after))
        return COUNT_ABSENT;
    if (after.length < 2)
        return COUNT_UNSURE;
    decimal_parse(slice_head(bytes, digits), UINT64_MAX, count);
    *body = slice_after(bytes, digits + 1);
    return *count ? COUNT_FOUND : COUNT_ABSENT;
}

static bool may_count(const struct text_framing *framing)
{
    return framing->style == TEXT_UNDECIDED || framing->style == TEXT_COUNTED;
}

/* The offset of the byte that ends a frame in this style, or the length. */
static size_t find_end(enum text_style style, struct slice bytes)
{
    if (style != TEXT_LF && style != TEXT_NUL)
        return scan_line_end(bytes);
    const char *end = memchr(bytes.data, style == TEXT_LF ? '\n' : '\0', bytes.length);
    return end ? (size_t)(end - bytes.data) : bytes.length;
}

static void learn_style(struct text_framing *framing, char end)
{
    framing->has_ended_one = true;
    if (framing->style != TEXT_COUNTED)
        framing->style = end == '\n' ? TEXT_LF : TEXT_NUL;
}

static struct slice without_cr(struct slice line)
{
    line.length -= line.length && line.data[line.length - 1] == '\r';
    return line;
}

/* Each of these takes from the front of `bytes`, and returns 0 if it needs more. */

static size_t skip_tail(struct text_framing *framing, struct slice bytes)
{
    if (framing->skip_count) {
        struct slice rest = bytes;
        frame_output_skip(&framing->skip_count, &rest);
        return bytes.length - rest.length;
    }
    size_t end = find_end(framing->skip_style, bytes);
    if (end == bytes.length)
        return end;
    framing->skipping_line = false;
    learn_style(framing, bytes.data[end]);
    return end + 1;
}

static size_t cut_line(struct text_framing *framing, struct slice bytes,
                       struct frame_output *output)
{
    /* Among syslog records, a frame with no "<" shows that the last end may have been misread, as
     * when a NUL-ending sender's first record has a newline in it. So the choice is open again. */
    bool starts_record = bytes.data[0] == '<';
    enum text_style style = framing->is_syslog && !starts_record ? TEXT_UNDECIDED : framing->style;
    framing->is_syslog |= starts_record;

    size_t window = output->limit + sizeof "\r\n" - 1;
    bytes = slice_head(bytes, window);
    size_t scanned = slice_head(bytes, framing->scanned).length;
    size_t end = scanned + find_end(style, slice_after(bytes, scanned));
    framing->scanned = 0;
    if (end < bytes.length) {
        learn_style(framing, bytes.data[end]);
        frame_output_add(output, without_cr(slice_head(bytes, end)));
        return end + 1;
    }
    if (bytes.length < window) {
        framing->scanned = bytes.length;
        return 0;
    }
    frame_output_add(output, bytes);
    framing->skipping_line = true;
    framing->skip_style = style;
    return bytes.length;
}

static size_t cut_frame(struct text_framing *framing, struct slice bytes,
                        struct frame_output *output)
{
    char first = bytes.data[0];
    if (first == '\n' || first == '\r' || first == '\0') {
        /* After both an LF and a NUL, either may have been just the last byte of the text. */
        if ((first == '\0' && framing->style == TEXT_LF && framing->is_syslog) ||
            (first == '\n' && framing->style == TEXT_NUL))
            framing->style = TEXT_UNDECIDED;
        return 1;
    }
    if (!may_count(framing))
        return cut_line(framing, bytes, output);

    uint64_t count = 0;
    struct slice body = {0};
    enum count_check check = read_count(bytes, &count, &body);
    if (check != COUNT_FOUND)
        return check == COUNT_UNSURE ? 0 : cut_line(framing, bytes, output);

    if (!frame_output_counted(output, count, &body, &framing->skip_count))
        return 0;
    framing->style = TEXT_COUNTED;
    framing->has_ended_one = true;
    return bytes.length - body.length;
}

/* What cut_frame does, for as long as the bytes are whole lines that teach nothing new. Each is
 * copied while its end is sought, which on lines of usual length AVX2 does no faster than SSE2. */
static size_t cut_usual_lines(const struct text_framing *framing, struct slice bytes,
                              struct frame_output *output)
{
    const bool is_syslog = framing->is_syslog;
    const size_t limit = output->limit;
    struct slice rest = bytes;
    while (rest.length && (rest.data[0] == '<') == is_syslog && rest.data[0] != '\r') {
        struct slice window = slice_head(rest, limit);
        char *to = batch_frame_room(output->batch, window.length);
        size_t end = scan_for(SCAN_LINE_END, window, true, to);
        if (end == 0 || end == window.length || rest.data[end] != '\n')
            break;
        batch_add_placed_frame(output->batch, without_cr(slice_head(rest, end)).length, false);
        rest = slice_after(rest, end + 1);
    }
    return bytes.length - rest.length;
}

static size_t cut_some(struct text_framing *framing, struct slice bytes,
                       struct frame_output *output)
{
    if (framing->skip_count || framing->skipping_line)
        return skip_tail(framing, bytes);
    size_t used = framing->style == TEXT_LF && !framing->scanned
                      ? cut_usual_lines(framing, bytes, output)
                      : 0;
    return used ? used : cut_frame(framing, bytes, output);
}

size_t text_framing_cut(struct text_framing *framing, struct slice bytes,
                        struct frame_output *output)
{
    struct slice rest = bytes;
    while (rest.length) {
        size_t used = cut_some(framing, rest, output);
        if (used == 0)
            break;
        rest = slice_after(rest, used);
    }
    return bytes.length - rest.length;
}

void text_framing_finish(struct text_framing *framing, struct slice rest,
                         struct frame_output *output)
{
    uint64_t count = 0;
    struct slice body = {0};
    if (may_count(framing) && read_count(rest, &count, &body) == COUNT_FOUND)
        frame_output_unfinished(output, body);
    else
        frame_output_add(output, without_cr(rest));
}

/* Whether `rest` is the start of a line, as opposed to a counted frame or nothing. */
static bool is_unended_line(const struct text_framing *framing, struct slice rest)
{
    uint64_t count = 0;
    struct slice body = {0};
    return rest.length && !(may_count(framing) && read_count(rest, &count, &body) == COUNT_FOUND);
}

bool text_framing_awaits_first_end(const struct text_framing *framing, struct slice rest)
{
    return !framing->has_ended_one && (framing->skipping_line || is_unended_line(framing, rest));
}

bool text_framing_runs_together(const struct text_framing *framing, struct slice rest)
{
    if (!is_unended_line(framing, rest))
        return false;
    /* What follows a newline within a record is one of the two. */
    unsigned records = framing->is_syslog && rest.data[0] != '<';
    for (const char *at; records < 2 && (at = memchr(rest.data, '<', rest.length));) {
        rest = slice_between(at + 1, rest.data + rest.length);
        size_t digits = decimal_span(slice_head(rest, 3));
        records += digits && slice_starts_with(slice_after(rest, digits), SLICE(">"));
    }
    return records == 2;
}
