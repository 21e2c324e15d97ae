/* Turns a configuration's sections of text into its inputs, sinks and other settings. */
#pragma once

#include "server/configuration.h"

/* Adds the default input if there is no [input], and the default sink if there is no [sink]. */
void configuration_sections_add_defaults(struct ini *ini, struct problems *problems);

/* Fills in the configuration from its `ini` and `base`. */
void configuration_sections_read(struct configuration *configuration, bool reads_keys,
                                 struct problems *problems);
