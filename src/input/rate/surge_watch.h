/* The trend of each sender over all reactors, since its connections may move between them. Any
 * thread may call. `now` is on the steady clock. */
#pragma once

#include "base/notice.h"
#include "input/activity.h"

struct surge_watch;

struct surge_watch *surge_watch_new(void);

/* Accepts NULL. */
void surge_watch_free(struct surge_watch *watch);

/*
 * Adds a sender's new records from a reactor's own table to the shared trend, once there are many
 * or a second has passed. So the lock is rarely taken, and an address that is heard only once
 * evicts no other.
 */
void surge_watch_update(struct surge_watch *watch, struct traffic *sender, int64_t now);

/* Adds a warning for each sender that is far above its usual traffic. */
void surge_watch_warn(struct surge_watch *watch, int64_t now, struct notice_list *warnings);
