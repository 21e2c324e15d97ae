#include "input/stream/text_framing.h"

#include <sys/param.h>

#include "base/scan.h"
#include "input/stream/octet_count.h"
#include "record/continuation.h"

/* The credit says how far counts are trusted. A counted frame adds one and a line takes two, so one
 * odd frame changes little. */
enum { MOST_CREDIT = 4, LINE_COST = 2, LEAST_CREDIT = -4 * LINE_COST };

/* This is more than the lines of any usual record whose count was wrong. */
enum { LINES_TO_SEEK_COUNT = 255 };

#define BYTE_ORDER_MARK SLICE("\xef\xbb\xbf")

static bool has_end_byte(enum text_style style)
{
    return style != TEXT_COUNTED && style != TEXT_RUN_ON;
}

static enum count_trust trust_of(const struct text_framing *framing)
{
    if (framing->credit >= 0)
        return framing->credit ? COUNTS_TRUSTED : COUNTS_UNKNOWN;
    bool has_counted_lately = framing->has_counted && framing->lines_to_seek_count;
    return framing->credit >= -LINE_COST || has_counted_lately ? COUNTS_DOUBTED : COUNTS_UNLIKELY;
}

/* A byte order mark may come before the stream's first count. */
static enum match read_count(const struct text_framing *framing, struct slice bytes,
                             struct octet_count *count)
{
    enum match mark = framing->has_ended_one ? MISMATCH : protocol_compare(bytes, BYTE_ORDER_MARK);
    if (mark == PARTIAL)
        return PARTIAL;
    return octet_count_read(slice_after(bytes, mark == MATCH ? BYTE_ORDER_MARK.length : 0), count);
}

static void learn(struct text_framing *framing, enum text_style style)
{
    framing->is_style_repeated = framing->style == style;
    framing->style = style;
    framing->has_ended_one = true;
    framing->is_searching = false;
    if (style == TEXT_COUNTED) {
        framing->has_counted = true;
        framing->lines_to_seek_count = LINES_TO_SEEK_COUNT;
    } else {
        framing->credit = MAX(framing->credit - LINE_COST, LEAST_CREDIT);
        framing->lines_to_seek_count -= framing->lines_to_seek_count > 0;
    }
}

/* Returns how many bytes the frame and its end take. */
static size_t end_line(struct text_framing *framing, struct line_end end)
{
    if (end.style == TEXT_COUNTED)
        framing->credit = MAX(framing->credit, 0);
    learn(framing, end.style);
    return end.at + has_end_byte(end.style);
}

static struct slice without_cr(struct slice line)
{
    line.length -= line.length && line.data[line.length - 1] == '\r';
    return line;
}

static void begin_search(struct text_framing *framing, struct slice bytes,
                         const struct octet_count *wrong_count)
{
    /* Among syslog records, a frame with no "<" shows that the last end may have been misread, as
     * when a NUL-ending sender's first record has a newline in it. So the choice is open again. */
    bool starts_record = bytes.data[0] == '<';
    enum text_style expected = framing->style;
    if (expected == TEXT_COUNTED ||
        (framing->is_syslog && !starts_record && (expected == TEXT_LF || expected == TEXT_NUL)))
        expected = TEXT_UNDECIDED;
    framing->is_syslog |= starts_record;
    if (wrong_count && trust_of(framing) == COUNTS_TRUSTED)
        expected = TEXT_COUNTED;
    if (wrong_count && !framing->has_counted && trust_of(framing) != COUNTS_UNLIKELY)
        framing->lines_to_seek_count = LINES_TO_SEEK_COUNT;

    framing->is_searching = true;
    framing->search = (struct line_search){
        .expected = expected,
        .opening = bytes.data[0],
        .is_style_repeated =
            framing->is_style_repeated && expected == framing->style && has_end_byte(expected),
        .seeks_cr = !framing->has_ended_one || expected == TEXT_CR,
        .seeks_count = framing->lines_to_seek_count > 0,
        .scanned = wrong_count ? bytes.length - wrong_count->body.length : 0};
    framing->search.follows_object = bytes.data[0] == '{' && !framing->search.is_style_repeated;
}

/* A wrong count stays in the record as text, unless it plainly was meant as a count. */
static void add_line(struct text_framing *framing, struct slice line, enum text_style end,
                     struct frame_output *output)
{
    struct octet_count count;
    bool was_counted = (end == TEXT_COUNTED || framing->search.expected == TEXT_COUNTED) &&
                       read_count(framing, line, &count) == MATCH;
    if (!was_counted) {
        trace_joiner_add(&framing->trace, without_cr(line), end, output);
        return;
    }
    trace_joiner_close(&framing->trace, output);
    if (count.body.length + (end != TEXT_COUNTED) < count.length)
        frame_output_unfinished(output, count.body);
    else
        frame_output_add(output, without_cr(count.body));
}

/* Each of these takes from the front of `bytes`, and returns 0 if it needs more. */

