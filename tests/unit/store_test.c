/* The store's files and source. The test stands in for the search too, so that it can change the
 * store between a plan and the reading of its parts. */
#include "sink_rig.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "sink/store/store_catalog.h"
#include "sink/store/store_import.h"
#include "sink/store/store_merge_policy.h"
#include "sink/store/store_rewrite.h"
#include "sink/store/store_source.h"

extern const struct sink_type store_sink_type;

enum { MOST_RECORDS = 100000, MOST_PARTS = 1000 };

struct scan {
    void *source;
    struct query query;
    struct part parts[MOST_PARTS];
    size_t part_count;
    uint8_t seen[MOST_RECORDS]; /* how often, by the number in the message */
    size_t found;
    size_t damage;
    struct place last;
};

bool scan_may_continue(const struct scan *scan, struct error *error)
{
    (void)scan, (void)error;
    return true;
}

bool scan_wants_more(const struct scan *scan)
{
    (void)scan;
    return true;
}

void scan_add_part(struct scan *scan, struct part part)
{
    ck_assert_uint_lt(scan->part_count, MOST_PARTS);
    scan->parts[scan->part_count++] = part;
}

bool scan_offer(struct scan *scan, const struct record *record, int64_t stamp)
{
    struct place place = {stamp, (int64_t)record->position};
    char *message = slice_to_text(record->message);
    unsigned long number = strtoul(message, NULL, 10);
    free(message);
    if (number >= MOST_RECORDS || !place_is_before(scan->last, place))
        ck_abort_msg("record %lu is unknown, or out of order in its part", number);
    scan->last = place;
    scan->seen[number]++;
    scan->found++;
    return true;
}

bool scan_offer_matches(struct scan *scan, const struct record *record, int64_t stamp,
                        uint64_t count)
{
    (void)count;
    return scan_offer(scan, record, stamp);
}

void scan_report_damage(struct scan *scan, uint64_t records, const struct error *cause)
{
    (void)records, (void)cause;
    scan->damage++;
}

static const struct store_settings *settings(void)
{
    return rig.settings;
}

static struct scan *plan(struct time_range received)
{
    struct scan *scan = memory_zeroed(sizeof *scan);
    scan->query = QUERY_ALL;
    scan->query.order = QUERY_OLDEST_FIRST;
    scan->query.received = received;
    assert_done(scan->source = store_source.open(settings()->path, &rig.error));
    assert_done(store_source.plan(scan->source, &scan->query, scan, &rig.error));
    return scan;
}

/* The caller frees it. */
static struct scan *read_parts(struct scan *scan)
{
    for (size_t i = 0; i < scan->part_count; i++) {
        scan->last = PLACE_START;
        assert_done(
            store_source.read(scan->source, &scan->parts[i], &scan->query, scan, &rig.error));
    }
    store_source.close(scan->source);
    return scan;
}

/* Frees the scan. */
static void assert_found_once(struct scan *scan, uint64_t first, uint64_t end)
{
    ck_assert_uint_eq(scan->damage, 0);
    for (uint64_t i = 0; i < MOST_RECORDS; i++) {
        if (scan->seen[i] != (i >= first && i < end))
            ck_abort_msg("record %" PRIu64 " was found %d times", i, scan->seen[i]);
    }
    free(scan);
}

static uint64_t written;
static int64_t epoch; /* record N is received N milliseconds later */

static void start(const char *more)
{
    written = 0;
    epoch = clock_wall() - HOUR;
    rig_configure(&store_sink_type, memory_printf("path = records\n%s", more));
    assert_done(rig_open());
}

static struct record make_record(char text[static 256], const char *host)
{
    int length = snprintf(text, 256, "%" PRIu64 " ", written);
    for (; length < 200; length++)
        text[length] = (char)('a' + unit_random(26));
    text[length] = '\0';
    struct record record = rig_record(written, text);
    record.host = slice_from_text(host);
    record.received = epoch + (int64_t)written++ * MILLISECOND;
    return record;
}

