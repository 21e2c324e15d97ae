/* [sender] sections: what the operator knows of some addresses that their records do not say. */
#pragma once

#include "config/setting_types.h"
#include "input/rate/rate.h"

struct sender_profile {
    struct network_list peers;
    char *host;
    const struct zone *zone;
    char *encoding;
    struct rate rate;
};

struct sender_list {
    struct sender_profile *items;
    size_t count;
    bool has_rates;
};

extern const struct setting sender_settings[];

void sender_list_read(struct sender_list *list, const struct section *section, const char *base,
                      struct problems *problems);
void sender_list_release(struct sender_list *list);

/*
 * Merges the sections that cover `peer`. Each value is borrowed from the section with the narrowest
 * matching network among those that set it.
 */
struct sender_profile sender_list_describe(const struct sender_list *list,
                                           const struct address *peer);
