/* librdkafka's configuration: what the sink needs, and what the operator adds with kafka.* keys. */
#pragma once

#include "config/setting.h"
#include "library/kafka.h"

struct kafka_property {
    char *key;   /* as the configuration spells it */
    char *name;  /* as librdkafka does */
    char *value; /* may be a secret */
};

struct kafka_properties {
    struct kafka_property *items;
    size_t count;
};

/* Adds one key to a struct kafka_properties, unless librdkafka or the sink cannot work with it. */
extern const struct setting_type kafka_setting_property;

/* Finds the properties that contradict each other. Needs no secret, and connects to nothing. */
bool kafka_properties_check(const struct kafka_properties *properties, struct error *error);

/* Also loads the keys and certificates. Connects to nothing. */
bool kafka_properties_try(const struct kafka_properties *properties, struct error *error);

/* A configuration with everything but the brokers. */
rd_kafka_conf_t *kafka_properties_apply(const struct kafka_properties *properties,
                                        struct error *error);

/* For a name and a value that are known to be valid. */
void kafka_conf_set(rd_kafka_conf_t *conf, const char *name, const char *value);

/* Takes `conf`, whether or not it succeeds. */
rd_kafka_t *kafka_conf_start(rd_kafka_conf_t *conf, struct error *error);
