/* Stores records as rows of an SQLite database.
 *
 * The cursor is stored in the transaction that stores the rows, and confirmed only after that. A
 * crash before the commit leaves neither; after it, the next open finds the cursor. Either way each
 * record is stored once. */
#include "sink/sqlite/sqlite_sink.h"

#include <errno.h>
#include <stdlib.h>

#include "logfile/reserved_paths.h"
#include "sink/sqlite/sqlite_database.h"
#include "sink/sqlite/sqlite_position.h"
#include "sink/sqlite/sqlite_retention.h"
#include "sink/sqlite/sqlite_source.h"
#include "sink/sqlite/sqlite_writer.h"

static const struct setting sqlite_settings[] = {
    {.key = "path",
     .type = &setting_path,
     .offset = offsetof(struct sqlite_settings, path),
     .example = "/var/lib/logpond/records.db",
     .doc = "The database. It is made, with its folders, if it is missing."},
    FILE_ACCESS_SETTINGS(offsetof(struct sqlite_settings, access)),
    RETENTION_KEEP_SETTING(offsetof(struct sqlite_settings, retention)),
    RETENTION_SIZE_SETTING(offsetof(struct sqlite_settings, retention)),
    {0},
};

struct sqlite_sink {
    struct sink base;
    const struct sink_setup *setup;
    sqlite3 *db;
    struct sqlite_space space;
    struct sqlite_writer *writer;
    struct sqlite_retention *retention;
    struct position_keeper keeper;
    bool in_transaction;
};

static bool sqlite_check(const void *untyped, struct error *error)
{
    const struct sqlite_settings *settings = untyped;
    if (settings->path && strchr(basename(settings->path), '{'))
        return error_set(error, "a database's path takes no {field}; give it one fixed name");
    uint64_t size = settings->retention.keep_size;
    return size == 0 || size >= SQLITE_SPACE_SMALLEST ||
           error_set(error,
                     "keep-size leaves a database no room for records; give it at least %zuK",
                     SQLITE_SPACE_SMALLEST / KIB);
}

/* Whether a running SQLite sink has this database. Only such a sink claims a write-ahead log. */
static bool is_in_use(const char *path)
{
    char *log = memory_printf("%s-wal", path);
    bool is_listed = reserved_paths_include(log);
    free(log);
    return is_listed;
}

static bool sqlite_probe(const void *untyped, struct error *error)
{
    const struct sqlite_settings *settings = untyped;
    return is_in_use(settings->path) || sqlite_database_probe(settings->path, error);
}

static bool sqlite_prepare(const void *untyped, struct error *error)
{
    const struct sqlite_settings *settings = untyped;
    /* If the file was moved, only the sink that has it open can still copy the log into it. */
    if (is_in_use(settings->path))
        return true;
    sqlite3 *db = sqlite_database_open(settings, NULL, error);
    bool opened = db != NULL;
    sqlite_database_close(db);
    return opened;
}

static void sqlite_claim(const void *untyped, struct sink_claims *claims)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    const struct sqlite_settings *settings = untyped;
    for (size_t i = 0; settings->path && i < COUNT_OF(suffixes); i++)
        buffer_printf(&claims->database_files, "%s%s%c", settings->path, suffixes[i], '\0');
}

static void sqlite_close(struct sink *self)
{
    struct sqlite_sink *sink = CONTAINER_OF(self, struct sqlite_sink, base);
    sqlite_retention_free(sink->retention);
    sqlite_writer_free(sink->writer);
    sqlite_database_close(sink->db);
    free(sink);
}

/* Runs retention before the first write. On a full disk that write would fail again, and
 * retention would never run. */
static bool free_space_if_disk_full(struct sqlite_sink *sink, struct error *error)
{
    int64_t due;
    return !sink->space.disk_may_be_full ||
           sqlite_retention_apply(sink->retention, clock_wall(), &due, error) ||
           sqlite_space_fail(&sink->space, error);
}

static bool begin(struct sqlite_sink *sink, struct error *error)
{
    sink->in_transaction = sqlite_database_check_in_place(sink->db, error) &&
                           sqlite_space_begin(&sink->space, error) &&
                           sqlite_writer_begin(sink->writer, error);
    return sink->in_transaction;
}

