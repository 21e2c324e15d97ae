#include "sink/sqlite/sqlite_position.h"

#include "base/memory.h"

/* `format` has a %Q for the spool's id, and one for the sink's name. */
static bool ask(sqlite3 *db, const char *format, const struct sink_setup *setup,
                struct stored_position *row, struct error *error)
{
    char *sql = memory_checked(sqlite3_mprintf(format, setup->spool_id, setup->name));
    int64_t values[] = {(int64_t)row->position, (int64_t)row->serial};
    struct sqlite_answer answer = {0};
    bool done = sqlite_ask(db, sql, values, &answer, error);
    sqlite3_free(sql);
    *row = (struct stored_position){(uint64_t)answer.column[0], (uint64_t)answer.column[1]};
    return done;
}

static bool save(sqlite3 *db, const struct sink_setup *setup, struct stored_position row,
                 struct error *error)
{
    return ask(db, "REPLACE INTO cursors (spool, sink, position, serial) VALUES (%Q, %Q, ?, ?)",
               setup, &row, error);
}

bool sqlite_position_resume(sqlite3 *db, const struct sink_setup *setup,
                            struct position_keeper *keeper, struct error *error)
{
    struct stored_position found = {0};
    return ask(db, "SELECT position, serial FROM cursors WHERE spool = %Q AND sink = %Q", setup,
               &found, error) &&
           (!stored_position_judge(keeper, setup, found) ||
            save(db, setup, keeper->stored, error)) &&
           stored_position_resume(keeper, error);
}

bool sqlite_position_save(sqlite3 *db, const struct sink_setup *setup,
                          struct position_keeper *keeper, uint64_t position, struct error *error)
{
    struct stored_position next;
    return stored_position_next(keeper, position, &next, error) && save(db, setup, next, error);
}
