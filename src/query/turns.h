/* The searches inside the server take turns to read their parts, in the order of asking. So all of
 * them together need only the cores and the working memory of one. While every turn is held up,
 * as by a slow pattern or a database that does not answer, others are let in one by one.
 * Any thread may call. */
#pragma once

#include "query/source.h"

size_t turns_at_once(void);

/* True also if a turn is free only because a waiter has yet to wake. */
bool turns_are_all_taken(void);

bool turns_are_awaited(void);

/* Waits for a turn. Fails as scan_may_continue does. */
bool turns_take(const struct scan *scan, struct error *error);

void turns_give_back(void);
