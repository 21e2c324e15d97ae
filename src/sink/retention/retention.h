/* `keep` and `keep-size`, for every sink that stores. With neither, nothing is ever deleted. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"
#include "base/slice.h"
#include "config/setting_types.h"

/* 0 for no limit. */
struct retention {
    int64_t keep;
    uint64_t keep_size;
};

/* Rows of a settings table, for the struct retention at this offset. */
/* clang-format off */
#define RETENTION_KEEP_SETTING(start)                                                              \
    {.key = "keep",                                                                                \
     .type = &setting_duration,                                                                    \
     .offset = (start) + offsetof(struct retention, keep),                                         \
     .min = SECOND,                                                                                \
     .doc = "Delete what was received longer ago than this."}
#define RETENTION_SIZE_SETTING(start)                                                              \
    {.key = "keep-size",                                                                           \
     .type = &setting_size,                                                                        \
     .offset = (start) + offsetof(struct retention, keep_size),                                    \
     .min = KIB,                                                                                   \
     .doc = "While the whole sink is larger than this, delete the oldest records of whoever uses "  \
            "the most."}
/* clang-format on */

/* Tells the admin that keep-size deletes what `keep` would have kept. Set the first two members. */
struct retention_alarm {
    const char *sink; /* its name */
    struct retention retention;
    int64_t quiet_at; /* on the steady clock; 0 unless the alarm is on */
};

/* Call it for each deletion by size. `age` is that of the records, and `user` is the host or
 * path that held them and was using `bytes`. The alarm is logged once, and also stands in the
 * status if the sink has a `keep`. */
void retention_alarm_raise(struct retention_alarm *alarm, struct slice user, uint64_t bytes,
                           int64_t age);

/* Call it now and then. Ends the alarm a day after the last such deletion. */
void retention_alarm_tend(struct retention_alarm *alarm);

/* Call it when the sink closes. */
void retention_alarm_end(struct retention_alarm *alarm);
