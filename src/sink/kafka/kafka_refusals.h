/* The file in which a Kafka sink keeps the messages that no broker will take: one value a line.
 * It is opened for each addition, so the operator may move or delete it at any time. */
#pragma once

#include "sink/kafka/kafka_window.h"
#include "sink/sink.h"

/* Stores, counts and reports the refused messages before `end`, or all if that is NULL. Once it has
 * succeeded, they survive a power cut. */
bool kafka_refusals_keep(const struct sink_setup *setup, const struct kafka_window *window,
                         const struct kafka_message *end, struct error *error);
