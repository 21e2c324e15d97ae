#include "spool/batch.h"

#include "base/crc32c.h"
#include "base/utf8.h"
#include "record/entry.h"

enum {
    HEADER_CRC_AT = 4,
    FIRST_AT = 8,
    SPAN_AT = 16,
    COUNT_AT = 20,
    CODEC_AT = 24,
    BODY_LENGTH_AT = 28,
    BODY_CRC_AT = 32
};

enum { RUN_GAP_AT = 4, RUN_PAYLOAD_AT = 16 };

/* These share a byte with the payload. */
enum { RUN_HAS_LABELS = 0x80, RUN_SHARES_LABELS = 0x40, RUN_FLAGS = 0xc0 };

static uint32_t header_crc(const char *at, uint32_t salt)
{
    return crc32c(salt, slice_between(at + FIRST_AT, at + BATCH_HEADER_SIZE));
}

void batch_header_store(const struct batch_header *header, uint32_t salt, char *at)
{
    wire_store_u32(at, wire_load_u32(BATCH_MAGIC));
    wire_store_u64(at + FIRST_AT, header->first);
    wire_store_u32(at + SPAN_AT, header->span);
    wire_store_u32(at + COUNT_AT, header->count);
    wire_store_u32(at + CODEC_AT, header->codec);
    wire_store_u32(at + BODY_LENGTH_AT, header->body_length);
    wire_store_u32(at + BODY_CRC_AT, header->body_crc);
    wire_store_u32(at + HEADER_CRC_AT, header_crc(at, salt));
}

bool batch_header_load(const char *at, uint32_t salt, struct batch_header *header)
{
    *header = (struct batch_header){
        .first = wire_load_u64(at + FIRST_AT),
        .span = wire_load_u32(at + SPAN_AT),
        .count = wire_load_u32(at + COUNT_AT),
        .codec = wire_load_u32(at + CODEC_AT),
        .body_length = wire_load_u32(at + BODY_LENGTH_AT),
        .body_crc = wire_load_u32(at + BODY_CRC_AT),
    };
    return wire_load_u32(at) == wire_load_u32(BATCH_MAGIC) &&
           wire_load_u32(at + HEADER_CRC_AT) == header_crc(at, salt) &&
           header->codec <= BATCH_BOOKMARKED;
}

static void put_short_string(struct buffer *out, struct slice text)
{
    text = slice_head(text, UINT8_MAX);
    buffer_append_byte(out, (char)text.length);
    buffer_append(out, text);
}

static struct slice take_short_string(struct wire_reader *reader)
{
    return wire_take(reader, wire_take_u8(reader));
}

static struct buffer *open_body(struct batch_builder *batch)
{
    struct buffer *out = &batch->bytes;
    if (out->length == 0) {
        buffer_reserve(out, BATCH_HEADER_SIZE);
        out->length = BATCH_HEADER_SIZE;
    }
    return out;
}

static void begin_run(struct batch_builder *batch, const struct origin *origin, unsigned flags)
{
    struct buffer *out = open_body(batch);
    batch->run_start = out->length;
    batch->run_count = 0;
    wire_put_u32(out, 0); /* the count of frames, known at the end */
    wire_put_u32(out, 0); /* positions left out before this run */
    wire_put_u64(out, (uint64_t)origin->received);
    buffer_append_byte(out, (char)(origin->payload | flags));
    put_short_string(out, origin->peer);
    put_short_string(out, origin->input);
    put_short_string(out, origin->zone);
    put_short_string(out, origin->encoding);
    put_short_string(out, origin->host);
    if (flags & RUN_HAS_LABELS)
        wire_put_string(out, origin->labels);
    batch->frames_start = out->length;
}

void batch_begin_run(struct batch_builder *batch, const struct origin *origin)
{
    begin_run(batch, origin, origin->labels.length ? RUN_HAS_LABELS : 0);
}

void batch_split_run(struct batch_builder *batch, const struct origin *origin)
{
    batch_end_run(batch);
    begin_run(batch, origin, origin->labels.length ? RUN_SHARES_LABELS : 0);
}

void batch_set_payload(struct batch_builder *batch, enum payload payload)
{
    char *at = &batch->bytes.data[batch->run_start + RUN_PAYLOAD_AT];
    *at = (char)(((unsigned char)*at & RUN_FLAGS) | payload);
}

void batch_switch_payload(struct batch_builder *batch, enum payload payload)
{
    if (batch->run_count) {
        size_t size = batch->frames_start - batch->run_start;
        batch_end_run(batch);
        char *copy = buffer_reserve(&batch->bytes, size);
        memcpy(copy, batch->bytes.data + batch->run_start, size);
        batch->run_start = batch->bytes.length;
        batch->frames_start = batch->bytes.length += size;
    }
    batch_set_payload(batch, payload);
}