static void write_records(unsigned count, const char *host)
{
    for (char text[256]; count; count--) {
        struct record record = make_record(text, host);
        if (!rig.sink->ops->write(rig.sink, &record, &rig.error))
            ck_abort_msg("%s", rig.error.text);
    }
}

static void commit_and_maintain(void)
{
    assert_done(rig_commit(written));
    struct sink_moment moment = {clock_wall(), written, true};
    for (int64_t due = moment.now; due <= moment.now;)
        assert_done(rig.sink->ops->maintain(rig.sink, moment, &due, &rig.error));
}

struct shape {
    size_t files;
    size_t bytes;
    size_t wasted;
    size_t small_blocks;
    size_t large_blocks;
};

static struct shape measure(void)
{
    struct store_dir dir;
    struct store_catalog catalog = {0};
    assert_done(store_dir_open_to_read(&dir, settings()->path, &rig.error));
    assert_done(store_catalog_list(&catalog, &dir, &rig.error));
    struct store_limits limits = store_settings_limits(settings(), dir.fd);
    struct shape shape = {.files = catalog.count};
    for (size_t i = 0; i < catalog.count; i++) {
        struct store_file file;
        assert_done(store_file_open(&file, &dir, catalog.entries[i].number, &rig.error));
        shape.bytes += file.size;
        shape.wasted += file.size;
        for (size_t j = 0; j < file.count; j++) {
            bool is_small = store_block_is_small(file.frames[j].block.packed_size, limits);
            shape.wasted -= store_frame_size(&file.frames[j]);
            shape.small_blocks += is_small;
            shape.large_blocks += !is_small;
        }
        store_file_close(&file);
    }
    store_catalog_free(&catalog);
    store_dir_close(&dir);
    return shape;
}

static void reconfigure(uint64_t keep_size, int64_t keep)
{
    rig_close();
    ((struct store_settings *)rig.settings)->retention = (struct retention){keep, keep_size};
    assert_done(rig_open());
}

START_TEST(a_trickle_ends_up_in_large_blocks_and_no_search_loses_its_way)
{
    start("keep-size = 1M");
    struct scan *earlier = NULL;
    uint64_t planned = 0;
    for (int turn = 0; turn < 240; turn++) {
        write_records(1 + unit_random(8), "web1");
        commit_and_maintain();
        if (turn % 37 == 36)
            assert_done(rig_open());
        if (turn % 20 == 19) {
            if (earlier)
                assert_found_once(read_parts(earlier), 0, planned);
            earlier = plan(TIME_RANGE_ALL);
            planned = written;
            struct shape shape = measure();
            ck_assert_uint_le(shape.small_blocks, 16 * shape.files);
            ck_assert_uint_le(shape.wasted, shape.bytes / 4 + 8 * KIB);
        }
    }
    assert_found_once(read_parts(earlier), 0, written);
    ck_assert_uint_ge(measure().large_blocks, 1);
    rig_close();
}
END_TEST

START_TEST(a_search_opens_only_the_files_in_its_range_and_finds_any_id)
{
    start("keep-size = 8M");
    write_records(30000, "web1");
    commit_and_maintain();
    ck_assert_uint_gt(measure().files, 3);
    assert_found_once(read_parts(plan(TIME_RANGE_ALL)), 0, written);

    void *source = store_source.open(settings()->path, &rig.error);
    for (int64_t id = 1; id <= (int64_t)written + 9999; id += 9999) {
        struct place place = PLACE_START;
        assert_done(store_source.find(source, id, &place, &rig.error));
        ck_assert_int_eq(place.id, id <= (int64_t)written ? id : INT64_MIN);
        ck_assert(id > (int64_t)written || place.stamp == epoch + (id - 1) * MILLISECOND);
    }
    store_source.close(source);

    /* A file that is opened would be found missing. */
    char *first = memory_printf("%s/%s", settings()->path, store_file_name(1).text);
    ck_assert_int_eq(unlink(first), 0);
    free(first);
    for (int start = 0; start < 2; start++) {
        struct scan *scan = read_parts(plan((struct time_range){epoch + 29 * SECOND, NEVER}));
        ck_assert(scan->damage == 0 && scan->seen[29000] == 1 && scan->part_count <= 2);
        free(scan);
        scan = read_parts(plan(TIME_RANGE_ALL));
        ck_assert(scan->damage == 1 && scan->seen[0] == 0 && scan->found > written / 2);
        free(scan);
        assert_done(rig_open());
    }
    rig_close();
}
END_TEST

