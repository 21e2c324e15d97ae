#include "server/alert_routes.h"

#include <stdlib.h>

#include "alert/alert_record.h"
#include "base/memory.h"
#include "pipeline/record_batch.h"

static void run_rules(const struct rule_list *rules, struct record_batch *batch,
                      struct rule_scratch *scratch)
{
    const struct zone *zone;
    record_batch_find_zones(batch, &zone);
    rule_list_apply(rules, batch->records, zone, scratch, &batch->memory);
}

bool *alert_routes_find(const struct configuration *configuration, const struct alert *alert)
{
    struct batch_builder built = {0};
    alert_record_add_test(&built, alert);
    struct batch frames = {.body.rest = slice_after(buffer_slice(&built.bytes), BATCH_HEADER_SIZE)};
    struct record_batch batch = {0};
    struct parser *parser = parser_new();
    struct rule_scratch *rule_scratch = rule_scratch_new();
    record_batch_next(&batch, &frames, 0, parser);
    run_rules(&configuration->rules, &batch, rule_scratch);

    struct routing *routing = configuration_routing(configuration);
    struct filter_scratch *scratch = filter_scratch_new();
    bool *takes = memory_zeroed(routing->count * sizeof *takes);
    for (size_t i = 0; i < routing->count; i++)
        takes[i] =
            routing_judge(routing, &routing->routes[i], record_set_of(batch.records), scratch)
                .taken &&
            strcmp(configuration->sinks[i].type->name, "discard") != 0;
    filter_scratch_free(scratch);
    routing_release(routing);
    rule_scratch_free(rule_scratch);
    parser_free(parser);
    record_batch_free(&batch);
    buffer_free(&built.bytes);
    return takes;
}

void alert_routes_review(const struct configuration *configuration, struct problems *warnings)
{
    for (size_t i = 0; i < configuration->alert_count; i++) {
        const struct alert *alert = configuration->alerts[i];
        bool *takes = alert_routes_find(configuration, alert);
        bool is_taken = memchr(takes, true, configuration->sink_count);
        free(takes);
        const struct section *section = configuration->ini.sections;
        while (strcmp(section->kind, "alert") != 0 || strcmp(section->name, alert->name) != 0)
            section++;
        if (!is_taken)
            problems_add(warnings, section->place,
                         "no sink takes the alert \"%s\", so it would tell nobody; add a sink with "
                         "match = input = " ALERT_INPUT,
                         alert->name);
    }
}
