/* Searches the table `records`. Servers that share it take their ids in turns, and one with a
 * backlog stores late, so a record's stamp is its time of receipt. */
#include "sink/postgresql/pg_source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "sink/database_row.h"
#include "sink/postgresql/pg_plan.h"
#include "sink/postgresql/pg_rows.h"
#include "sink/postgresql/pg_url.h"

/* A search in order asks for a few rows at first, so that the server need find and sort no more.
 * The first limit is about one page of results or, for one host, the context around a record. */
enum { FIRST_LIMIT = 1024, FIRST_LIMIT_OF_HOST = 16, LIMIT_GROWTH = 16 };

enum { COLUMN_CERTAIN = PG_COLUMN_ID + 1, COLUMN_POSSIBLE };

struct source {
    struct pg_reader *reader;
    struct pg_plan plan;
    struct field_list fields;
};

/* The reading of one part. */
struct cursor {
    struct source *source;
    const struct part *part;
    struct query query; /* narrowed to the rows that are still to be read */
    struct scan *scan;
    uint64_t rows;      /* that the latest statement gave */
    uint64_t uncounted; /* rows that the server could not judge */
    bool stopped;
};

static const char *locate(const void *settings)
{
    return ((const struct pg_login *)settings)->location;
}

/* It does not connect yet, since nothing could cancel that. */
static void *open_source(const char *location, struct error *error)
{
    (void)error;
    struct source *source = memory_zeroed(sizeof *source);
    source->reader = pg_reader_new(location);
    return source;
}

static void close_source(void *untyped)
{
    struct source *source = untyped;
    pg_reader_free(source->reader);
    pg_plan_free(&source->plan);
    field_list_free(&source->fields);
    free(source);
}

static bool plan(void *untyped, const struct query *query, struct scan *scan, struct error *error)
{
    struct source *source = untyped;
    return pg_reader_begin(source->reader, scan, error) &&
           pg_plan_make(&source->plan, source->reader, query, scan, error);
}

/* A comparison of rows would not let the server pass over partitions, so one of times is added. */
static void append_bound(struct pg_statement *statement, char sign, struct place place)
{
    buffer_printf(&statement->sql, " AND received %c= ", sign);
    pg_filter_append_time(statement, place.stamp);
    buffer_printf(&statement->sql, " AND (received, id) %c (", sign);
    pg_filter_append_time(statement, place.stamp);
    buffer_printf(&statement->sql, ", %" PRId64 ")", place.id);
}

static const struct pg_part_kind *kind_of(const struct part *part)
{
    return part->locator;
}

static void append_candidates(struct pg_statement *statement, const struct cursor *cursor)
{
    const struct query *query = &cursor->query;
    const struct part *part = cursor->part;
    buffer_printf(&statement->sql, " FROM %s WHERE %s", pg_reader_table(cursor->source->reader),
                  kind_of(part)->condition);
    /* A part lies within the query's range of `received`. */
    pg_filter_append_range(statement, "received",
                           (struct time_range){part->first.stamp, part->last.stamp + 1});
    pg_filter_append_range(statement, "time", query->time);
    if (!place_is_before(query->after, part->first))
        append_bound(statement, '>', query->after);
    if (!place_is_before(part->last, query->before))
        append_bound(statement, '<', query->before);
    if (query->last_id)
        buffer_printf(&statement->sql, " AND id <= %" PRId64, query->last_id);
    buffer_printf(&statement->sql, " AND ");
    pg_filter_append(statement, query, PG_POSSIBLE);
}

static bool read_row(struct cursor *cursor, const PGresult *row, struct record *record)
{
    struct error damage;
    if (pg_rows_read(row, &cursor->source->fields, record, &damage))
        return true;
    scan_report_damage(cursor->scan, 1, &damage);
    return false;
}

static bool offer_row(void *untyped, const PGresult *row)
{
    struct cursor *cursor = untyped;
    struct record record;
    bool is_sound = read_row(cursor, row, &record);
    cursor->rows++;
    query_resume(&cursor->query, (struct place){record.received, (int64_t)record.position});
    cursor->stopped = is_sound && !scan_offer(cursor->scan, &record, record.received);
    return !cursor->stopped;
}

/* `limit` is 0 for all rows, in any order. */
static bool offer_rows(struct cursor *cursor, bool skips_certain, uint64_t limit,
                       struct error *error)
{
    unsigned columns = database_row_columns(&cursor->query);
    struct pg_statement statement = {.follows_index = limit && !kind_of(cursor->part)->is_sparse};
    buffer_printf(&statement.sql, "SELECT ");
    for (unsigned kind = 0; kind < PROPERTY_FIELD; kind++)
        buffer_printf(&statement.sql, "%s, ",
                      columns & QUERY_FIELD(kind) ? property_name(kind) : "NULL");
    /* Only the rows of an earlier release have their fields nowhere but in the jsonb. */
    buffer_printf(&statement.sql, "%s, exact, id",
                  columns & QUERY_FIELD(PROPERTY_FIELD)
                      ? "CASE WHEN exact IS NULL THEN fields::text END"
                      : "NULL");
    append_candidates(&statement, cursor);
    if (skips_certain) {
        buffer_printf(&statement.sql, " AND NOT ");
        pg_filter_append(&statement, &cursor->query, PG_CERTAIN);
    }
    const char *order = cursor->query.order == QUERY_NEWEST_FIRST ? "DESC" : "ASC";
    if (limit)
        buffer_printf(&statement.sql, " ORDER BY received %s, id %s LIMIT %" PRIu64, order, order,
                      limit);
    cursor->rows = 0;
    return pg_reader_select(cursor->source->reader, &statement, offer_row, cursor, error);
}

