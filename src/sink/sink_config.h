/* A [sink] section: the keys that every sink has, and those of its type. */
#pragma once

#include "config/setting_types.h"
#include "sink/sink.h"

struct sink_config {
    char *name;
    struct place place;
    const struct sink_type *type;
    void *settings; /* the type's own */
    struct filter_list match;
    struct filter_list exclude;
    bool final;
};

extern const struct setting sink_common_settings[];

/* Fills in a zeroed config, which is to be released whether or not there were problems. */
void sink_config_read(struct sink_config *config, const struct section *section, const char *base,
                      struct problems *problems);
void sink_config_release(struct sink_config *config);

/* Whether the record passes its `match` and none of its `exclude` lines. */
bool sink_config_selects(const struct sink_config *config, const struct record *record,
                         struct filter_scratch *scratch);
