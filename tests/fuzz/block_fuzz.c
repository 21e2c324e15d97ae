/* Input: a count of changes, four bytes for each, a filter, and the lines of a block's records. The
 * changes are made to the block's pages beneath their compression and checksums, where a reader has
 * only its own checks. */
#include "../unit/block_rig.h"
#include "base/crc32c.h"
#include "fuzz.h"
#include "record/parse/parser.h"
#include "sink/store/block/pages.h"

enum { CHANGE_SIZE = 4 };

static struct slice take_line(struct slice *input)
{
    const char *end = input->length ? memchr(input->data, '\n', input->length) : NULL;
    struct slice line = end ? slice_between(input->data, end) : *input;
    *input = slice_after(*input, line.length + (end != NULL));
    return line;
}

/* Each line comes several times, so that templates and dictionaries come about. */
static void pack_lines(struct slice lines, struct buffer *packed)
{
    enum { FEWEST_RECORDS = 60 };
    struct parser *parser = parser_new();
    struct origin origin = {.received = 20000 * DAY, .peer = SLICE("::1"), .zone = SLICE("UTC")};
    struct record record = {0};
    for (struct slice rest = lines; rest.length || record.position < FEWEST_RECORDS;) {
        rest = rest.length ? rest : lines;
        record.position++;
        origin.received += 7;
        parser_set_origin(parser, &origin);
        parser_parse(parser, (struct frame){take_line(&rest), false}, &record);
        packed_append(packed, &record);
    }
    parser_free(parser);
}

/* Rewrites the block with its pages changed, and not compressed. */
static void change_pages(struct buffer *block, struct slice changes)
{
    struct page_reader reader = {0};
    struct block_location location = block_rig_store(buffer_slice(block));
    page_reader_open(&reader, location);
    page_reader_get(&reader, 0);
    struct buffer pages = {0};
    block->length = BLOCK_HEADER_SIZE;
    wire_put_varint(block, reader.page_count);
    for (uint32_t i = 0; i < reader.page_count; i++) {
        size_t start = pages.length;
        buffer_append(&pages, page_reader_get(&reader, i));
        size_t size = pages.length - start;
        wire_put_varint(block, size);
        if (size == 0)
            continue;
        for (size_t at = 0; at + CHANGE_SIZE <= changes.length; at += CHANGE_SIZE) {
            uint32_t change = wire_load_u32(changes.data + at);
            if ((change & 0xff) % reader.page_count == i)
                pages.data[start + (change >> 16) % size] = (char)(change >> 8);
        }
        wire_put_varint(block, size);
        wire_put_u32(block, crc32c(0, slice_after(buffer_slice(&pages), start)));
    }
    struct block_front front = reader.front;
    front.directory_size = (uint32_t)block->length - BLOCK_HEADER_SIZE;
    front.directory_crc = crc32c(0, slice_after(buffer_slice(block), BLOCK_HEADER_SIZE));
    buffer_append(block, buffer_slice(&pages));
    front.header.size = (uint32_t)block->length;
    front.filter_sectors = 0;
    block_front_encode(&front, block->data);
    buffer_free(&pages);
    page_reader_free(&reader);
    close(location.fd);
}

static bool describe(void *out, const struct record *record, struct place place)
{
    (void)place;
    block_rig_describe(out, record);
    return true;
}

static void *same_state(void *out)
{
    return out;
}

static void add_host(void *out, const struct record *record, uint64_t count)
{
    (void)count;
    buffer_append(out, record->host);
}

static void describe_matches(struct slice packed, const struct filter *filter, struct buffer *out)
{
    struct filter_scratch *scratch = filter_scratch_new();
    struct field_list fields = {0};
    for (struct record record; packed.length;) {
        packed_take(&packed, &fields, &record);
        if (!filter || filter_judge(filter, &record, scratch) == FILTER_PASSES)
            block_rig_describe(out, &record);
    }
    field_list_free(&fields);
    filter_scratch_free(scratch);
}

void fuzz_one(struct slice input)
{
    static struct block_writer *writer;
    static struct buffer packed, block, expected, found;
    writer = writer ? writer : block_writer_new();
    packed.length = block.length = expected.length = found.length = 0;
    size_t change_count = fuzz_choose(&input, 4);
    struct slice changes = slice_head(input, CHANGE_SIZE * change_count);
    input = slice_after(input, changes.length);
    char *text = slice_to_text(take_line(&input));
    struct error error;
    struct filter *filter = filter_parse(text, &error);
    pack_lines(input, &packed);
    describe_matches(buffer_slice(&packed), filter, &expected);
    block_write(writer, buffer_slice(&packed), (struct block_options){0}, &block);
    change_pages(&block, changes);

    struct block_location location = block_rig_store(buffer_slice(&block));
    struct search *search = block_rig_search(location);
    struct query query = QUERY_ALL;
    query.filter = filter;
    query.order = QUERY_OLDEST_FIRST;
    search_each(search, &query, &(struct search_visitor){describe, &found, 0, NULL}, &error);
    if (changes.length == 0)
        fuzz_require_same(buffer_slice(&found), buffer_slice(&expected),
                          "a search gives the records that pass, as they went in");
    query.order = QUERY_ANY_ORDER;
    query.fields = QUERY_FIELD(PROPERTY_HOST) | QUERY_FIELD(PROPERTY_TIME);
    query.grain = SECOND;
    search_gather(search, &query, &(struct search_gatherer){same_state, add_host, &found}, &error);

    /* What can be unpacked is written again when blocks are merged. */
    struct block_reader *reader = block_reader_new();
    packed.length = 0;
    if (block_unpack(reader, location, &packed, &error))
        block_write(writer, buffer_slice(&packed), (struct block_options){0}, &block);
    block_reader_free(reader);
    search_close(search);
    close(location.fd);
    filter_free(filter);
    free(text);
}
