/* libsystemd, loaded at its first call. */
#pragma once

#include <systemd/sd-daemon.h>

#include "library/library.h"

#define sd_listen_fds_with_names LAZY(systemd, sd_listen_fds_with_names)
#define sd_notify LAZY(systemd, sd_notify)
#define sd_pid_notify_with_fds LAZY(systemd, sd_pid_notify_with_fds)
#define sd_watchdog_enabled LAZY(systemd, sd_watchdog_enabled)
