#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/diag.h"
#include "base/spelling.h"
#include "cli/command.h"
#include "cli/import_report.h"
#include "import/import_files.h"
#include "record/parse/encoding.h"

enum { OPTION_SINK, OPTION_HOST, OPTION_APP, OPTION_TIMEZONE, OPTION_YEAR, OPTION_ENCODING };

static const struct command_option options[] = {
    [OPTION_SINK] = {.name = "sink",
                     .argument = "NAME",
                     .help = "the store to add to (default: the first)"},
    [OPTION_HOST] = {.name = "host", .argument = "NAME", .help = "for lines that name no host"},
    [OPTION_APP] = {.name = "app",
                    .argument = "NAME",
                    .help = "for lines that name no app (default: from the file's name)"},
    [OPTION_TIMEZONE] = {.name = "timezone",
                         .argument = "ZONE",
                         .help = "for times that name none (default: as configured)"},
    [OPTION_YEAR] = {.name = "year",
                     .argument = "YEAR",
                     .help = "in which each file starts (default: from its age)"},
    [OPTION_ENCODING] = {.name = "encoding",
                         .argument = "NAME",
                         .help = "for text that is not UTF-8 or UTF-16, such as CP1252"},
    {0},
};

static atomic_bool interrupted;

static void interrupt(int number)
{
    (void)number;
    atomic_store(&interrupted, true);
}

/* A second signal ends the program at once, which is also safe for the store. */
static void catch_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = interrupt, .sa_flags = (int)SA_RESETHAND},
                      NULL);
    }
}

static bool read_options(const struct invocation *invocation, struct import_options *into,
                         struct error *error)
{
    char *const *given = invocation->options;
    *into = (struct import_options){
        .host = given[OPTION_HOST], .app = given[OPTION_APP], .encoding = given[OPTION_ENCODING]};
    if (!invocation->operands)
        return error_set(error, "name the files or folders to import, or - for standard input");
    uint64_t year = 0;
    if (given[OPTION_YEAR] &&
        !(decimal_parse(slice_from_text(given[OPTION_YEAR]), 2200, &year) && year >= 1970))
        return error_set(error, "--year is \"%s\"; give one like 2025", given[OPTION_YEAR]);
    into->year = (int)year;
    if (given[OPTION_TIMEZONE]) {
        into->zone = into->host_zone = zone_find(slice_from_text(given[OPTION_TIMEZONE]), error);
        if (!into->zone)
            return false;
    }
    return !into->encoding || encoding_check(into->encoding, error);
}

/*
 * A line that names a host is taken to have come through an input, so it is read in the inputs'
 * time zone if they all have the same one. Any other line is taken to be local.
 */
static void add_configuration(const struct configuration *configuration,
                              struct import_options *into)
{
    const struct zone *common = configuration->input_count ? configuration->inputs[0].zone : NULL;
    into->masks = configuration->masks;
    into->rules = configuration->rules;
    into->max_record = MIB;
    for (size_t i = 0; i < configuration->input_count; i++) {
        const struct input *input = &configuration->inputs[i];
        into->max_record = MAX(into->max_record, input->max_record);
        if (input->zone != common)
            common = NULL;
    }
    if (into->zone)
        return;
    into->zone = zone_local();
    into->host_zone = common ? common : into->zone;
    into->senders = configuration->senders;
}

static bool is_store(const struct sink_config *sink)
{
    return sink->type && sink->type->importer && sink->type->source->locate(sink->settings);
}

/* Finds the store to import into, and prints the reason if there is none. */
static const struct sink_config *find_store(const struct invocation *invocation,
                                            const struct configuration *configuration)
{
    const char *name = invocation->options[OPTION_SINK];
    struct spelling spelling = spelling_of(slice_from_text(name));
    bool has_any = false;
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        if (!is_store(sink))
            continue;
        if (!name || slice_is_keyword(slice_from_text(name), sink->name))
            return sink;
        spelling_offer(&spelling, sink->name);
        has_any = true;
    }
    if (has_any) {
        struct error error;
        error_set(&error, "there is no store \"%s\"", name);
        spelling_advise(&spelling, &error);
        command_usage_error(invocation->command, "%s", error.text);
        return NULL;
    }
    const char *folder = configuration->server.state_dir;
    diag(DIAG_ERROR,
         "there is no store to import into; name a configuration that has one with -c, "
         "or add these lines to %s:",
         invocation->config_path);
    fprintf(stderr, "\n[sink records]\ntype = store\npath = %s/records\n",
            folder ? folder : SYSTEM_STATE_DIR);
    return NULL;
}

static enum exit_status import_into(const struct sink_config *store, const char *state_dir,
                                    const struct invocation *invocation,
                                    struct import_options import_options)
{
    struct import_report report = {.invocation = invocation, .sink = store->name};
    struct import import = {
        .options = import_options,
        .store = {store->type->source, store->type->source->locate(store->settings)},
        .interrupted = &interrupted,
        .show_progress = import_report_progress,
        .context = &report};
    struct import_files files = {0};
    if (import_open(&import, store->type->importer, store->settings)) {
        catch_interrupts();
        const char *own_folders[] = {import.store.location, state_dir, NULL};
        files = import_files_list(invocation->operand_list, own_folders, &import.totals);
    }
    import_report_start(&report, files.size);
    for (size_t i = 0; i < files.count && import_may_continue(&import); i++) {
        import_report_next_input(&report, files.items[i].size);
        import_files_read(&import, files.items[i].path);
    }
    import_close(&import);
    import_report_end(&report, &import);
    import_files_free(&files);
    /* Binary files are to be expected among logs, but not as all that was given. */
    const struct import_totals *totals = &import.totals;
    bool is_in_vain = (totals->skipped_inputs || totals->expired_records) && !totals->records &&
                      !totals->known_inputs && !totals->held_records;
    return import_may_continue(&import) && !totals->failed_inputs && !is_in_vain ? EXIT_DONE
                                                                                 : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct import_options import_options;
    struct error error;
    if (!read_options(invocation, &import_options, &error))
        return command_usage_error(invocation->command, "%s", error.text);
    /*
     * Any mistake in the configuration stops the import, since a misspelt `keep` or `timezone`
     * would do lasting harm.
     */
    struct configuration *configuration = command_load_or_default(invocation);
    const struct sink_config *store = configuration ? find_store(invocation, configuration) : NULL;
    enum exit_status status = EXIT_USAGE;
    if (store) {
        add_configuration(configuration, &import_options);
        status = import_into(store, configuration->server.state_dir, invocation, import_options);
    }
    configuration_free(configuration);
    return status;
}

const struct command import_command = {
    .name = "import",
    .summary = "Bring old log files into the store",
    .operands = "FILE...",
    .details =
        "Reads syslog's and logpond's files, JSON lines and plain logs, also compressed, and\n"
        "an SQLite sink's database. A FILE may be a folder, or - for standard input. What is\n"
        "stored already is passed over, so an import may be interrupted and repeated.\n"
        "The server may be running. For example:\n"
        "  logpond import /var/log/remote",
    .options = options,
    .run = run,
};
