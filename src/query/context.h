/* The context of a record: what the same host logged just before and after it. */
#pragma once

#include "query/search.h"

/* Adds the record's id, and up to `reach` ids from either side. Adds none if the record is gone. */
bool context_collect(struct search *search, int64_t id, size_t reach, struct id_list *list,
                     struct error *error);
