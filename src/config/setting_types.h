/* The kinds of value that settings take. Each comment names the type of the field it fills. */
#pragma once

#include <sys/types.h>

#include "config/setting.h"
#include "net/address.h"
#include "net/endpoint.h"
#include "record/filter/filter.h"
#include "record/time/zone.h"

/* A row with a `min` of 1 refuses port 0 in the list. */
struct endpoint_list {
    struct endpoint *items;
    size_t count;
    struct ini_place place; /* to blame when one cannot be used */
};

struct filter_list {
    struct filter **items;
    size_t count;
};

/* What setting_group_id makes of "-". A field left zero would mean root's group. */
#define SETTING_NO_GROUP ((gid_t)-1)

extern const struct setting_type setting_text;     /* char * */
extern const struct setting_type setting_path;     /* char *, absolute */
extern const struct setting_type setting_boolean;  /* bool */
extern const struct setting_type setting_number;   /* uint64_t */
extern const struct setting_type setting_size;     /* uint64_t bytes, from "512", "64K" or "1.5G" */
extern const struct setting_type setting_choice;   /* unsigned, an index into `choices` */
extern const struct setting_type setting_mode;     /* mode_t, from octal */
extern const struct setting_type setting_group_id; /* gid_t, from a name or a number */
extern const struct setting_type setting_endpoints;     /* struct endpoint_list */
extern const struct setting_type setting_filters;       /* struct filter_list, one for each line */
extern const struct setting_type setting_format;        /* struct format * */
extern const struct setting_type setting_path_template; /* struct path_template * */
extern const struct setting_type setting_networks;      /* struct network_list */
extern const struct setting_type setting_zone;          /* const struct zone * */
extern const struct setting_type setting_encoding;      /* char *, a name that iconv knows */
extern const struct setting_type setting_duration; /* int64_t microseconds, from "90s" or "7d" */
