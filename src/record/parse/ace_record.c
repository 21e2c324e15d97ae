#include "record/parse/ace_record.h"

#include <byteswap.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/wire.h"
#include "record/priority.h"
#include "record/time/calendar.h"

/* A priority is one bit. These are in the order of their bits, from the lowest. */
static const uint8_t severities[] = {
    SEVERITY_INFO,  /* LM_SHUTDOWN */
    SEVERITY_DEBUG, /* LM_TRACE */
    SEVERITY_DEBUG, SEVERITY_INFO, SEVERITY_NOTICE, SEVERITY_WARNING,
    SEVERITY_INFO, /* LM_STARTUP */
    SEVERITY_ERR,   SEVERITY_CRIT, SEVERITY_ALERT,  SEVERITY_EMERG,
};

static uint32_t take_u32(struct wire_reader *reader, bool big_endian)
{
    uint32_t value = wire_take_u32(reader);
    return big_endian ? bswap_32(value) : value;
}

static uint64_t take_u64(struct wire_reader *reader, bool big_endian)
{
    uint64_t value = wire_take_u64(reader);
    return big_endian ? bswap_64(value) : value;
}

static struct slice as_text(struct field_list *fields, uint32_t number)
{
    char text[sizeof "4294967295"];
    snprintf(text, sizeof text, "%" PRIu32, number);
    return field_list_copy(fields, slice_from_text(text));
}

static void set_severity(uint32_t priority, struct field_list *fields, struct record *record)
{
    for (size_t bit = 0; bit < COUNT_OF(severities); bit++) {
        if (priority == UINT32_C(1) << bit) {
            record->severity = severities[bit];
            return;
        }
    }
    field_list_add(fields,
                   (struct field){SLICE("priority"), as_text(fields, priority), FIELD_JSON});
}

/* For a time that is no date. */
static void keep_time(uint64_t seconds, uint32_t microseconds, struct field_list *fields)
{
    char text[sizeof "18446744073709551615.4294967295"];
    snprintf(text, sizeof text, "%" PRIu64 ".%06" PRIu32, seconds, microseconds);
    struct slice time = field_list_copy(fields, slice_from_text(text));
    field_list_add(fields, (struct field){SLICE("time"), time, FIELD_TEXT});
}

void ace_record_parse(struct slice frame, struct field_list *fields, struct record *record)
{
    struct wire_reader reader = {.rest = frame};
    bool big_endian = wire_take_u8(&reader) == 0;
    wire_take(&reader, 3 + sizeof(uint32_t));
    uint32_t priority = take_u32(&reader, big_endian);
    uint32_t pid = take_u32(&reader, big_endian);
    uint64_t seconds = take_u64(&reader, big_endian);
    uint32_t microseconds = take_u32(&reader, big_endian);
    uint32_t text_length = take_u32(&reader, big_endian);
    if (reader.failed) {
        record->message = frame;
        return;
    }
    set_severity(priority, fields, record);
    record->pid = as_text(fields, pid);
    if (seconds <= CALENDAR_LATEST / SECOND && microseconds < SECOND)
        record->time = (int64_t)seconds * SECOND + microseconds;
    else
        keep_time(seconds, microseconds, fields);
    record->message = slice_head(reader.rest, text_length);
}
