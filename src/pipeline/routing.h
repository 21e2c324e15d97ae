/* What becomes of a record: the rules that shape it, and then the `match`, `exclude` and `final` of
 * every sink, in the file's order.
 *
 * A routing is made from its stored form alone, so one that is loaded judges exactly as it did when
 * it was in force. It is immutable, and threads may share it. */
#pragma once

#include "base/buffer.h"
#include "config/rule_settings.h"
#include "config/setting_types.h"

/* Sets of records, as in filter_verdicts. One that is in none of them does not match. */
struct route_verdicts {
    uint64_t taken;
    uint64_t undecided; /* the answer hangs on a filter that cannot decide */
    uint64_t excluded;
    uint64_t stopped; /* an earlier `final` sink takes them */
};

struct route {
    char *sink;
    struct filter_list match;
    struct filter_list exclude;
    bool final;
    uint64_t born;  /* the sink took nothing from before this position, so it stops nothing there */
    bool takes_all; /* it has no filter, and no `final` sink before it */
    bool takes_only_alerts;
};

struct routing {
    struct route *routes;
    size_t count;
    struct rule_list rules;
    struct rule_count **rule_counts; /* for each rule; set when it becomes a generation */
    struct buffer stored;            /* equal routings have equal bytes */
    _Atomic unsigned references;
};

/* Whether a key of a [sink] section belongs to its route. */
bool routing_has_key(const char *key);

/* Appends one sink's route to the stored form of a routing. */
void routing_store_route(struct buffer *stored, const struct section *section, bool final,
                         uint64_t born);

/* Appends all the [rule] sections to the stored form of a routing. */
void routing_store_rules(struct buffer *stored, const struct ini *ini);

/* Builds a routing from its stored form. The caller gets one reference. */
struct routing *routing_load(struct slice stored, struct error *error);

struct routing *routing_hold(struct routing *routing);

/* Accepts NULL. */
void routing_release(struct routing *routing);

/* That sink's route, or NULL. */
const struct route *routing_find(const struct routing *routing, const char *sink);

/* Judges a set of records for one sink. `route` must be one of the routing's routes. */
struct route_verdicts routing_judge(const struct routing *routing, const struct route *route,
                                    struct record_set set, struct filter_scratch *scratch);
