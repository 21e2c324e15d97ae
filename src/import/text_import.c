#include "import/text_import.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/diag.h"
#include "import/line_parser.h"
#include "import/line_reader.h"
#include "import/line_sums.h"
#include "import/year_tracker.h"
#include "logfile/file_kind.h"
#include "record/continuation.h"
#include "record/parse/json/json_text.h"

/* A writer that has left a line with no end for this long is not about to end it. */
#define REST_TIME (5 * MINUTE)

/* A file that was copied long after the date in its name has lost its age. */
#define LOST_AGE (31 * DAY)

enum { LINES_STUDIED = 200, LINES_PER_REPORT = 4096, FAMILY_BYTES = 256, MOST_BLANKS = 2 };

struct text_import {
    struct import *import;
    int fd;
    const char *path;
    bool may_grow;
    uint64_t size;
    int64_t age;
    struct line_parser *parser;
    struct bookmark start;
    bool lacks_years;
    int first_year;

    /* For the pass in hand. */
    struct line_reader reader;
    struct year_tracker years;
    uint64_t line_count;
    struct line_sums sums; /* of the lines that have been gathered */
    bool holds_line_back;
    bool lacks_line_end;

    struct buffer record; /* the lines that wait to see whether the next one belongs to them */
    size_t record_known;  /* how many bytes of `record` lie before the bookmark */
    bool record_is_cut;
    struct buffer copy; /* to mask */
};

static int64_t modified_at(const struct stat *status)
{
    return status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec / 1000;
}

/* A read lease is refused while any program has the file open for writing. It is also refused to
 * all but the owner and root, and the others can only go by the time. */
static bool may_have_writer(int fd)
{
    /* A writer that comes during the lease raises a signal, so choose one that is ignored. */
    if (fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0) {
        fcntl(fd, F_SETLEASE, F_UNLCK);
        return false;
    }
    struct stat status;
    return fstat(fd, &status) == 0 && llabs(clock_wall() - modified_at(&status)) < REST_TIME;
}

/* Half a line, once stored, could never be joined to its rest. */
static bool is_unfinished(const struct text_import *text, struct slice line)
{
    if (unpacker_failure(text->reader.unpacker))
        return true;
    struct json_cursor cursor = json_cursor_of(line);
    if (!text->may_grow || unpacker_is_compressed(text->reader.unpacker) ||
        (line.data[0] == '{' && json_take_value(&cursor, &(struct json_value){0})))
        return false;
    struct stat status;
    /* The writer may have ended the line and left since it was read. */
    return may_have_writer(text->fd) ||
           (fstat(text->fd, &status) == 0 && status.st_size > lseek(text->fd, 0, SEEK_CUR));
}

static bool next_line(struct text_import *text, struct line *line, bool is_survey)
{
    struct import *import = text->import;
    if (++text->line_count % LINES_PER_REPORT == 0) {
        double done = is_survey ? 0 : (double)lseek(text->fd, 0, SEEK_CUR) / (double)text->size;
        import->show_progress(import->context, &import->totals, MIN(done, 1));
    }
    if (!import_may_continue(import) || !line_reader_next(&text->reader, line))
        return false;
    text->holds_line_back = !line->is_ended && is_unfinished(text, line->text);
    if (text->holds_line_back)
        return false;
    text->lacks_line_end = !line->is_ended;
    return true;
}

/* Gives a masked copy, and adds it to the sums. */
static struct slice mask_copy(struct text_import *text, struct line_sums *sums, struct frame record)
{
    text->copy.length = 0;
    buffer_append(&text->copy, record.bytes);
    record.bytes = buffer_slice(&text->copy);
    if (text->import->masker)
        line_sums_mask_record(sums, &text->import->options, text->import->masker, record);
    return record.bytes;
}

/* Files imported under different host names are in different families, even if their lines are
 * the same. If the first line's start has a secret, only its length and the `shown` bytes before
 * the secret count. */
static uint64_t family_of(const struct import *import, struct slice start, size_t shown)
{
    uint32_t seed = shown < start.length ? (uint32_t)start.length : 0;
    return (uint64_t)crc32c(0, slice_from_text(import->options.host)) << 32 |
           crc32c(seed, slice_head(start, shown));
}

