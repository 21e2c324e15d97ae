#include "input/stream/trace_joiner.h"

#include "base/clock.h"
#include "base/memory.h"
#include "input/stream/octet_count.h"
#include "record/continuation.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/zone.h"

enum { PATIENCE = 16, MOST_BLANKS = 3, HINT_REACH = 512 };

/* The open record if it has a priority, or else the empty slice. */
static struct slice open_record(const struct trace_joiner *joiner,
                                const struct frame_output *output)
{
    if (joiner->placed == 0)
        return buffer_slice(&joiner->held);
    struct slice all = buffer_slice(&output->batch->bytes);
    struct slice last = slice_after(all, all.length - joiner->placed);
    return last.data[0] == '<' && octet_count_or_priority(last) == ALIKE ? last : (struct slice){0};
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
        struct slice all = buffer_slice(&joiner->held);
        struct slice record = slice_head(all, all.length - joiner->opener);
        frame_output_add(output, joiner->opener ? slice_without_line_end(record) : record);
        frame_output_add(output, slice_after(all, record.length));
        buffer_free(&joiner->held);
    }
    *joiner = (struct trace_joiner){.patience = joiner->patience};
}

static enum continuation judge(const struct trace_joiner *joiner, struct slice line,
                               const struct frame_output *output)
{
    if (line.length == 0 || !continuation_may_start(line.data[0]))
        return CONTINUATION_NONE;
    /* A line that would take the record past the limit stands alone, so that none is lost. */
    struct slice record = open_record(joiner, output);
    if (record.length == 0 || record.length + joiner->blanks + line.length >= output->limit)
        return CONTINUATION_NONE;
    enum continuation kind = continuation_follows(
        record, line, &(struct timestamp_reader){.zone = zone_local(), .received = clock_wall()});
    /* An indent alone starts no trace, and one doubtful line does not vouch for another. */
    if ((kind == CONTINUATION_INDENT && !joiner->is_continued) ||
        (kind == CONTINUATION_OPENER && joiner->opener))
        return CONTINUATION_NONE;
    return kind;
}

void trace_joiner_add(struct trace_joiner *joiner, struct slice line, bool ends_in_newline,
                      struct frame_output *output)
{
    enum continuation kind = judge(joiner, line, output);
    if (kind != CONTINUATION_NONE) {
        hold(joiner, output);
        buffer_append(&joiner->held, slice_head(SLICE("\n\n\n\n"), joiner->blanks + 1U));
        buffer_append(&joiner->held, line);
        joiner->blanks = 0;
        joiner->is_continued = true;
        joiner->opener = kind == CONTINUATION_OPENER ? line.length : 0;
    } else {
        trace_joiner_close(joiner, output);
        frame_output_add(output, line);
        joiner->placed = line.length <= output->limit ? line.length : 0;
    }
    /* A frame that stands alone is from a trace that came too late. */
    if (kind == CONTINUATION_TRACE || (line.length && continuation_is_frame(line)))
        joiner->patience = PATIENCE;
    if (!ends_in_newline)
        trace_joiner_close(joiner, output);
}

void trace_joiner_add_blank(struct trace_joiner *joiner, struct frame_output *output)
{
    if (joiner->blanks++ == MOST_BLANKS)
        trace_joiner_close(joiner, output);
}

/* Whether the record is of the kind that a trace follows. */
static bool announces_trace(struct slice record)
{
    static const char *const hints[] = {"xception", "Error", "panic", "Traceback"};
    int priority = 0;
    if (reading_take(&record, '<') && reading_take_number(&record, 3, &priority) &&
        priority % SEVERITY_COUNT <= SEVERITY_ERR)
        return true;
    bool found = record.data[record.length - 1] == ':';
    record = slice_head(record, HINT_REACH);
    for (size_t i = 0; i < COUNT_OF(hints) && !found; i++)
        found = memmem(record.data, record.length, hints[i], strlen(hints[i]));
    return found;
}

static bool is_worth_a_wait(struct trace_joiner *joiner, struct slice record,
                            enum stream_state state)
{
    if (state != STREAM_PAUSED)
        return state == STREAM_FLOWING;
    if (joiner->held.length || joiner->came_in_pieces || announces_trace(record))
        return true;
    if (joiner->patience == 0)
        return false;
    joiner->patience--;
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
