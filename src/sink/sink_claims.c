#include "sink/sink_claims.h"

#include <stdlib.h>

#include "base/memory.h"

void sink_claims_add_certificate(struct sink_claims *claims, const char *key, const char *path)
{
    if (!path)
        return;
    claims->certificates = memory_resize(claims->certificates, claims->certificate_count + 1,
                                         sizeof *claims->certificates);
    claims->certificates[claims->certificate_count++] =
        (struct claimed_certificate){key, memory_strdup(path)};
}

void sink_claims_list_paths(const struct sink_claims *claims, struct buffer *paths)
{
    if (claims->path)
        buffer_printf(paths, "%s%c", path_template_text(claims->path), '\0');
    if (claims->database_files.length)
        buffer_append(paths, buffer_slice(&claims->database_files));
}

void sink_claims_release(struct sink_claims *claims)
{
    for (size_t i = 0; i < claims->certificate_count; i++)
        free(claims->certificates[i].path);
    free(claims->certificates);
    buffer_free(&claims->database_files);
}
