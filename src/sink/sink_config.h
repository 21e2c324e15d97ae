/* A [sink] section: the keys that every sink has, and those of its type. */
#pragma once

#include "config/setting_types.h"
#include "sink/sink.h"

enum when_full { WHEN_FULL_WAIT, WHEN_FULL_SKIP };

struct sink_config {
    char *name;
    const struct section *section; /* these two are borrowed from the configuration */
    const char *base;
    const struct sink_type *type;
    void *settings; /* the type's own */
    struct sink_claims claims;
    struct filter_list match;
    struct filter_list exclude;
    bool final;
    unsigned when_full;
    struct buffer secrets; /* what its files and credentials held */
    char *missing_secret; /* why one cannot be had, if so: the sink is then valid, but cannot run */
};

extern const struct setting sink_common_settings[];

/* Fills in a zeroed config, which is to be released whether or not there were problems. One
 * that `will_run` has its library loaded. */
void sink_config_read(struct sink_config *config, const struct section *section, const char *base,
                      bool will_run, struct problems *problems);
void sink_config_release(struct sink_config *config);