/* An earlier import may have had other masks, which left more or less of the first line to see. */
static uint64_t find_family(struct text_import *text, struct line first)
{
    struct slice start = slice_head(first.text, FAMILY_BYTES);
    for (size_t shown = start.length + 1; shown-- > 0;) {
        uint64_t family = family_of(text->import, start, shown);
        if (bookmarks_know_family(text->import->bookmarks, family))
            return family;
    }
    struct slice masked =
        mask_copy(text, &(struct line_sums){0}, (struct frame){first.text, first.is_cut});
    size_t shown = 0;
    while (shown < start.length && masked.data[shown] == start.data[shown])
        shown++;
    return family_of(text->import, start, shown);
}

static bool continues_record(const struct text_import *text, struct line line)
{
    return text->record.length &&
           text->record.length + MOST_BLANKS + line.text.length <
               text->import->options.max_record &&
           continuation_follows(buffer_slice(&text->record), line.text,
                                line_parser_times(text->parser));
}

static void gather_line(struct text_import *text, struct line line)
{
    for (size_t i = 0; text->record.length && i <= MIN(line.blanks_before, MOST_BLANKS); i++)
        buffer_append_byte(&text->record, '\n');
    buffer_append(&text->record, line.text);
    text->record_is_cut = line.is_cut;
    line_sums_add_line(&text->sums, line.text);
}

/* Gives the record, masked, until the next line is gathered. */
static struct frame end_record(struct text_import *text)
{
    struct frame record = {buffer_slice(&text->record), text->record_is_cut};
    if (text->import->masker && record.bytes.length)
        line_sums_mask_record(&text->sums, &text->import->options, text->import->masker, record);
    text->record.length = 0;
    return record;
}

/* The line has just been gathered, and `sums` are those from before it. A bookmark lies within a
 * line if that had no end when it was imported. */
static bool fits(struct text_import *text, struct line_sums sums, struct slice line,
                 struct bookmark mark)
{
    if (mark.place <= sums.place + 1)
        return false;
    line_sums_add_line(&sums, slice_head(line, mark.place - sums.place - 1));
    size_t beyond = text->sums.place - mark.place;
    mask_copy(
        text, &sums,
        (struct frame){{text->record.data, text->record.length - beyond}, text->record_is_cut});
    return line_sums_fit(&sums, mark);
}

/* Tries the bookmarks, and learns what it must of the lines. Returns whether a bookmark lies at the
 * end of the file or beyond. */
static bool survey(struct text_import *text, struct line line)
{
    size_t count = 0;
    struct bookmark_candidate *candidates =
        bookmarks_turn_to(text->import->bookmarks, find_family(text, line), &count);
    size_t next = 0;
    bool was_at_bookmark = false;
    do {
        if (text->line_count <= LINES_STUDIED)
            line_parser_study(text->parser, line.text);
        else if (next == count && !was_at_bookmark && !text->years.lacks_years)
            return false;
        year_tracker_follow(&text->years, line.text);
        was_at_bookmark = next < count;
        if (!was_at_bookmark)
            continue;
        /* Only masks care where a record ends. */
        if (!text->import->masker || !continues_record(text, line))
            end_record(text);
        struct line_sums before = text->sums;
        gather_line(text, line);
        for (; next < count && candidates[next].mark.place <= text->sums.place; next++)
            candidates[next].verdict = fits(text, before, line.text, candidates[next].mark)
                                           ? BOOKMARK_FITS
                                           : BOOKMARK_DIFFERS;
    } while (next_line(text, &line, true));
    return was_at_bookmark;
}

static void store_record(struct text_import *text)
{
    struct frame frame = end_record(text);
    size_t known = text->record_known;
    text->record_known = 0;
    if (known == frame.bytes.length)
        return;
    frame.bytes = slice_after(frame.bytes, known);
    while (frame.bytes.length > 1 && frame.bytes.data[0] == '\n')
        frame.bytes = slice_after(frame.bytes, 1);
    struct record record;
    line_parser_parse(text->parser, frame, &record);
    struct import_totals *totals = &text->import->totals;
    uint64_t before = totals->records;
    import_add(text->import, &record, line_sums_bookmark(&text->sums));
    totals->cut_records +=
        totals->records > before && frame.bytes.length > text->import->options.max_record &&
        record.field_count && slice_equals(record.fields[0].key, FIELD_TRUNCATED);
}

