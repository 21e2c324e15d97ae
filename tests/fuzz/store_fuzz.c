/* Input: steps that build a store's file, of sound frames and of damage, or else its catalog. Any
 * bytes of either can be given a sound checksum, so that the readers have only their own checks. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/wire.h"
#include "fuzz.h"
#include "query/search.h"
#include "record/packed.h"
#include "sink/store/store_catalog.h"
#include "sink/store/store_file_writer.h"
#include "sink/store/store_source.h"

enum { NUMBER = 1, MOST_STEPS = 24 };

static char folder[] = "/tmp/logpond-fuzz-XXXXXX";
static struct store_dir dir;
static struct error error;

static void empty_folder(void)
{
    unlinkat(dir.fd, store_file_name(NUMBER).text, 0);
    unlinkat(dir.fd, "catalog", 0);
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder);
}

static int make_file(const char *name)
{
    return openat(dir.fd, name, O_RDWR | O_CREAT, 0600);
}

static void put_frame(struct store_file *file, struct slice *input)
{
    struct store_commit commit = {.progress = file->progress,
                                  .replaces = fuzz_choose(input, file->count + 1)};
    struct buffer packed = {0};
    struct buffer block = {0};
    struct record record = {.position = (uint64_t)file->progress.next_id + 1,
                            .message = fuzz_take_piece(input, fuzz_choose(input, 8))};
    packed_append(&packed, &record);
    struct block_writer *writer = block_writer_new();
    block_write(writer, buffer_slice(&packed), (struct block_options){0}, &block);
    block_writer_free(writer);
    commit.block = buffer_slice(&block);
    commit.notes = record.message;
    store_progress_advance(&commit.progress, commit.block);
    store_file_put(file, &dir, commit, &error);
    buffer_free(&packed);
    buffer_free(&block);
}

static void forge_last_trailer(const struct store_file *file, struct slice *input)
{
    enum { CRC_AT = STORE_TRAILER_SIZE - sizeof(uint32_t) };
    struct buffer trailer = {0};
    if (file->count && files_read_at(file->fd, &trailer, CRC_AT, file->end - STORE_TRAILER_SIZE) &&
        trailer.length == CRC_AT) {
        size_t at = fuzz_choose(input, CRC_AT);
        trailer.data[at] = (char)fuzz_choose(input, 256);
        wire_put_u32(&trailer, crc32c(0, buffer_slice(&trailer)));
        files_write_at(file->fd, buffer_slice(&trailer), file->end - STORE_TRAILER_SIZE);
    }
    buffer_free(&trailer);
}

static void write_catalog(struct slice entries)
{
    struct buffer file = {0};
    stamp_append(&(struct stamp){"LOGPONDI", 1}, &file);
    wire_put_u64(&file, 0);
    wire_put_u64(&file, 0);
    buffer_append(&file, entries);
    stamp_seal(&file);
    int fd = make_file("catalog");
    files_write(fd, buffer_slice(&file));
    close(fd);
    buffer_free(&file);
}

/* Returns whether it is still sound. */
static bool take_step(struct store_file *file, struct slice *input)
{
    size_t step = fuzz_choose(input, 6);
    size_t at = step >= 4 ? fuzz_choose(input, 256) * file->end / 256 : 0;
    if (step == 0)
        put_frame(file, input);
    else if (step == 1)
        store_file_seal(file);
    else if (step == 2)
        forge_last_trailer(file, input);
    else if (step == 3)
        write_catalog(fuzz_take_piece(input, 400));
    else if (step == 4)
        files_write_at(file->fd, fuzz_take_piece(input, fuzz_choose(input, 64)), at);
    else
        fuzz_require(ftruncate(file->fd, (off_t)at) == 0, "a file can be cut", *input);
    return step < 2;
}

static void check_frames(const struct store_file *file, struct slice input)
{
    struct buffer notes = {0};
    uint64_t end = STORE_HEADER_SIZE;
    for (size_t i = 0; i < file->count; i++) {
        const struct store_frame *frame = &file->frames[i];
        fuzz_require(frame->offset >= end, "frames do not overlap", input);
        end = (uint64_t)frame->offset + store_frame_size(frame);
        fuzz_require(end <= file->size, "frames lie within their file", input);
    }
    store_file_read_all_notes(file, &dir, &notes, &error);
    buffer_free(&notes);
}

static bool pass_over(void *context, const struct record *record, struct place place)
{
    (void)context, (void)record, (void)place;
    return true;
}

void fuzz_one(struct slice input)
{
    if (!dir.path) {
        fuzz_require(mkdtemp(folder) && store_dir_open_to_read(&dir, folder, &error),
                     "there is a folder", input);
        atexit(remove_folder);
    }
    empty_folder();
    struct store_file built = {
        .fd = make_file(store_file_name(NUMBER).text), .number = NUMBER, .end = STORE_HEADER_SIZE};
    store_file_seal(&built);
    bool is_sound = true;
    struct slice rest = input;
    for (int i = 0; i < MOST_STEPS && rest.length; i++)
        is_sound &= take_step(&built, &rest);

    struct store_file file;
    if (store_file_open(&file, &dir, NUMBER, &error))
        check_frames(&file, input);
    fuzz_require(!is_sound || (file.count == built.count && !file.has_lost_records),
                 "a file reads back as it was written", input);
    store_file_close(&file);
    store_file_close(&built);

    struct search *search =
        search_open((struct source_address){.type = &store_source, .location = folder}, &error);
    struct place place = PLACE_START;
    search_each(search, &QUERY_ALL, &(struct search_visitor){.visit = pass_over}, &error);
    search_find(search, 2, &place, &error);
    search_close(search);
}