static size_t skip_line(struct text_framing *framing, struct slice bytes,
                        const struct frame_output *output)
{
    struct line_end end;
    if (line_search_run(&framing->search, bytes, SIZE_MAX, output, &end))
        return end_line(framing, end);
    size_t skipped = framing->search.scanned;
    framing->search.scanned = 0;
    return skipped;
}

static size_t cut_line(struct text_framing *framing, struct slice bytes,
                       struct frame_output *output)
{
    struct line_search *search = &framing->search;
    size_t window = output->limit + sizeof "\r\n" - 1;
    struct line_end end;
    bool has_end = line_search_run(search, bytes, window, output, &end);
    if (!has_end && (search->scanned >= window || output->state >= STREAM_SILENT) &&
        (search->follows_object ? !line_search_has_object(search)
                                : !framing->is_style_repeated && has_end_byte(search->expected) &&
                                      (framing->is_syslog || search->opening == '{')))
        has_end = line_search_run_on(search, bytes, window, output, &end);
    if (!has_end && search->scanned >= window) {
        trace_joiner_close(&framing->trace, output);
        frame_output_add(output, slice_head(bytes, window));
        search->is_skipping = true;
        search->scanned = 0;
        return window;
    }
    if (!has_end) {
        /* With no end of its own to wait for, a frame ends where the sender falls silent. */
        if (has_end_byte(search->expected) ||
            (output->state != STREAM_CLOSED && output->state != STREAM_SILENT))
            return 0;
        /* An open JSON object has one. What comes next shows whether it was cut short. */
        if (output->state == STREAM_SILENT && search->follows_object && search->object.depth) {
            search->silent_at = bytes.length;
            return 0;
        }
        end = (struct line_end){bytes.length, search->expected};
    }
    add_line(framing, slice_head(bytes, end.at), end.style, output);
    return end_line(framing, end);
}

static size_t cut_frame(struct text_framing *framing, struct slice bytes,
                        struct frame_output *output)
{
    char first = bytes.data[0];
    if (text_is_line_end(first)) {
        /* After two kinds of line end, either may have been just the last byte of the text. */
        if ((first == '\0' && framing->style == TEXT_LF && framing->is_syslog) ||
            (first == '\n' && (framing->style == TEXT_NUL || framing->style == TEXT_CR)))
            framing->style = TEXT_UNDECIDED;
        if (first == '\n')
            trace_joiner_add_blank(&framing->trace, output);
        else if (first == '\0')
            trace_joiner_close(&framing->trace, output);
        return 1;
    }
    struct octet_count count;
    enum match form = read_count(framing, bytes, &count);
    enum match right = form == MATCH ? octet_count_check(count, trust_of(framing), output) : form;
    if (right == PARTIAL)
        return 0;
    if (right == MISMATCH) {
        begin_search(framing, bytes, form == MATCH ? &count : NULL);
        return cut_line(framing, bytes, output);
    }
    trace_joiner_close(&framing->trace, output);
    /* In a stream of numbered lines, a number may equal the length by chance. It is then text. */
    if (framing->credit < LEAST_CREDIT + 2 && count.length <= output->limit) {
        size_t length = bytes.length - count.body.length + count.length;
        frame_output_add(output, slice_without_line_end(slice_head(bytes, length)));
        framing->credit++;
        return length;
    }
    frame_output_counted(output, count.length, &count.body, &framing->skip_count);
    framing->credit += framing->credit < MOST_CREDIT;
    if (trust_of(framing) != COUNTS_UNLIKELY)
        learn(framing, TEXT_COUNTED);
    return bytes.length - count.body.length;
}

/* A fast path for cut_frame, for as long as the bytes are whole lines in the expected style. Each
 * is copied while its end is sought. */
ALWAYS_INLINE size_t cut_usual_lines(struct text_framing *framing, struct slice bytes,
                                     char line_end, struct frame_output *output)
{
    const bool is_syslog = framing->is_syslog;
    const size_t limit = output->limit;
    struct slice rest = bytes;
    size_t length = 0;
    while (rest.length && (rest.data[0] == '<') == is_syslog && rest.data[0] != '\r' &&
           (is_syslog || !octet_count_is_possible(rest))) {
        struct slice window = slice_head(rest, limit);
        char *to = batch_frame_room(output->batch, window.length);
        size_t end = scan_copy_line(window, to);
        if (end == 0 || end == window.length || rest.data[end] != line_end)
            break;
        struct slice line = without_cr(slice_head(rest, end));
        if (!is_syslog && continuation_may_start(line.data[0]) && continuation_may_be_second(line))
            break;
        length = line.length;
        batch_add_placed_frame(output->batch, length, false);
        rest = slice_after(rest, end + 1);
    }
    if (length && line_end == '\n')
        trace_joiner_note_placed(&framing->trace, length);
    return bytes.length - rest.length;
}

