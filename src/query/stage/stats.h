/* The part of `stats` that an alert's `when` shares. */
#pragma once

#include "query/stage/stage_parser.h"

/* Takes a function such as count or p95(took). `field` is its argument, if it has one. */
bool stats_parse_function(struct stage_parser *parser, struct aggregate *aggregate,
                          struct filter_token *field);
