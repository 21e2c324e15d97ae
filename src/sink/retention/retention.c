#include "sink/retention/retention.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/diag.h"
#include "base/duration.h"
#include "base/notice.h"

#define ALARM_TIME DAY

enum { LONGEST_NAME = 300 };

void retention_alarm_raise(struct retention_alarm *alarm, struct slice user, uint64_t bytes,
                           int64_t age)
{
    struct retention limits = alarm->retention;
    if (limits.keep && age >= limits.keep)
        return;
    double percent = MIN(100.0 * (double)bytes / (double)limits.keep_size, 100.0);
    char *cause =
        percent < 1 ? memory_strdup("no one sender stands out")
                    : memory_printf(
                          "\"%.*s\" uses the most, %.0f%% of that size, and loses its oldest first",
                          SLICE_PRINTF(slice_head(user, LONGEST_NAME)), percent);
    char *text = memory_printf(
        "sink \"%s\" is at its keep-size, and deletes records that are only %s old; %s",
        alarm->sink, duration_format(MAX(age / SECOND, 1) * SECOND).text, cause);
    if (limits.keep)
        notice_raise("keep-size", alarm->sink,
                     "%s; to keep records for %s, raise keep-size, or have less sent", text,
                     duration_format(limits.keep).text);
    else if (!alarm->quiet_at)
        diag(DIAG_INFO, "%s", text);
    alarm->quiet_at = clock_steady() + ALARM_TIME;
    free(text);
    free(cause);
}

void retention_alarm_tend(struct retention_alarm *alarm)
{
    if (clock_steady() >= alarm->quiet_at)
        retention_alarm_end(alarm);
}

void retention_alarm_end(struct retention_alarm *alarm)
{
    if (alarm->quiet_at)
        notice_withdraw("keep-size", alarm->sink);
    alarm->quiet_at = 0;
}
