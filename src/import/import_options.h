/* What the user and the configuration say about the lines that are imported. */
#pragma once

#include "input/sender.h"
#include "record/mask/mask.h"
#include "record/rule/rule.h"

/* The `input` of a record that was made from a line, and did not come whole with its own. */
#define IMPORT_INPUT "import"

struct import_options {
    const struct zone *zone;      /* for times that name none */
    const struct zone *host_zone; /* the same for lines that name a host */
    struct sender_list senders;   /* hosts whose own zones override `host_zone` */
    const char *host;             /* these two are for lines that name none, and may be NULL */
    const char *app;
    const char *encoding; /* NULL for UTF-8 */
    int year;             /* in which each file starts, or 0 to go by its age */
    size_t max_record;
    struct mask_list masks;
    struct rule_list rules; /* borrowed */
};