/* A fast path for counted frames, each of which a newline or another count follows. */
static size_t cut_usual_counted(struct slice bytes, struct frame_output *output)
{
    struct slice rest = bytes;
    struct octet_count count;
    bool goes_on = octet_count_read(rest, &count) == MATCH;
    while (goes_on && count.length <= output->limit && count.length < count.body.length) {
        struct slice frame = slice_head(count.body, count.length);
        bool has_newline = count.body.data[count.length] == '\n';
        struct slice after = slice_after(count.body, count.length + has_newline);
        goes_on = octet_count_read(after, &count) == MATCH;
        if (!goes_on && !has_newline)
            break;
        batch_add_frame(output->batch, (struct frame){.bytes = frame});
        rest = after;
    }
    return bytes.length - rest.length;
}

static size_t cut_usual(struct text_framing *framing, struct slice bytes,
                        struct frame_output *output)
{
    if (!framing->is_style_repeated || framing->trace.held.length)
        return 0;
    if (framing->style == TEXT_COUNTED)
        return framing->credit == MOST_CREDIT ? cut_usual_counted(bytes, output) : 0;
    if (framing->credit != LEAST_CREDIT || framing->lines_to_seek_count)
        return 0;
    if (framing->style == TEXT_LF)
        return cut_usual_lines(framing, bytes, '\n', output);
    return framing->style == TEXT_NUL ? cut_usual_lines(framing, bytes, '\0', output) : 0;
}

static bool is_skipping_line(const struct text_framing *framing)
{
    return framing->is_searching && framing->search.is_skipping;
}

static size_t cut_some(struct text_framing *framing, struct slice bytes,
                       struct frame_output *output)
{
    if (framing->skip_count) {
        struct slice rest = bytes;
        frame_output_skip(&framing->skip_count, &rest);
        return bytes.length - rest.length;
    }
    if (is_skipping_line(framing)) {
        size_t used = skip_line(framing, bytes, output);
        if (used || framing->is_searching)
            return used;
    }
    if (framing->is_searching) {
        size_t used = cut_line(framing, bytes, output);
        framing->trace.came_in_pieces = true;
        return used;
    }
    size_t used = cut_usual(framing, bytes, output);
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
    trace_joiner_pause(&framing->trace, rest, output);
    return bytes.length - rest.length;
}

/* Whether `rest` is the start of a line, as opposed to a counted frame or nothing. */
static bool is_unended_line(const struct text_framing *framing, struct slice rest)
{
    struct octet_count count;
    return rest.length && (framing->is_searching || trust_of(framing) == COUNTS_UNLIKELY ||
                           read_count(framing, rest, &count) != MATCH ||
                           (trust_of(framing) != COUNTS_TRUSTED && count.body.data[0] == '{' &&
                            rest.data[rest.length - 1] == '}'));
}

void text_framing_finish(struct text_framing *framing, struct slice rest,
                         struct frame_output *output)
{
    output->state = MAX(output->state, STREAM_CLOSED);
    rest = slice_after(rest, text_framing_cut(framing, rest, output));
    struct octet_count count = {.body = rest};
    bool is_line = is_unended_line(framing, rest);
    if (!is_line)
        read_count(framing, rest, &count);
    if (is_line && output->state == STREAM_CLOSED) {
        trace_joiner_add(&framing->trace, without_cr(rest), TEXT_UNDECIDED, output);
        return;
    }
    trace_joiner_close(&framing->trace, output);
    if (rest.length)
        frame_output_unfinished(output, without_cr(count.body));
}

bool text_framing_awaits_first_end(const struct text_framing *framing, struct slice rest)
{
    return !framing->has_ended_one && (is_skipping_line(framing) || is_unended_line(framing, rest));
}

void text_framing_save(const struct text_framing *framing, struct buffer *out)
{
    wire_put_u64(out, framing->skip_count);
    const uint8_t state[] = {(uint8_t)framing->style, framing->has_ended_one, framing->is_syslog,
                             is_skipping_line(framing), (uint8_t)framing->search.expected};
    buffer_append_bytes(out, state, sizeof state);
}

void text_framing_restore(struct text_framing *framing, struct wire_reader *saved)
{
    framing->skip_count = wire_take_u64(saved);
    framing->style = (enum text_style)wire_take_u8(saved);
    framing->has_ended_one = framing->is_style_repeated = wire_take_u8(saved);
    framing->is_syslog = wire_take_u8(saved);
    framing->is_searching = framing->search.is_skipping = wire_take_u8(saved);
    framing->search.expected = (enum text_style)wire_take_u8(saved);
    /* The rest follows from the style. */
    bool is_counted = framing->style == TEXT_COUNTED;
    framing->has_counted = is_counted;
    framing->credit = is_counted ? MOST_CREDIT : framing->has_ended_one ? LEAST_CREDIT : 0;
    framing->lines_to_seek_count = is_counted ? LINES_TO_SEEK_COUNT : 0;
    framing->search.opening = framing->is_syslog ? '<' : ' ';
    framing->search.seeks_count = is_counted;
    framing->search.seeks_cr = framing->style == TEXT_CR;
}
