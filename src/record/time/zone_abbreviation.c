#include "record/time/zone_abbreviation.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/word_index.h"

enum { MOST_LENGTH = 4 };

struct meaning {
    char name[MOST_LENGTH + 1];
    int16_t minutes; /* east of UTC */
};

/* What a name means, unless the sender's zone points to one of the other meanings. */
static const struct meaning prevailing[] = {
    {"UTC", 0},     {"GMT", 0},    {"WET", 0},    {"WEST", 60},  {"BST", 60},    {"CET", 60},
    {"CEST", 120},  {"CEDT", 120}, {"MET", 60},   {"MEST", 120}, {"MEZ", 60},    {"MESZ", 120},
    {"EET", 120},   {"EEST", 180}, {"MSK", 180},  {"TRT", 180},  {"IDT", 180},   {"WAT", 60},
    {"CAT", 120},   {"SAST", 120}, {"EAT", 180},  {"PKT", 300},  {"NPT", 345},   {"ICT", 420},
    {"WIB", 420},   {"WITA", 480}, {"HKT", 480},  {"SGT", 480},  {"MYT", 480},   {"PHT", 480},
    {"AWST", 480},  {"JST", 540},  {"KST", 540},  {"ACST", 570}, {"ACDT", 630},  {"AEST", 600},
    {"AEDT", 660},  {"NZST", 720}, {"NZDT", 780}, {"HST", -600}, {"AKST", -540}, {"AKDT", -480},
    {"PST", -480},  {"PDT", -420}, {"MST", -420}, {"MDT", -360}, {"CDT", -300},  {"EST", -300},
    {"EDT", -240},  {"ADT", -180}, {"NST", -210}, {"NDT", -150}, {"BRT", -180},  {"CLT", -240},
    {"CLST", -180},
};

static const struct meaning others[] = {
    {"CST", -360}, {"CST", 480}, {"IST", 60},   {"IST", 120}, {"IST", 330},  {"AST", -240},
    {"AST", 180},  {"GST", 240}, {"GST", -120}, {"SST", 480}, {"SST", -660}, {"BST", 360},
    {"PST", 480},  {"MST", 480}, {"EST", 600},  {"EDT", 660},
};

/* All names share row 0, since the index only has to rule other words out. */
static struct word_index name_index;

static __attribute__((constructor)) void index_names(void)
{
    for (size_t i = 0; i < COUNT_OF(prevailing); i++)
        word_index_add(&name_index, slice_from_text(prevailing[i].name), 0);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        word_index_add(&name_index, slice_from_text(others[i].name), 0);
}

/* Most times are followed by no word, or by one such as "INFO". */
static bool may_be_name(struct slice name)
{
    return name.length > 1 && name.length <= MOST_LENGTH && name.data[0] <= 'Z' &&
           word_index_rows(&name_index, name);
}

static bool is_named(const struct meaning *meaning, struct slice name)
{
    return name.data[0] == meaning->name[0] && slice_equals(name, slice_from_text(meaning->name));
}

static const struct meaning *find(const struct meaning *meanings, size_t count, struct slice name)
{
    for (size_t i = 0; i < count; i++) {
        if (is_named(&meanings[i], name))
            return &meanings[i];
    }
    return NULL;
}

bool zone_abbreviation_is_known(struct slice name)
{
    return may_be_name(name) &&
           (find(prevailing, COUNT_OF(prevailing), name) || find(others, COUNT_OF(others), name));
}

/* In summer or in winter: a device may keep to standard time all year. */
static bool zone_keeps(const struct zone *zone, int64_t time, int32_t offset)
{
    for (int quarter = 0; quarter < 4; quarter++) {
        if (zone_offset_at(zone, time + 91 * DAY * quarter) == offset)
            return true;
    }
    return false;
}

bool zone_abbreviation_offset(struct slice name, const struct zone *zone, int64_t time,
                              int32_t *offset)
{
    if (!may_be_name(name))
        return false;
    const struct meaning *meaning = find(prevailing, COUNT_OF(prevailing), name);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (is_named(&others[i], name) && zone_keeps(zone, time, others[i].minutes * 60) &&
            !(meaning && zone_keeps(zone, time, meaning->minutes * 60)))
            meaning = &others[i];
    }
    if (meaning)
        *offset = meaning->minutes * 60;
    return meaning != NULL;
}
