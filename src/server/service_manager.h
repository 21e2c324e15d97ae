/* What passes between the server and systemd. Nothing does unless systemd started it. */
#pragma once

#include <stdint.h>

#include "input/listeners.h"
#include "input/stream/handover.h"

/* Whether there is one to talk to. */
bool service_manager_is_present(void);

/* Sends lines such as "READY=1". */
void service_manager_notify(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* How often it must hear WATCHDOG=1, or NEVER. */
int64_t service_manager_watchdog(void);

/* Gives the listening sockets that it passed to `listeners`, and returns the other descriptors. */
struct descriptor_list service_manager_take_sockets(struct listeners *listeners);

/* Has it hold sockets for the next server. */
void service_manager_store(struct descriptor_list listeners, struct descriptor_list connections);

/* Once they are this server's: else a connection that it closes would stay open. */
void service_manager_empty_store(void);
