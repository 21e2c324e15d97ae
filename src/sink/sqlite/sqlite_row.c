#include "sink/sqlite/sqlite_row.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/wire.h"
#include "record/format/format_json.h"
#include "record/parse/json/json_record.h"
#include "record/priority.h"
#include "record/time/calendar.h"
#include "sink/sink.h"

enum column {
    COLUMN_ID,
    COLUMN_TIME,
    COLUMN_RECEIVED,
    COLUMN_FACILITY,
    COLUMN_SEVERITY,
    COLUMN_FIRST_TEXT,
    COLUMN_FIELDS = COLUMN_FIRST_TEXT + SQLITE_ROW_TEXTS,
    COLUMN_EXACT
};

_Static_assert((int)COLUMN_FIRST_TEXT == SQLITE_ROW_NUMBERS, "the numbers come first");

static const size_t text_offsets[SQLITE_ROW_TEXTS] = {
    offsetof(struct record, peer),    offsetof(struct record, input),
    offsetof(struct record, host),    offsetof(struct record, app),
    offsetof(struct record, pid),     offsetof(struct record, msgid),
    offsetof(struct record, message),
};

/* Each part of `exact` starts with one of these. */
enum part {
    PART_TEXT = 0x00,       /* plus the text's index: its bytes */
    PART_STRUCTURED = 0x10, /* the structured data */
    PART_FIELD = 0x20,      /* plus the field's type: its key and value */
    PART_LENGTHS = 0x30, /* plus the field's type: their lengths, for bytes that are in the JSON */
    PART_KIND = 0xf0
};

/* The numbers, the row's header and its place in a page. */
enum { ROW_OVERHEAD = 40 };

void sqlite_row_free(struct sqlite_row *row)
{
    for (size_t i = 0; i < SQLITE_ROW_TEXTS; i++)
        buffer_free(&row->texts[i]);
    buffer_free(&row->json);
    buffer_free(&row->exact);
    field_list_free(&row->fields);
    *row = (struct sqlite_row){0};
}

static void add_part(struct buffer *exact, unsigned part, struct slice bytes)
{
    buffer_append_byte(exact, (char)part);
    wire_put_string(exact, bytes);
}

static void encode_fields(struct sqlite_row *row, const struct record *record)
{
    format_json_fields(record, &row->json);
    bool is_verbatim = !memchr(row->json.data, '\\', row->json.length);
    for (size_t i = 0; i < record->field_count; i++) {
        const struct field *field = &record->fields[i];
        if (is_verbatim && field->key.length <= UINT8_MAX) {
            buffer_append_byte(&row->exact, (char)(PART_LENGTHS + field->type));
            buffer_append_byte(&row->exact, (char)field->key.length);
            wire_put_u32(&row->exact, (uint32_t)field->value.length);
        } else {
            is_verbatim = false;
            add_part(&row->exact, PART_FIELD + field->type, field->key);
            wire_put_string(&row->exact, field->value);
        }
    }
}

size_t sqlite_row_fill(struct sqlite_row *row, int64_t id, const struct record *record)
{
    row->numbers[COLUMN_ID] = id;
    row->numbers[COLUMN_TIME] = record->time;
    row->numbers[COLUMN_RECEIVED] = record->received;
    row->numbers[COLUMN_FACILITY] = record->facility;
    row->numbers[COLUMN_SEVERITY] = record->severity;

    size_t size = ROW_OVERHEAD;
    row->json.length = row->exact.length = 0;
    for (unsigned i = 0; i < SQLITE_ROW_TEXTS; i++) {
        struct slice bytes;
        memcpy(&bytes, (const char *)record + text_offsets[i], sizeof bytes);
        struct buffer *text = &row->texts[i];
        text->length = 0;
        escape_binary(text, bytes);
        if (text->length != bytes.length)
            add_part(&row->exact, PART_TEXT + i, bytes);
        size += text->length;
    }
    if (record->structured_data.length)
        add_part(&row->exact, PART_STRUCTURED, record->structured_data);
    if (record->field_count)
        encode_fields(row, record);
    return size + row->json.length + row->exact.length;
}

/* OR FAIL spares the savepoint that would let the statement undo its rows. */
sqlite3_stmt *sqlite_row_compile_insert(sqlite3 *db, size_t count, struct error *error)
{
    struct buffer sql = {0};
    buffer_append(&sql,
                  SLICE("INSERT OR FAIL INTO entries (id, time, received, facility, severity, "
                        "peer, input, host, app, pid, msgid, message, fields, exact) VALUES "));
    for (size_t i = 0; i < count; i++)
        buffer_printf(&sql, "%s(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", i ? ", " : "");
    sqlite3_stmt *insert = sqlite_compile(db, buffer_text(&sql), error);
    buffer_free(&sql);
    return insert;
}

