#include "input/http/http_body.h"

#include "base/memory.h"

#define EXPANSION_STEP (256 * KIB)

bool http_body_begin(struct http_body *body, struct slice encoding, struct error *error)
{
    static const struct {
        const char *name;
        enum compressed_as format;
    } formats[] = {{"gzip", COMPRESSED_GZIP},
                   {"x-gzip", COMPRESSED_GZIP},
                   {"deflate", COMPRESSED_DEFLATE},
                   {"zstd", COMPRESSED_ZSTD}};
    for (struct slice name; (name = slice_next_item(&encoding)).length;) {
        /* Loki's protobuf is in snappy whether or not it says so, and its decoder undoes that. */
        if (slice_is_keyword(name, "identity") || slice_is_keyword(name, "snappy"))
            continue;
        size_t i = 0;
        while (i < COUNT_OF(formats) && !slice_is_keyword(name, formats[i].name))
            i++;
        if (i == COUNT_OF(formats) || body->decompressor)
            return error_set(error, "that Content-Encoding is not supported; use one of gzip, "
                                    "deflate and zstd, or none");
        body->decompressor = decompressor_new(formats[i].format);
    }
    return true;
}

static bool fail(const char *how, struct error *error)
{
    return error_set(error, "the compressed body is %s; check that Content-Encoding is right", how);
}

void http_body_add(struct http_body *body, struct slice bytes)
{
    buffer_append(body->decompressor ? &body->packed : &body->text, bytes);
    body->is_behind = body->decompressor;
}

bool http_body_expand(struct http_body *body, struct error *error)
{
    struct slice rest = slice_after(buffer_slice(&body->packed), body->packed_used);
    struct error damage;
    for (size_t end = body->text.length + EXPANSION_STEP;
         body->is_behind && body->text.length < end;) {
        size_t before = body->text.length;
        if (!decompressor_step(body->decompressor, &rest, &body->text, &damage))
            return fail(damage.text, error);
        body->is_behind = rest.length || body->text.length > before;
    }
    body->packed_used = body->packed.length - rest.length;
    if (rest.length == 0)
        body->packed.length = body->packed_used = 0;
    return true;
}

bool http_body_finish(const struct http_body *body, struct error *error)
{
    return !body->decompressor || !decompressor_is_within_member(body->decompressor) ||
           fail("cut short", error);
}

size_t http_body_memory(const struct http_body *body)
{
    return body->text.length + body->packed.length +
           (body->decompressor ? decompressor_memory(body->decompressor) : 0);
}

void http_body_reset(struct http_body *body)
{
    decompressor_free(body->decompressor);
    buffer_free(&body->packed);
    *body = (struct http_body){.text = {body->text.data, 0, body->text.capacity}};
}
