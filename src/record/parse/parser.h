/* Turns frames into records. No frame is rejected: what has no known form becomes the message.
 *
 * The result depends only on the frame and its origin, never on the clock or on earlier frames, so
 * parsing it again after a crash gives the same record. A parser holds caches and scratch space,
 * and belongs to one thread. */
#pragma once

#include "base/arena.h"
#include "record/origin.h"
#include "record/record.h"

struct parser;

struct parser *parser_new(void);
void parser_free(struct parser *parser);

/* Says where the next frames come from. Borrows the origin's slices until the next call. */
void parser_set_origin(struct parser *parser, const struct origin *origin);

/* With an arena, the next records last as long as that does, and the frame and the origin. */
void parser_keep_records_in(struct parser *parser, struct arena *memory);

/* From now on, the caller reads the time and the level of a line with no header: see plain_line.h.
 */
void parser_leave_plain_lines(struct parser *parser);

/* Only for parser_parse. A frame would be passed in memory, and its parts go in registers. */
void parser_parse_bytes(struct parser *parser, struct slice bytes, bool is_cut,
                        struct record *record);

/* Fills in all of `record` but its position. It is valid while the frame's bytes are, until the
 * next call on this parser. A cut frame gets the field truncated=true. */
static inline void parser_parse(struct parser *parser, struct frame frame, struct record *record)
{
    parser_parse_bytes(parser, frame.bytes, frame.cut, record);
}
