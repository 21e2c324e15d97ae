#include "input/http/http_guard.h"

#include "base/buffer.h"
#include "base/instance.h"
#include "library/openssl.h"
#include "net/http/http_server.h"

/* A browser sends Origin with every POST and PUT, also with a form's, and also to a name that has
 * been rebound to this address. A page cannot remove it or Sec-Fetch-Site. Node's fetch sends
 * Sec-Fetch-Mode, but neither of these. */
static bool comes_from_page(struct MHD_Connection *connection)
{
    struct slice site = http_header(connection, "Sec-Fetch-Site");
    return http_header(connection, "Origin").data || (site.data && !slice_is_keyword(site, "none"));
}

/* Digests are compared, so that the time does not even tell the token's length. */
static bool is_token(struct slice offered, const char *token)
{
    uint8_t digests[2][SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)offered.data, offered.length, digests[0]);
    struct slice wanted = slice_trim(slice_from_text(token));
    SHA256((const uint8_t *)wanted.data, wanted.length, digests[1]);
    return CRYPTO_memcmp(digests[0], digests[1], sizeof digests[0]) == 0;
}

/* Whether it is NAME:TOKEN in base64, with any name. */
static bool is_pair_with_token(struct slice encoded, const char *token)
{
    struct buffer pair = {0};
    uint8_t *room = (uint8_t *)buffer_reserve(&pair, encoded.length);
    int length = EVP_DecodeBlock(room, (const uint8_t *)encoded.data, (int)encoded.length);
    /* The padding decodes to zeros. */
    while (length > 0 && room[length - 1] == 0)
        length--;
    const char *colon = length > 0 ? memchr(pair.data, ':', (size_t)length) : NULL;
    bool matches = colon && is_token(slice_between(colon + 1, pair.data + length), token);
    buffer_free(&pair);
    return matches;
}

static bool brings_token(struct slice authorization, const char *token)
{
    struct slice scheme = slice_next_item(&authorization);
    struct slice offered = slice_trim(authorization);
    bool is_key = slice_is_keyword(scheme, "apikey");
    return offered.length &&
           (((is_key || slice_is_keyword(scheme, "bearer")) && is_token(offered, token)) ||
            ((is_key || slice_is_keyword(scheme, "basic")) && is_pair_with_token(offered, token)));
}

unsigned http_guard_check(struct MHD_Connection *connection, const struct input *input,
                          struct error *error)
{
    if (slice_is_keyword(http_header(connection, INSTANCE_HEADER), instance_name())) {
        error_set(error, "it comes from a sink of this very server, so each record would go round "
                         "for ever; point that sink at another server");
        return MHD_HTTP_LOOP_DETECTED;
    }
    if (comes_from_page(connection)) {
        error_set(error, "web pages may not send records; send from a program, without the headers "
                         "Origin and Sec-Fetch-Site");
        return MHD_HTTP_FORBIDDEN;
    }
    if (!input->needs_token ||
        (input->token && brings_token(http_header(connection, "Authorization"), input->token)))
        return 0;
    error_set(error, "the token is missing or wrong; send the input's token as \"Authorization: "
                     "Bearer TOKEN\", as the password of Basic, or as an ApiKey");
    return MHD_HTTP_UNAUTHORIZED;
}
