#include "cli/alert_try.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alert/condition.h"
#include "alert/watch.h"
#include "base/diag.h"
#include "base/memory.h"
#include "query/answer.h"
#include "query/search.h"
#include "record/time/spoken_time.h"
#include "record/time/time_text.h"

/* A longer gap between two records is taken for a wrong clock, so the trial jumps over it. */
#define LONGEST_GAP (400 * DAY)

#define MEMORY_FOR_GROUPS (64 * MIB)

enum { OPTION_SINCE, OPTION_UNTIL, OPTION_SINK };

const struct command_option alert_try_options[] = {
    [OPTION_SINCE] = {.name = "since",
                      .argument = "TIME",
                      .help = "try records received from then on: 7d, yesterday, 2026-03-04"},
    [OPTION_UNTIL] = {.name = "until", .argument = "TIME", .help = "and before then"},
    [OPTION_SINK] = {.name = "sink",
                     .argument = "NAME",
                     .help = "the sink to try (default: the first, local ones first)"},
    {0},
};

struct trial {
    struct watch *watch;
    int64_t now; /* or 0 before the first record */
    uint64_t records;
    uint64_t notices;
};

static void print_notice(void *context, const struct alert_notice *notice)
{
    char text[TIME_TEXT_SIZE];
    struct slice time =
        time_text_format(&(struct time_text){.zone = zone_local()}, notice->time, text);
    printf("%.*s %.*s\n", SLICE_PRINTF(time), SLICE_PRINTF(notice->message));
    ((struct trial *)context)->notices++;
}

/* Time passes as it would have for a server that ran throughout. It goes back only where older
 * history was imported later. */
static void pass_time(struct trial *trial, int64_t until)
{
    if (!trial->now || until < trial->now - MINUTE || until > trial->now + LONGEST_GAP) {
        trial->now = until;
        watch_advance(trial->watch, until);
    }
    watch_run_until(trial->watch, until);
    trial->now = MAX(trial->now, until);
}

static bool visit(void *context, const struct record *record, struct place place)
{
    (void)place;
    struct trial *trial = context;
    pass_time(trial, record->received);
    watch_feed(trial->watch, record_set_of(record));
    trial->records++;
    return !ferror(stdout);
}

/* The alert as a `stats` query. NULL if `stats` refuses its names, as with `by count`. */
static struct statement *parse_as_stats(const struct alert *alert)
{
    const struct condition *condition = alert->condition;
    struct slice function = condition_is_count(condition) ? SLICE("count") : condition->function;
    char *text = memory_printf("%s | stats %.*s %.*s", alert->query ? alert->query : "",
                               SLICE_PRINTF(function), SLICE_PRINTF(condition->groups));
    struct statement *statement = statement_parse(text, NULL, &(struct error){0});
    free(text);
    if (statement)
        statement->rows->shape.aggregates[0].takes_durations =
            condition_aggregate(condition)->takes_durations;
    return statement;
}

/* An alert on a misspelt field, or on values that are no numbers, looks like one on a quiet
 * history. A search for the same figures notices that. */
static bool warn_of_unusable_fields(const struct alert *alert, struct search *search,
                                    struct time_range range, struct error *error)
{
    struct statement *statement = parse_as_stats(alert);
    if (!statement)
        return true;
    struct answer_scope scope = {
        .range = range, .by_receipt = true, .zone = zone_local(), .most_bytes = MEMORY_FOR_GROUPS};
    struct table table = {0};
    bool done = answer_rows(search, statement, &scope, &table, error);
    for (size_t i = 0; done && i < table.note_count; i++) {
        /* Notes on precision, missing rows and units are about the table, which is not shown. */
        const struct note *note = &table.notes[i];
        if (note->kind == NOTE_LEFT_OUT || note->kind == NOTE_REMARK)
            diag(note_is_warning(note) ? DIAG_WARNING : DIAG_INFO, "%s", note->text);
    }
    table_free(&table);
    statement_free(statement);
    return done;
}

static bool try_alert(const struct alert *alert, struct source_address address,
                      struct time_range range, struct error *error)
{
    if (condition_names_troubles(alert->condition))
        diag(DIAG_INFO, "logpond's own troubles are never stored, so input = " ALERT_OWN_INPUT
                        " has no history to try; logpond status shows the present ones");
    struct search *search = search_open(address, error);
    if (!search)
        return false;
    struct trial trial = {0};
    trial.watch = watch_new(alert, print_notice, &trial);
    struct query query = QUERY_ALL;
    query.filter = statement_filter(alert->condition->statement);
    query.received = range;
    query.order = QUERY_OLDEST_FIRST;
    bool done = search_each(search, &query,
                            &(struct search_visitor){.visit = visit, .context = &trial}, error);
    if (done) {
        /* A summary of the last records may still be a moment away. */
        int64_t end = MIN(range.until, MAX(clock_wall(), trial.now + 2 * SECOND));
        if (trial.now)
            pass_time(&trial, MIN(end, trial.now + LONGEST_GAP));
        fflush(stdout);
        fprintf(stderr, "Records that passed the filter: %llu. Notices: %llu.\n",
                (unsigned long long)trial.records, (unsigned long long)trial.notices);
        command_warn_of_undecided(search_gaps(search)->undecided);
        done = warn_of_unusable_fields(alert, search, range, error) &&
               !search_describe_damage(search, error);
    }
    watch_free(trial.watch);
    search_close(search);
    return done;
}

static bool read_time(const char *text, int64_t *time, struct error *error)
{
    return !text ||
           spoken_time_parse(slice_from_text(text), zone_local(), clock_wall(), time, error);
}

enum exit_status alert_try_run(const struct invocation *invocation)
{
    char *const *words = invocation->operand_list;
    char *const *given = invocation->options;
    struct time_range range = TIME_RANGE_ALL;
    struct error error;
    if (!words[1] || words[2])
        return command_usage_error(invocation->command, "name one alert");
    if (!read_time(given[OPTION_SINCE], &range.since, &error) ||
        !read_time(given[OPTION_UNTIL], &range.until, &error))
        return command_usage_error(invocation->command, "%s", error.text);
    if (range.since >= range.until)
        return command_usage_error(invocation->command, "--since is not before --until; swap them");
    struct configuration *configuration = command_load_configuration(invocation);
    if (!configuration)
        return EXIT_USAGE;
    struct alert *const *alerts = configuration->alerts;
    size_t index = 0;
    struct source_address address;
    enum exit_status status = EXIT_USAGE;
    if (alert_find(alerts, configuration->alert_count, "the configuration",
                   slice_from_text(words[1]), &index, &error) &&
        configuration_find_source(configuration, given[OPTION_SINK], &address, &error))
        status = try_alert(alerts[index], address, range, &error) ? EXIT_DONE : EXIT_FAILED;
    if (status != EXIT_DONE)
        diag(DIAG_ERROR, "%s", error.text);
    configuration_free(configuration);
    return status;
}