static bool roll_back(struct sqlite_sink *sink, struct error *error)
{
    sink->in_transaction = false;
    stored_position_drop(&sink->keeper);
    /* A trigger may have rolled the transaction back already. */
    return sqlite3_get_autocommit(sink->db) || sqlite_run(sink->db, "ROLLBACK", error);
}

static bool fail(struct sqlite_sink *sink, struct error *error)
{
    if (error->code == SINK_REFUSED)
        roll_back(sink, error);
    return sqlite_space_fail(&sink->space, error);
}

static bool store(struct sqlite_sink *sink, uint64_t position, struct error *error)
{
    if (sink_is_on_trial(sink->setup->link))
        return !sink->in_transaction ||
               (sqlite_writer_finish(sink->writer, error) && roll_back(sink, error));
    if (sink->in_transaction) {
        if (!sqlite_writer_finish(sink->writer, error) ||
            !sqlite_position_save(sink->db, sink->setup, &sink->keeper, position, error) ||
            !sqlite_space_commit(&sink->space, error))
            return false;
        sink->in_transaction = false;
        sink->space.disk_may_be_full = false;
    }
    stored_position_confirm(&sink->keeper, position);
    return true;
}

static bool sqlite_write(struct sink *self, const struct record *record, struct error *error)
{
    struct sqlite_sink *sink = CONTAINER_OF(self, struct sqlite_sink, base);
    stored_position_count(&sink->keeper, record);
    bool done = (sink->in_transaction || begin(sink, error)) &&
                sqlite_writer_add(sink->writer, record, error);
    /* What comes between two of the runner's commits can be more than all of a small keep-size. */
    if (done && sqlite_writer_is_full(sink->writer)) {
        int64_t due;
        done = store(sink, record->position + 1, error) &&
               sqlite_retention_apply(sink->retention, clock_wall(), &due, error);
    }
    return done || fail(sink, error);
}

static bool sqlite_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    (void)wait;
    struct sqlite_sink *sink = CONTAINER_OF(self, struct sqlite_sink, base);
    return store(sink, position, error) || fail(sink, error);
}

static bool sqlite_maintain(struct sink *self, struct sink_moment moment, int64_t *due,
                            struct error *error)
{
    struct sqlite_sink *sink = CONTAINER_OF(self, struct sqlite_sink, base);
    return ((!sink->in_transaction || store(sink, moment.position, error)) &&
            sqlite_retention_apply(sink->retention, moment.now, due, error)) ||
           fail(sink, error);
}

static const struct sink_ops sqlite_ops = {
    .write = sqlite_write,
    .commit = sqlite_commit,
    .maintain = sqlite_maintain,
    .close = sqlite_close,
    .takes_back_trials = true,
};

static struct sink *sqlite_open(const struct sink_setup *setup, struct error *error)
{
    const struct sqlite_settings *settings = setup->settings;
    struct sqlite_sink *sink = memory_zeroed(sizeof *sink);
    sink->base.ops = &sqlite_ops;
    sink->setup = setup;
    sink->retention = sqlite_retention_new(&sink->space, setup, settings->retention);
    sink->db = sqlite_database_open(settings, setup->link, error);
    if (sink->db && sqlite_database_secure(sink->db, error) &&
        sqlite_space_init(&sink->space, sink->db, setup, settings->retention, error))
        sink->writer = sqlite_writer_new(sink->db, &sink->space.budget, error);
    if (sink->writer && free_space_if_disk_full(sink, error) &&
        (sqlite_position_resume(sink->db, setup, &sink->keeper, error) ||
         sqlite_space_fail(&sink->space, error)))
        return &sink->base;
    sqlite_close(&sink->base);
    return NULL;
}

const struct sink_type sqlite_sink_type = {
    .name = "sqlite",
    .settings = sqlite_settings,
    .settings_size = sizeof(struct sqlite_settings),
    .source = &sqlite_source,
    .claim = sqlite_claim,
    .check = sqlite_check,
    .probe = sqlite_probe,
    .prepare = sqlite_prepare,
    .open = sqlite_open,
};
