#include "sink/sqlite/sqlite_row.h"

#include <inttypes.h>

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
    COLUMN_FIELDS = COLUMN_FIRST_TEXT + DATABASE_ROW_TEXTS,
    COLUMN_EXACT
};

_Static_assert((int)COLUMN_FIRST_TEXT == SQLITE_ROW_NUMBERS, "the numbers come first");

/* The numbers, the row's header and its place in a page. */
enum { ROW_OVERHEAD = 40 };

void sqlite_row_free(struct sqlite_row *row)
{
    for (size_t i = 0; i < DATABASE_ROW_TEXTS; i++)
        buffer_free(&row->texts[i]);
    buffer_free(&row->json);
    buffer_free(&row->exact);
    field_list_free(&row->fields);
    *row = (struct sqlite_row){0};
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
    for (unsigned i = 0; i < DATABASE_ROW_TEXTS; i++) {
        row->texts[i].length = 0;
        database_row_put_text(record, database_row_texts[i], &row->texts[i], &row->exact);
        size += row->texts[i].length;
    }
    if (record->field_count)
        format_json_fields(record, &row->json);
    database_row_put_rest(record, buffer_slice(&row->json), &row->exact);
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
        for (size_t i = 0; i < DATABASE_ROW_TEXTS; i++)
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

static int read_priority(sqlite3_stmt *query, enum column column, bool is_wanted)
{
    return is_wanted ? sqlite3_column_int(query, (int)column) : 0;
}

static bool wants_text(unsigned wanted)
{
    return wanted & ~(QUERY_FIELD(PROPERTY_TIME) | QUERY_FIELD(PROPERTY_RECEIVED) | QUERY_PLACE |
                      QUERY_FIELD(PROPERTY_FACILITY) | QUERY_FIELD(PROPERTY_SEVERITY));
}

/* SQLite computes every selected column for every row, even if it is not read, so unwanted
 * columns are selected as NULL. */
void sqlite_row_list_columns(unsigned wanted, struct buffer *sql)
{
    static const enum property_kind numbers[] = {PROPERTY_TIME, PROPERTY_RECEIVED,
                                                 PROPERTY_FACILITY, PROPERTY_SEVERITY};
    buffer_printf(sql, "id");
    for (size_t i = 0; i < COUNT_OF(numbers) + DATABASE_ROW_TEXTS; i++) {
        enum property_kind kind =
            i < COUNT_OF(numbers) ? numbers[i] : database_row_texts[i - COUNT_OF(numbers)];
        buffer_printf(sql, ", %s", wanted & QUERY_FIELD(kind) ? property_name(kind) : "NULL");
    }
    buffer_printf(sql, wants_text(wanted) ? ", fields, exact" : ", NULL, NULL");
}

bool sqlite_row_read(struct sqlite_row *row, sqlite3_stmt *query, unsigned wanted,
                     struct record *record, struct error *error)
{
    *record = (struct record){.position = (uint64_t)sqlite3_column_int64(query, COLUMN_ID),
                              .time = sqlite3_column_int64(query, COLUMN_TIME),
                              .received = sqlite3_column_int64(query, COLUMN_RECEIVED),
                              .facility = (uint8_t)read_priority(
                                  query, COLUMN_FACILITY, wanted & QUERY_FIELD(PROPERTY_FACILITY)),
                              .severity = (uint8_t)read_priority(
                                  query, COLUMN_SEVERITY, wanted & QUERY_FIELD(PROPERTY_SEVERITY))};
    for (int i = 0; i < DATABASE_ROW_TEXTS; i++) {
        if (wanted & QUERY_FIELD(database_row_texts[i]))
            database_row_set_text(record, database_row_texts[i],
                                  sqlite_column(query, COLUMN_FIRST_TEXT + i));
    }
    struct slice exact = wants_text(wanted) ? sqlite_column(query, COLUMN_EXACT) : SLICE("");
    enum row_state state =
        exact.length
            ? database_row_restore(exact, sqlite_column(query, COLUMN_FIELDS), &row->fields, record)
            : ROW_WHOLE;
    if (state == ROW_DAMAGED || !calendar_is_in_range(record->time) ||
        !calendar_is_in_range(record->received) || record->facility >= FACILITY_COUNT ||
        record->severity >= SEVERITY_COUNT)
        return error_set(
            error, "the row with id %" PRIu64 " in %s is damaged; delete it from the table entries",
            record->position, sqlite3_db_filename(sqlite3_db_handle(query), "main"));
    if (state == ROW_OLD && (wanted & QUERY_FIELD(PROPERTY_FIELD))) {
        json_record_recognize(&row->fields, record);
        record->fields = row->fields.fields;
    }
    return true;
}
