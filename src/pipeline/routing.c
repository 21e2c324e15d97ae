#include "pipeline/routing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "pipeline/stored_section.h"
#include "record/filter/filter_sense.h"
#include "record/origin.h"

enum stored_kind { STORED_ROUTE, STORED_FINAL_ROUTE, STORED_RULE };

static bool is_filter_key(const char *key)
{
    return strcmp(key, "match") == 0 || strcmp(key, "exclude") == 0;
}

bool routing_has_key(const char *key)
{
    return is_filter_key(key) || strcmp(key, "final") == 0;
}

void routing_store_route(struct buffer *stored, const struct section *section, bool final,
                         uint64_t born)
{
    wire_put_string(stored, slice_from_text(section->name));
    buffer_append_byte(stored, final ? STORED_FINAL_ROUTE : STORED_ROUTE);
    wire_put_u64(stored, final ? born : 0);
    stored_section_put(stored, section, is_filter_key);
}

void routing_store_rules(struct buffer *stored, const struct ini *ini)
{
    for (size_t i = 0; i < ini->section_count; i++) {
        const struct section *section = &ini->sections[i];
        if (strcmp(section->kind, "rule") != 0)
            continue;
        wire_put_string(stored, slice_from_text(section->name));
        buffer_append_byte(stored, STORED_RULE);
        stored_section_put(stored, section, NULL);
    }
}

static bool load_rule(struct wire_reader *reader, struct slice name, struct rule_list *rules,
                      struct error *error)
{
    struct section section = stored_section_take(reader, "rule", name);
    struct problems problems = {0};
    bool sound = rule_settings_read(rules, &section, &problems) && !reader->failed;
    problems_free(&problems);
    stored_section_free(&section);
    return sound || error_set(error, "a stored rule cannot be read");
}

static bool load_route(struct wire_reader *reader, struct route *route, struct error *error)
{
    route->born = wire_take_u64(reader);
    bool sound = true;
    for (struct slice key; sound && (key = wire_take_string(reader)).length;) {
        char *text = slice_to_text(wire_take_string(reader));
        struct filter_list *list =
            slice_equals(key, SLICE("match")) ? &route->match : &route->exclude;
        sound = setting_filters.parse(&(struct setting_value){.text = text}, list, error);
        free(text);
    }
    return sound && (!reader->failed || error_set(error, "the stored routing is cut short"));
}

struct routing *routing_load(struct slice stored, struct error *error)
{
    struct routing *routing = memory_zeroed(sizeof *routing);
    routing->references = 1;
    buffer_append(&routing->stored, stored);
    bool follows_final = false;
    bool sound = true;
    for (struct wire_reader reader = {.rest = stored}; sound && reader.rest.length;) {
        struct slice name = wire_take_string(&reader);
        uint8_t kind = wire_take_u8(&reader);
        if (kind == STORED_RULE) {
            sound = load_rule(&reader, name, &routing->rules, error);
            continue;
        }
        routing->routes =
            memory_resize(routing->routes, routing->count + 1, sizeof *routing->routes);
        struct route *route = &routing->routes[routing->count++];
        *route = (struct route){.sink = slice_to_text(name), .final = kind == STORED_FINAL_ROUTE};
        sound = load_route(&reader, route, error);
        route->takes_all = !follows_final && !route->match.count && !route->exclude.count;
        for (size_t i = 0; sound && i < route->match.count; i++)
            route->takes_only_alerts |=
                filter_sense_needs_input(route->match.items[i], ALERT_INPUT);
        follows_final |= route->final;
    }
    if (sound)
        return routing;
    routing_release(routing);
    return NULL;
}

struct routing *routing_hold(struct routing *routing)
{
    routing->references++;
    return routing;
}

void routing_release(struct routing *routing)
{
    if (!routing || --routing->references)
        return;
    for (size_t i = 0; i < routing->count; i++) {
        setting_filters.release(&routing->routes[i].match);
        setting_filters.release(&routing->routes[i].exclude);
        free(routing->routes[i].sink);
    }
    rule_list_free(&routing->rules);
    free(routing->rule_counts);
    free(routing->routes);
    buffer_free(&routing->stored);
    free(routing);
}

const struct route *routing_find(const struct routing *routing, const char *sink)
{
    for (size_t i = 0; i < routing->count; i++) {
        if (strcmp(routing->routes[i].sink, sink) == 0)
            return &routing->routes[i];
    }
    return NULL;
}

static struct route_verdicts judge_filters(const struct route *route, struct record_set set,
                                           struct filter_scratch *scratch)
{
    uint64_t undecided = 0;
    for (size_t i = 0; i < route->match.count; i++) {
        struct filter_verdicts match = filter_judge_many(route->match.items[i], set, scratch);
        set.members = match.passing | match.undecided;
        undecided |= match.undecided;
    }
    uint64_t matching = set.members;
    for (size_t i = 0; set.members && i < route->exclude.count; i++) {
        struct filter_verdicts exclude = filter_judge_many(route->exclude.items[i], set, scratch);
        set.members &= ~exclude.passing;
        undecided |= exclude.undecided;
    }
    return (struct route_verdicts){.taken = set.members & ~undecided,
                                   .undecided = set.members & undecided,
                                   .excluded = matching & ~set.members};
}

static uint64_t without_those_before(uint64_t position, const struct record *records,
                                     uint64_t candidates)
{
    while (candidates && records[__builtin_ctzll(candidates)].position < position)
        candidates &= candidates - 1;
    return candidates;
}

struct route_verdicts routing_judge(const struct routing *routing, const struct route *route,
                                    struct record_set set, struct filter_scratch *scratch)
{
    struct route_verdicts verdicts = judge_filters(route, set, scratch);
    for (const struct route *earlier = routing->routes;
         earlier < route && (verdicts.taken | verdicts.undecided); earlier++) {
        /* An alert quotes the line that raised it, so an earlier `final` filter meant for such
         * lines would match the alert too. Such a filter does not stop a sink that takes only
         * alerts. */
        if (!earlier->final || (route->takes_only_alerts && !earlier->takes_only_alerts))
            continue;
        set.members =
            without_those_before(earlier->born, set.records, verdicts.taken | verdicts.undecided);
        struct route_verdicts stopper = judge_filters(earlier, set, scratch);
        verdicts.stopped |= stopper.taken;
        verdicts.undecided = (verdicts.undecided | stopper.undecided) & ~stopper.taken;
        verdicts.taken &= ~(stopper.taken | stopper.undecided);
    }
    return verdicts;
}