static bool offer_in_order(struct cursor *cursor, struct error *error)
{
    uint64_t limit = cursor->query.host.length ? FIRST_LIMIT_OF_HOST : FIRST_LIMIT;
    for (;; limit *= LIMIT_GROWTH) {
        if (!offer_rows(cursor, false, limit, error))
            return false;
        if (cursor->stopped || cursor->rows < limit)
            return true;
    }
}

static bool server_can_count(const struct query *query)
{
    unsigned singular = QUERY_PLACE | QUERY_FIELD(PROPERTY_MESSAGE) | QUERY_FIELD(PROPERTY_FIELD);
    if (!query->grain || query->grain % SECOND)
        singular |= QUERY_FIELD(PROPERTY_TIME) | QUERY_FIELD(PROPERTY_RECEIVED);
    struct pg_statement trial = {0};
    bool can = !(query->fields & singular) && pg_filter_append(&trial, query, PG_CERTAIN);
    pg_statement_free(&trial);
    return can;
}

static bool offer_group(void *untyped, const PGresult *row)
{
    struct cursor *cursor = untyped;
    uint64_t certain = (uint64_t)pg_rows_number(row, COLUMN_CERTAIN);
    cursor->uncounted += (uint64_t)pg_rows_number(row, COLUMN_POSSIBLE) - certain;
    struct record record;
    cursor->stopped = certain && read_row(cursor, row, &record) &&
                      !scan_offer_matches(cursor->scan, &record, cursor->part->last.stamp, certain);
    return !cursor->stopped;
}

/* The server counts the rows that surely match, and any that it cannot judge are fetched. */
static bool offer_groups(struct cursor *cursor, struct error *error)
{
    const struct query *query = &cursor->query;
    struct pg_statement statement = {0};
    struct buffer groups = {0};
    buffer_printf(&statement.sql, "SELECT ");
    for (unsigned kind = 0; kind < PROPERTY_FIELD; kind++) {
        const char *name = property_name(kind);
        if (!(query->fields & QUERY_FIELD(kind))) {
            buffer_printf(&statement.sql, "NULL, ");
        } else if (kind == PROPERTY_TIME || kind == PROPERTY_RECEIVED) {
            buffer_printf(&statement.sql, "min(%s), ", name);
            buffer_printf(&groups, ", floor(date_part('epoch', %s) / %" PRId64 ")", name,
                          query->grain / SECOND);
        } else {
            buffer_printf(&statement.sql, "%s, ", name);
            buffer_printf(&groups, ", %s", name);
        }
    }
    buffer_printf(&statement.sql, "NULL, NULL, NULL, count(*) FILTER (WHERE ");
    pg_filter_append(&statement, query, PG_CERTAIN);
    buffer_printf(&statement.sql, "), count(*)");
    append_candidates(&statement, cursor);
    if (groups.length)
        buffer_printf(&statement.sql, " GROUP BY%s", buffer_text(&groups) + strlen(","));
    buffer_free(&groups);
    return pg_reader_select(cursor->source->reader, &statement, offer_group, cursor, error) &&
           (cursor->stopped || !cursor->uncounted || offer_rows(cursor, true, 0, error));
}

static bool read_part(void *untyped, const struct part *part, const struct query *query,
                      struct scan *scan, struct error *error)
{
    struct cursor cursor = {.source = untyped, .part = part, .query = *query, .scan = scan};
    if (!pg_reader_begin(cursor.source->reader, scan, error))
        return false;
    if (query->order != QUERY_ANY_ORDER)
        return offer_in_order(&cursor, error);
    return server_can_count(query) ? offer_groups(&cursor, error)
                                   : offer_rows(&cursor, false, 0, error);
}

static bool take_stamp(void *context, const PGresult *row)
{
    *(struct place *)context = (struct place){pg_rows_time(row, 0), pg_rows_number(row, 1)};
    return true;
}

static bool find(void *untyped, int64_t id, struct place *place, struct error *error)
{
    const struct source *source = untyped;
    if (!pg_reader_begin(source->reader, NULL, error))
        return false;
    struct pg_statement statement = {0};
    buffer_printf(&statement.sql, "SELECT received, id FROM records WHERE id = %" PRId64 " LIMIT 1",
                  id);
    return pg_reader_select(source->reader, &statement, take_stamp, place, error);
}

static bool take_id(void *id, const PGresult *row)
{
    *(int64_t *)id = pg_rows_number(row, 0);
    return true;
}

/* No index gives max(id) quickly. The view hides the value from a user who may not read it. */
static bool find_last_id(void *untyped, int64_t *id, struct error *error)
{
    const struct source *source = untyped;
    if (!pg_reader_begin(source->reader, NULL, error))
        return false;
    struct pg_statement statement = {0};
    buffer_append(&statement.sql,
                  SLICE("SELECT coalesce(max(last_value), 0) FROM pg_sequences"
                        " WHERE format('%I.%I', schemaname, sequencename)"
                        " = pg_get_serial_sequence(to_regclass('records')::text, 'id')"));
    return pg_reader_select(source->reader, &statement, take_id, id, error);
}

const struct source_type pg_source = {
    .is_shared = true,
    .locate = locate,
    .open = open_source,
    .plan = plan,
    .read = read_part,
    .find = find,
    .find_last_id = find_last_id,
    .close = close_source,
};
