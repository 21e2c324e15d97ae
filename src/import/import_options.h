/* What the user and the configuration say about the lines that are imported. */
#pragma once

#include "input/sender.h"

struct import_options {
    const struct zone *zone;      /* for times that name none */
    const struct zone *host_zone; /* the same in lines that name a host, */
    struct sender_list senders;   /* unless that is one of these */
    const char *host;             /* these two are for lines that name none, and may be NULL */
    const char *app;
    const char *encoding; /* NULL for UTF-8 */
    int year;             /* in which each file starts, or 0 to go by its age */
    size_t max_record;
};
