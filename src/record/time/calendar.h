/* The proleptic Gregorian calendar, with no zones, no leap seconds and no locks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* The first and last microsecond of the years 1 to 9999, which a record's time stays within. */
#define CALENDAR_EARLIEST (-719162 * DAY)
#define CALENDAR_LATEST (2932897 * DAY - 1)

struct civil_time {
    int year;
    int month; /* 1 to 12 */
    int day;   /* 1 to 31 */
    int hour;
    int minute;
    int second;
    int microsecond;
};

/* The conversions count in eras of 400 years whose years start in March, which puts a leap day
 * last. From then on the months' lengths repeat every five, in 153 days. */
enum { CALENDAR_ERA_DAYS = 146097, CALENDAR_EPOCH_DAY = 719468 /* since 1 March of year 0 */ };

/* Division that rounds down, also before 1970. `unit` is positive. */
static inline int64_t calendar_floor(int64_t amount, int64_t unit)
{
    return amount / unit - (amount % unit < 0);
}

static inline bool calendar_is_leap_year(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int calendar_month_length(int year, int month)
{
    static const uint8_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return lengths[month - 1] + (month == 2 && calendar_is_leap_year(year));
}

static inline bool calendar_is_date(int year, int month, int day)
{
    return month >= 1 && month <= 12 && day >= 1 && day <= calendar_month_length(year, month);
}

static inline bool calendar_is_in_range(int64_t time)
{
    return time >= CALENDAR_EARLIEST && time <= CALENDAR_LATEST;
}

/* "Jan" for 1, to "Dec" for 12. */
static inline const char *calendar_month_abbreviation(int month)
{
    static const char names[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    return names[month - 1];
}

/* Days since 1 January 1970. */
static inline int64_t calendar_days(int year, int month, int day)
{
    /* Counting from a thousand eras earlier lets every division be an unsigned one. */
    enum { ERAS = 1000 };
    uint32_t years = (uint32_t)(year + ERAS * 400 - (month <= 2));
    int day_of_year = (153 * (month + (month <= 2 ? 9 : -3)) + 2) / 5 + day - 1;
    int64_t days = (int64_t)years * 365 + years / 4 - years / 100 + years / 400 + day_of_year;
    return days - (int64_t)ERAS * CALENDAR_ERA_DAYS - CALENDAR_EPOCH_DAY;
}

/* 0 for Sunday, to 6 for Saturday. */
static inline int calendar_weekday(int64_t days)
{
    int64_t since_a_sunday = days + 4;
    return (int)(since_a_sunday - calendar_floor(since_a_sunday, 7) * 7);
}

/* What UTC clocks read at `time`. For another zone, add its offset first. */
static inline struct civil_time calendar_from_time(int64_t time)
{
    int64_t days = calendar_floor(time, DAY);
    int64_t of_day = time % DAY + (time % DAY < 0 ? DAY : 0);
    int64_t era = calendar_floor(days + CALENDAR_EPOCH_DAY, CALENDAR_ERA_DAYS);
    int day_of_era = (int)(days + CALENDAR_EPOCH_DAY - era * CALENDAR_ERA_DAYS);
    int leap_days = day_of_era / 1460 - day_of_era / 36524 + day_of_era / (CALENDAR_ERA_DAYS - 1);
    int year_of_era = (day_of_era - leap_days) / 365;
    int day_of_year = day_of_era - (year_of_era * 365 + year_of_era / 4 - year_of_era / 100);
    int since_march = (5 * day_of_year + 2) / 153;
    int month = since_march + (since_march < 10 ? 3 : -9);
    return (struct civil_time){
        .year = (int)era * 400 + year_of_era + (month <= 2),
        .month = month,
        .day = day_of_year - (153 * since_march + 2) / 5 + 1,
        .hour = (int)(of_day / HOUR),
        .minute = (int)(of_day / MINUTE % 60),
        .second = (int)(of_day / SECOND % 60),
        .microsecond = (int)(of_day % SECOND),
    };
}
