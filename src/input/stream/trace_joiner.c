#include "input/stream/trace_joiner.h"

#include "base/clock.h"
#include "base/memory.h"
#include "input/stream/octet_count.h"
#include "record/continuation.h"
#include "record/parse/json/json_text.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/zone.h"

enum { WAITS_AFTER_TRACE = 16, MOST_BLANKS = 3, MOST_DOUBTFUL_LINES = 16, HINT_REACH = 512 };

/* The open record, or the empty slice if there is none that a trace could follow. */
static struct slice open_record(const struct trace_joiner *joiner,
                                const struct frame_output *output)
{
    if (joiner->placed == 0)
        return buffer_slice(&joiner->held);
    struct slice all = buffer_slice(&output->batch->bytes);
    struct slice last = slice_after(all, all.length - joiner->placed);
    bool takes_none = last.data[0] == ' ' || last.data[0] == '\t' ||
                      (last.data[0] == '{' && last.length > 1) ||
                      (last.data[0] == '<' && octet_count_or_priority(last) != MATCH);
    return takes_none ? (struct slice){0} : last;
}

static void hold(struct trace_joiner *joiner, struct frame_output *output)
{
    if (joiner->placed == 0)
        return;
    buffer_append(&joiner->held, open_record(joiner, output));
    output->batch->bytes.length -= sizeof(uint32_t) + joiner->placed;
    output->batch->run_count--;
    joiner->placed = 0;
}

void trace_joiner_close(struct trace_joiner *joiner, struct frame_output *output)
{
    if (joiner->held.length) {
        struct slice rest = buffer_slice(&joiner->held);
        size_t length = rest.length - joiner->doubtful;
        /* Nothing confirmed the doubtful lines, so each is a record of its own. */
        while (length < rest.length) {
            frame_output_add(output, slice_head(rest, length));
            rest = slice_after(rest, length + 1);
            length = 0;
            while (length < rest.length && rest.data[length] != '\n')
                length++;
        }
        frame_output_add(output, rest);
        buffer_free(&joiner->held);
    }
    trace_joiner_note_placed(joiner, 0);
}

/* Whether the record is of the kind that a trace follows. */
static bool announces_trace(struct slice record)
{
    static const char *const hints[] = {"xception", "Error", "ERROR", "panic", "Traceback"};
    int priority = 0;
    if (reading_take(&record, '<') && reading_take_number(&record, 3, &priority) &&
        priority % SEVERITY_COUNT <= SEVERITY_WARNING)
        return true;
    bool found = record.length && record.data[record.length - 1] == ':';
    record = slice_head(record, HINT_REACH);
    for (size_t i = 0; i < COUNT_OF(hints) && !found; i++)
        found = memmem(record.data, record.length, hints[i], strlen(hints[i]));
    return found;
}

enum verdict { STANDS_ALONE, DOUBTFUL, DOUBTFUL_OPENER, BELONGS, MAY_BE_MEMBER, MAY_END_OBJECT };

/* The open record started with a line that is only a brace. */
static enum verdict judge_in_object(const struct trace_joiner *joiner, struct slice line)
{
    if (line.data[0] == ' ' || line.data[0] == '\t')
        return MAY_BE_MEMBER;
    return joiner->doubtful && slice_equals(line, SLICE("}")) ? MAY_END_OBJECT : STANDS_ALONE;
}

/* Only sound JSON is joined, so an object that was cut short takes no other record with it. */
static void end_object(struct trace_joiner *joiner, struct frame_output *output)
{
    struct json_cursor cursor = json_cursor_of(buffer_slice(&joiner->held));
    if (json_take_value(&cursor, &(struct json_value){0}) && cursor.at == cursor.end)
        joiner->doubtful = 0;
    trace_joiner_close(joiner, output);
}

