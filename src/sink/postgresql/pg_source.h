/* Lets searches read the PostgreSQL sink's table. */
#pragma once

#include "query/source.h"

/* Its `locate` takes settings that start with a pg_login. */
extern const struct source_type pg_source;