static void follow_year(struct text_import *text, struct slice line)
{
    if (!year_tracker_follow(&text->years, line))
        return;
    struct tracked_day day = text->years.last;
    /* A line from a wrong clock was still written before the file last changed. */
    if (!text->import->options.year && year_tracker_noon(day) > text->age + YEAR_TRACKER_SLACK)
        day.year--;
    line_parser_expect(text->parser, year_tracker_noon(day));
}

static void add_records(void *input, int64_t default_time)
{
    struct text_import *text = input;
    line_reader_close(&text->reader);
    line_reader_open(&text->reader, text->fd);
    text->years = (struct year_tracker){.last.year = text->first_year};
    text->sums = (struct line_sums){0};
    text->record.length = text->record_known = 0;
    line_parser_expect(text->parser, NEVER);
    line_parser_resume(text->parser, text->start.place ? text->start.time : default_time);
    struct line line;
    while (next_line(text, &line, false)) {
        if (!continues_record(text, line)) {
            store_record(text);
            if (text->lacks_years)
                follow_year(text, line.text);
        }
        gather_line(text, line);
        if (text->sums.place <= text->start.place)
            text->record_known = text->record.length;
    }
    /* After an interrupt, the record in hand may lack some of its lines. */
    if (import_may_continue(text->import))
        store_record(text);
}

static void import_lines(struct text_import *text)
{
    struct import *import = text->import;
    struct line first;
    if (!next_line(text, &first, true))
        return;
    int64_t named_date = file_kind_date(text->path);
    /* `named_date` is noon, so that date ends half a day later. */
    int64_t written = named_date < text->age - LOST_AGE ? named_date + DAY / 2 - 1 : text->age;
    text->parser = line_parser_new(&import->options, text->path, text->age);
    bool is_surveyed = survey(text, first);
    struct bookmark longer = bookmarks_find_longer(import->bookmarks);
    text->start = import_begin_input(import);
    if (import_may_continue(import) && !(is_surveyed && text->sums.place == text->start.place)) {
        text->lacks_years = text->years.lacks_years;
        text->first_year = import->options.year;
        if (text->lacks_years && !text->first_year)
            text->first_year = year_tracker_first_year(&text->years, text->age, named_date);
        if (!import_recognize_copy(import, longer, text->lacks_line_end, add_records, text)) {
            import_find_overlap(import, text->age, add_records, text, written);
            add_records(text, written);
        }
    }
    import_end_input(import);
}

static void report_end(struct text_import *text)
{
    const struct error *failure = unpacker_failure(text->reader.unpacker);
    if (!import_may_continue(text->import))
        return;
    text->import->totals.failed_inputs += failure != NULL;
    if (failure)
        diag(DIAG_ERROR, "%s: %s", text->path, failure->text);
    else if (text->holds_line_back)
        diag(DIAG_WARNING,
             "%s: its last line may be half written, so it is left out; import the file again when "
             "that line has ended, or after five minutes with no change",
             text->path);
}

void text_import_run(struct import *import, int fd, const char *path, bool may_grow)
{
    struct text_import text = {.import = import, .fd = fd, .path = path, .may_grow = may_grow};
    line_reader_open(&text.reader, fd);
    struct stat status = {0};
    fstat(fd, &status);
    text.size = MAX((uint64_t)status.st_size, 1);
    text.age = MIN(clock_wall(), unpacker_original_time(text.reader.unpacker));
    /* Some archives and images give every file the age of 1970. */
    if (modified_at(&status) > DAY)
        text.age = MIN(text.age, modified_at(&status));
    const char *binary = file_kind_of_binary(line_reader_head(&text.reader), path);
    if (binary) {
        diag(DIAG_WARNING, "skipped %s: %s", path, binary);
        import->totals.skipped_inputs++;
    } else {
        import_lines(&text);
        report_end(&text);
    }
    line_parser_free(text.parser);
    line_reader_close(&text.reader);
    buffer_free(&text.record);
    buffer_free(&text.copy);
}
