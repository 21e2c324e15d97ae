/* The keys of a kafka sink. */
#pragma once

#include "record/format/format.h"
#include "sink/kafka/kafka_properties.h"

struct kafka_settings {
    char *brokers; /* HOST:PORT, with commas between */
    char *topic;
    struct format *format;
    struct kafka_properties properties;
};

extern const struct setting kafka_settings[];
