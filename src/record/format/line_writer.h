/* Writes the short pieces of a line into room that is reserved once. A buffer's own length would
 * have to be checked, stored and loaded again around each piece. */
#pragma once

#include "base/escape.h"
#include "base/scan_inline.h"
#include "record/time/time_text.h"

/* More than the keys, the marks, the times and the names of a record or of a field take. */
enum { LINE_FIXED_ROOM = 320 };

struct line_writer {
    struct buffer *out;
    char *at;
    size_t room;      /* enough for all the pieces, if none needs escaping */
    struct slice raw; /* bytes that may be read, in which most pieces lie */
};

/* `text_length` is the sum of the lengths of the pieces that come from the record. */
ALWAYS_INLINE struct line_writer line_start(struct buffer *out, size_t text_length,
                                            struct slice raw)
{
    size_t room = LINE_FIXED_ROOM + text_length;
    return (struct line_writer){out, buffer_reserve(out, room), room, raw};
}

ALWAYS_INLINE void line_end(struct line_writer *writer)
{
    buffer_end_at(writer->out, writer->at);
}

ALWAYS_INLINE void line_put(struct line_writer *writer, struct slice literal)
{
    memcpy(writer->at, literal.data, literal.length);
    writer->at += literal.length;
}

ALWAYS_INLINE void line_put_time(struct line_writer *writer, struct time_text *cache, int64_t time)
{
    writer->at += time_text_format(cache, time, writer->at).length;
}

/* Calls `escape` only for a text that holds a `target`. */
ALWAYS_INLINE void line_put_escaped(struct line_writer *writer, struct slice text,
                                    enum scan_target target,
                                    void (*escape)(struct buffer *, struct slice))
{
    if (__builtin_expect(scan_copy_part_if_plain(target, text, writer->raw, writer->at), 1)) {
        writer->at += text.length;
    } else {
        line_end(writer);
        escape(writer->out, text);
        writer->at = buffer_reserve(writer->out, writer->room);
    }
}

ALWAYS_INLINE void line_put_word(struct line_writer *writer, struct slice text)
{
    line_put_escaped(writer, text, SCAN_SPACE, escape_word);
}

ALWAYS_INLINE void line_put_json(struct line_writer *writer, struct slice text)
{
    line_put_escaped(writer, text, SCAN_QUOTING, escape_json);
}

/* A mark that goes with a value which may be absent. This has no branch, since a processor cannot
 * predict which records have a pid. */
ALWAYS_INLINE void line_put_if(struct line_writer *writer, bool is_wanted, struct slice literal)
{
    memcpy(writer->at, literal.data, literal.length);
    writer->at += literal.length & -(size_t)is_wanted;
}
