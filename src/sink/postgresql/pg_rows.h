/* Records gathered as rows for a binary COPY. A zeroed struct is empty and ready for use. */
#pragma once

#include "base/buffer.h"
#include "record/record.h"

#define PG_ROWS_COLUMNS                                                                            \
    "(time, received, peer, input, host, facility, severity, app, pid, msgid, message, fields)"

struct pg_rows {
    struct buffer bytes;
    struct buffer json; /* private */
};

void pg_rows_add(struct pg_rows *rows, const struct record *record);
void pg_rows_free(struct pg_rows *rows);
