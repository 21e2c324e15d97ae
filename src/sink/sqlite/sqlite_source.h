/* Searches the SQLite sink's database. It reads in transactions of a few milliseconds, so the
 * writer is not held up however long a search takes. */
#pragma once

#include "query/source.h"

extern const struct source_type sqlite_source;
