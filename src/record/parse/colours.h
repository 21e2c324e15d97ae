/* A program that thinks that it writes to a terminal colours its times and levels. */
#pragma once

#include "record/reading.h"

/* The start of `text` without its colour codes: as much as fits in `room`. */
static inline struct slice colours_remove(struct slice text, char *room, size_t size)
{
    size_t length = 0;
    while (text.length && length < size) {
        if (!reading_take_text(&text, SLICE("\033["))) {
            room[length++] = text.data[0];
            text = slice_after(text, 1);
            continue;
        }
        do
            text = slice_after(text, decimal_span(text));
        while (reading_take(&text, ';'));
        reading_take(&text, 'm');
    }
    return (struct slice){room, length};
}
