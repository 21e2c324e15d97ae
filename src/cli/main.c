#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "build_config.h"
#include "cli/command.h"

extern const struct command alert_command;
extern const struct command check_command;
extern const struct command explain_command;
extern const struct command search_command;
extern const struct command forget_command;
extern const struct command import_command;
extern const struct command refused_command;
extern const struct command reload_command;
extern const struct command send_command;
extern const struct command serve_command;
extern const struct command status_command;
extern const struct command tail_command;
extern const struct command web_command;

static const struct command *const commands[] = {
    &serve_command,  &check_command,  &send_command,    &explain_command, &status_command,
    &reload_command, &forget_command, &refused_command, &tail_command,    &search_command,
    &import_command, &web_command,    &alert_command,
};

static void print_usage(FILE *out)
{
    fputs("Usage: logpond COMMAND [OPTION]...\n\n"
          "A central log server: takes records from the network, keeps them safe in a spool, and\n"
          "delivers them to the sinks named in an INI file.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nEvery command takes --help, and -c FILE to name the configuration.\n"
          "`logpond --version` prints the version.\n",
          out);
}

/*
 * Opens /dev/null on any closed standard descriptor. Otherwise a file opened later could get that
 * number, and have records or diagnostics written to it.
 */
static void occupy_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

/* -c may come before the command too. Moves the command's name to argv[1]. */
static void bring_command_forward(int argc, char **argv)
{
    int at = 1;
    if (strcmp(argv[1], "-c") == 0 || strcmp(argv[1], "--config") == 0)
        at = 3;
    else if (slice_starts_with(slice_from_text(argv[1]), SLICE("--config=")))
        at = 2;
    if (at >= argc)
        return;
    char *name = argv[at];
    for (; at > 1; at--)
        argv[at] = argv[at - 1];
    argv[1] = name;
}

static enum exit_status dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    bring_command_forward(argc, argv);
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    if (strcmp(word, "--version") == 0) {
        puts("logpond " LOGPOND_VERSION);
        return EXIT_DONE;
    }
    struct spelling spelling = spelling_of(slice_from_text(word));
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i]->name) == 0)
            return command_run(commands[i], argc - 1, argv + 1);
        spelling_offer(&spelling, commands[i]->name);
    }
    struct error error;
    error_set(&error, "unknown command \"%s\"", word);
    spelling_advise(&spelling, &error);
    diag(DIAG_ERROR, "%s", error.text);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    enum exit_status status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        diag(DIAG_ERROR, "cannot write to standard output");
        return EXIT_FAILED;
    }
    return (int)status;
}
