/* Records gathered as rows for a binary COPY. A zeroed struct is empty and ready for use. */
#pragma once

#include "base/buffer.h"
#include "record/record.h"

#define PG_ROWS_COLUMNS                                                                            \
    "(time, received, peer, input, host, facility, severity, app, pid, msgid, message, fields)"

struct pg_rows {
    struct buffer bytes;
    size_t count;

    /* The rest is private. */
    struct buffer starts; /* a size_t for each row */
    struct buffer json;
};

void pg_rows_add(struct pg_rows *rows, const struct record *record);

/* The bytes of the rows from `first` up to `end`. */
struct slice pg_rows_between(const struct pg_rows *rows, size_t first, size_t end);

void pg_rows_clear(struct pg_rows *rows);
void pg_rows_free(struct pg_rows *rows);