START_TEST(a_flood_leaves_the_quiet_hosts_their_records_in_few_files)
{
    enum { TURNS = 120, FLOOD = 199 };
    start("keep-size = 512K");
    struct scan *earlier = NULL;
    for (int turn = 0; turn < TURNS; turn++) {
        write_records(1, turn % 2 ? "quiet1" : "quiet2");
        write_records(FLOOD, "noisy");
        if (turn == TURNS / 2) {
            commit_and_maintain();
            earlier = plan(TIME_RANGE_ALL);
        }
    }
    commit_and_maintain();
    struct shape shape = measure();
    ck_assert(shape.bytes <= 512 * KIB && shape.bytes > 384 * KIB);
    ck_assert_uint_le(shape.files, 2 * 16 + 4);

    struct scan *scan = read_parts(plan(TIME_RANGE_ALL));
    read_parts(earlier);
    bool has_flood = false;
    for (uint64_t i = 0; i < written; i++) {
        bool is_quiet = i % (FLOOD + 1) == 0;
        has_flood |= !is_quiet && scan->seen[i];
        if (scan->seen[i] != (is_quiet || has_flood) ||
            earlier->seen[i] != (is_quiet && i / (FLOOD + 1) <= TURNS / 2))
            ck_abort_msg("record %" PRIu64 ": %d, %d", i, scan->seen[i], earlier->seen[i]);
    }
    ck_assert(scan->damage + earlier->damage == 0 && scan->seen[written - 1]);
    free(scan);
    free(earlier);
    rig_close();
}
END_TEST

/* Taking it out would mean encoding every block again for an eighth of its size. */
START_TEST(far_behind_a_host_with_little_of_each_block_is_not_singled_out)
{
    start("keep-size = 512K");
    commit_and_maintain();
    for (int turn = 0; turn < 500; turn++) {
        write_records(3, "busiest");
        for (char host[] = "a"; host[0] <= 'u'; host[0]++)
            write_records(1, host);
    }
    assert_done(rig_commit(written));
    struct scan *scan = read_parts(plan(TIME_RANGE_ALL));
    ck_assert_uint_gt(scan->found, 1000);
    ck_assert_uint_lt(scan->found, written / 2);
    assert_found_once(scan, written - scan->found, written);
    rig_close();
}
END_TEST

START_TEST(limits_that_are_set_later_cut_into_blocks_and_ids_go_on)
{
    start("");
    write_records(5000, "web1");
    commit_and_maintain();
    reconfigure(256 * KIB, 0);
    commit_and_maintain();
    size_t bytes = measure().bytes;
    ck_assert(bytes <= 256 * KIB && bytes > 192 * KIB);
    struct scan *scan = read_parts(plan(TIME_RANGE_ALL));
    assert_found_once(scan, written - scan->found, written);

    epoch += HOUR - MINUTE;
    write_records(100, "web1");
    assert_done(rig_commit(written));
    reconfigure(0, 30 * MINUTE);
    commit_and_maintain();
    assert_found_once(read_parts(plan(TIME_RANGE_ALL)), written - 100, written);

    reconfigure(0, SECOND);
    commit_and_maintain();
    ck_assert_uint_lt(measure().bytes, 200);
    rig.link.confirmed = 0;
    reconfigure(0, 0);
    ck_assert_uint_eq(rig.link.confirmed, written);
    write_records(1, "web1");
    commit_and_maintain();
    scan = read_parts(plan(TIME_RANGE_ALL));
    ck_assert_int_eq(scan->last.id, (int64_t)written);
    assert_found_once(scan, written - 1, written);
    rig_close();
}
END_TEST

