#include "input/datagram/datagram_framing.h"

#include "base/scan.h"
#include "input/stream/json_extent.h"
#include "input/stream/line_search.h"
#include "input/stream/octet_count.h"

static void add(struct frame_output *output, struct slice frame)
{
    frame_output_add(output, slice_without_line_end(frame));
}

static struct slice past_gap(struct slice bytes, bool skips_blanks)
{
    while (bytes.length && (text_is_line_end(bytes.data[0]) ||
                            (skips_blanks && (bytes.data[0] == ' ' || bytes.data[0] == '\t'))))
        bytes = slice_after(bytes, 1);
    return bytes;
}

/* Whether counted frames fill the datagram. It adds them unless `output` is NULL. */
static bool cut_counted(struct slice bytes, struct frame_output *output)
{
    struct octet_count count;
    while (octet_count_read(bytes, &count) == MATCH && count.length <= count.body.length) {
        if (output)
            add(output, slice_head(count.body, count.length));
        bytes = past_gap(slice_after(count.body, count.length), false);
    }
    return bytes.length == 0;
}

/* cut_objects and cut_syslog add every record but the last, which they return. */

static struct slice cut_objects(struct slice bytes, struct frame_output *output)
{
    /* The usual datagram has one closing brace, and need not be followed byte by byte. */
    if (!memchr(bytes.data, '}', bytes.length - 1))
        return bytes;
    struct json_extent extent = {0};
    for (size_t at = 0; at < bytes.length;) {
        json_extent_step(&extent, bytes.data[at++]);
        if (extent.depth)
            continue;
        struct slice next = past_gap(slice_after(bytes, at), true);
        if (!json_extent_is_whole(&extent) || !slice_starts_with(next, SLICE("{")))
            break;
        add(output, slice_head(bytes, at));
        bytes = next;
        at = 0;
    }
    return bytes;
}

/*
 * A sender that dates one record dates them all. So after a dated record, a line with a priority
 * but no date is part of the message, as in a dump of the kernel's log.
 */
static struct slice cut_syslog(struct slice bytes, struct frame_output *output)
{
    for (size_t at = scan_line_end(bytes); at < bytes.length;) {
        struct slice next = slice_after(bytes, at + 1);
        if (slice_starts_with(next, SLICE("<")) && octet_count_or_priority(next) == MATCH &&
            (line_search_header(next) == MATCH || line_search_header(bytes) != MATCH)) {
            add(output, slice_head(bytes, at));
            bytes = next;
        }
        at = (size_t)(next.data - bytes.data) + scan_line_end(next);
    }
    return bytes;
}

void datagram_framing_cut(struct slice bytes, bool is_local, struct frame_output *output)
{
    struct slice text = slice_without_line_end(bytes);
    if (text.length == 0)
        return;
    if (text.data[0] == '{')
        add(output, cut_objects(text, output));
    else if (text.data[0] == '<' && !is_local && octet_count_or_priority(text) == MATCH)
        add(output, cut_syslog(text, output));
    else if (cut_counted(bytes, NULL))
        cut_counted(bytes, output);
    else
        add(output, text);
}
