/* Lets searches read a store. */
#pragma once

#include "query/source.h"

extern const struct source_type store_source;