START_TEST(many_files_are_opened_only_as_a_search_reaches_them)
{
    start("keep-size = 256K");
    for (int turn = 0; turn < 24; turn++) {
        write_records(10, "web1");
        commit_and_maintain();
        rig_close();
        /* A file with a damaged header loses nothing, and is not written on. */
        char *path =
            memory_printf("%s/%s", settings()->path, store_file_name((uint32_t)turn + 1).text);
        int fd = open(path, O_WRONLY);
        ck_assert(files_write_at(fd, SLICE("????"), STAMP_SIZE + (uint64_t)turn % 16));
        close(fd);
        free(path);
        assert_done(rig_open());
    }
    assert_found_once(read_parts(plan(TIME_RANGE_ALL)), 0, written);
    rig_close();
}
END_TEST

/* The first block uses up a rewrite's time. */
static enum block_fate sift_slowly(struct store_pruner *pruner, struct block_reader *reader,
                                   struct block_location location, const struct block_header *block)
{
    (void)pruner, (void)reader, (void)location;
    if (block->ids.least == 1)
        usleep(300 * MILLISECOND);
    return BLOCK_PRUNE;
}

static bool drops_first_thousand(struct store_pruner *pruner, const struct record *record,
                                 double bytes)
{
    (void)pruner, (void)bytes;
    return record->position <= 1000;
}

START_TEST(a_slow_rewrite_pauses_and_replaces_its_file_once)
{
    start("keep-size = 4M");
    for (int i = 0; i < 15; i++) {
        write_records(200, "web1");
        assert_done(rig_commit(written));
    }
    rig_close();
    struct store_folder folder;
    assert_done(store_folder_open(&folder, settings(), &rig.error));
    ck_assert(!store_folder_is_active(&folder, 1));
    struct store_pruner pruner = {
        .judge_block = sift_slowly, .drops_record = drops_first_thousand, .may_pause = true};
    assert_done(store_rewrite(&folder, 1, &pruner, STORE_BUSY, &rig.error));
    ck_assert(pruner.paused);
    store_rewrite_abandon(&pruner);
    do {
        assert_found_once(read_parts(plan(TIME_RANGE_ALL)), 0, written);
        assert_done(store_rewrite(&folder, 1, &pruner, STORE_BUSY, &rig.error));
    } while (pruner.paused);
    store_folder_close(&folder, true);
    assert_found_once(read_parts(plan(TIME_RANGE_ALL)), 1000, written);
}
END_TEST

static void replace_file(const char *path, struct slice contents)
{
    int fd = open(path, O_WRONLY | O_TRUNC);
    ck_assert(files_write(fd, contents));
    close(fd);
}

START_TEST(damage_costs_one_block_and_is_always_told)
{
    enum { BLOCKS = 4, EACH = 3 };
    start("");
    for (int i = 0; i < BLOCKS; i++) {
        write_records(EACH, "web1");
        assert_done(rig_commit(written));
    }
    rig_close();
    char *path = memory_printf("%s/%s", settings()->path, store_file_name(1).text);
    struct buffer file = {0};
    ck_assert(files_read_all(path, &file));
    for (size_t at = 0; at < file.length; at += 1 + unit_random(12)) {
        file.data[at] ^= 0x20;
        replace_file(path, buffer_slice(&file));
        file.data[at] ^= 0x20;
        struct scan *scan = read_parts(plan(TIME_RANGE_ALL));
        ck_assert_msg(scan->found == written || (scan->damage && scan->found == written - EACH),
                      "a change at %zu leaves %zu records", at, scan->found);
        free(scan);

        replace_file(path, slice_head(buffer_slice(&file), at));
        scan = read_parts(plan(TIME_RANGE_ALL));
        ck_assert_msg(scan->damage, "a cut at %zu goes unnoticed", at);
        free(scan);
    }

    /* A cut between two commits looks like a copy, but for the catalog. */
    size_t frame_start =
        (size_t)((char *)memmem(file.data + file.length / 2, file.length / 2, "LPBK", 4) -
                 file.data);
    replace_file(path, slice_head(buffer_slice(&file), frame_start));
    struct scan *scan = read_parts(plan(TIME_RANGE_ALL));
    ck_assert(scan->damage == 1 && scan->found < written);
    free(scan);

    /* Merges and retention go on around a damaged block. */
    struct block_header header;
    size_t at = file.length / 2;
    while (!block_header_decode(slice_after(buffer_slice(&file), at), &header))
        at++;
    memset(file.data + at + BLOCK_HEADER_SIZE, 0, header.size - BLOCK_HEADER_SIZE);
    replace_file(path, buffer_slice(&file));
    assert_done(rig_open());
    for (int i = 0; i < 20; i++) {
        write_records(EACH, "web1");
        commit_and_maintain();
    }
    scan = read_parts(plan(TIME_RANGE_ALL));
    ck_assert_uint_eq(scan->damage, 1);
    ck_assert_uint_eq(scan->found, written - EACH);
    free(scan);
    reconfigure(0, MINUTE);
    commit_and_maintain();
    assert_found_once(read_parts(plan(TIME_RANGE_ALL)), 0, 0);
    buffer_free(&file);
    free(path);
    rig_close();
}
END_TEST

