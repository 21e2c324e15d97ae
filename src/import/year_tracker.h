/* Finds the year of lines that start like "Mar  4". A file runs forward in time, so a first pass
 * counts how often it passes New Year, and its age then fixes the year in which it starts.
 *
 * A few lines from a device with a wrong clock do not count as a trip round the year. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/slice.h"

struct tracked_day {
    int year;  /* in the first pass, counted from that of the first line */
    int month; /* 0 if there is no day yet */
    int day;
};

/* Zero it for the first pass. For the second, also set `last.year` to the first line's year. */
struct year_tracker {
    struct tracked_day last;
    bool lacks_years; /* some line has had no year */

    /* The rest is private. */
    struct tracked_day first;
    struct tracked_day home; /* the day before a jump that may come from a wrong clock */
    int home_life;           /* for how many more changes of day the file may return to `home` */
    int written_year;        /* of the last line, or 0 */
    char start[48];          /* of the last line with a date, up to the end of its host */
    size_t start_length;
};

/* Returns whether the line has moved `last`. */
bool year_tracker_follow(struct year_tracker *tracker, struct slice line);

/* Gives noon of the day, in UTC. */
int64_t year_tracker_noon(struct tracked_day day);

/* After the first pass. The file was last written at `age`, and its name has `named_date`, which
 * may be NEVER. */
int year_tracker_first_year(const struct year_tracker *tracker, int64_t age, int64_t named_date);

/* How far a line's time may lie after the file's age, for a zone or a clock that is wrong. */
#define YEAR_TRACKER_SLACK (2 * DAY)

#define HALF_A_YEAR (183 * DAY)
