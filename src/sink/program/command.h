/* A command line as a setting: words, quoted as a shell would have them, and nothing expanded. */
#pragma once

#include "config/setting.h"

struct command {
    char **words; /* at least one, and then NULL */
    char *folder; /* where it runs */
};

extern const struct setting_type setting_command; /* struct command */

/* The path of the program as things are now, for the caller to free. A name with no slash is looked
 * for in $PATH. The error holds no argument, since those may be secrets. */
char *command_find_program(const struct command *command, struct error *error);