bool sqlite_row_insert(sqlite3_stmt *insert, const struct sqlite_row *rows, struct error *error)
{
    int count = sqlite3_bind_parameter_count(insert);
    int bound = 0;
    for (const struct sqlite_row *row = rows; bound < count; row++) {
        for (size_t i = 0; i < SQLITE_ROW_NUMBERS; i++)
            sqlite3_bind_int64(insert, ++bound, row->numbers[i]);
        for (size_t i = 0; i < SQLITE_ROW_TEXTS; i++)
            sqlite_bind_text(insert, ++bound, buffer_slice(&row->texts[i]));
        sqlite_bind_text(insert, ++bound, buffer_slice(&row->json));
        sqlite3_bind_blob64(insert, ++bound, row->exact.length ? row->exact.data : NULL,
                            row->exact.length, SQLITE_STATIC);
    }
    if (sqlite_execute(insert, error))
        return true;
    /* An index or a trigger that cannot work out its expression gives a plain SQLITE_ERROR. */
    sqlite3 *db = sqlite3_db_handle(insert);
    int status = sqlite3_errcode(db);
    if (status == SQLITE_CONSTRAINT || status == SQLITE_TOOBIG || status == SQLITE_MISMATCH ||
        status == SQLITE_ERROR) {
        error_set(error,
                  "the database %s refuses a record: %s; check the indexes and triggers that were "
                  "added to it",
                  sqlite3_db_filename(db, "main"), sqlite3_errmsg(db));
        error->code = SINK_REFUSED;
    }
    return false;
}

static void set_text(struct record *record, size_t index, struct slice bytes)
{
    memcpy((char *)record + text_offsets[index], &bytes, sizeof bytes);
}

/* Takes `{"key":value` or `,"key":"value"` from the JSON. */
static struct field take_verbatim(struct wire_reader *exact, struct wire_reader *json,
                                  enum field_type type)
{
    struct field field = {.type = type};
    size_t quote = type != FIELD_JSON;
    wire_take(json, strlen(",\""));
    field.key = wire_take(json, wire_take_u8(exact));
    wire_take(json, strlen("\":") + quote);
    field.value = wire_take(json, wire_take_u32(exact));
    wire_take(json, quote);
    return field;
}

static bool decode_exact(struct sqlite_row *row, struct wire_reader exact, struct wire_reader json,
                         struct record *record)
{
    field_list_clear(&row->fields);
    while (exact.rest.length) {
        unsigned part = wire_take_u8(&exact);
        unsigned kind = part & PART_KIND;
        unsigned index = part - kind;
        if (kind == PART_TEXT && index < SQLITE_ROW_TEXTS) {
            set_text(record, index, wire_take_string(&exact));
        } else if (part == PART_STRUCTURED) {
            record->structured_data = wire_take_string(&exact);
        } else if (kind == PART_FIELD && index <= FIELD_STRUCTURED) {
            struct slice key = wire_take_string(&exact);
            field_list_add(&row->fields, (struct field){key, wire_take_string(&exact), index});
        } else if (kind == PART_LENGTHS && index <= FIELD_STRUCTURED) {
            field_list_add(&row->fields, take_verbatim(&exact, &json, index));
        } else {
            return false;
        }
    }
    record->fields = row->fields.fields;
    record->field_count = row->fields.count;
    return !exact.failed && !json.failed;
}

bool sqlite_row_read_stored(struct sqlite_row *row, sqlite3_stmt *query, struct record *record,
                            struct error *error)
{
    *record = (struct record){.position = (uint64_t)sqlite3_column_int64(query, COLUMN_ID),
                              .time = sqlite3_column_int64(query, COLUMN_TIME),
                              .received = sqlite3_column_int64(query, COLUMN_RECEIVED),
                              .facility = (uint8_t)sqlite3_column_int(query, COLUMN_FACILITY),
                              .severity = (uint8_t)sqlite3_column_int(query, COLUMN_SEVERITY)};
    for (int i = 0; i < SQLITE_ROW_TEXTS; i++)
        set_text(record, (size_t)i, sqlite_column(query, COLUMN_FIRST_TEXT + i));
    struct wire_reader exact = {.rest = sqlite_column(query, COLUMN_EXACT)};
    struct wire_reader json = {.rest = sqlite_column(query, COLUMN_FIELDS)};
    if (calendar_is_in_range(record->time) && calendar_is_in_range(record->received) &&
        record->facility < FACILITY_COUNT && record->severity < SEVERITY_COUNT &&
        decode_exact(row, exact, json, record))
        return true;
    return error_set(
        error, "the row with id %" PRIu64 " in %s is damaged; delete it from the table entries",
        record->position, sqlite3_db_filename(sqlite3_db_handle(query), "main"));
}

bool sqlite_row_read(struct sqlite_row *row, sqlite3_stmt *query, struct record *record,
                     struct error *error)
{
    if (!sqlite_row_read_stored(row, query, record, error))
        return false;
    json_record_recognize(&row->fields, record);
    record->fields = row->fields.fields;
    record->field_count = row->fields.count;
    return true;
}
