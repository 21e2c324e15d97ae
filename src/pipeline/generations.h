/* The routings of the past and the present, each with the spool position from which it holds. A
 * record is shaped and judged by the generation of its arrival, however late a sink reads it, so a
 * change of `final` or of a filter can neither lose nor leak one. */
#pragma once

#include "pipeline/routing.h"
#include "pipeline/rule_counts.h"
#include "spool/spool.h"

struct generations;

/* Loads what is stored in `state_dir`, which is NULL for a temporary spool. Borrows the spool. */
struct generations *generations_open(struct spool *spool, const char *state_dir,
                                     struct error *error);

/* Fails where generations_open would refuse what is stored. Changes nothing. */
bool generations_probe(const char *state_dir, struct error *error);

/* Makes one more generations_close necessary. The spool must still outlive every use. */
struct generations *generations_hold(struct generations *generations);

/* Accepts NULL. */
void generations_close(struct generations *generations);

/* Makes `routing` hold from the spool's end on, durably, and drops the generations whose records
 * have gone. Nothing may be appended to the spool meanwhile. After a failure all is as it was. */
bool generations_add(struct generations *generations, struct routing *routing, struct error *error);

/* Finds the generation of `range.first`, and sets `range.end` to where that ends. Gives a reference
 * to its routing, or NULL if it has no rules. Any thread may call. */
struct routing *generations_find_rules(struct generations *generations, struct spool_range *range);

struct rule_counts *generations_rule_counts(const struct generations *generations);

/* Finds the route of one sink at each position. It belongs to one thread at a time, and starts
 * as {.generations, .sink}. For CURSOR_OF_ALERTS it takes every record. */
struct route_finder {
    struct generations *generations;
    const char *sink;

    /* What holds for the positions from `first` up to `end`. */
    struct routing *routing;
    const struct route *route; /* NULL if the sink was not configured then */
    bool takes_all;
    uint64_t first;
    uint64_t end;
};

/* Updates the finder to describe the generation of `position`. */
void route_finder_seek(struct route_finder *finder, uint64_t position);
void route_finder_release(struct route_finder *finder);
