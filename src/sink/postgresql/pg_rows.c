/* A row is its number of columns, then each column's length and bytes. Numbers are big-endian. */
#include "sink/postgresql/pg_rows.h"

#include <endian.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/format/format_json.h"
#include "record/parse/json/json_fields.h"
#include "record/parse/json/json_record.h"
#include "record/parse/syslog/structured_data.h"
#include "record/priority.h"
#include "record/time/calendar.h"
#include "sink/database_row.h"
#include "sink/postgresql/pg_jsonb.h"

#define COLUMN_COUNT SLICE("\0\15")
#define NULL_COLUMN SLICE("\377\377\377\377")
#define JSONB_VERSION SLICE("\1")

/* PostgreSQL counts microseconds from the year 2000, over a range that holds every record's. */
#define POSTGRESQL_EPOCH (10957 * DAY)

/* Leaves room for the length, and gives where the value starts. */
static size_t begin_column(struct buffer *out)
{
    buffer_append(out, NULL_COLUMN);
    return out->length;
}

/* A column with no bytes stays NULL. */
static void end_column(struct buffer *out, size_t start)
{
    uint32_t length = htobe32((uint32_t)(out->length - start));
    if (length)
        memcpy(out->data + start - sizeof length, &length, sizeof length);
}

static void put_time(struct buffer *out, int64_t time)
{
    size_t start = begin_column(out);
    uint64_t value = htobe64((uint64_t)(time - POSTGRESQL_EPOCH));
    buffer_append_bytes(out, &value, sizeof value);
    end_column(out, start);
}

static void put_bytes(struct buffer *out, struct slice bytes)
{
    size_t start = begin_column(out);
    buffer_append(out, bytes);
    end_column(out, start);
}

static void mark_odd(struct pg_rows *rows)
{
    rows->exact.data[0] = 1;
}

static void put_text(struct pg_rows *rows, const struct record *record, enum property_kind kind)
{
    size_t start = begin_column(&rows->bytes);
    if (!database_row_put_text(record, kind, &rows->bytes, &rows->exact))
        mark_odd(rows);
    end_column(&rows->bytes, start);
}

static bool holds(struct slice text, const char *piece)
{
    return memmem(text.data, text.length, piece, strlen(piece));
}

/* jsonb writes exponents out, drops the sign of a zero, and sorts the members of an object. */
static bool jsonb_may_respell(struct slice json)
{
    for (size_t i = 1; i < json.length; i++) {
        char before = json.data[i - 1];
        char byte = json.data[i];
        if ((decimal_is_digit(before) && (byte | 0x20) == 'e') || (before == '-' && byte == '0') ||
            (before == '{' && byte == '"'))
            return true;
    }
    return false;
}

static bool has_odd_fields(const struct record *record, struct slice json)
{
    for (size_t i = 0; i < record->field_count; i++) {
        struct field field = record->fields[i];
        bool may_be_repeat = field.key.length && field.key.data[field.key.length - 1] == ']';
        if (may_be_repeat || (field.type == FIELD_JSON && jsonb_may_respell(field.value)))
            return true;
    }
    return memchr(json.data, '\\', json.length) && (holds(json, "\\x") || holds(json, "\\u0000"));
}

static void put_fields(struct pg_rows *rows, const struct record *record)
{
    size_t start = begin_column(&rows->bytes);
    if (record->field_count) {
        rows->json.length = 0;
        format_json_fields(record, &rows->json);
        buffer_append(&rows->bytes, JSONB_VERSION);
        pg_jsonb_append(&rows->bytes, buffer_slice(&rows->json));
        if (has_odd_fields(record, buffer_slice(&rows->json)))
            mark_odd(rows);
    }
    end_column(&rows->bytes, start);
}

void pg_rows_add(struct pg_rows *rows, const struct record *record)
{
    struct buffer *out = &rows->bytes;
    rows->exact.length = 0;
    buffer_append_byte(&rows->exact, (char)record->has_unread_fields);
    buffer_append(out, COLUMN_COUNT);
    put_time(out, record->time);
    put_time(out, record->received);
    put_text(rows, record, PROPERTY_PEER);
    put_text(rows, record, PROPERTY_INPUT);
    put_text(rows, record, PROPERTY_HOST);
    put_bytes(out, priority_facility_name(record->facility));
    put_bytes(out, priority_severity_name(record->severity));
    put_text(rows, record, PROPERTY_APP);
    put_text(rows, record, PROPERTY_PID);
    put_text(rows, record, PROPERTY_MSGID);
    put_text(rows, record, PROPERTY_MESSAGE);
    put_fields(rows, record);
    database_row_put_rest(record, (struct slice){0}, &rows->exact);
    put_bytes(out, rows->exact.length > 1 ? buffer_slice(&rows->exact) : (struct slice){0});
}