void batch_set_gap(struct batch_builder *batch, uint32_t gap)
{
    wire_store_u32(batch->bytes.data + batch->run_start + RUN_GAP_AT, gap);
}

void batch_end_run(struct batch_builder *batch)
{
    if (batch->run_count)
        wire_store_u32(batch->bytes.data + batch->run_start, batch->run_count);
    else
        batch->bytes.length = batch->run_start;
    batch->count += batch->run_count;
    batch->run_count = 0;
}

/* A bookmark starts like a run of no frames, which is never stored. */
void batch_add_bookmark(struct batch_builder *batch, struct slice key, struct slice value)
{
    struct buffer *out = open_body(batch);
    wire_put_u32(out, 0);
    wire_put_string(out, key);
    wire_put_string(out, value);
    batch->has_bookmarks = true;
}

/* Passes the bookmarks before the next run. `visit` may be NULL. */
static inline void take_bookmarks(struct wire_reader *body, bookmark_visitor *visit, void *context)
{
    while (body->rest.length >= sizeof(uint32_t) && wire_load_u32(body->rest.data) == 0) {
        wire_take_u32(body);
        struct slice key = wire_take_string(body);
        struct slice value = wire_take_string(body);
        if (visit && !body->failed)
            visit(context, key, value);
    }
}

void batch_visit_bookmarks(struct slice runs, bookmark_visitor *visit, void *context)
{
    struct batch batch = {.body.rest = runs};
    do {
        while (batch_next_frame(&batch, &(struct frame){0}, &(uint64_t){0}))
            continue;
        take_bookmarks(&batch.body, visit, context);
    } while (batch_next_run(&batch, &batch.origin));
}

void batch_mask(struct batch_builder *batch, size_t from, struct masker *masker)
{
    struct batch runs = {
        .body.rest = slice_after(buffer_slice(&batch->bytes), from ? from : BATCH_HEADER_SIZE)};
    while (batch_next_run(&runs, &runs.origin)) {
        if (runs.labels.length)
            masker_hide_frame(masker, &(struct origin){0}, (struct frame){.bytes = runs.labels});
        bool has_entries = runs.origin.payload == PAYLOAD_ENTRY;
        const char *candidate = runs.body.rest.data;
        struct frame frame;
        for (uint64_t position; batch_next_frame(&runs, &frame, &position);) {
            const char *end = frame.bytes.data + frame.bytes.length;
            if (candidate < frame.bytes.data)
                candidate = frame.bytes.data +
                            masker_skip(masker, &runs.origin,
                                        slice_between(frame.bytes.data,
                                                      batch->bytes.data + batch->bytes.length));
            if (candidate < end || frame.cut ||
                utf8_looks_like_utf16(has_entries ? entry_load(frame.bytes).line : frame.bytes))
                masker_hide_frame(masker, &runs.origin, frame);
        }
    }
}

void batch_clear(struct batch_builder *batch)
{
    buffer_clear(&batch->bytes);
    batch->count = 0;
    batch->has_bookmarks = false;
}

bool batch_next_run(struct batch *batch, struct origin *origin)
{
    struct wire_reader *body = &batch->body;
    take_bookmarks(body, NULL, NULL);
    if (body->rest.length == 0)
        return false;
    batch->left_in_run = wire_take_u32(body);
    batch->next_position += wire_take_u32(body);
    origin->received = (int64_t)wire_take_u64(body);
    unsigned kind = wire_take_u8(body);
    origin->payload = (enum payload)(kind & ~(unsigned)RUN_FLAGS);
    origin->peer = take_short_string(body);
    origin->input = take_short_string(body);
    origin->zone = take_short_string(body);
    origin->encoding = take_short_string(body);
    origin->host = take_short_string(body);
    if (!(kind & RUN_SHARES_LABELS))
        batch->labels = kind & RUN_HAS_LABELS ? wire_take_string(body) : (struct slice){0};
    origin->labels = batch->labels;
    return !body->failed;
}

void batch_move_frames(struct batch *from, struct batch_builder *to, uint32_t most_frames,
                       size_t enough_bytes)
{
    struct slice rest = from->body.rest;
    uint32_t count = 0;
    size_t size = 0;
    for (; count < from->left_in_run && count < most_frames && size < enough_bytes; count++) {
        size_t end = size + sizeof(uint32_t);
        if (end <= rest.length)
            end += wire_load_u32(rest.data + size) & ~BATCH_FRAME_CUT;
        if (end > rest.length) {
            from->body = (struct wire_reader){.failed = true};
            break;
        }
        size = end;
    }
    buffer_append(&to->bytes, slice_head(rest, size));
    to->run_count += count;
    wire_take(&from->body, size);
    from->left_in_run -= count;
    from->next_position += count;
}
