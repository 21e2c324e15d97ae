/* What a command is, and what all of them share. Adding one takes a file and a row in main.c. */
#pragma once

#include "server/configuration.h"

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

struct command_option {
    const char *name;     /* NULL ends a table */
    const char *argument; /* its placeholder in the help; NULL for a switch */
    const char *help;
    char letter;  /* its short form, if it has one */
    bool repeats; /* its values are then joined by spaces */
};

enum { COMMAND_MOST_OPTIONS = 16 };

struct invocation {
    const struct command *command;
    const char *config_path;
    enum { CONFIG_DEFAULT, CONFIG_FROM_ENVIRONMENT, CONFIG_FROM_OPTION } config_source;
    char *options[COMMAND_MOST_OPTIONS]; /* in the table's order; NULL if absent, "" for a switch */
    char *operands;                      /* joined by spaces; NULL if there are none */
    char *const *operand_list;           /* the same one by one, ending with NULL */
};

struct command {
    const char *name;
    const char *summary;
    const char *operands;       /* their placeholder in the help; NULL if it takes none */
    const char *operand_advice; /* shown for an unexpected operand; NULL suggests -c */
    const char *details;
    const struct command_option *options;
    enum exit_status (*run)(const struct invocation *invocation);
};

/* Reads the command's own arguments, of which argv[0] is its name, and runs it. */
enum exit_status command_run(const struct command *command, int argc, char **argv);

/* Reports wrong usage, and says where the help is. */
enum exit_status command_usage_error(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Warns that `count` records were left out as FILTER_UNDECIDED, unless `count` is 0. */
void command_warn_of_undecided(uint64_t count);

/* Whether standard output is a terminal, and NO_COLOR is not set. */
bool command_may_use_colour(void);

/* Whether there is no configuration at all: none was named, and none is installed. */
bool command_has_no_configuration(const struct invocation *invocation);

/* Gives NULL once it has printed the mistakes. */
struct configuration *command_load_configuration(const struct invocation *invocation);

/* The same, but with no configuration at all it returns a default one that prints what arrives. */
struct configuration *command_load_or_default(const struct invocation *invocation);

/* Loads the libraries that any server may call, and prints the reason if that fails. Those of one
 * type of sink are loaded with its settings. */
bool command_load_libraries(void);

/* For a command that needs only to find the server or a sink: see configuration_skim. */
struct configuration *command_skim_configuration(const struct invocation *invocation);
