/* A row is its number of columns, then each column's length and bytes. Numbers are big-endian. */
#include "sink/postgresql/pg_rows.h"

#include <endian.h>

#include "base/clock.h"
#include "base/escape.h"
#include "record/format/format_json.h"
#include "record/priority.h"
#include "sink/postgresql/pg_jsonb.h"

#define COLUMN_COUNT SLICE("\0\14")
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

static void put_text(struct buffer *out, struct slice text)
{
    size_t start = begin_column(out);
    escape_binary(out, text);
    end_column(out, start);
}

static void put_fields(struct pg_rows *rows, const struct record *record)
{
    size_t start = begin_column(&rows->bytes);
    if (record->field_count) {
        rows->json.length = 0;
        format_json_fields(record, &rows->json);
        buffer_append(&rows->bytes, JSONB_VERSION);
        pg_jsonb_append(&rows->bytes, buffer_slice(&rows->json));
    }
    end_column(&rows->bytes, start);
}

void pg_rows_add(struct pg_rows *rows, const struct record *record)
{
    struct buffer *out = &rows->bytes;
    buffer_append(out, COLUMN_COUNT);
    put_time(out, record->time);
    put_time(out, record->received);
    put_text(out, record->peer);
    put_text(out, record->input);
    put_text(out, record->host);
    put_text(out, priority_facility_name(record->facility));
    put_text(out, priority_severity_name(record->severity));
    put_text(out, record->app);
    put_text(out, record->pid);
    put_text(out, record->msgid);
    put_text(out, record->message);
    put_fields(rows, record);
}

void pg_rows_free(struct pg_rows *rows)
{
    buffer_free(&rows->bytes);
    buffer_free(&rows->json);
}
