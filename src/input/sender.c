#include "input/sender.h"

#include <stdlib.h>

#include "base/memory.h"

const struct setting sender_settings[] = {
    {.key = "peer",
     .type = &setting_networks,
     .offset = offsetof(struct sender_profile, peers),
     .example = "192.0.2.1",
     .doc = "The addresses and networks that the section is about."},
    {.key = "host",
     .type = &setting_text,
     .offset = offsetof(struct sender_profile, host),
     .max = UINT8_MAX,
     .doc = "The host of their records, in place of any that the records name."},
    {.key = "timezone",
     .type = &setting_zone,
     .offset = offsetof(struct sender_profile, zone),
     .doc = "In place of the input's."},
    {.key = "encoding",
     .type = &setting_encoding,
     .offset = offsetof(struct sender_profile, encoding),
     .doc = "In place of the input's."},
    {.key = "rate",
     .type = &setting_rate,
     .offset = offsetof(struct sender_profile, rate),
     .doc = "In place of the input's, for each address over all inputs together. A relay may have "
            "unlimited."},
    {0},
};

void sender_list_read(struct sender_list *list, const struct section *section, const char *base,
                      struct problems *problems)
{
    list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
    struct sender_profile *sender = &list->items[list->count++];
    *sender = (struct sender_profile){0};
    settings_read(section, base, &(struct setting_group){sender_settings, sender}, 1, problems);
    list->has_rates |= sender->rate.count > 0;
}

void sender_list_release(struct sender_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        settings_release(sender_settings, &list->items[i]);
    free(list->items);
}

/* Whether a value is set and fits better than the best so far, which it then becomes. */
static bool improves(bool is_set, int fit, int *best)
{
    if (!is_set || fit <= *best)
        return false;
    *best = fit;
    return true;
}

struct sender_profile sender_list_describe(const struct sender_list *list,
                                           const struct address *peer)
{
    struct sender_profile found = {0};
    int host_fit = -1;
    int zone_fit = -1;
    int encoding_fit = -1;
    int rate_fit = -1;
    for (size_t i = 0; i < list->count; i++) {
        const struct sender_profile *sender = &list->items[i];
        int fit = network_list_longest_prefix(&sender->peers, peer);
        if (improves(sender->host, fit, &host_fit))
            found.host = sender->host;
        if (improves(sender->zone, fit, &zone_fit))
            found.zone = sender->zone;
        if (improves(sender->encoding, fit, &encoding_fit))
            found.encoding = sender->encoding;
        if (improves(sender->rate.is_set, fit, &rate_fit))
            found.rate = sender->rate;
    }
    return found;
}
