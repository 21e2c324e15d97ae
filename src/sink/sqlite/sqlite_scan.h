/* Reads a range of ids for a search, in transactions so short that they hold up no checkpoint. */
#pragma once

#include "query/source.h"
#include "sink/sqlite/sqlite_row.h"

struct sqlite_reader {
    sqlite3 *db;
    /* SQL for the table `blocks` with a column `ranges`, which is NULL for an old block. */
    const char *blocks;
    struct sqlite_row row;
};

/* The `read` of a source, for a sqlite_reader. */
bool sqlite_scan_part(void *reader, const struct part *part, const struct query *query,
                      struct scan *scan, struct error *error);
