#include "input/http/http_body.h"

#include "base/memory.h"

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

bool http_body_step(struct http_body *body, struct slice *bytes, struct error *error)
{
    struct error damage;
    if (body->decompressor)
        return decompressor_step(body->decompressor, bytes, &body->text, &damage) ||
               fail(damage.text, error);
    buffer_append(&body->text, *bytes);
    bytes->length = 0;
    return true;
}

bool http_body_finish(const struct http_body *body, struct error *error)
{
    return !body->decompressor || !decompressor_is_within_member(body->decompressor) ||
           fail("cut short", error);
}

size_t http_body_memory(const struct http_body *body)
{
    return body->text.length + (body->decompressor ? decompressor_memory(body->decompressor) : 0);
}

void http_body_reset(struct http_body *body)
{
    decompressor_free(body->decompressor);
    *body = (struct http_body){.text = {body->text.data, 0, body->text.capacity}};
}
