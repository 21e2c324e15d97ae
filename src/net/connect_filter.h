/* Has the kernel ignore some addresses' requests to connect to a listening socket. Such a sender's
 * connect() waits and asks again, as it does when the socket's queue is full. */
#pragma once

#include "net/address.h"

enum { CONNECT_FILTER_MOST = 64 };

/*
 * Replaces the socket's list of ignored addresses, which may be empty. Established connections are
 * not affected. If the kernel refuses, the list stays as it was.
 */
void connect_filter_set(int fd, const struct address *ignored, size_t count);
