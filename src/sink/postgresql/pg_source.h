#pragma once

#include "query/source.h"

/* Lets searches read the PostgreSQL sink's table. Its `locate` takes settings that start with a
 * pg_login. */
extern const struct source_type pg_source;
