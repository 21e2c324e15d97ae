/* Input: a file's bytes, which are imported twice into a sink that only counts. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "fuzz.h"
#include "import/text_import.h"
#include "record/priority.h"
#include "record/time/calendar.h"

static struct retention keep_all(const void *settings)
{
    (void)settings;
    return (struct retention){0};
}

static void *open_counter(const void *settings, bool may_wait, struct error *error)
{
    static char counter;
    (void)settings, (void)may_wait, (void)error;
    return &counter;
}

static void list_no_notes(void *counter, importer_note_visitor *visit, void *context)
{
    (void)counter, (void)visit, (void)context;
}

static void check_record(void *counter, const struct record *record)
{
    (void)counter;
    fuzz_require(calendar_is_in_range(record->time) && calendar_is_in_range(record->received) &&
                     record->facility < FACILITY_COUNT && record->severity < SEVERITY_COUNT,
                 "the times and the priority are in range", record->message);
    fuzz_require(record->message_field_count <= record->field_count,
                 "the message's fields are among the record's", record->message);
}

static bool check_note(void *counter, struct slice key, struct slice note, struct error *error)
{
    (void)counter, (void)error;
    fuzz_require(note.length <= IMPORTER_NOTE_LONGEST, "a note fits", key);
    return true;
}

static bool commit(void *counter, struct error *error)
{
    (void)counter, (void)error;
    return true;
}

static void close_counter(void *counter)
{
    (void)counter;
}

static void show_nothing(void *context, const struct import_totals *totals, double done)
{
    (void)context, (void)totals, (void)done;
}

void fuzz_one(struct slice input)
{
    static const struct importer_type type = {.retention = keep_all,
                                              .open = open_counter,
                                              .list_notes = list_no_notes,
                                              .add = check_record,
                                              .note = check_note,
                                              .commit = commit,
                                              .close = close_counter};
    static const atomic_bool never;
    struct import import = {
        .options = {.zone = zone_local(), .host_zone = zone_local(), .max_record = KIB},
        .interrupted = &never,
        .show_progress = show_nothing};
    int fd = memfd_create("input", MFD_CLOEXEC);
    fuzz_require(files_write(fd, input) && import_open(&import, &type, NULL), "it starts", input);
    text_import_run(&import, fd, "app-20240304.log", false);
    uint64_t records = import.totals.records;
    text_import_run(&import, fd, "other.log", false);
    fuzz_require(import.totals.records == records, "a file is stored once", input);
    import_close(&import);
    close(fd);
}
