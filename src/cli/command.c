#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "build_config.h"
#include "library/library.h"

#define DEFAULT_CONFIG SYSCONFDIR "/logpond/logpond.ini"
#define COMMON_LETTERS ":c:h"

/* getopt_long gives a command's own option as this plus its index. */
enum { FIRST_OWN_OPTION = 256 };

enum exit_status command_usage_error(const struct command *command, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    diag(DIAG_ERROR, "%s (see `logpond %s --help`)", text, command->name);
    return EXIT_USAGE;
}

static void print_option(const struct command_option *option)
{
    const char letter[] = {'-', option->letter, ',', '\0'};
    char *form = memory_printf("%3s --%s %s", option->letter ? letter : "", option->name,
                               option->argument ? option->argument : "");
    printf("  %-22s %s\n", form, option->help);
    free(form);
}

static enum exit_status print_help(const struct command *command)
{
    printf("Usage: logpond %s [OPTION]...%s%s\n\n%s.\n%s\n\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->summary, command->details);
    for (const struct command_option *option = command->options; option->name; option++)
        print_option(option);
    print_option(&(struct command_option){.name = "config",
                                          .letter = 'c',
                                          .argument = "FILE",
                                          .help = "else $LOGPOND_CONFIG, else " DEFAULT_CONFIG});
    print_option(&(struct command_option){.name = "help", .letter = 'h', .help = "show this help"});
    return EXIT_DONE;
}

static void join(char **words, const char *word)
{
    char *joined = *words ? memory_printf("%s %s", *words, word) : memory_strdup(word);
    free(*words);
    *words = joined;
}

static enum exit_status refuse_option(const struct command *command, const struct option *known,
                                      const char *word)
{
    struct slice name = slice_from_text(word + strspn(word, "-"));
    struct spelling spelling = spelling_of(slice_head(name, strcspn(name.data, "=")));
    for (; known->name; known++)
        spelling_offer(&spelling, known->name);
    if (optopt > 0 && optopt < FIRST_OWN_OPTION)
        return command_usage_error(command, "unknown option -%c", optopt);
    if (spelling.nearest)
        return command_usage_error(command, "unknown option %s; did you mean --%s?", word,
                                   spelling.nearest);
    return command_usage_error(command, "unknown option %s", word);
}

/* Fills in getopt_long's two tables, which start zeroed. */
static void list_options(const struct command *command, struct option *known, char *letters)
{
    *known++ = (struct option){"config", required_argument, NULL, 'c'};
    *known++ = (struct option){"help", no_argument, NULL, 'h'};
    letters = stpcpy(letters, COMMON_LETTERS);
    for (int i = 0; command->options[i].name; i++) {
        const struct command_option *option = &command->options[i];
        known[i] =
            (struct option){option->name, option->argument != NULL, NULL, FIRST_OWN_OPTION + i};
        if (option->letter)
            *letters++ = option->letter;
        if (option->letter && option->argument)
            *letters++ = ':';
    }
}

static int index_of(const struct command *command, int found)
{
    if (found >= FIRST_OWN_OPTION)
        return found - FIRST_OWN_OPTION;
    int index = 0;
    while (command->options[index].letter != found)
        index++;
    return index;
}

static enum exit_status parse_and_run(struct invocation *invocation, int argc, char **argv)
{
    const struct command *command = invocation->command;
    struct option known[COMMAND_MOST_OPTIONS + 3] = {0};
    char letters[sizeof COMMON_LETTERS + COMMAND_MOST_OPTIONS * (sizeof "x:" - 1)] = {0};
    list_options(command, known, letters);

    for (int found; (found = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (found == 'h')
            return print_help(command);
        if (found == ':' || (optarg && !*optarg))
            return command_usage_error(command, "%s needs a value", argv[optind - 1]);
        if (found == '?')
            return refuse_option(command, known, argv[optind - 1]);
        if (found == 'c') {
            invocation->config_path = optarg;
            invocation->config_source = CONFIG_FROM_OPTION;
            continue;
        }
        int index = index_of(command, found);
        if (invocation->options[index] && !command->options[index].repeats)
            return command_usage_error(command, "--%s is given twice",
                                       command->options[index].name);
        join(&invocation->options[index], optarg ? optarg : "");
    }
    if (optind < argc && !command->operands)
        return command_usage_error(command, "unexpected \"%s\"; %s", argv[optind],
                                   command->operand_advice ? command->operand_advice
                                                           : "a configuration is named with -c");
    invocation->operand_list = argv + optind;
    for (int i = optind; i < argc; i++)
        join(&invocation->operands, argv[i]);
    return command->run(invocation);
}

enum exit_status command_run(const struct command *command, int argc, char **argv)
{
    const char *named = getenv("LOGPOND_CONFIG");
    bool is_named = named && *named;
    struct invocation invocation = {.command = command,
                                    .config_path = is_named ? named : DEFAULT_CONFIG,
                                    .config_source =
                                        is_named ? CONFIG_FROM_ENVIRONMENT : CONFIG_DEFAULT};
    enum exit_status status = parse_and_run(&invocation, argc, argv);
    for (size_t i = 0; i < COMMAND_MOST_OPTIONS; i++)
        free(invocation.options[i]);
    free(invocation.operands);
    return status;
}

void command_warn_of_undecided(uint64_t count)
{
    if (count)
        diag(DIAG_WARNING,
             "left out %" PRIu64 " record%s on which the filter cannot decide: a ~ pattern gave "
             "up, or a field may be in a part that could not be read; simplify the pattern, or "
             "search the message for words",
             count, spelling_plural(count));
}

bool command_may_use_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(refusal && refusal[0]);
}

bool command_has_no_configuration(const struct invocation *invocation)
{
    return invocation->config_source == CONFIG_DEFAULT &&
           access(invocation->config_path, F_OK) != 0 && errno == ENOENT;
}

struct configuration *command_load_configuration(const struct invocation *invocation)
{
    struct problems problems = {0};
    struct configuration *configuration = configuration_load(invocation->config_path, &problems);
    problems_report(&problems);
    return configuration;
}

struct configuration *command_load_or_default(const struct invocation *invocation)
{
    if (!command_has_no_configuration(invocation))
        return command_load_configuration(invocation);
    struct problems none = {0};
    return configuration_for_urls("", &none);
}

bool command_load_libraries(void)
{
    static const char *const names[] = {"ssl",     "crypto",     "sqlite3",
                                        "systemd", "microhttpd", "snappy"};
    struct error error;
    bool loaded = true;
    for (size_t i = 0; loaded && i < COUNT_OF(names); i++)
        loaded = library_load(names[i], &error);
    if (!loaded)
        diag(DIAG_ERROR, "%s", error.text);
    return loaded;
}

struct configuration *command_skim_configuration(const struct invocation *invocation)
{
    struct problems problems = {0};
    struct configuration *configuration = configuration_skim(invocation->config_path, &problems);
    if (configuration)
        problems_free(&problems);
    else
        problems_report(&problems);
    return configuration;
}
