/* `logpond alert try`: prints what an alert would have said of the stored records. */
#pragma once

#include "cli/command.h"

extern const struct command_option alert_try_options[];

/* The operands are "try" and the alert's name. */
enum exit_status alert_try_run(const struct invocation *invocation);
