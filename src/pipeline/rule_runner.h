/* Runs the rules on a batch that has just been parsed: on each record, those of its generation. A
 * runner belongs to one thread at a time. */
#pragma once

#include "pipeline/generations.h"
#include "pipeline/record_batch.h"

struct rule_runner;

/* Keeps the generations open until it is freed. Records that are resent have been counted before,
 * so their runner is not `counting`. */
struct rule_runner *rule_runner_new(struct generations *generations, bool counting);
void rule_runner_free(struct rule_runner *runner);

void rule_runner_run(struct rule_runner *runner, struct record_batch *batch);