void pg_rows_free(struct pg_rows *rows)
{
    buffer_free(&rows->bytes);
    buffer_free(&rows->json);
    buffer_free(&rows->exact);
}

static struct slice bytes_of(const PGresult *row, int column)
{
    return (struct slice){PQgetvalue(row, 0, column), (size_t)PQgetlength(row, 0, column)};
}

int64_t pg_rows_number(const PGresult *row, int column)
{
    uint64_t value = 0;
    struct slice bytes = bytes_of(row, column);
    if (bytes.length == sizeof value)
        memcpy(&value, bytes.data, sizeof value);
    return (int64_t)be64toh(value);
}

int64_t pg_rows_time(const PGresult *row, int column)
{
    return (int64_t)((uint64_t)pg_rows_number(row, column) + POSTGRESQL_EPOCH);
}

static bool has_key(const struct field *fields, size_t count, struct slice key)
{
    for (size_t i = 0; i < count; i++) {
        if (field_list_is_key_or_repeat(key, fields[i].key))
            return true;
    }
    return false;
}

/* If the stored fields include the message's members, takes those from the message instead, which
 * has their order and their spelling. */
static void prefer_members(struct field_list *fields, struct record *record)
{
    enum { MOST_COMPARISONS = 1 << 20 };
    size_t stored = fields->count;
    struct record again = *record;
    json_record_add_fields(fields, &again);
    size_t count = again.message_field_count;
    const struct field *members = fields->fields + stored;
    fields->count = stored;
    if (!count || count * stored > MOST_COMPARISONS || !field_list_find(fields, 0, members[0].key))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < stored; i++) {
        if (!has_key(members, count, fields->fields[i].key))
            fields->fields[kept++] = fields->fields[i];
    }
    memmove(fields->fields + kept, members, count * sizeof *members);
    fields->count = kept + count;
    field_list_number_repeats(fields);
    *record = again;
}

static void read_old_fields(struct slice json, struct field_list *fields, struct record *record)
{
    json_fields_parse(json, fields);
    if (field_list_find(fields, 0, FIELD_TRUNCATED))
        record->has_unread_fields = structured_data_is_unread(record->message, true);
    prefer_members(fields, record);
    record->fields = fields->fields;
    record->field_count = fields->count;
}

bool pg_rows_read(const PGresult *row, struct field_list *fields, struct record *record,
                  struct error *error)
{
    *record = (struct record){.position = (uint64_t)pg_rows_number(row, PG_COLUMN_ID),
                              .time = pg_rows_time(row, PROPERTY_TIME),
                              .received = pg_rows_time(row, PROPERTY_RECEIVED),
                              .facility = FACILITY_USER,
                              .severity = SEVERITY_NOTICE};
    for (size_t i = 0; i < DATABASE_ROW_TEXTS; i++)
        database_row_set_text(record, database_row_texts[i], bytes_of(row, database_row_texts[i]));
    struct slice facility = bytes_of(row, PROPERTY_FACILITY);
    struct slice severity = bytes_of(row, PROPERTY_SEVERITY);
    struct slice exact = bytes_of(row, PG_COLUMN_EXACT);
    struct slice json = bytes_of(row, PROPERTY_FIELD);
    enum row_state state =
        database_row_restore(slice_after(exact, exact.length > 0), json, fields, record);
    if (state == ROW_OLD)
        read_old_fields(json, fields, record);
    if (state != ROW_DAMAGED && calendar_is_in_range(record->time) &&
        (!facility.length || priority_parse_facility(facility, &record->facility, error)) &&
        (!severity.length || priority_parse_severity(severity, &record->severity, error)))
        return true;
    return error_set(error,
                     "the row with id %" PRIu64 " is damaged; delete it from the table records",
                     record->position);
}
