/* /api/rows: the table that `stats`, `top` or `patterns` gives. */
#pragma once

#include "web/web_query.h"

void web_rows_answer(struct web_request *request);

/* On the reactor: answers the request and returns false, unless the query can give rows. */
bool web_rows_check(const struct web_query *query, struct web_request *request);
