#include "web/web_token.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "config/web_settings.h"
#include "library/openssl.h"

static bool make(const char *path, struct buffer *text, struct error *error)
{
    uint8_t bytes[WEB_TOKEN_LENGTH / 2];
    random_fill(bytes, sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++)
        buffer_printf(text, "%02x", bytes[i]);
    buffer_append_byte(text, '\n');
    /* The group may read it, since the control socket gives it to the group too. */
    return files_replace(path, buffer_slice(text), error) &&
           (chmod(path, 0640) == 0 || files_explain(error, "set the mode of", path));
}

static bool parse(const char *path, struct slice text, struct web_token *token, struct error *error)
{
    snprintf(token->text, sizeof token->text, "%.*s", SLICE_PRINTF(text));
    if (text.length != WEB_TOKEN_LENGTH || strspn(token->text, "0123456789abcdef") != text.length)
        return error_set(error, "%s holds no token; delete it, and a new one is made", path);
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)token->text, WEB_TOKEN_LENGTH, digest);
    snprintf(token->cookie_name, sizeof token->cookie_name, "logpond-%02x%02x%02x%02x", digest[0],
             digest[1], digest[2], digest[3]);
    return true;
}

static bool load(const char *state_dir, bool may_make, struct web_token *token, struct error *error)
{
    char *path = memory_printf("%s/" WEB_TOKEN_FILE, state_dir);
    struct buffer text = {0};
    bool loaded = files_read_all(path, &text);
    bool is_missing = !loaded && errno == ENOENT;
    if (is_missing && may_make)
        loaded = make(path, &text, error);
    else if (!loaded)
        files_explain(error, "read", path);
    bool sound = loaded ? parse(path, slice_trim(buffer_slice(&text)), token, error)
                        : is_missing && !may_make;
    buffer_free(&text);
    free(path);
    return sound;
}

bool web_token_load(const char *state_dir, struct web_token *token, struct error *error)
{
    return load(state_dir, true, token, error);
}

bool web_token_probe(const char *state_dir, struct error *error)
{
    return load(state_dir, false, &(struct web_token){0}, error);
}

bool web_token_matches(const struct web_token *token, struct slice offered)
{
    return offered.length == WEB_TOKEN_LENGTH &&
           CRYPTO_memcmp(token->text, offered.data, WEB_TOKEN_LENGTH) == 0;
}
