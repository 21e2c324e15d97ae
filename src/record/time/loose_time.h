/* Reads a date and time in whichever way a device or a library writes them:
 *
 *     Wed Mar 4 05:06:07 CET 2026      2026 MAR 04 05:06:07.250 +0100     04-Mar-2026 5:06:07 PM
 *     2026-03-04 05:06:07,250          03/24/2026:05:06:07 GMT            1772600767.25
 */
#pragma once

#include "record/time/timestamp.h"

enum loose_time_style {
    LOOSE_TIME_SYSLOG, /* a month's name, or RFC 3339's "T": a host usually follows */
    LOOSE_TIME_DIGITS, /* as applications start their own lines */
    LOOSE_TIME_EPOCH   /* seconds, or their thousandths, millionths or billionths, since 1970 */
};

struct loose_time {
    int64_t time;
    enum loose_time_style style;
    bool ends_in_colon;
    bool has_zone;             /* the text gave the offset */
    struct slice unknown_zone; /* a name that gave no offset, so that the reader's zone was used */
};

/* A quick test that every time passes, and little else. */
bool loose_time_may_start(struct slice text);

/* Takes the time that starts `text`, a colon or a comma after it, and blanks. If there is none,
 * leaves `text` as it was. Where day and month could be either way round, the date nearer to
 * `received` wins. */
bool loose_time_take(const struct timestamp_reader *reader, struct slice *text,
                     struct loose_time *found);
