/* Finds the end of a frame that has no count to go by. The byte that ended the frames before is
 * expected, but another line end will do where a record plainly starts after it, or where the
 * expected one fails to come. So a wrong expectation costs one record, and not the stream. */
#pragma once

#include "input/stream/frame_output.h"
#include "input/stream/json_extent.h"
#include "input/stream/protocol.h"

/* What ends a frame. These are stored by number. */
enum text_style {
    TEXT_UNDECIDED, /* LF or NUL */
    TEXT_LF,
    TEXT_NUL,
    TEXT_COUNTED, /* only the start of the next record */
    TEXT_CR,      /* CR, LF or NUL */
    TEXT_RUN_ON   /* the header of the next record, with nothing before it */
};

/* The state of the search in one frame. It is resumed when more bytes arrive. */
struct line_search {
    enum text_style expected;
    char opening;           /* the frame's first byte */
    bool is_style_repeated; /* the two frames before ended as expected */
    bool seeks_cr;          /* a CR alone may be a line end */
    bool seeks_count;       /* a counted record may start with no line end before it */
    bool allows_quotes;     /* a header that stands as a word of the text starts no record */
    bool is_skipping;       /* the bytes before `scanned` are dropped after each call */
    bool is_past_number;    /* it is past any digits that open the line */
    bool follows_object;    /* it may be a JSON object with no line end after it */
    struct json_extent object;
    size_t scanned;     /* how much is known to hold no end */
    unsigned others;    /* how many unexpected line ends that holds */
    size_t first_other; /* and where the first is */
    size_t silent_at;   /* where the sender last fell silent inside the object, or 0 */
};

struct line_end {
    size_t at;
    enum text_style style; /* for LF, NUL and CR, that is the byte at `at` */
};

/* Whether a priority starts the bytes, and a date follows it in the same header. */
enum match line_search_header(struct slice bytes);

/* Looks for an end among the first `window` bytes. If there is none and `scanned` has reached
 * `window`, the frame is longer than that. */
bool line_search_run(struct line_search *search, struct slice bytes, size_t window,
                     const struct frame_output *output, struct line_end *end);

/* Whether all that it has searched is one whole JSON object. */
static inline bool line_search_has_object(const struct line_search *search)
{
    return search->follows_object && json_extent_is_whole(&search->object);
}

/* The last resort, for a sender that may be ending no lines: searches again as for TEXT_RUN_ON. */
bool line_search_run_on(const struct line_search *search, struct slice bytes, size_t window,
                        const struct frame_output *output, struct line_end *end);