static void collect_note(void *context, struct slice key, struct slice note)
{
    buffer_printf(context, "%.*s=%.*s;", SLICE_PRINTF(key), SLICE_PRINTF(note));
}

START_TEST(an_import_commits_with_its_notes_and_those_outlast_retention)
{
    start("keep-size = 1M");
    void *import = store_importer.open(settings(), false, &rig.error);
    ck_assert(import && !store_importer.open(settings(), false, &rig.error));
    ck_assert_int_eq(rig.error.code, EWOULDBLOCK);
    char text[256];
    char note[32];
    while (written < 3001) {
        struct record record = make_record(text, "old");
        record.received -= unit_random(1000) * MILLISECOND;
        store_importer.add(import, &record);
        snprintf(note, sizeof note, "%" PRIu64, written);
        assert_done(store_importer.note(import, SLICE("file"), slice_from_text(note), &rig.error));
    }
    store_importer.close(import);
    struct scan *scan = read_parts(plan(TIME_RANGE_ALL));
    size_t committed = scan->found;
    ck_assert(committed > 0 && committed < written && scan->last.id > INT64_C(1) << 52);
    assert_found_once(scan, 0, committed);

    /* Retention leaves the file that an import has open until later. */
    assert_done(import = store_importer.open(settings(), false, &rig.error));
    reconfigure(0, MINUTE);
    commit_and_maintain();
    scan = read_parts(plan(TIME_RANGE_ALL));
    ck_assert(scan->found > 0 && scan->found < committed);
    free(scan);
    store_importer.close(import);
    assert_done(rig_open());
    commit_and_maintain();
    assert_found_once(read_parts(plan(TIME_RANGE_ALL)), 0, 0);
    assert_done(import = store_importer.open(settings(), false, &rig.error));
    struct buffer notes = {0};
    store_importer.list_notes(import, collect_note, &notes);
    snprintf(note, sizeof note, "file=%zu;", committed);
    ck_assert_str_eq(buffer_text(&notes), note);
    buffer_free(&notes);
    store_importer.close(import);
    rig_close();
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_trickle_ends_up_in_large_blocks_and_no_search_loses_its_way);
    tcase_add_test(tests, a_search_opens_only_the_files_in_its_range_and_finds_any_id);
    tcase_add_test(tests, a_flood_leaves_the_quiet_hosts_their_records_in_few_files);
    tcase_add_test(tests, far_behind_a_host_with_little_of_each_block_is_not_singled_out);
    tcase_add_test(tests, limits_that_are_set_later_cut_into_blocks_and_ids_go_on);
    tcase_add_test(tests, many_files_are_opened_only_as_a_search_reaches_them);
    tcase_add_test(tests, a_slow_rewrite_pauses_and_replaces_its_file_once);
    tcase_add_test(tests, damage_costs_one_block_and_is_always_told);
    tcase_add_test(tests, an_import_commits_with_its_notes_and_those_outlast_retention);
}
