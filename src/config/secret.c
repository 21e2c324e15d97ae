#include "config/secret.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"

#define LONGEST_SECRET (64 * KIB)

static bool take_ending(struct slice *key, struct slice ending)
{
    if (key->length <= ending.length ||
        !slice_equals(slice_after(*key, key->length - ending.length), ending))
        return false;
    key->length -= ending.length;
    return true;
}

enum secret_source secret_source_of(struct slice *key)
{
    if (take_ending(key, SLICE("-file")))
        return SECRET_IN_FILE;
    return take_ending(key, SLICE("-credential")) ? SECRET_IN_CREDENTIAL : SECRET_IN_LINE;
}

static const char *credentials_folder(void)
{
    const char *folder = getenv("CREDENTIALS_DIRECTORY");
    return folder && *folder ? folder : NULL;
}

bool secret_is_in_reach(enum secret_source source)
{
    return source != SECRET_IN_CREDENTIAL || credentials_folder();
}

static bool read_bytes(const char *path, struct buffer *bytes, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return files_explain(error, "read", path);
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > LONGEST_SECRET)
        return error_set(error, "%s is not a regular file of at most 64K; name one that is", path);
    return files_read_all(path, bytes) || files_explain(error, "read", path);
}

static char *read_file(const char *path, struct error *error)
{
    struct buffer bytes = {0};
    char *secret = NULL;
    if (read_bytes(path, &bytes, error)) {
        struct slice text = slice_without_line_end(buffer_slice(&bytes));
        struct slice byte_order_mark = SLICE("\xef\xbb\xbf");
        if (slice_starts_with(text, byte_order_mark))
            text = slice_after(text, byte_order_mark.length);
        if (text.length == 0)
            error_set(error, "%s is empty; put the value in it", path);
        else if (memchr(text.data, '\0', text.length))
            error_set(error, "%s holds a NUL byte; save it as plain UTF-8 text", path);
        else
            secret = slice_to_text(text);
    }
    buffer_free(&bytes);
    return secret;
}

static char *credential_path(const char *name, struct error *error)
{
    const char *folder = credentials_folder();
    if (strchr(name, '/')) {
        error_set(error, "a credential has a name, not a path; end the key in -file for a path");
        return NULL;
    }
    char *path = folder ? memory_printf("%s/%s", folder, name) : NULL;
    struct stat status;
    if (path && (stat(path, &status) == 0 || errno != ENOENT))
        return path;
    free(path);
    error_set(error,
              "there is no credential \"%.64s\"%s; run logpond as a systemd service with "
              "LoadCredential=%.64s:PATH, or end the key in -file and give the path",
              name, folder ? "" : ", since $CREDENTIALS_DIRECTORY is not set", name);
    return NULL;
}

char *secret_read(enum secret_source source, const struct setting_value *value, struct error *error)
{
    char *path = source == SECRET_IN_FILE ? setting_resolve_path(value, value->text, error)
                                          : credential_path(value->text, error);
    char *secret = path ? read_file(path, error) : NULL;
    free(path);
    return secret;
}

bool secret_is_in_url(const char *text)
{
    const char *slashes = strstr(text, "://");
    const char *colon = slashes ? strchr(slashes + 1, ':') : NULL;
    return colon && strchr(colon, '@');
}