static enum verdict judge(const struct trace_joiner *joiner, struct slice line,
                          const struct frame_output *output)
{
    if (line.length == 0 || !continuation_may_start(line.data[0]))
        return STANDS_ALONE;
    /* A line that would take the record past the limit stands alone, so that none is lost. */
    struct slice record = open_record(joiner, output);
    if (record.length == 0 || record.length + joiner->blanks + line.length >= output->limit)
        return STANDS_ALONE;
    if (record.data[0] == '{')
        return judge_in_object(joiner, line);
    struct timestamp_reader times = {.zone = zone_local(), .received = clock_wall()};
    enum continuation kind = continuation_follows(record, line, &times);
    /* An indent alone starts no trace. */
    if (kind == CONTINUATION_TRACE || (kind == CONTINUATION_INDENT && joiner->takes_indent))
        return BELONGS;
    if (joiner->doubtful_lines == MOST_DOUBTFUL_LINES)
        return STANDS_ALONE;
    if (kind == CONTINUATION_OPENER)
        return DOUBTFUL_OPENER;
    bool expects_trace = joiner->takes_indent || joiner->doubtful ||
                         (record.data[0] == '<' && announces_trace(record));
    return expects_trace && continuation_is_stray(record, line, &times) ? DOUBTFUL : STANDS_ALONE;
}

void trace_joiner_add(struct trace_joiner *joiner, struct slice line, enum text_style end,
                      struct frame_output *output)
{
    enum verdict verdict = judge(joiner, line, output);
    if (verdict == STANDS_ALONE) {
        trace_joiner_close(joiner, output);
        frame_output_add(output, line);
        joiner->placed = line.length <= output->limit ? line.length : 0;
    } else {
        hold(joiner, output);
        struct slice gap = slice_head(SLICE("\n\n\n\n"), joiner->blanks + 1U);
        buffer_append(&joiner->held, gap);
        buffer_append(&joiner->held, line);
        joiner->blanks = 0;
        joiner->takes_indent = verdict != DOUBTFUL;
        /* A sender that ends its records with a NUL means its newlines as text. */
        bool is_sure = verdict == BELONGS || (end == TEXT_NUL && joiner->held.data[0] != '{');
        joiner->doubtful = is_sure ? 0 : joiner->doubtful + gap.length + line.length;
        joiner->doubtful_lines = is_sure ? 0 : joiner->doubtful_lines + 1;
    }
    /* A stack frame that stands alone came too late for its record, so later records wait. */
    if (verdict == BELONGS || (line.length && continuation_is_frame(line)))
        joiner->waits_left = WAITS_AFTER_TRACE;
    if (verdict == MAY_END_OBJECT)
        end_object(joiner, output);
    else if (end != TEXT_LF)
        trace_joiner_close(joiner, output);
}

void trace_joiner_note_placed(struct trace_joiner *joiner, size_t length)
{
    *joiner = (struct trace_joiner){
        .placed = length, .waits_left = joiner->waits_left, .has_paused = joiner->has_paused};
}

void trace_joiner_add_blank(struct trace_joiner *joiner, struct frame_output *output)
{
    if (joiner->blanks++ == MOST_BLANKS)
        trace_joiner_close(joiner, output);
}

static bool is_worth_a_wait(struct trace_joiner *joiner, struct slice record,
                            enum stream_state state)
{
    if (state != STREAM_PAUSED)
        return state == STREAM_FLOWING;
    /* Nothing is known yet of how a new syslog sender writes its traces. */
    bool is_first = !joiner->has_paused && record.data[0] == '<';
    joiner->has_paused = true;
    if (is_first || joiner->held.length || joiner->came_in_pieces || announces_trace(record) ||
        continuation_is_heading(record) || record.data[0] == '{')
        return true;
    if (joiner->waits_left == 0)
        return false;
    joiner->waits_left--;
    return true;
}

void trace_joiner_pause(struct trace_joiner *joiner, struct slice rest, struct frame_output *output)
{
    struct slice record = open_record(joiner, output);
    if (record.length && (rest.length ? continuation_may_start(rest.data[0])
                                      : is_worth_a_wait(joiner, record, output->state)))
        hold(joiner, output);
    else
        trace_joiner_close(joiner, output);
}
