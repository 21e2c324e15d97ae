#include <unistd.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/diag.h"
#include "base/duration.h"
#include "cli/command.h"
#include "cli/own_input.h"
#include "cli/shipper.h"
#include "record/priority.h"
#include "sink/syslog/syslog_client.h"
#include "sink/syslog/syslog_settings.h"

enum {
    OPTION_TO,
    OPTION_APP,
    OPTION_SEVERITY,
    OPTION_FACILITY,
    OPTION_TIMEOUT,
    OPTION_MAX_RECORD,
    OPTION_CA,
    OPTION_CERT,
    OPTION_KEY
};

static const struct command_option options[] = {
    [OPTION_TO] = {.name = "to",
                   .argument = "URL",
                   .help = "else an input of the configuration, else " DEFAULT_LISTEN},
    [OPTION_APP] = {.name = "app",
                    .argument = "NAME",
                    .help = "the sending application (default: none)"},
    [OPTION_SEVERITY] = {.name = "severity",
                         .argument = "LEVEL",
                         .help = "debug, info, notice (default), warning, err, ..."},
    [OPTION_FACILITY] = {.name = "facility",
                         .argument = "NAME",
                         .help = "user (default), daemon, local0, ..."},
    [OPTION_TIMEOUT] = {.name = "timeout",
                        .argument = "TIME",
                        .help = "give up once nothing has been delivered for this long, like 30s"},
    [OPTION_MAX_RECORD] = {.name = "max-record",
                           .argument = "SIZE",
                           .help =
                               "send a longer message in parts: a size, none or auto (default)"},
    [OPTION_CA] = {.name = "ca",
                   .argument = "FILE",
                   .help = "who may sign the server's certificate (default: the system's list)"},
    [OPTION_CERT] = {.name = "cert",
                     .argument = "FILE",
                     .help = "a certificate, for a server that asks for one"},
    [OPTION_KEY] = {.name = "key",
                    .argument = "FILE",
                    .help = "its private key, unless that is in the same file"},
    {0},
};

static bool parse_timeout(const char *text, int64_t *timeout, struct error *error)
{
    uint64_t seconds = 0;
    if (decimal_parse(slice_from_text(text), UINT32_MAX, &seconds))
        *timeout = (int64_t)seconds * SECOND;
    else if (!duration_parse(slice_from_text(text), timeout, error))
        return false;
    return *timeout > 0 || error_set(error, "a timeout of 0 leaves no time; give one like 30s");
}

static bool parse_options(char *const *given, struct shipment *shipment, struct error *error)
{
    struct record *record = &shipment->record;
    return (!given[OPTION_TO] || endpoint_parse(slice_from_text(given[OPTION_TO]),
                                                SYSLOG_CLIENT_SCHEMES, &shipment->to, error)) &&
           (!given[OPTION_SEVERITY] ||
            priority_parse_severity(slice_from_text(given[OPTION_SEVERITY]), &record->severity,
                                    error)) &&
           (!given[OPTION_FACILITY] ||
            priority_parse_facility(slice_from_text(given[OPTION_FACILITY]), &record->facility,
                                    error)) &&
           (!given[OPTION_MAX_RECORD] ||
            syslog_settings_parse_limit(given[OPTION_MAX_RECORD], &shipment->max_record, error)) &&
           (!given[OPTION_TIMEOUT] ||
            parse_timeout(given[OPTION_TIMEOUT], &shipment->timeout, error));
}

/* Gives false once it has printed the mistakes. */
static bool find_server(const struct invocation *invocation, const struct tls_files *files,
                        struct endpoint *to)
{
    /* Any user may send, though the installed configuration may not be theirs to read. */
    struct problems none = {0};
    struct configuration *configuration =
        invocation->config_source != CONFIG_DEFAULT || access(invocation->config_path, R_OK) == 0
            ? command_load_configuration(invocation)
            : configuration_for_urls("", &none);
    if (!configuration)
        return false;
    struct error error;
    bool found = own_input_choose(configuration, files, to, &error);
    if (!found)
        diag(DIAG_ERROR, "%s", error.text);
    configuration_free(configuration);
    return found;
}

static bool load_tls(const struct tls_files *files, struct shipment *shipment, struct error *error)
{
    if (!endpoint_is_tls(&shipment->to))
        return !(files->ca || files->cert || files->key) ||
               error_set(error,
                         "--ca, --cert and --key are for TLS, and %s is not encrypted; send to "
                         "tls:// or relp+tls://",
                         endpoint_format(&shipment->to).text);
    shipment->tls = tls_client_context(files, error);
    return shipment->tls != NULL;
}

static enum exit_status run(const struct invocation *invocation)
{
    char *const *given = invocation->options;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    struct shipment shipment = {.message = invocation->operands,
                                .record = {.facility = FACILITY_USER,
                                           .severity = SEVERITY_NOTICE,
                                           .host = slice_from_text(host),
                                           .app = slice_from_text(given[OPTION_APP])}};
    struct tls_files files = {
        .ca = given[OPTION_CA], .cert = given[OPTION_CERT], .key = given[OPTION_KEY]};

    struct error error;
    if (!parse_options(given, &shipment, &error))
        return command_usage_error(invocation->command, "%s", error.text);
    if (!given[OPTION_TO] && !find_server(invocation, &files, &shipment.to))
        return EXIT_USAGE;
    /*
     * Without --to the receiver is known to be logpond, whatever the scheme, so long messages are
     * not split.
     */
    if (!given[OPTION_TO] && shipment.max_record == 0)
        shipment.max_record = SIZE_MAX;
    if (!load_tls(&files, &shipment, &error))
        return command_usage_error(invocation->command, "%s", error.text);

    bool delivered = shipper_run(&shipment);
    tls_context_free(shipment.tls);
    return delivered ? EXIT_DONE : EXIT_FAILED;
}

const struct command send_command = {
    .name = "send",
    .summary = "Send a message, or each line of standard input",
    .operands = "[MESSAGE]",
    .details =
        "A URL is unix:///PATH, or SCHEME://HOST:PORT with tcp, udp, tls, relp or relp+tls.\n"
        "RELP, which is also used with no --to, resends until each record is acknowledged.\n"
        "It exits with 0 only if all of the input was delivered, and else says how much was.",
    .options = options,
    .run = run,
};
