#include "alert/alert_settings.h"

#include <stdlib.h>

#include "alert/condition.h"
#include "base/clock.h"
#include "base/crc32c.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "config/setting_types.h"
#include "record/priority.h"

static bool parse_query(const struct setting_value *value, void *field, struct error *error)
{
    struct statement *statement = statement_parse(value->text, NULL, error);
    bool is_sound = statement && (!statement_makes_rows(statement) ||
                                  error_set(error, "an alert's query takes only extract and where; "
                                                   "count in a line of its own, such as: when = "
                                                   "count >= 20 in 5m by host"));
    statement_free(statement);
    if (is_sound)
        *(char **)field = memory_strdup(value->text);
    return is_sound;
}

static void release_query(void *field)
{
    free(*(char **)field);
}

static bool parse_severity(const struct setting_value *value, void *field, struct error *error)
{
    return priority_parse_severity(slice_from_text(value->text), field, error);
}

const struct setting alert_settings[] = {
    {.key = "query",
     .type = &(const struct setting_type){.parse = parse_query,
                                          .release = release_query,
                                          .keeps_quotes = true},
     .offset = offsetof(struct alert, query),
     .doc = "The records to watch: a filter, and then any extract and where stages. Without it, "
            "all records but alerts."},
    {.key = "when",
     .type = &setting_text,
     .offset = offsetof(struct alert, when),
     .doc = "What fires the alert: a function of stats with a threshold and a window, as in count "
            ">= 20 in 5m by ip, or a silence, as in silent 10m by host. Without it, a match "
            "fires."},
    {.key = "repeat",
     .type = &setting_duration,
     .offset = offsetof(struct alert, repeat),
     .initial = "1h",
     .min = SECOND,
     .doc = "How long until a group that is still firing is announced again. An alert with no "
            "when is resolved after so long without a match."},
    {.key = "severity",
     .type = &(const struct setting_type){.parse = parse_severity},
     .offset = offsetof(struct alert, severity),
     .initial = "warning",
     .doc = "The severity of the alert's records."},
    {0},
};

bool alert_parse_condition(struct alert *alert, struct error *error)
{
    struct statement *statement = statement_parse(alert->query, NULL, error);
    if (statement)
        alert->condition = condition_new(statement, alert->when, alert->repeat, error);
    return alert->condition;
}

struct alert *alert_read(const struct section *section, struct problems *problems)
{
    struct alert *alert = memory_zeroed(sizeof *alert);
    alert->name = memory_strdup(section->name ? section->name : "alert");
    bool is_sound =
        settings_read(section, "/", &(struct setting_group){alert_settings, alert}, 1, problems);
    if (is_sound && !alert->query && !alert->when) {
        problems_add(problems, section->place,
                     "this alert would fire for every record; add a line like: query = severity "
                     ">= crit");
        is_sound = false;
    }
    /* A name in `when` may be one that the query extracts, so `when` is read last. */
    struct error error;
    if (!alert_parse_condition(alert, &error))
        problems_add(problems, section_find(section, "when")->place, "when: %s", error.text);
    if (is_sound && alert->condition)
        return alert;
    alert_free(alert);
    return NULL;
}

uint32_t alert_fingerprint(const struct alert *alert)
{
    uint32_t crc = crc32c(0, slice_from_text(alert->query ? alert->query : ""));
    return crc32c(crc32c(crc, SLICE("\n")), slice_from_text(alert->when ? alert->when : ""));
}

bool alert_find(struct alert *const *alerts, size_t count, const char *owner, struct slice name,
                size_t *index, struct error *error)
{
    struct spelling spelling = spelling_of(name);
    for (*index = 0; *index < count; ++*index) {
        if (slice_is_keyword(name, alerts[*index]->name))
            return true;
        spelling_offer(&spelling, alerts[*index]->name);
    }
    error_set(error, "%s has no alert \"%.*s\"", owner, SLICE_PRINTF(name));
    return count && spelling_advise(&spelling, error);
}

void alert_free(struct alert *alert)
{
    if (!alert)
        return;
    settings_release(alert_settings, alert);
    condition_free(alert->condition);
    free(alert->name);
    free(alert);
}
