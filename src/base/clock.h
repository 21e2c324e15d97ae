/* Times and durations are microseconds in an int64_t throughout. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* A deadline that does not come. */
#define NEVER INT64_MAX

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

/* Since the Unix epoch. It can jump. */
static inline int64_t clock_wall(void)
{
    return clock_read(CLOCK_REALTIME);
}

/* For deadlines. It never jumps. */
static inline int64_t clock_steady(void)
{
    return clock_read(CLOCK_MONOTONIC);
}
