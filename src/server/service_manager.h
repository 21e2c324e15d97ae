/*
 * Talks to systemd: readiness, the watchdog and stored sockets. These functions do nothing unless
 * systemd started the server.
 */
#pragma once

#include <stdint.h>

#include "input/listeners.h"
#include "input/stream/handover.h"

/* Whether systemd is listening for notifications. */
bool service_manager_is_present(void);

/* Sends lines such as "READY=1". */
void service_manager_notify(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* How often systemd must hear WATCHDOG=1, or NEVER. */
int64_t service_manager_watchdog(void);

/*
 * Adds the listening sockets that systemd passed in to `listeners`, and returns the other
 * descriptors.
 */
struct descriptor_list service_manager_take_sockets(struct listeners *listeners);

/* Asks systemd to hold the sockets for the next server. */
void service_manager_store(struct descriptor_list listeners, struct descriptor_list connections);

/*
 * Has systemd drop its copies of the stored sockets. Call it once this server has taken them over,
 * or else a connection that the server closes would stay open.
 */
void service_manager_empty_store(void);
